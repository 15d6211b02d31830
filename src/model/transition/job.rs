//! What the machine asks to have done in git and on GitHub.

use std::collections::BTreeSet;

use super::{Digests, Protected, TransitionEvent};
use crate::model::Tree;

/// A job's result, failure included, is the event to record.
pub type Outcome = TransitionEvent;

/// Performing one twice has the effect of performing it once.
#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    /// Take the baseline, and find an unused name like `branch`.
    Survey {
        phase: usize,
        branch: String,
    },
    /// Create a branch at HEAD and switch to it.
    Branch {
        name: String,
    },
    /// Compare the folder with the baseline.
    Inspect(Comparison),
    /// Scan for secrets, then push.
    Push {
        branch: String,
        commit: String,
    },
    /// Open a pull request, or bring its description up to date.
    Propose(Proposal),
    ReadFeedback {
        number: u64,
        commit: String,
        heard: BTreeSet<String>,
        had_ci: bool,
    },
    Merge {
        number: u64,
        commit: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// What the folder must still be.
    pub tree: Tree,
    /// HEAD when the phase began.
    pub since: Option<String>,
    pub earlier_changes: Digests,
    pub protected: Protected,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Proposal {
    /// Set once the pull request is known.
    pub number: Option<u64>,
    pub branch: String,
    pub commit: String,
    /// The first of these that still exists is the base; failing all, the default branch.
    pub bases: Vec<String>,
    pub title: String,
    pub body: String,
}

impl Job {
    /// What it changes, in words. `None` if it only reads.
    pub(super) fn effect(&self) -> Option<String> {
        match self {
            Self::Survey { .. } | Self::Inspect(_) | Self::ReadFeedback { .. } => None,
            Self::Branch { name } => Some(format!("create the branch {name}")),
            Self::Push { branch, commit } => Some(format!("push {commit} to {branch}")),
            Self::Propose(proposal) => Some(match proposal.number {
                None => format!("open a pull request for {}", proposal.branch),
                Some(number) => format!("update pull request #{number}"),
            }),
            Self::Merge { number, .. } => Some(format!("merge pull request #{number}")),
        }
    }
}
