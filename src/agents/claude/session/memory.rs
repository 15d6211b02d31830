//! What is known of a lead outside the log: its secrets, its pipes, and the hooks that wait.
//!
//! The Supervisor owns a project's memory, so it outlives the project's actor. It dies with our
//! process, and all in it can be found again or done without.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, oneshot};

use super::headless::Pipe;
use super::hooks::Hooks;
use super::sources::OpenTranscript;
use super::web;
use crate::agents::claude::tracker::{Signal, Tracker};
use crate::model::{Env, Process};
use crate::supervisor::ipc::protocol::Launch;
use crate::workspace::scanning::Scans;

/// A project that is set aside observes nothing, so nothing takes its signals.
const MOST_SIGNALS: usize = 256;

#[derive(Default)]
pub struct LeadMemory {
    changed: Notify,
    woken_at: Mutex<Option<Instant>>,
    epoch: AtomicU64,
    contents: Mutex<Contents>,
    /// Locked on a blocking thread for as long as a transcript takes to read.
    transcript: Mutex<OpenTranscript>,
    tracker: Mutex<Tracker>,
}

#[derive(Default)]
pub struct Contents {
    pub env: Option<Arc<Env>>,
    /// The process that `env` was read from or given to.
    pub env_of: Option<Process>,
    /// As given, since the log's copy has its secrets removed.
    pub arguments: Option<Vec<String>>,
    env_is_new: bool,
    pub hooks: Hooks,
    /// For the tracker, at the next observation.
    signals: VecDeque<(Process, Signal)>,
    pub scans: Scans,
    pub web: web::PageHistory,
    pub pipe: Option<Pipe>,
    pub offer: Option<Offer>,
    /// A terminal is about to offer itself for the next launch.
    pub expects_offer: bool,
    /// Another process that has the lead's conversation open.
    pub rival: Option<Process>,
    /// The process that we started, and the session that it started in turn.
    launcher: Option<(Process, Process)>,
}

/// A process in a terminal that will become the lead, once it is told how.
pub struct Offer {
    pub process: Process,
    pub env: Env,
    pub reply: oneshot::Sender<Launch>,
}

impl Contents {
    /// The session that a process stands for, which is itself unless it is a launcher.
    pub fn session_of(&self, process: Process) -> Process {
        let known = self.launcher.filter(|(launcher, _)| *launcher == process);
        known.map_or(process, |(_, session)| session)
    }

    pub fn queue(&mut self, of: Process, signal: Signal) {
        if self.signals.len() == MOST_SIGNALS {
            self.signals.pop_front();
        }
        self.signals.push_back((of, signal));
    }

    pub fn set_env(&mut self, env: Env, of: Option<Process>) {
        self.env = Some(Arc::new(env));
        self.env_of = of;
        self.env_is_new = true;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl LeadMemory {
    pub fn lock(&self) -> MutexGuard<'_, Contents> {
        lock(&self.contents)
    }

    pub(super) fn transcript(&self) -> MutexGuard<'_, OpenTranscript> {
        lock(&self.transcript)
    }

    pub fn tracker(&self) -> MutexGuard<'_, Tracker> {
        lock(&self.tracker)
    }

    /// Passes it on to the tracker, and has the project observed.
    pub fn signal(&self, of: Process, signal: Signal) {
        self.lock().queue(of, signal);
        self.wake();
    }

    pub fn take_signals(&self) -> VecDeque<(Process, Signal)> {
        let mut contents = self.lock();
        let mut signals = std::mem::take(&mut contents.signals);
        for (of, _) in &mut signals {
            *of = contents.session_of(*of);
        }
        signals
    }

    /// All that is known of a launcher holds for its session. That includes the environment, since
    /// a restart must go through the launcher again, which may have changed the `PATH`.
    pub(super) fn pass_on(&self, launcher: Process, session: Process) {
        self.tracker().pass_on(launcher, session);
        let mut contents = self.lock();
        let started = match contents.launcher {
            Some((started, between)) if between == launcher => started,
            _ => launcher,
        };
        contents.launcher = Some((started, session));
        if contents.env_of == Some(launcher) {
            contents.env_of = Some(session);
        }
    }

    /// Has the project observed again.
    pub fn wake(&self) {
        self.note_wake();
        self.changed.notify_one();
    }

    /// The project is being observed anyway, so the sweep can pass it by.
    pub fn note_wake(&self) {
        *lock(&self.woken_at) = Some(Instant::now());
    }

    /// The process that was last launched or found, which the log may not hold yet.
    pub fn process(&self) -> Option<Process> {
        self.lock().env_of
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
        self.lock().env.clone()
    }

    /// The environment, once after each change, so that the log can learn its secrets.
    pub fn take_new_env(&self) -> Option<Arc<Env>> {
        let mut contents = self.lock();
        let is_new = std::mem::take(&mut contents.env_is_new);
        if is_new { contents.env.clone() } else { None }
    }

    /// Remembers how `run` wants the lead to be launched.
    pub fn prepare(&self, env: Env, arguments: &[String], in_terminal: bool) {
        let mut contents = self.lock();
        contents.set_env(env, None);
        contents.arguments = Some(arguments.to_vec()).filter(|given| !given.is_empty());
        contents.expects_offer = in_terminal;
    }

    /// A session that was adopted restarts with its own flags, not those of an earlier `run`.
    pub fn forget_launch(&self) {
        let mut contents = self.lock();
        contents.arguments = None;
        contents.expects_offer = false;
    }

    pub fn offer(&self, offer: Offer) {
        self.lock().offer = Some(offer);
    }

    pub fn note_rival(&self, process: Process) {
        self.lock().rival = Some(process);
        self.wake();
    }

    /// Lets go of every hook and pipe. A headless session ends when its turn does.
    pub fn clear(&self) {
        *self.lock() = Contents::default();
        *self.tracker() = Tracker::default();
        if let Ok(mut transcript) = self.transcript.try_lock() {
            *transcript = OpenTranscript::default();
        }
    }
}
