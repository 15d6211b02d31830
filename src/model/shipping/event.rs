//! What git and GitHub are asked to do, and what is recorded of it. The events are stored, under
//! the rules in `project::event`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::Time;
use crate::model::checkpoints::Tree;

/// What is recorded of a phase's way through git and GitHub.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::VariantNames)]
pub enum ShippingEvent {
    RepositorySurveyed {
        phase: usize,
        baseline: Survey,
    },
    /// The intent, before a job that changes the repository or GitHub.
    GitStepPlanned {
        effect: String,
    },
    GitStepFailed {
        reason: String,
    },
    GitHubRateLimited {
        until: Time,
    },
    BranchCreated {
        branch: String,
    },
    /// The phase was first shown to be done. `report` is the session's own word on it.
    WorkProved {
        #[serde(rename = "account")]
        report: String,
    },
    WorkInspected {
        inspection: Inspection,
    },
    /// The session was told to undo something: a protected path, or a change of branch.
    CorrectionRequested {
        problem: String,
    },
    /// A person was asked about earlier changes of theirs that the phase touched.
    EarlierChangesDisturbed {
        paths: Vec<String>,
    },
    /// `message` is empty unless a template dictates it.
    CommitRequested {
        message: String,
    },
    CommitConfirmed {
        commit: String,
    },
    BranchPushed {
        branch: String,
        commit: String,
    },
    PullRequestOpened {
        pull_request: PullRequest,
    },
    PullRequestUpdated {
        pull_request: PullRequest,
    },
    FeedbackRead {
        feedback: Feedback,
    },
    FeedbackReturned {
        round: u32,
        remarks: Vec<String>,
    },
    PullRequestMerged {
        number: u64,
    },
    /// A person was called. Their answer starts the counters afresh.
    TransitionHalted {
        reason: String,
    },
    TransitionFinished {
        summary: String,
    },
    /// The run goes on without part of CI, for a reason that a person can put right.
    CiIncomplete {
        warning: String,
    },
    MergeQueued {
        number: u64,
    },
    MergeRefused {
        number: u64,
        reason: String,
    },
}

/// A digest of the content of each file, by path.
pub type Digests = BTreeMap<String, u64>;

/// How things stood before a phase's first prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    /// `None` where the folder is no git repository.
    pub checkout: Option<Checkout>,
    pub protected: Protected,
}

/// A repository as a survey found it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    /// `None` before the first commit.
    pub head: Option<String>,
    /// `None` on a detached HEAD.
    pub branch: Option<String>,
    pub uncommitted: Digests,
    /// The phase's branch name, numbered if it was taken.
    pub unused_branch: String,
    /// The plan, spelled as `uncommitted` would.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
}

/// The protected files as a survey found them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Protected {
    /// Kept, since a reload may add a glob that `files` knows nothing of.
    pub globs: Vec<String>,
    pub files: Digests,
}

/// How a proved tree differs from the baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inspection {
    pub tree: Tree,
    /// Protected files that were changed, added or removed.
    pub protected: Vec<String>,
    /// `None` where there is no repository, or nothing is to be committed.
    pub work: Option<Changes>,
}

/// What a phase has done to the repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    pub head: Option<String>,
    pub branch: Option<String>,
    /// The first of the phase's own changes that no commit holds.
    pub uncommitted: Vec<String>,
    /// Changes from before the run that were edited, committed or discarded.
    pub disturbed: Vec<String>,
    pub committed: Diff,
    /// The index's lock file, if there is one. While it is there, git commits nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lock: Option<String>,
}

/// The size of what a phase has committed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diff {
    pub files: usize,
    pub insertions: u64,
    pub deletions: u64,
    pub deleted_tests: Vec<String>,
}

/// A phase's pull request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub base: String,
    /// The commit that its description is of.
    pub commit: String,
}

/// What GitHub says of a pull request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Feedback {
    Open {
        head: String,
        ci: Ci,
        /// Those not yet returned to the session, from people with write access.
        remarks: Vec<Remark>,
        changes_requested: bool,
        /// The workflows and other checks that have begun on the commit.
        #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
        ran: BTreeSet<String>,
    },
    Merged,
    Closed,
}

/// What CI says of a commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ci {
    /// Nothing suggests that the repository has any.
    Absent,
    /// The repository has CI, but it has not begun on this commit.
    Expected,
    Running {
        failed: Vec<FailedCheck>,
    },
    Red {
        failed: Vec<FailedCheck>,
    },
    Green,
    /// Nothing has failed, but the rest will not run until a person acts.
    Blocked {
        reason: String,
    },
}

/// One of CI's checks that has failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedCheck {
    pub name: String,
    pub details: String,
}

/// A review, or a comment on a line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    pub id: String,
    pub author: String,
    pub text: String,
}

/// Work for git or GitHub. Performing one twice has the effect of performing it once.
#[derive(Clone, Debug, PartialEq)]
pub enum GitJob {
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

/// What an inspection compares.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// What the folder must still be.
    pub tree: Tree,
    /// HEAD when the phase began.
    pub since: Option<String>,
    pub earlier_changes: Digests,
    pub protected: Protected,
}

/// A pull request as it should be.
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

impl GitJob {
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
