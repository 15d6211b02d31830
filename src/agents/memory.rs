//! What is known of a lead outside the log: how it is launched, its session, and its scans.
//!
//! The Supervisor owns a project's memory, so it outlives the project's actor. It dies with our
//! process, and all in it can be found again or done without.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, oneshot};

use super::nested::NestedMemory;
use super::{News, Session};
use crate::model::{AgentKind, Env, Lead, LeadKind, Process};
use crate::workspace::Scans;

/// These describe the terminal that a session is in, not the session.
const TERMINAL_VARIABLES: [&str; 5] = [
    "TMUX",
    "TMUX_PANE",
    "TERM",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
];

/// One project's memory, shared by its actor and the work that it asks for.
#[derive(Default)]
pub struct LeadMemory {
    changed: Notify,
    woken_at: Mutex<Option<Instant>>,
    epoch: AtomicU64,
    launch: Mutex<LaunchMemory>,
    session: Mutex<Option<(AgentKind, Arc<dyn Session>)>>,
    pub(super) nested: NestedMemory,
    pub scans: Scans,
}

/// What the next launch needs, and the log must not hold.
#[derive(Default)]
pub(super) struct LaunchMemory {
    env: Option<Arc<Env>>,
    /// The process that `env` was read from or given to.
    pub env_of: Option<Process>,
    env_is_new: bool,
    /// As given to that agent, since the log's copy has its secrets removed.
    pub arguments: Option<(AgentKind, Vec<String>)>,
    pub offer: Option<Offer>,
    /// A terminal is about to offer itself for the next launch.
    pub expects_offer: bool,
}

/// How to start a lead. It holds secrets, so it goes over the socket and never a command line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    #[serde(default)]
    pub agent: AgentKind,
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub folder: PathBuf,
    pub env: Env,
    /// The copy that must have ended first.
    pub after: Option<Process>,
}

impl Launch {
    pub(super) fn move_to_terminal(&mut self, terminal: &Env) {
        for name in TERMINAL_VARIABLES {
            self.env.remove(name);
            if let Some(value) = terminal.get(name) {
                self.env.insert(name.into(), value.clone());
            }
        }
    }

    pub fn command(&self) -> std::process::Command {
        let mut command = super::of(self.agent).command(&self.program);
        command
            .args(&self.arguments)
            .current_dir(&self.folder)
            .env_clear()
            .envs(&self.env);
        command
    }
}

/// A process in a terminal that will become the lead, once it is told how.
pub struct Offer {
    pub process: Process,
    pub env: Env,
    pub reply: oneshot::Sender<Launch>,
}

impl LaunchMemory {
    pub fn set_env(&mut self, env: Env, of: Option<Process>) {
        self.env = Some(Arc::new(env));
        self.env_of = of;
        self.env_is_new = true;
    }
}

/// A panic leaves nothing here half changed, so a poisoned lock is used as it is.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl LeadMemory {
    pub(super) fn launch(&self) -> MutexGuard<'_, LaunchMemory> {
        lock(&self.launch)
    }

    /// The project's session. It is opened at its first use, and anew when the project changes agent.
    pub fn session(self: &Arc<Self>, agent: AgentKind) -> Arc<dyn Session> {
        let mut open = lock(&self.session);
        open.take_if(|(kind, _)| *kind != agent);
        let (_, session) =
            open.get_or_insert_with(|| (agent, super::of(agent).open(Arc::downgrade(self))));
        session.clone()
    }

    /// News may come before the first observation, so a session is opened for it if need be.
    pub fn tell(self: &Arc<Self>, news: News) {
        let agent = lock(&self.session).as_ref().map(|(agent, _)| *agent);
        self.session(agent.unwrap_or_default()).hear_news(news);
    }

    /// Has the project observed again.
    pub fn wake(&self) {
        self.note_wake();
        self.changed.notify_one();
    }

    /// Notes that the project is being observed anyway, so that `sweep` need not wake it.
    pub fn note_wake(&self) {
        *lock(&self.woken_at) = Some(Instant::now());
    }

    /// The process that was last launched or found, which the log may not hold yet.
    pub fn process(&self) -> Option<Process> {
        self.launch().env_of
    }

    /// Wakes the project, unless something else has within `period`.
    pub fn sweep(&self, period: Duration) {
        let woken_at = *lock(&self.woken_at);
        if woken_at.is_none_or(|at| at.elapsed() >= period) {
            self.wake();
        }
    }

    pub async fn woken(&self) {
        self.changed.notified().await;
    }

    pub fn epoch(&self) -> u64 {
        self.epoch.load(Ordering::Relaxed)
    }

    pub fn set_epoch(&self, epoch: u64) {
        self.epoch.store(epoch, Ordering::Relaxed);
    }

    pub fn env(&self) -> Option<Arc<Env>> {
        self.launch().env.clone()
    }

    /// The environment, once after each change, so that the log can learn its secrets.
    pub fn take_new_env(&self) -> Option<Arc<Env>> {
        let mut launch = self.launch();
        let is_new = std::mem::take(&mut launch.env_is_new);
        if is_new { launch.env.clone() } else { None }
    }

    /// Remembers how `run` wants the lead to be launched.
    pub fn prepare(&self, env: Env, lead: &Lead) {
        let mut launch = self.launch();
        launch.set_env(env, None);
        launch.arguments =
            Some((lead.agent, lead.arguments.clone())).filter(|(_, given)| !given.is_empty());
        launch.expects_offer = lead.kind() == LeadKind::Terminal;
    }

    /// A session that was adopted restarts with its own flags, not those of an earlier `run`.
    pub fn forget_launch(&self) {
        let mut launch = self.launch();
        launch.arguments = None;
        launch.expects_offer = false;
    }

    pub fn offer(&self, offer: Offer) {
        self.launch().offer = Some(offer);
    }

    /// Lets go of every hook and pipe. A headless session ends when its turn does.
    pub fn clear(&self) {
        *self.launch() = LaunchMemory::default();
        self.nested.clear();
        if let Some((_, session)) = &*lock(&self.session) {
            session.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use oneshot::error::TryRecvError;
    use serde_json::{json, value::to_raw_value};

    use super::*;
    use crate::agents::HookCall;
    use crate::model::Time;

    const PROCESS: Process = Process { pid: 7, started: 1 };

    #[test]
    fn a_rival_wakes_a_project_that_is_yet_to_be_observed() {
        let memory = Arc::new(LeadMemory::default());
        memory.tell(News::Rival(PROCESS));
        assert!(memory.woken().now_or_never().is_some());
    }

    #[test]
    fn clearing_lets_a_hook_go_while_an_effect_holds_the_session() {
        let memory = Arc::new(LeadMemory::default());
        let held = memory.session(AgentKind::Claude);
        let call = HookCall {
            payload: to_raw_value(&json!({"session_id": "s", "hook_event_name": "Stop"})).unwrap(),
            session: PROCESS,
            rewake: false,
            since: Time::default(),
        };
        let mut answer = held.hear_hook(call, LeadKind::Terminal).unwrap();
        memory.clear();
        assert_eq!(answer.try_recv(), Err(TryRecvError::Closed));
    }
}
