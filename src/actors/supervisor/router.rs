//! Carries out what commands and hooks ask of the supervisor.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix::Addr;
use chrono::Utc;
use tokio::sync::{Mutex, oneshot};

use super::{Find, ProjectHandle, Supervisor};
use crate::actors::project::Order;
use crate::actors::shared::Shared;
use crate::claude::hook::Event as HookEvent;
use crate::claude::{ConfigDir, registry};
use crate::ipc::protocol::{HookCall, Launch, Name, NewProject};
use crate::model::config::ProjectConfig;
use crate::model::step::Obeyed;
use crate::model::{Command, Env, Event, Goal, Lead, LeadKind, Process, State, project_stem};
use crate::platform::process;
use crate::sessions::{self, LeadContext, LeadMemory, Offer};

const OFFER_POLL: Duration = Duration::from_millis(200);
const BROKEN: &str = "the project's actor is being restarted; try again in a moment";

#[derive(Clone)]
pub struct CommandRouter {
    pub supervisor: Addr<Supervisor>,
    pub shared: Rc<Shared>,
    pub(super) command_lock: Rc<Mutex<()>>,
}

impl CommandRouter {
    async fn find(&self, name: &str, create: bool) -> Result<ProjectHandle, String> {
        let found = self
            .supervisor
            .send(Find {
                name: name.into(),
                create,
            })
            .await;
        found.ok().flatten().ok_or_else(|| State::unknown(name))
    }

    async fn tell(&self, name: &str, command: Command) -> Obeyed {
        let handle = self
            .find(name, matches!(command, Command::Register { .. }))
            .await?;
        let (reply, obeyed) = oneshot::channel();
        handle.actor.do_send(Order(command, Some(reply)));
        obeyed.await.map_err(|_| BROKEN)?
    }

    /// `callers` is the asking process and its ancestors.
    pub async fn command(
        &self,
        name: &str,
        command: Command,
        env: Option<Env>,
        callers: &[Process],
    ) -> Obeyed {
        let _locked = self.command_lock.lock().await;
        self.shared
            .journal
            .world()
            .admits(name, &command, callers)?;
        self.start(name, command, env).await
    }

    async fn start(&self, name: &str, command: Command, env: Option<Env>) -> Obeyed {
        if let Command::Adopt { lead, .. } = &command
            && let Some(guard) = self
                .led_by(lead)
                .filter(|state| state.goal == Goal::Guard && state.name != name)
        {
            self.tell(&guard.name, Command::Unregister).await?;
        }
        let has_live_lead = self
            .shared
            .journal
            .project(name)
            .is_some_and(|state| state.driven_lead().is_some_and(|lead| !lead.is_down()));
        if let (Command::Run(lead), Some(env), false) = (&command, env, has_live_lead) {
            self.shared.journal.learn(&env);
            self.find(name, false).await?.memory.prepare(
                env,
                &lead.arguments,
                lead.kind == LeadKind::Terminal,
            );
        }
        let adopts = matches!(command, Command::Adopt { .. });
        self.tell(name, command).await?;
        if adopts {
            self.find(name, false).await?.memory.forget_launch();
        }
        Ok(())
    }

    fn led_by(&self, lead: &Lead) -> Option<Arc<State>> {
        self.shared
            .journal
            .world()
            .led_by(|other| other.is_same_session(lead))
            .cloned()
    }

    pub async fn create(&self, new: NewProject) -> Result<String, String> {
        let _locked = self.command_lock.lock().await;
        let earlier = new.lead().and_then(|lead| self.led_by(lead));
        match (earlier, &new.goal) {
            (Some(earlier), Goal::Guard) => return Ok(earlier.name.clone()),
            (Some(earlier), Goal::Loop(_)) if matches!(earlier.goal, Goal::Loop(_)) => {
                self.tell(&earlier.name, Command::StopLoop).await?
            }
            _ => {}
        }
        let name = self.free_name(new.name).await?;
        self.shared.journal.world().admits(&name, &new.start, &[])?;
        new.env
            .iter()
            .for_each(|env| self.shared.journal.learn(env));
        let config = ProjectConfig {
            project_name: name.clone(),
            ..(*new.config).clone()
        }
        .into();
        self.tell(
            &name,
            Command::Register {
                config,
                source: None,
                goal: new.goal,
            },
        )
        .await?;
        self.start(&name, new.start, new.env).await?;
        Ok(name)
    }

    /// A finished run gives its name up to a new one.
    async fn free_name(&self, name: Name) -> Result<String, String> {
        let name = match name {
            Name::Numbered(stem) => return Ok(self.shared.journal.world().numbered_name(&stem)),
            Name::Exactly(name) => name,
        };
        match self.shared.journal.project(&name) {
            Some(old) if old.is_complete() && old.source.is_none() => {
                self.tell(&name, Command::Unregister).await?
            }
            Some(_) => {
                return Err(format!(
                    "a project is named {name} already; choose another --name"
                ));
            }
            None => {}
        }
        Ok(name)
    }

    pub async fn guard(&self, on: bool) -> Obeyed {
        let _locked = self.command_lock.lock().await;
        let journal = &self.shared.journal;
        journal
            .append(None, Utc::now(), vec![Event::GuardSet { on }])
            .await
            .map_err(|error| error.to_string())?;
        for guard in journal.world().unwanted_guards() {
            self.tell(&guard, Command::Unregister).await?;
        }
        Ok(())
    }

    /// Waits until the project has a launch for the caller's terminal, or will have none.
    pub async fn offer(&self, name: &str, process: Process, env: Env) -> Result<Launch, String> {
        let (reply, mut launch) = oneshot::channel();
        self.find(name, false).await?.memory.offer(Offer {
            process,
            env,
            reply,
        });
        loop {
            if let Ok(launch) = tokio::time::timeout(OFFER_POLL, &mut launch).await {
                return launch.map_err(|_| "another terminal has taken the session".into());
            }
            let state = self
                .shared
                .journal
                .project(name)
                .ok_or_else(|| State::unknown(name))?;
            match (&state.hold, state.driven_lead()) {
                (Some(hold), _) => {
                    return Err(format!(
                        "{}\n{}\n{}",
                        hold.title,
                        hold.detail,
                        hold.remedy(name)
                    ));
                }
                (None, None) => return Err(format!("{name} is {}", state.reason)),
                (None, Some(lead)) if lead.process.is_some_and(process::is_alive) => {
                    return Err(format!(
                        "{name} has a session already; see it with `claude-watchdog attach {name}`"
                    ));
                }
                (None, Some(_)) => {}
            }
        }
    }

    pub async fn attach(
        &self,
        name: &str,
        env: Env,
        callers: &[Process],
    ) -> Result<Launch, String> {
        let memory = self.find(name, false).await?.memory;
        let state = self
            .shared
            .journal
            .project(name)
            .ok_or_else(|| State::unknown(name))?;
        let lead = state.lead.clone().ok_or_else(|| {
            format!("{name} has no session yet; start one with `claude-watchdog run`")
        })?;
        let caller = *callers.first().ok_or("the caller has gone")?;
        let context = LeadContext {
            state,
            lead,
            memory,
            settings: self.shared.settings.clone(),
        };
        let (launch, lead) = sessions::resume_here(&context, caller, env).await?;
        self.command(name, Command::Attach(lead), None, callers)
            .await?;
        Ok(launch)
    }

    /// The memory of the project that this hook's session leads, if we drive it through hooks.
    pub async fn memory_for(&self, call: &HookCall) -> Option<Arc<LeadMemory>> {
        let session = Some(call.session).filter(|_| call.payload.agent_id.is_none())?;
        let is_it = |lead: &Lead| {
            lead.process == Some(session) || lead.conversation == call.payload.session_id
        };
        let (known, guards) = {
            let world = self.shared.journal.world();
            (world.led_by(is_it).cloned(), world.guard)
        };
        let state = match known {
            Some(state) => state,
            None if guards && matches!(call.payload.event, HookEvent::StopFailure) => {
                self.start_guard(session).await?
            }
            None => return None,
        };
        let (memory, lead) = (
            self.find(&state.name, false).await.ok()?.memory,
            state.lead.as_ref()?,
        );
        if lead.process.is_some_and(|own| own != session) {
            memory.note_rival(session);
            return None;
        }
        (lead.kind == LeadKind::Terminal).then_some(memory)
    }

    /// A guard is a project only from a session's failure until its recovery.
    async fn start_guard(&self, session: Process) -> Option<Arc<State>> {
        let read = tokio::task::spawn_blocking(move || {
            let config = ConfigDir::of(
                &process::environment(session).unwrap_or_else(process::own_environment),
            )?;
            // A script that runs `claude -p` has its own way with failures.
            let entry =
                registry::entry_of(&config, session).filter(|entry| !entry.is_headless())?;
            Some(sessions::lead_of(&config, session, &entry))
        });
        let lead = read.await.ok()??;
        let new = NewProject {
            name: Name::Numbered(format!("guard-{}", project_stem(&lead.folder))),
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
        self.shared.journal.project(&self.create(new).await.ok()?)
    }
}
