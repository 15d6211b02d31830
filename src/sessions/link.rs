//! What is known of a lead outside the log: its secrets, its pipes, and the hooks that wait.
//!
//! The Supervisor owns a project's link, so it outlives the project's actor. It dies with our
//! process, and all in it can be found again or done without.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use chrono::Utc;
use tokio::sync::{Notify, oneshot};

use super::headless::Pipe;
use super::look::Watch;
use super::terminal::{Hooks, Meters};
use super::web;
use crate::ipc::protocol::Launch;
use crate::model::{Env, Process, Time, Todo};

#[derive(Default)]
pub struct Link {
    changed: Notify,
    woken_at: Mutex<Option<Instant>>,
    epoch: AtomicU64,
    memory: Mutex<Memory>,
    /// Locked on a blocking thread for as long as a transcript takes to read.
    watch: Mutex<Watch>,
}

#[derive(Default)]
pub(super) struct Memory {
    pub env: Option<Arc<Env>>,
    /// The process that `env` was read from or given to.
    pub env_of: Option<Process>,
    /// As given, since the log's copy has its secrets removed.
    pub arguments: Option<Vec<String>>,
    env_is_new: bool,
    checklist: Option<Vec<Todo>>,
    pub hooks: Hooks,
    pub meters: Meters,
    pub web: web::Watch,
    pub pipe: Option<Pipe>,
    pub offer: Option<Offer>,
    /// A terminal is about to offer itself for the next launch.
    pub expects_offer: bool,
    /// Another process that has the lead's conversation open.
    pub rival: Option<Process>,
    /// Silence before this time says nothing.
    pub awake_since: Option<Time>,
}

/// A process in a terminal that will become the lead, once it is told how.
pub struct Offer {
    pub process: Process,
    pub env: Env,
    pub reply: oneshot::Sender<Launch>,
}

impl Memory {
    pub fn set_env(&mut self, env: Env, of: Option<Process>) {
        (self.env, self.env_of, self.env_is_new) = (Some(Arc::new(env)), of, true);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Link {
    pub(super) fn memory(&self) -> MutexGuard<'_, Memory> {
        lock(&self.memory)
    }

    pub(super) fn watch(&self) -> MutexGuard<'_, Watch> {
        lock(&self.watch)
    }

    /// Has the project observed again.
    pub fn wake(&self) {
        *lock(&self.woken_at) = Some(Instant::now());
        self.changed.notify_one();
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
        self.memory().env.clone()
    }

    /// The environment, once after each change, so that the log can learn its secrets.
    pub fn take_new_env(&self) -> Option<Arc<Env>> {
        let mut memory = self.memory();
        let is_new = std::mem::take(&mut memory.env_is_new);
        memory.env.clone().filter(|_| is_new)
    }

    /// Remembers how `run` wants the lead to be launched.
    pub fn prepare(&self, env: Env, arguments: &[String], in_terminal: bool) {
        let mut memory = self.memory();
        memory.set_env(env, None);
        memory.arguments = Some(arguments.to_vec()).filter(|given| !given.is_empty());
        memory.expects_offer = in_terminal;
    }

    /// A session that was adopted restarts with its own flags, not those of an earlier `run`.
    pub fn forget_launch(&self) {
        let mut memory = self.memory();
        (memory.arguments, memory.expects_offer) = (None, false);
    }

    /// The project's checklist as it was `read`, or else as it was last known.
    pub fn checklist(&self, read: Option<Vec<Todo>>, guess: impl Fn() -> Vec<Todo>) -> Vec<Todo> {
        let known = &mut self.memory().checklist;
        let latest = read.or_else(|| known.take()).unwrap_or_else(guess);
        known.insert(latest).clone()
    }

    pub fn offer(&self, offer: Offer) {
        self.memory().offer = Some(offer);
    }

    pub fn note_rival(&self, process: Process) {
        self.memory().rival = Some(process);
        self.wake();
    }

    pub fn note_sleep(&self) {
        self.memory().awake_since = Some(Utc::now());
    }

    /// Lets go of every hook and pipe. A headless session ends when its turn does.
    pub fn clear(&self) {
        *self.memory() = Memory::default();
        if let Ok(mut watch) = self.watch.try_lock() {
            *watch = Watch::default();
        }
    }
}
