//! What the queue tells a task, and what a task asks to have done in git.

use super::Worktree;
use crate::model::Content;

/// A task checks each against its own state, since that may have moved on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grant {
    Work,
    Land,
    /// It is withdrawn, and its running turn is ended.
    Revoked,
}

/// The outcome of each is a `TaskEvent`. Performing one twice has the effect of performing it once,
/// except that a second `Reserve` leaves the first one's empty folder and branch.
#[derive(Clone, Debug, PartialEq)]
pub enum TaskJob {
    /// Bring the landing branch into being or up to date, and choose a folder, a branch and a slot.
    Reserve,
    /// Check the worktree out, and set it up.
    Furnish(Worktree),
    /// Move the landing branch to this commit, if that loses nothing.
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
        matches!(self, Self::Furnish(_) | Self::AwaitBranch)
    }
}
