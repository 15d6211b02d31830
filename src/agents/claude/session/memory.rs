//! What is known of a Claude Code session outside the log: its pipes, its tracker, and the hooks
//! that wait.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, Weak};

use super::headless::Pipe;
use super::hooks::Hooks;
use super::sources::OpenTranscript;
use super::web;
use crate::agents::LeadMemory;
use crate::agents::claude::tracker::{Signal, Tracker};
use crate::agents::memory::lock;
use crate::model::Process;

/// A project that is set aside observes nothing, so nothing takes its signals.
const MOST_SIGNALS: usize = 256;

/// It lasts from one launch of the lead to the next.
#[derive(Default)]
pub struct SessionMemory {
    /// The memory that owns this one.
    lead: Weak<LeadMemory>,
    contents: Mutex<Contents>,
    /// Locked on a blocking thread for as long as a transcript takes to read.
    transcript: Mutex<OpenTranscript>,
    tracker: Mutex<Tracker>,
}

#[derive(Default)]
pub(super) struct Contents {
    pub hooks: Hooks,
    /// For the tracker, at the next observation.
    signals: VecDeque<(Process, Signal)>,

    pub web: web::PageHistory,
    pub pipe: Option<Pipe>,
    /// Another process that has the lead's conversation open.
    pub rival: Option<Process>,
    /// The process that we started, and the session that it started in turn.
    launcher: Option<(Process, Process)>,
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
}

impl SessionMemory {
    pub fn of(lead: Weak<LeadMemory>) -> Self {
        Self {
            lead,
            ..Self::default()
        }
    }

    /// Has the project observed again.
    pub fn wake(&self) {
        if let Some(lead) = self.lead.upgrade() {
            lead.wake();
        }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Contents> {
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
        if let Some(lead) = self.lead.upgrade()
            && let Some(owner) = &mut lead.launch().env_of
            && *owner == launcher
        {
            *owner = session;
        }
    }

    pub fn clear(&self) {
        *self.lock() = Contents::default();
        *self.tracker() = Tracker::default();
        if let Ok(mut transcript) = self.transcript.try_lock() {
            *transcript = OpenTranscript::default();
        }
    }

    pub fn note_rival(&self, process: Process) {
        self.lock().rival = Some(process);
        self.wake();
    }
}
