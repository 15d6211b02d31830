//! Tells what a local session is doing, from signals that come late and out of order.
//!
//! Each fact has one authority. Hooks, or a headless session's pipe, say that a turn begins and
//! ends. The transcript confirms an end, and only then are its todos, receipts and cost those of
//! the whole turn. The registry speaks for dialogs, and for turns of which no hook has told.
//!
//! Invariant: time that passes may end a wait, but never shows that a person did something.

mod activity;
mod signal;
#[cfg(test)]
mod tests;

use chrono::TimeDelta;

pub use self::activity::Picture;
pub use self::signal::*;
use crate::model::{Ending, HookId, Process, Time, TurnId, text};

/// How long the transcript may take to show an end that a hook has told of.
const CONFIRMS_WITHIN: TimeDelta = TimeDelta::seconds(10);
/// Two replies are taken to be the same if this much of their ends is.
const COMPARED_BYTES: usize = 200;

/// What is known of one process, folded from its signals. It does no I/O and reads no clock.
#[derive(Clone, Debug, Default)]
pub struct Tracker {
    /// The process that all of this is about.
    process: Option<Process>,
    word: LastWord,
    /// What the last Stop hook said, until another turn begins.
    stop: Option<Stop>,
    /// The Stop hook that waits for us, and since when.
    waiting: Option<(HookId, Time)>,
    /// An ending in the transcript that a later turn is known to follow.
    past: Option<TurnId>,
    has_heard_hooks: bool,
    closed_by_person: bool,

    /// `None` while the process is gone.
    reading: Option<SourceReading>,
    status_since: Time,
    written_at: Time,
    /// The last sign of life of any kind.
    alive_at: Time,
    request: Option<OpenRequest>,
    /// When a person's slash command was last seen to wait for the end of a turn.
    command_due_at: Option<Time>,
    answered_at: Option<Time>,
    screen: Option<(ScreenFacts, Time)>,
    family: Option<Family>,
}

/// The last word on the turn, from a hook, the pipe or our own sending.
#[derive(Clone, Debug, Default, PartialEq)]
enum LastWord {
    /// There was none, or the transcript has moved on since.
    #[default]
    None,
    Began {
        at: Time,
    },
    Ended {
        at: Time,
        by: End,
        /// The ending in the transcript that it is about.
        confirmed: Option<TurnId>,
    },
}

/// A request for permission, and whether the registry has shown its dialog.
#[derive(Clone, Debug, PartialEq)]
struct OpenRequest {
    instance: String,
    since: Time,
    stage: RequestStage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum RequestStage {
    Announced,
    Shown,
    /// An answer in the terminal neither ends its hook nor tells it.
    Closed,
}

impl Tracker {
    /// A signal from another process than the last starts the tracker afresh.
    pub fn apply(&mut self, of: Process, signal: Signal, at: Time) {
        if self.process != Some(of) {
            *self = Self {
                process: Some(of),
                ..Self::default()
            };
        }
        self.has_heard_hooks |= signal.is_from_hook();
        match signal {
            Signal::Read(reading) => self.read(*reading, at),
            Signal::Gone => self.reading = None,
            Signal::Looked(screen) => self.screen = Some((screen, at)),
            Signal::Probed(family) => {
                // A tool or hook that has just ended leaves the session a moment to go on.
                if self.family.replace(family) != Some(family) && family != Family::Helping {
                    self.alive_at = at;
                }
            }
            Signal::Began | Signal::Prompted => self.begin(at),
            Signal::Stopped { stop, hook } => {
                self.stop = Some(stop);
                // Without a hook to answer, it is the pipe that ends the turn.
                if let Some(hook) = hook {
                    self.waiting = Some((hook, at));
                    self.end(End::Stop, at);
                }
            }
            Signal::Ended(by) => self.end(by, at),
            Signal::HookLeft { hook, was_cut } => {
                let was_waiting = self.waiting.take_if(|(id, _)| *id == hook).is_some();
                // Claude Code ends a Stop hook at Esc, but also for a prompt that we sent.
                if was_waiting && was_cut && matches!(self.word, LastWord::Ended { .. }) {
                    self.end(End::Escape, at);
                }
            }
            Signal::Answered => self.answered_at = Some(at),
            Signal::Closed { by_person } => self.closed_by_person = by_person,
            Signal::Heard => {}
        }
        self.confirm();
    }

    /// What was told of a launcher was true of the session that it started.
    pub fn pass_on(&mut self, launcher: Process, session: Process) {
        if self.process == Some(launcher) {
            self.process = Some(session);
        }
    }

    fn begin(&mut self, at: Time) {
        if !matches!(self.word, LastWord::Began { .. }) {
            self.leave_ending_behind();
            self.word = LastWord::Began { at };
        }
        self.stop = None;
        self.alive_at = at;
    }

    fn leave_ending_behind(&mut self) {
        if let Some(TurnProgress::Over(turn)) = self
            .reading
            .as_ref()
            .map(|reading| &reading.transcript.turn)
        {
            self.past = Some(turn.id.clone());
        }
    }

    fn end(&mut self, by: End, at: Time) {
        let confirmed = None;
        self.word = LastWord::Ended { at, by, confirmed };
    }

    /// The machine has slept, or its clock was set, so no age that we know of holds.
    pub fn wake(&mut self, now: Time) {
        (self.status_since, self.written_at, self.alive_at) = (now, now, now);
        (self.command_due_at, self.answered_at, self.screen) = (None, None, None);
        if let LastWord::Began { at } | LastWord::Ended { at, .. } = &mut self.word {
            *at = now;
        }
        self.waiting.iter_mut().for_each(|(_, since)| *since = now);
        self.request
            .iter_mut()
            .for_each(|request| request.since = now);
    }

    fn read(&mut self, new: SourceReading, at: Time) {
        let old = self.reading.as_ref();
        let has_new_status = old.is_none_or(|old| old.status != new.status);
        let has_new_line = old.is_none_or(|old| old.transcript.life != new.transcript.life);
        if has_new_status || has_new_line || old.is_none_or(|old| old.bytes != new.bytes) {
            (self.alive_at, self.family) = (at, None);
        }
        let was_queued = old.is_some_and(|old| old.transcript.command_queued);
        let was_resting = old.is_some_and(|old| old.status.is_at_prompt());
        // Where no hook calls, this is all that shows a turn which the transcript still lacks.
        if was_resting
            && new.status == RegistryStatus::Busy
            && new.kind == Wiring::Terminal
            && !self.has_heard_hooks
        {
            self.leave_ending_behind();
        }
        if has_new_status {
            self.status_since = at;
        }
        if has_new_line {
            self.written_at = at;
        }
        // A command runs a moment after the turn's last line, and after it has left the queue.
        let is_queued = new.transcript.command_queued;
        if was_queued != is_queued || is_queued && (has_new_line || has_new_status) {
            self.command_due_at = Some(at);
        }
        self.follow_request(&new, at);
        self.reading = Some(new);
    }

    fn follow_request(&mut self, reading: &SourceReading, at: Time) {
        let Some(asked) = &reading.request else {
            return self.request = None;
        };
        let instance = &asked.id.instance;
        self.request.take_if(|known| known.instance != *instance);
        let request = self.request.get_or_insert_with(|| OpenRequest {
            instance: instance.clone(),
            since: at,
            stage: RequestStage::Announced,
        });
        let is_waiting = matches!(reading.status, RegistryStatus::Waiting { .. })
            || asked.waits == Waits::InsteadOfDialog;
        request.stage = match request.stage {
            RequestStage::Announced | RequestStage::Shown if is_waiting => RequestStage::Shown,
            RequestStage::Announced if at - request.since < CONFIRMS_WITHIN => request.stage,
            _ => RequestStage::Closed,
        };
    }

    /// Joins the last word to the transcript, or drops it once the transcript has passed it by.
    fn confirm(&mut self) {
        let Some(reading) = &self.reading else { return };
        let ended = match &reading.transcript.turn {
            TurnProgress::Over(turn) => Some(turn),
            TurnProgress::None | TurnProgress::Open { .. } => None,
        };
        let new = ended.filter(|turn| self.past.as_ref() != Some(&turn.id));
        let is_passed = match &mut self.word {
            LastWord::None => false,
            // The hook for its end is still to come, or was lost.
            LastWord::Began { .. } => new.is_some() && reading.kind == Wiring::Terminal,
            LastWord::Ended {
                confirmed: Some(id),
                ..
            } => ended.is_none_or(|turn| turn.id != *id),
            LastWord::Ended { at, by, confirmed } => {
                let is_it = new.filter(|turn| agrees(*by, self.stop.as_ref(), &turn.ending));
                *confirmed = is_it.map(|turn| turn.id.clone());
                confirmed.is_none() && self.written_at > *at + CONFIRMS_WITHIN
            }
        };
        if is_passed && matches!(std::mem::take(&mut self.word), LastWord::Ended { .. }) {
            self.stop = None;
        }
    }
}

fn agrees(end: End, stop: Option<&Stop>, ending: &Ending) -> bool {
    match (end, ending) {
        (End::Stop | End::Result, Ending::Replied(reply)) => {
            let told = stop.map_or("", |stop| stop.reply.trim());
            let end = |text| text::tail(text, COMPARED_BYTES);
            // The transcript joins a reply's blocks, of which the hook may be given only the last.
            told.is_empty()
                || reply.trim().ends_with(end(told))
                || told.ends_with(end(reply.trim()))
        }
        (End::Failure, Ending::Failed(_)) | (End::Escape | End::Result, _) => true,
        (End::Stop | End::Failure, _) => false,
    }
}
