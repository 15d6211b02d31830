//! What is recorded of the queue and of its tasks, and the jobs that a task asks for. The events
//! are stored, under the rules in `project::event`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Flaw, Limit, QueueLimits, Sighting, Span};
use crate::model::checkpoints::Content;
use crate::model::shipping::Protected;
use crate::model::{ProjectName, Time};

/// An event of the queue as a whole, and so of no project.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::VariantNames)]
pub enum QueueEvent {
    ParallelSet {
        tasks: u32,
    },
    /// Spending counts from here.
    QueueBudgetSet {
        usd: Option<f64>,
    },
    LastStartSet {
        until: Option<Time>,
    },
    ReserveSet {
        percent: u32,
    },
    /// Some limits are as the config has them for each night. Spending counts from a new budget.
    LimitsRenewed {
        which: Vec<Limit>,
        limits: QueueLimits,
    },
    QueuePaused,
    QueueResumed,
    /// No process holds these variables any more, as after a restart of the machine.
    EnvironmentLost {
        digest: String,
    },
    /// Others have taken their place: a person's, or those of a supervisor with the same account.
    EnvironmentReplaced {
        digest: String,
    },
    /// Nothing works, and nothing more will start without a person.
    QueueRested,
    /// Landed work is not where it was: it has been merged, dropped, or built on another commit.
    WorkSighted {
        sightings: Vec<Sighting>,
    },
}

/// An event of one task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::VariantNames)]
pub enum TaskEvent {
    TaskQueued {
        terms: Terms,
    },
    /// A person has added these words to it, before it has begun.
    TaskAmended {
        words: String,
    },
    /// It is one of those that may work now.
    TaskAdmitted,
    /// It no longer is, so another can be.
    TaskWithdrawn,
    UsageReported {
        windows: Vec<Window>,
    },
    /// A job failed that may succeed at another try.
    TaskJobFailed {
        reason: String,
    },

    WorktreeReserved {
        worktree: Worktree,
    },
    /// It is checked out and set up. `protected` is how the protected files then stood.
    WorktreeReady {
        protected: Protected,
    },
    SetUpFailed {
        output: String,
    },
    /// It has vanished, or is not whole, so what was being read there does not count.
    WorktreeLost,
    /// Its slot was freed while its folder was gone, and it now has this one.
    SlotChanged {
        slot: u32,
    },
    /// It is checked out and set up again, and has the files of that checkpoint.
    WorktreeRemade {
        checkpoint: Option<u32>,
        /// Where the files were moved that were still in its folder.
        remains: Option<PathBuf>,
    },
    /// A job failed that is not tried again without a person.
    WorktreeStuck {
        reason: String,
    },
    WorktreeProcessesEnded,
    WorktreeRemoved,
    WorktreeKept {
        reason: String,
    },

    /// Its work has passed every other gate, and is committed.
    LandingAsked,
    /// No other task of its repository is landing.
    LandingGranted,
    /// The intent, before this commit's changes are proved and put on the landing branch.
    LandingBegun {
        commit: String,
    },
    /// A checkout has the landing branch, and its files would not follow a move.
    LandingBlocked {
        folder: PathBuf,
    },
    LandingUnblocked,
    /// The landing branch has other files than the task's base. `onto` has those, and descends from
    /// that base, so merging it brings the task's own changes onto the branch and no others.
    TaskFoundBehind {
        onto: String,
    },
    /// From here on the work is compared with `onto`, so that others' changes are not taken for its
    /// own.
    BaseMoved {
        protected: Protected,
    },
    /// With conflicts, the merge is left in progress.
    LandingBranchMerged {
        conflicts: Vec<String>,
    },
    /// The conflict, or the check's new failure, goes back to the session.
    MergeReturned,
    /// With none left, the merge is committed.
    ConflictsChecked {
        left: Vec<String>,
    },
    LandingRefused {
        flaw: Flaw,
    },
    /// The flaw goes back to the session.
    FlawReturned,
    /// A person lets it land with what was suspect.
    FlawAccepted,
    TaskLanded {
        size: Size,
        /// Its commit on the landing branch. In format 2 that was the worktree's own.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        span: Option<Span>,
    },
}

/// What a task was added with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    pub after: Vec<ProjectName>,
    pub not_before: Option<Time>,
    /// The top of the person's checkout.
    pub repository: PathBuf,
    /// The branch that it was on.
    pub trunk: Option<String>,
    /// A digest of the variables that it was added with. They themselves are never stored.
    pub environment: String,
    /// A digest of those among them that choose the account, if any do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credentials: Option<String>,
    pub issue: Option<Issue>,
    /// The check in the project's config, if `--verify` has taken its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project_check: Option<String>,
    /// A digest of each variable that chooses the account, by its name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sign_in: BTreeMap<String, String>,
    /// Set if `repository` is a mirror of a checkout on another machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sender: Option<Sender>,
}

impl Terms {
    /// This machine, as the person names it after `--on`.
    pub fn host(&self) -> Option<&str> {
        self.sender.as_ref().map(|sender| &*sender.host)
    }
}

/// The `queue add --on` that a task came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sender {
    pub host: String,
    /// The same when the command is repeated after a dropped connection.
    pub request: String,
}

/// The GitHub issue that a task came from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Issue {
    /// As `owner/name`, in lower case.
    pub repository: String,
    pub number: u64,
}

/// A checkout of our own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    pub root: PathBuf,
    /// Where the session works: what corresponds to the person's folder.
    pub folder: PathBuf,
    pub branch: String,
    /// No other worktree has this number while this one exists.
    pub slot: u32,
    /// The commit that it was cut from, or last had merged into it.
    pub base: String,
}

/// One of a subscription's usage windows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Window {
    pub used_percent: u32,
    pub resets_at: Time,
}

/// What a task added to the landing branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Size {
    pub files: usize,
    pub insertions: u64,
    pub deletions: u64,
}

/// The queue's order to a task. The task checks it against its own state, which may have moved on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grant {
    Work,
    /// The same with its standby, since its lead's account must wait until then.
    FallBack(Time),
    Land,
    /// It is withdrawn, and its running turn is ended.
    Revoked,
}

/// Work on a task's worktree, whose outcome is a `TaskEvent`. Performing one twice has the effect
/// of performing it once, except that a second `Reserve` leaves the first one's empty folder and
/// branch.
#[derive(Clone, Debug, PartialEq)]
pub enum TaskJob {
    /// Bring the landing branch into being or up to date, and choose a folder, a branch and a slot.
    Reserve,
    /// Check the worktree out, and set it up.
    Prepare(Worktree),
    /// Make a lost worktree again. A run in a worktree asks for this too.
    Remake,
    /// End what was started in a worktree that stays. A run in a worktree asks for this too.
    EndProcesses,
    /// Put the changes up to this commit on the landing branch, if they pass in the clean checkout.
    Advance { worktree: Worktree, commit: String },
    /// Return once no checkout has the landing branch.
    AwaitBranch,
    /// Keep the files of `worktree.base` as the start of the work, and come back to `commit`.
    MoveBase { worktree: Worktree, commit: String },
    /// Merge `base` into the worktree's branch.
    Merge(Worktree),
    /// Commit the merge, if none of these is still in conflict.
    Conclude {
        worktree: Worktree,
        conflicts: Vec<String>,
    },
    /// Remove it, unless it holds anything but what has landed, which is `content`.
    Remove {
        worktree: Worktree,
        content: Option<Content>,
    },
}

impl TaskJob {
    /// Whether it may take hours, and is safe to give up at any point.
    pub fn is_long(&self) -> bool {
        matches!(
            self,
            Self::Reserve
                | Self::Prepare(_)
                | Self::Remake
                | Self::Advance { .. }
                | Self::AwaitBranch
        )
    }
}
