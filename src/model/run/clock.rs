//! The time that a run has worked, and the usage limit that it may have to wait for.

use std::time::Duration;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::model::Time;

/// Adds up the time worked, from event to event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    worked: Duration,
    running_since: Option<Time>,
}

impl Clock {
    pub fn worked(&self, now: Time) -> Duration {
        let running = self
            .running_since
            .and_then(|since| (now - since).to_std().ok());
        self.worked + running.unwrap_or_default()
    }

    pub fn is_running(&self) -> bool {
        self.running_since.is_some()
    }

    pub(super) fn tick(&mut self, at: Time, runs: bool) {
        self.worked = self.worked(at);
        self.running_since = runs.then_some(at);
    }

    pub(super) fn restart(&mut self) {
        self.worked = Duration::ZERO;
    }

    /// By how much `now` lies before the last event.
    pub(super) fn set_back_by(&self, now: Time) -> TimeDelta {
        self.running_since.map_or_else(TimeDelta::zero, |since| {
            (since - now).max(TimeDelta::zero())
        })
    }

    /// Leaves the time since the last event uncounted.
    pub(super) fn discard_interval(&mut self) {
        self.running_since = None;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum UsageLimit {
    #[default]
    None,
    Until(Time),
    /// A turn has begun since the limit was hit, so a reply would prove it over.
    Tried(Time),
}

impl UsageLimit {
    pub fn until(self) -> Option<Time> {
        match self {
            Self::None => None,
            Self::Until(time) | Self::Tried(time) => Some(time),
        }
    }

    pub(super) fn note_turn(&mut self) {
        if let Self::Until(time) = *self {
            *self = Self::Tried(time);
        }
    }
}
