//! The one function that decides: from a state and an input to events and requests.
//!
//! Invariant: it is level-triggered. Whatever is owed follows from the state and a fresh
//! observation, so a request that is lost, to a crash or to a newer epoch, is simply made again.

mod commands;
mod context;
mod delivery;
mod dialog;
mod looping;
mod phase;
mod recovery;
mod review;
#[cfg(test)]
mod tests;
mod watch;

pub use commands::Obeyed;
use context::Cx;

use super::decision::{Case, Decision};
use super::looping::ToolCall;
use super::transition::{Job, Outcome};
use super::{
    Channel, CheckOutcome, Command, Event, Instruction, Lead, Observation, Process, State, Time,
    Tree, Verdict,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Command(Command),
    Observed(Box<Observation>),
    Checked {
        outcome: CheckOutcome,
        tree: Tree,
    },
    Decided(Decision),
    /// Whether a loop's unclear tool calls changed a file.
    Classified {
        changed: bool,
    },
    /// `lead` is set when the instruction went with a launch.
    Sent {
        marker: String,
        result: Result<Channel, SendError>,
        lead: Option<Box<Lead>>,
    },
    Dismissed(Result<(), String>),
    AnswerSent(Result<(), String>),
    Git(Outcome),
}

impl Input {
    /// The outcome of an effect is recorded whatever has happened since. Anything else is
    /// dropped if the epoch has moved on.
    pub fn is_outcome(&self) -> bool {
        matches!(
            self,
            Self::Sent { .. } | Self::Dismissed(_) | Self::AnswerSent(_) | Self::Git(_)
        )
    }
}

/// Why an instruction did not go. In every case, nothing was sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    #[error("{0}")]
    Failed(String),
    /// The session is no longer as it was seen. That is no fault.
    #[error("the session had moved on")]
    Overtaken,
    #[error("{0}")]
    NeedsRestart(String),
    #[error("{0}")]
    NeedsPerson(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Observe,
    /// Observe again no later than this.
    WakeAt(Time),
    /// Run `State::checks`, then read the tree.
    Check,
    Decide(Box<Case>),
    Classify(Vec<ToolCall>),
    Send(Instruction),
    /// End a process that is, or was, the lead.
    Dismiss(Process),
    /// End the running turn, where that can be done safely.
    Cut,
    /// Answer the open dialog.
    Answer(Verdict),
    Git(Job),
    /// Hold the other sessions of the lead's account too.
    ShareLimit(Time),
}

/// Record `events` as one batch, and only then perform `requests`.
#[derive(Debug, Default, PartialEq)]
pub struct Step {
    pub events: Vec<Event>,
    pub requests: Vec<Request>,
    /// Why a command was refused, with the remedy. Nothing was recorded then.
    pub refusal: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Live,
    /// Decide and record, but perform nothing.
    DryRun,
}

pub fn step(state: &State, input: Input, now: Time, mode: Mode) -> Step {
    let mut cx = Cx::new(state, now, mode);
    match input {
        Input::Command(command) => {
            if let Err(refusal) = commands::obey(&mut cx, command) {
                return Step {
                    refusal: Some(refusal),
                    ..Step::default()
                };
            }
        }
        Input::Sent {
            marker,
            result,
            lead,
        } => delivery::sent(&mut cx, marker, result, lead),
        Input::Dismissed(result) => delivery::dismissed(&mut cx, result),
        _ if state.live_run().is_none() => phase::tidy_up(&mut cx),
        Input::Observed(seen) => watch::observed(&mut cx, &looping::own_part(state, *seen)),
        Input::Checked { outcome, tree } => review::checked(&mut cx, outcome, tree),
        Input::Decided(decision) => review::decided(&mut cx, decision),
        Input::Classified { changed } => looping::classified(&mut cx, changed),
        Input::AnswerSent(result) => dialog::answer_sent(&mut cx, result),
        Input::Git(outcome) => {
            cx.record(Event::Transition(outcome));
            cx.request(Request::Observe);
        }
    }
    cx.finish()
}
