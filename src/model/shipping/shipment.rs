//! How far a phase's work has gone, from its commit to its merge.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Ci, Feedback, PullRequest, ShippingEvent};
use crate::model::Time;

/// How far a phase's work has gone. A round of fixes brings a new `commit`, while what was `pushed`
/// and proposed is still the old.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Shipment {
    #[default]
    Uncommitted,
    Committed {
        commit: String,
    },
    Pushed {
        commit: String,
        pushed: String,
    },
    Proposed {
        commit: String,
        pushed: String,
        pull_request: PullRequest,
        progress: PullProgress,
    },
}

/// What is known of a pull request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Progress")]
pub(super) enum PullProgress {
    Unread,
    Read(Box<CiReading>),
    /// In the merge queue `since` then, and last seen open `at`.
    Queued {
        since: Time,
        at: Time,
    },
    /// GitHub would not merge it, for this reason.
    Refused(String),
    Merged,
}

/// The latest feedback in a wait for CI.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Reading")]
pub(super) struct CiReading {
    pub since: Time,
    pub at: Time,
    /// Since when every reading has found the same of CI.
    #[serde(default)]
    pub steady_since: Time,
    pub feedback: Feedback,
}

impl PullProgress {
    fn after_reading(&self, at: Time, feedback: &Feedback) -> Self {
        let (since, steady_since) = match (self, feedback) {
            (Self::Queued { since, .. }, Feedback::Open { .. }) => {
                return Self::Queued { since: *since, at };
            }
            (Self::Read(earlier), _) if ci_of(&earlier.feedback) == ci_of(feedback) => {
                (earlier.since, earlier.steady_since)
            }
            (Self::Read(earlier), _) => (earlier.since, at),
            (Self::Unread | Self::Queued { .. } | Self::Refused(_) | Self::Merged, _) => (at, at),
        };
        Self::Read(Box::new(CiReading {
            since,
            at,
            steady_since,
            feedback: feedback.clone(),
        }))
    }
}

fn ci_of(feedback: &Feedback) -> Option<(&Ci, &BTreeSet<String>)> {
    match feedback {
        Feedback::Open { ci, ran, .. } => Some((ci, ran)),
        Feedback::Merged | Feedback::Closed => None,
    }
}

impl Shipment {
    pub fn commit(&self) -> Option<&str> {
        match self {
            Self::Uncommitted => None,
            Self::Committed { commit }
            | Self::Pushed { commit, .. }
            | Self::Proposed { commit, .. } => Some(commit),
        }
    }

    pub fn pushed(&self) -> Option<&str> {
        match self {
            Self::Uncommitted | Self::Committed { .. } => None,
            Self::Pushed { pushed, .. } | Self::Proposed { pushed, .. } => Some(pushed),
        }
    }

    pub fn pull_request(&self) -> Option<&PullRequest> {
        match self {
            Self::Proposed { pull_request, .. } => Some(pull_request),
            Self::Uncommitted | Self::Committed { .. } | Self::Pushed { .. } => None,
        }
    }

    pub fn is_merged(&self) -> bool {
        matches!(self, Self::Proposed { progress, .. } if *progress == PullProgress::Merged)
    }

    pub fn forget_reading(&mut self) {
        if let Self::Proposed { progress, .. } = self
            && *progress != PullProgress::Merged
        {
            *progress = PullProgress::Unread;
        }
    }

    pub fn apply(&mut self, at: Time, event: &ShippingEvent) {
        use ShippingEvent::*;
        match (&mut *self, event) {
            (Self::Uncommitted, CommitConfirmed { commit }) => {
                let commit = commit.clone();
                *self = Self::Committed { commit };
            }
            (
                Self::Committed { commit }
                | Self::Pushed { commit, .. }
                | Self::Proposed { commit, .. },
                CommitConfirmed { commit: new },
            ) => {
                commit.clone_from(new);
                self.forget_reading();
            }
            (Self::Committed { commit }, BranchPushed { commit: pushed, .. }) => {
                *self = Self::Pushed {
                    commit: commit.clone(),
                    pushed: pushed.clone(),
                };
            }
            (
                Self::Pushed { pushed, .. } | Self::Proposed { pushed, .. },
                BranchPushed { commit, .. },
            ) => pushed.clone_from(commit),
            (Self::Pushed { commit, pushed }, PullRequestOpened { pull_request }) => {
                *self = Self::Proposed {
                    commit: commit.clone(),
                    pushed: pushed.clone(),
                    pull_request: pull_request.clone(),
                    progress: PullProgress::Unread,
                };
            }
            (Self::Proposed { pull_request, .. }, PullRequestUpdated { pull_request: new }) => {
                pull_request.clone_from(new);
            }
            (
                Self::Proposed { progress, .. },
                PullRequestMerged { .. }
                | FeedbackRead {
                    feedback: Feedback::Merged,
                },
            ) => *progress = PullProgress::Merged,
            (Self::Proposed { progress, .. }, FeedbackRead { feedback }) => {
                *progress = progress.after_reading(at, feedback);
            }
            (Self::Proposed { progress, .. }, MergeQueued { .. }) => {
                *progress = PullProgress::Queued { since: at, at };
            }
            (Self::Proposed { progress, .. }, MergeRefused { reason, .. }) => {
                *progress = PullProgress::Refused(reason.clone());
            }
            // No other event moves the work along.
            _ => {}
        }
    }
}
