//! A run before it starts, while it lives, and after it has ended.

use serde::{Deserialize, Serialize};

use super::{Run, Setting};
use crate::model::{Event, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RunState {
    Unstarted { first_phase: usize },
    Live(Box<Run>),
    Ended(Ended),
}

/// A run that is over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ended {
    pub at: Time,
    pub verified: bool,
    pub summary: String,
    /// As it ended. A report reads it, and a person's `send` takes it up again.
    pub run: Box<Run>,
}

/// How the summary of a run begins that a person has ended.
pub const CANCELLED: &str = "cancelled";

impl Ended {
    pub fn was_cancelled(&self) -> bool {
        self.summary.starts_with(CANCELLED)
    }
}

impl RunState {
    pub(in crate::model) fn apply(&mut self, at: Time, event: &Event, setting: &Setting) {
        match (&mut *self, event) {
            (Self::Unstarted { first_phase }, Event::Imported { phase }) => *first_phase = *phase,
            (_, Event::RunStarted { tag, invited }) => {
                *self = Self::Live(Box::new(Run {
                    tag: tag.clone(),
                    started_at: at,
                    progressed_at: at,
                    invited: *invited,
                    ..Run::default()
                }));
            }
            (Self::Live(run), Event::RunCompleted { verified, summary }) => {
                *self = Self::Ended(Ended {
                    at,
                    verified: *verified,
                    summary: summary.clone(),
                    run: std::mem::take(run),
                });
            }
            (Self::Ended(ended), Event::RunReopened) => {
                let mut run = std::mem::take(&mut ended.run);
                run.reopen();
                *self = Self::Live(run);
            }
            (Self::Ended(ended), Event::Checkpoint(_)) => ended.run.apply(at, event, setting),
            (Self::Live(run), _) => run.apply(at, event, setting),
            (Self::Unstarted { .. } | Self::Ended(_), _) => {}
        }
    }

    /// The run under way, or else the one that has ended.
    pub fn latest(&self) -> Option<&Run> {
        match self {
            Self::Unstarted { .. } => None,
            Self::Live(run) | Self::Ended(Ended { run, .. }) => Some(run),
        }
    }

    pub fn started_at(&self) -> Option<Time> {
        Some(self.latest()?.started_at)
    }

    pub fn first_prompt(&self) -> Option<&str> {
        self.latest()?.first_prompt.as_deref()
    }
}
