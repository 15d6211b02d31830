//! How far a phase's work has gone, from its commit to its merge.

use serde::{Deserialize, Serialize};

use super::{Feedback, PullRequest, TransitionEvent};
use crate::model::Time;

/// A round of fixes brings a new `commit`, while what was `pushed` and proposed is still the old.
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
        progress: Progress,
    },
}

/// What is known of a pull request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Progress {
    Unread,
    Read(Reading),
    Merged,
}

/// The latest feedback in a wait for CI.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Reading {
    pub since: Time,
    pub at: Time,
    pub feedback: Feedback,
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
        matches!(self, Self::Proposed { progress, .. } if *progress == Progress::Merged)
    }

    pub fn forget_reading(&mut self) {
        if let Self::Proposed { progress, .. } = self
            && matches!(progress, Progress::Read(_))
        {
            *progress = Progress::Unread;
        }
    }

    pub fn apply(&mut self, at: Time, event: &TransitionEvent) {
        use TransitionEvent::*;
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
                    progress: Progress::Unread,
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
            ) => *progress = Progress::Merged,
            (Self::Proposed { progress, .. }, FeedbackRead { feedback }) => {
                let since = match progress {
                    Progress::Read(earlier) => earlier.since,
                    Progress::Unread | Progress::Merged => at,
                };
                let feedback = feedback.clone();
                *progress = Progress::Read(Reading {
                    since,
                    at,
                    feedback,
                });
            }
            // No other event moves the work along.
            _ => {}
        }
    }
}
