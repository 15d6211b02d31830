//! Keeps one ProjectActor alive for each project that needs one, and wakes it when its session changes.

#[cfg(test)]
mod tests;
mod watcher;

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use actix::prelude::*;
use chrono::{TimeDelta, Utc};

use self::watcher::{Changed, Watcher};
use super::project::{Obey, ProjectActor, ProjectReport, Shutdown};
use super::{SharedServices, SleepDetector};
use crate::agents::{self, LeadMemory, NestedSession, News};
use crate::model::project::step::is_tidy;
use crate::model::session::account::Account;
use crate::model::{AgentKind, Command, Lead, Lifecycle, Process, ProjectName, State, Time};
use crate::platform::{KeepAwake, release_free_memory, spawn_blocking};
use crate::supervisor::heartbeat;

const RESTART_DELAY: Duration = Duration::from_secs(1);
/// This many deaths within `FAULT_WINDOW` set a project aside.
const FAULTS: usize = 3;
const FAULT_WINDOW: Duration = Duration::from_mins(10);
/// So many finished projects keep their actor, and with it the environment for a later `send`.
const FINISHED_IN_MEMORY: usize = 20;
/// Sessions that share a limit wake this far apart.
const STAGGER: TimeDelta = TimeDelta::seconds(3);

const REGISTRY_TRIES: u32 = 75;
const REGISTRY_PAUSE: Duration = Duration::from_millis(200);

/// The actor that owns the ProjectActors, and the beat that sweeps them.
pub struct SupervisorActor {
    shared: Rc<SharedServices>,
    slots: HashMap<ProjectName, ProjectSlot>,
    watcher: Watcher,
    /// The router holds it during a command, whose actor must not be taken away meanwhile.
    command_lock: Rc<tokio::sync::Mutex<()>>,
    awake: Option<std::io::Result<KeepAwake>>,
    sleeps: u64,
    next_beat: Option<SpawnHandle>,
}

struct ProjectSlot {
    handle: ProjectHandle,
    deaths: VecDeque<Instant>,
}

/// A project's actor, and the memory that outlives that actor's death.
#[derive(Clone)]
pub struct ProjectHandle {
    pub actor: Addr<ProjectActor>,
    pub memory: Arc<LeadMemory>,
}

impl ProjectHandle {
    /// Gives the project a command whose answer nobody waits for.
    fn order(&self, command: Command) {
        self.actor.do_send(Obey(command, None));
    }
}

/// Asks for a project's handle. With `create`, one is made for a project that is about to be registered.
pub struct Find {
    pub name: ProjectName,
    pub create: bool,
}

impl Message for Find {
    type Result = Option<ProjectHandle>;
}

/// Asks for the process that each project last launched or found.
pub struct Launched;

impl Message for Launched {
    type Result = Vec<(ProjectName, Process)>;
}

/// Ends every ProjectActor, and with them their checks.
pub struct Close;

impl Message for Close {
    type Result = ();
}

impl SupervisorActor {
    pub fn launch(
        shared: Rc<SharedServices>,
        command_lock: Rc<tokio::sync::Mutex<()>>,
    ) -> Addr<Self> {
        Self::create(|ctx| Self {
            shared,
            slots: HashMap::new(),
            watcher: Watcher::new(ctx.address().recipient()),
            command_lock,
            awake: None,
            sleeps: 0,
            next_beat: None,
        })
    }

    fn spawn(
        &self,
        name: &ProjectName,
        memory: Arc<LeadMemory>,
        ctx: &Context<Self>,
    ) -> ProjectHandle {
        let actor = ProjectActor::new(
            name,
            memory.clone(),
            self.shared.clone(),
            ctx.address().recipient(),
        )
        .start();
        ProjectHandle { actor, memory }
    }

    fn open_slot(&mut self, name: &ProjectName, ctx: &Context<Self>) -> ProjectHandle {
        let handle = self.spawn(name, Arc::default(), ctx);
        self.slots.insert(
            name.clone(),
            ProjectSlot {
                handle: handle.clone(),
                deaths: VecDeque::new(),
            },
        );
        handle
    }

    /// The new actor has the old one's memory, and its state from the log.
    fn replace(&mut self, name: &ProjectName, ctx: &Context<Self>) {
        let Some(mut slot) = self.slots.remove(name) else {
            return;
        };
        slot.deaths.retain(|at| at.elapsed() < FAULT_WINDOW);
        slot.deaths.push_back(Instant::now());
        slot.handle = self.spawn(name, slot.handle.memory, ctx);
        if slot.deaths.len() < FAULTS {
            slot.handle.memory.wake();
        } else {
            let reason = format!(
                "The watchdog failed on this project {FAULTS} times in ten minutes. The supervisor's output has the cause."
            );
            slot.handle.order(Command::SetAside { reason });
        }
        self.slots.insert(name.clone(), slot);
    }

    fn close_slot(&mut self, name: ProjectName, ctx: &mut Context<Self>) {
        let command_lock = self.command_lock.clone();
        let no_command_runs = async move { drop(command_lock.lock().await) };
        ctx.spawn(no_command_runs.into_actor(self).map(move |(), this, _| {
            let state = this.shared.journal.project(&name);
            if state.is_none_or(|state| is_tidy(&state, Utc::now()))
                && let Some(slot) = this.slots.remove(&name)
            {
                slot.handle.actor.do_send(Shutdown);
            }
        }));
    }

    /// Gives an actor to each project that has something to do, and takes it from those that
    /// finished longest ago. A command brings it back.
    fn fit_slots(&mut self, ctx: &mut Context<Self>) {
        let world = self.shared.journal.world();
        let now = Utc::now();
        let mut finished = Vec::new();
        for (name, state) in &world.projects {
            match (self.slots.contains_key(name), is_tidy(state, now)) {
                (false, false) => self.open_slot(name, ctx).order(Command::Woke),
                (true, true) => finished.push((state.ended().map(|ended| ended.at), name)),
                (false, true) | (true, false) => {}
            }
        }
        finished.sort_unstable();
        for (_, name) in finished.into_iter().rev().skip(FINISHED_IN_MEMORY) {
            self.close_slot(name.clone(), ctx);
        }
    }

    fn share_limit(&self, of: &State, until: Time) {
        let world = self.shared.journal.world();
        let Some(account) = self.account_of(of) else {
            return;
        };
        let shares = |state: &&Arc<State>| {
            state.name != of.name
                && state.driven_lead().is_some()
                && self
                    .account_of(state)
                    .is_some_and(|other| other.matches(&account))
        };
        let slots = world
            .projects
            .values()
            .filter(shares)
            .filter_map(|state| self.slots.get(&state.name));
        for (slot, place) in slots.zip(1..) {
            let until = until + STAGGER * place;
            slot.handle.order(Command::Limit {
                until,
                agent: of.agent(),
            });
        }
    }

    fn account_of<'a>(&self, state: &'a State) -> Option<Account<'a>> {
        let env = self.slots.get(&state.name)?.handle.memory.env();
        let profile = agents::profile(state.agent());
        Some(Account::of(state, profile)?.in_env(env.as_deref(), profile))
    }

    /// The memory of the project whose lead this is, and that lead's agent.
    fn led_by(&self, matches: impl Fn(&Lead) -> bool) -> Option<(&Arc<LeadMemory>, AgentKind)> {
        let world = self.shared.journal.world();
        let state = world.led_by(matches)?;
        Some((&self.slots.get(&state.name)?.handle.memory, state.agent()))
    }

    fn beat(&mut self, ctx: &mut Context<Self>) {
        self.fit_slots(ctx);
        let sweep = Duration::from_secs(self.shared.settings.config.polling.interval_seconds);
        let sleeps = self.shared.sleep_detector.note_time(Utc::now());
        let has_slept = std::mem::replace(&mut self.sleeps, sleeps) != sleeps;
        let world = self.shared.journal.world();
        // A project that has had no run has nothing to observe, and the queue may hold thousands.
        let started = world
            .projects
            .values()
            .filter(|state| state.run.latest().is_some());
        for slot in started.filter_map(|state| self.slots.get(&state.name)) {
            slot.handle
                .memory
                .sweep(if has_slept { Duration::ZERO } else { sweep });
        }
        self.watcher.retry();
        heartbeat::note(&self.shared.settings.home);
        self.keep_awake();
        release_free_memory();
        // Not `run_interval`, which makes up for missed beats in a burst.
        self.next_beat = Some(ctx.run_later(SleepDetector::BEAT.min(sweep), Self::beat));
    }

    /// A config folder's first session makes the registry, and may start another before the next beat.
    fn await_registry(&mut self, tries: u32, ctx: &mut Context<Self>) {
        self.watcher.retry();
        if tries > 0 && !self.watcher.is_watching_all() {
            ctx.run_later(REGISTRY_PAUSE, move |this, ctx| {
                this.await_registry(tries - 1, ctx)
            });
        }
    }

    fn keep_awake(&mut self) {
        let world = self.shared.journal.world();
        let is_active = |state: &Arc<State>| {
            state.driven_lead().is_some()
                && state.lifecycle() == Lifecycle::Active
                && !state.lacks_admission()
        };
        let has_work = self.shared.queue_has_work.get() || world.projects.values().any(is_active);
        if !self.shared.settings.config.keep_awake || !has_work {
            self.awake = None;
        } else if self.awake.is_none() {
            let awake = KeepAwake::start();
            match &awake {
                Ok(_) => {
                    tracing::info!("keeping the machine awake; a closed lid still puts it to sleep")
                }
                Err(error) => tracing::warn!("cannot keep the machine awake: {error}"),
            }
            self.awake = Some(awake);
        }
    }
}

impl Actor for SupervisorActor {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.beat(ctx);
    }
}

impl Handler<ProjectReport> for SupervisorActor {
    type Result = ();

    fn handle(&mut self, report: ProjectReport, ctx: &mut Context<Self>) {
        match report {
            ProjectReport::Died(name) => {
                tracing::error!(
                    "{name}: the watchdog failed on this project, and goes on from the log"
                );
                ctx.run_later(RESTART_DELAY, move |this, ctx| this.replace(&name, ctx));
            }
            ProjectReport::Retired(name) => self.close_slot(name, ctx),
            ProjectReport::Lead(config_dir) => {
                self.watcher.add(config_dir);
                self.await_registry(REGISTRY_TRIES, ctx);
                if self.awake.is_none() {
                    self.keep_awake();
                }
            }
            ProjectReport::Limit { of, until } => self.share_limit(&of, until),
        }
    }
}

impl Handler<Find> for SupervisorActor {
    type Result = Option<ProjectHandle>;

    fn handle(
        &mut self,
        Find { name, create }: Find,
        ctx: &mut Context<Self>,
    ) -> Option<ProjectHandle> {
        let known = self.slots.get(&name).map(|slot| slot.handle.clone());
        let is_wanted = || create || self.shared.journal.project(&name).is_some();
        if known.is_none() && is_wanted() {
            return Some(self.open_slot(&name, ctx));
        }
        known
    }
}

impl Handler<Close> for SupervisorActor {
    type Result = ResponseFuture<()>;

    fn handle(&mut self, _: Close, ctx: &mut Context<Self>) -> Self::Result {
        // Another beat would open the slots again.
        self.next_beat.take().map(|beat| ctx.cancel_future(beat));
        self.awake = None;
        let ends: Vec<_> = self
            .slots
            .drain()
            .map(|(_, slot)| slot.handle.actor.send(Shutdown))
            .collect();
        Box::pin(async move { drop(futures_util::future::join_all(ends).await) })
    }
}

impl Handler<Changed> for SupervisorActor {
    type Result = ();

    fn handle(&mut self, Changed { config_dir, pid }: Changed, ctx: &mut Context<Self>) {
        let has_pid = |lead: &Lead| lead.process().is_some_and(|process| process.pid == pid);
        if let Some((memory, _)) = self.led_by(has_pid) {
            return memory.wake();
        }
        // The process is no lead. It matters only if it has opened a lead's conversation, was
        // started by a lead's command, or is the background job that a lead has moved to. A lead
        // names that job seconds before the job starts, so its project is woken again now.
        let world = self.shared.journal.world();
        let home = self.shared.settings.home.clone();
        let read = spawn_blocking(move || {
            let agent = agents::interactive();
            let session = agent.open_session(&config_dir, pid)?;
            let nested = NestedSession {
                process: session.process,
                config_dir,
                conversation: session.conversation.clone(),
            };
            let starter = nested.note(&home, &world).unwrap_or_else(|error| {
                tracing::warn!("a nested session may not be counted: {error}");
                None
            });
            Some((agent.predecessor(&session), starter, session))
        });
        ctx.spawn(read.into_actor(self).map(|found, this, _| {
            let Ok(Some((parent, starter, session))) = found else {
                return;
            };
            if let Some((memory, agent)) =
                this.led_by(|lead| lead.conversation == session.conversation)
            {
                memory
                    .session(agent)
                    .hear_news(News::Rival(session.process));
            } else if let Some(slot) = starter.and_then(|name| this.slots.get(&name)) {
                slot.handle.memory.wake();
            }
            if parent.is_some()
                && let Some((memory, _)) = this.led_by(|lead| lead.process() == parent)
            {
                memory.wake();
            }
        }));
    }
}

impl Handler<Launched> for SupervisorActor {
    type Result = Vec<(ProjectName, Process)>;

    fn handle(&mut self, _: Launched, _: &mut Context<Self>) -> Self::Result {
        let launched = |(name, slot): (&ProjectName, &ProjectSlot)| {
            Some((name.clone(), slot.handle.memory.process()?))
        };
        self.slots.iter().filter_map(launched).collect()
    }
}
