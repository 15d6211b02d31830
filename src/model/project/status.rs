//! How a project reads to a person.

use serde::{Deserialize, Serialize};

/// The `state` of `status --json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lifecycle {
    Active,
    Paused,
    PausedForHuman,
    Complete,
}

/// How a session reads to a person. It is a label, and no rule depends on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Status {
    InProgress,
    HasTodos,
    WaitingForInput,
    Error,
    RateLimited,
    Idle,
    PhaseComplete,
    NeedsHuman,
    Exited,
    #[default]
    Unknown,
}

/// What a status has to do with the check, if anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CheckStatus {
    /// It runs before the work.
    Baseline,
    Failed,
}

impl Status {
    /// Scripts know a failed check as `Error`. To a person it is part of the work.
    pub fn for_person(self, check: Option<CheckStatus>) -> Self {
        match check {
            Some(CheckStatus::Failed) => Self::InProgress,
            Some(CheckStatus::Baseline) | None => self,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::InProgress | Self::HasTodos => "working",
            Self::WaitingForInput => "at rest",
            Self::PhaseComplete => "closing",
            Self::Error => "error",
            Self::RateLimited => "limited",
            Self::Idle => "stalled",
            Self::NeedsHuman => "needs you",
            Self::Exited => "exited",
            Self::Unknown => "unknown",
        }
    }
}
