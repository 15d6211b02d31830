//! Carries out what commands and hooks ask of the supervisor.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix::Addr;
use chrono::Utc;
use tokio::sync::{Mutex, oneshot};

use super::actors::SharedServices;
use super::actors::project::{Obey, Settle};
use super::actors::supervisor::{Find, Launched, ProjectHandle, SupervisorActor};
use super::ipc::protocol::{NewProject, NewTask};
use crate::agents::{self, Hook, HookTopic, Launch, LeadContext, LeadMemory, News, Offer};
use crate::model::config::ProjectConfig;
use crate::model::project::core::Response;
use crate::model::queue::QueueEvent;
use crate::model::{
    Command, Env, Event, Goal, Lead, Naming, Order, Process, ProjectName, Refusal, State,
    Surroundings, Time, World, check_namesakes, no_such_project, project_stem,
};
use crate::platform::{process, run_bounded, spawn_blocking};
use crate::workspace;
use crate::workspace::secrets_in_env_files;

const OFFER_POLL: Duration = Duration::from_millis(200);
/// As the disks of these systems do, unless they were formatted otherwise.
const IGNORES_CASE: bool = cfg!(any(target_os = "macos", windows));

/// The way from a command or a hook to its project. It takes commands one at a time, so that each
/// is checked against what the last one did.
#[derive(Clone)]
pub struct CommandRouter {
    pub supervisor: Addr<SupervisorActor>,
    pub shared: Rc<SharedServices>,
    pub command_lock: Rc<Mutex<()>>,
}

impl CommandRouter {
    /// Starts the Supervisor, and with it every project.
    pub fn launch(shared: Rc<SharedServices>) -> Self {
        let command_lock = Rc::new(Mutex::new(()));
        Self {
            supervisor: SupervisorActor::launch(shared.clone(), command_lock.clone()),
            shared,
            command_lock,
        }
    }

    async fn find(&self, name: &ProjectName, create: bool) -> Result<ProjectHandle, Refusal> {
        let find = Find {
            name: name.clone(),
            create,
        };
        let found = self.supervisor.send(find).await;
        found.ok().flatten().ok_or_else(|| no_such_project(name))
    }

    /// Asks the model's rules across projects. `callers` is the asking process and its ancestors.
    async fn consult<T>(
        &self,
        callers: &[Process],
        rule: impl FnOnce(&World, &Surroundings) -> T,
    ) -> T {
        let launched = self.supervisor.send(Launched).await.unwrap_or_default();
        let around = Surroundings {
            callers,
            launched: &launched,
            share_checkout: &workspace::share_checkout,
        };
        rule(&self.shared.journal.world(), &around)
    }

    /// Goes through all that projects share: the Supervisor's mailbox, the threads that read
    /// sessions, and the log's writer. If one of them is stuck, so is this.
    pub async fn serves_projects(&self) -> bool {
        let find = Find {
            name: ProjectName::default(),
            create: false,
        };
        self.shared.journal.settle().await;
        self.supervisor.send(find).await.is_ok() && spawn_blocking(|| ()).await.is_ok()
    }

    pub async fn is_called_from_a_lead(&self, callers: &[Process]) -> bool {
        let is_any = |world: &World, around: &Surroundings| {
            (world.projects.values()).any(|state| around.is_called_from(state))
        };
        self.consult(callers, is_any).await
    }

    /// `env` is for the session that the command may launch.
    pub async fn command(
        &self,
        name: &ProjectName,
        command: Command,
        env: Option<Env>,
        callers: &[Process],
    ) -> Response {
        let _locked = self.command_lock.lock().await;
        let orders = self.consult(callers, |world, around| world.route(name, command, around));
        self.give(orders.await?, env).await
    }

    /// Gives its name, and the warning for the person if there is one.
    pub async fn create(&self, new: NewProject) -> Result<(ProjectName, Option<String>), Refusal> {
        let folder = new.config.repo_path.clone();
        let finding = run_bounded(move || secrets_in_env_files(&[&folder]));
        if let Ok(secrets) = finding.await {
            self.shared.journal.learn_all(&secrets);
        }
        let _locked = self.command_lock.lock().await;
        self.create_now(new).await
    }

    /// The queue starts nothing while the command lock is held, so those that were added before
    /// a refusal can still be taken back.
    pub async fn enqueue(
        &self,
        tasks: Vec<NewTask>,
        env: Env,
    ) -> Result<(Vec<ProjectName>, Option<String>), Refusal> {
        let _locked = self.command_lock.lock().await;
        let (mut names, mut warning) = (Vec::new(), None);
        let order = |project, command| Order { project, command };
        let adding = async {
            for NewTask { mut project, then } in tasks {
                project.env = Some(env.clone());
                let (name, given) = self.create_now(project).await?;
                names.push(name.clone());
                warning = given.or(warning.take());
                self.give(Vec::from_iter(then.map(|then| order(name, then))), None)
                    .await?;
            }
            Ok(())
        };
        let Err(refusal) = adding.await else {
            return Ok((names, warning));
        };
        let undoing = names
            .into_iter()
            .map(|name| order(name, Command::Unregister));
        self.give(undoing.collect(), None).await?;
        Err(refusal)
    }

    /// The caller holds the command lock.
    async fn create_now(&self, new: NewProject) -> Result<(ProjectName, Option<String>), Refusal> {
        let plan = self.consult(&[], |world, around| {
            world.create(new.name, &new.config, new.goal, new.start, around)
        });
        let (name, orders) = plan.await?;
        Ok((name, self.give(orders, new.env).await?))
    }

    pub async fn give(&self, orders: Vec<Order>, env: Option<Env>) -> Response {
        let mut warning = None;
        let journal = &self.shared.journal;
        env.iter().for_each(|env| journal.learn(env));
        for Order { project, command } in orders {
            let is_new = matches!(command, Command::Register { .. } | Command::Create { .. });
            if is_new && IGNORES_CASE {
                check_namesakes(&project, journal.world().projects.keys())?;
            }
            let ProjectHandle { actor, memory } = self.find(&project, is_new).await?;
            let is_up = |state: Arc<State>| state.driven_lead().is_some_and(|lead| !lead.is_down());
            if let (Command::Run(lead) | Command::Enqueue { lead, .. }, Some(env)) =
                (command.start(), &env)
                && !journal.project(&project).is_some_and(is_up)
            {
                memory.prepare(env.clone(), lead);
            }
            let adopts = matches!(command.start(), Command::Adopt { .. });
            let (reply, obeyed) = oneshot::channel();
            actor.do_send(Obey(command, Some(reply)));
            warning = obeyed.await.map_err(|_| broken())??.or(warning);
            if adopts {
                memory.forget_launch();
            }
        }
        Ok(warning)
    }

    pub async fn settle(&self, name: &ProjectName) -> Response {
        let (reply, settled) = oneshot::channel();
        self.find(name, false).await?.actor.do_send(Settle(reply));
        settled.await.map_err(|_| broken())?
    }

    pub async fn guard(&self, on: bool) -> Result<(), Refusal> {
        let _locked = self.command_lock.lock().await;
        self.record(Utc::now(), vec![Event::GuardSet { on }])
            .await?;
        let guards = self.shared.journal.world().unwanted_guards().into_iter();
        let orders = guards.map(|project| Order {
            project,
            command: Command::Unregister,
        });
        self.give(orders.collect(), None).await.map(drop)
    }

    /// Records events of no project. The caller holds the command lock.
    pub async fn record(&self, at: Time, events: Vec<Event>) -> Result<(), Refusal> {
        let appended = self.shared.journal.append(None, at, events).await;
        appended.map(drop).map_err(|error| error.refusal())
    }

    pub async fn change_queue(&self, events: Vec<QueueEvent>) -> Result<(), Refusal> {
        let _locked = self.command_lock.lock().await;
        let events = events.into_iter().map(Event::Queue).collect();
        self.record(Utc::now(), events).await
    }

    fn state(&self, name: &ProjectName) -> Result<Arc<State>, Refusal> {
        let state = self.shared.journal.project(name);
        state.ok_or_else(|| no_such_project(name))
    }

    /// Waits until the project has a launch for the caller's terminal, or will have none.
    pub async fn offer(
        &self,
        name: &ProjectName,
        process: Process,
        env: Env,
    ) -> Result<Launch, Refusal> {
        let (reply, mut launch) = oneshot::channel();
        self.find(name, false).await?.memory.offer(Offer {
            process,
            env,
            reply,
        });
        loop {
            if let Ok(launch) = tokio::time::timeout(OFFER_POLL, &mut launch).await {
                return launch
                    .map_err(|_| Refusal::unfit("another terminal has taken the session"));
            }
            let state = self.state(name)?;
            match (state.hold(), state.driven_lead()) {
                (Some(hold), _) => {
                    return Err(Refusal::unfit(format!("{}\n{}", hold.title, hold.detail))
                        .commands(hold.remedy(&state)));
                }
                (None, None) => return Err(Refusal::unfit(format!("{name} is {}", state.reason))),
                (None, Some(lead)) if lead.process().is_some_and(process::is_alive) => {
                    return Err(Refusal::unfit(format!("{name} has a session already"))
                        .hint(format!("see it with `{}`", state.command_line("attach"))));
                }
                (None, Some(_)) => {}
            }
        }
    }

    pub async fn attach(
        &self,
        name: &ProjectName,
        env: Env,
        callers: &[Process],
    ) -> Result<Launch, Refusal> {
        let memory = self.find(name, false).await?.memory;
        let state = self.state(name)?;
        let context = LeadContext::of(&state, &memory, &self.shared.settings, Utc::now())
            .ok_or_else(|| {
                Refusal::unfit(format!("{name} has no session yet"))
                    .hint("start one with `claude-watchdog run`")
            })?;
        let caller = *callers
            .first()
            .ok_or_else(|| Refusal::unavailable("the caller has gone"))?;
        // This is asked first, because `hand_over` makes the caller the project's session.
        self.consult(callers, |_, around| around.require_outside(&state))
            .await?;
        let (launch, lead) = context.session().hand_over(&context, caller, env).await?;
        self.command(name, Command::Attach(lead), None, &[]).await?;
        Ok(launch)
    }

    /// The lead that this hook's session is, or works for as a subagent, in a terminal or headless.
    pub async fn context_for(&self, hook: &Hook, session: Process) -> Option<LeadContext> {
        let state = self.led_by(hook, session)?;
        let memory = self.find(&state.name, false).await.ok()?.memory;
        LeadContext::of(&state, &memory, &self.shared.settings, Utc::now())
    }

    /// The memory of the project that this hook's session leads, and that lead.
    pub async fn memory_for(
        &self,
        hook: Hook,
        session: Process,
    ) -> Option<(Arc<LeadMemory>, Lead)> {
        // A subagent's turns are not the session's, but its dialogs are.
        if hook.is_subagents && !hook.topic.is_dialog() {
            return None;
        }

        let state = match self.led_by(&hook, session) {
            Some(state) => state,
            None if hook.topic == HookTopic::TurnFailed && self.shared.journal.world().guard => {
                self.start_guard(session).await?
            }
            None => return None,
        };
        if hook.topic == HookTopic::Form && !state.is_unattended() {
            return None;
        }
        let memory = self.find(&state.name, false).await.ok()?.memory;
        let lead = state.lead.as_ref()?;
        if lead.process().is_some_and(|own| own != session) {
            memory.session(lead.agent).hear_news(News::Rival(session));
            return None;
        }
        Some((memory, lead.clone()))
    }

    fn led_by(&self, hook: &Hook, session: Process) -> Option<Arc<State>> {
        let is_caller =
            |lead: &Lead| lead.process() == Some(session) || lead.conversation == hook.conversation;
        self.shared.journal.world().led_by(is_caller).cloned()
    }

    /// Makes a project for a session that has just failed. It lasts only until that session
    /// recovers.
    async fn start_guard(&self, session: Process) -> Option<Arc<State>> {
        let read = spawn_blocking(move || {
            let agent = agents::interactive();
            let env = process::environment(session).unwrap_or_else(process::own_environment);
            let open = agent.open_session(&agent.config_dir(&env).ok()?, session.pid)?;
            // A script that runs a headless session has its own way with failures.
            (!open.is_headless).then(|| agent.lead_of(&open))?
        });
        let lead = read.await.ok()??;
        let new = NewProject {
            name: Naming::Numbered(format!("guard-{}", project_stem(&lead.folder))),
            config: ProjectConfig {
                repo_path: lead.folder.clone(),
                ..ProjectConfig::default()
            }
            .into(),
            goal: Goal::Guard,
            start: Command::Adopt {
                lead,
                invite: false,
            },
            env: None,
        };
        self.shared.journal.project(&self.create(new).await.ok()?.0)
    }
}

fn broken() -> Refusal {
    Refusal::unavailable("the watchdog is recovering from a fault in this project")
        .hint("try again in a moment")
}
