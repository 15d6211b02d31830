//! Clears the locks that a killed git has left in a worktree of ours.
//!
//! Invariant: only a lock of the worktree's own git folder or branch is removed, and only once it is
//! surely stale. Any other is the person's to delete, and `Error::Locked` names it.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use super::wholeness::git_dir;
use crate::model::queue::Worktree;
use crate::platform::process;

/// An editor, or a git in another checkout, holds one of these locks for less than this.
const HELD_AT_MOST: Duration = Duration::from_secs(2);
/// How long a lock is watched before it is left alone.
const PATIENCE: Duration = Duration::from_secs(4);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// A lock is stale once it is old, and no git runs in the worktree. It blocks.
pub fn clear_stale_locks(worktree: &Worktree) {
    let Some(own) = git_dir(&worktree.root) else {
        return;
    };
    let files = fs::read_dir(&own).into_iter().flatten().flatten();
    let locks = files.map(|file| file.path());
    let locks = locks.filter(|file| file.extension().is_some_and(|ending| ending == "lock"));
    let of_branch = own
        .ancestors()
        .nth(2)
        .map(|common| branch_lock(worktree, common));
    clear(locks.chain(of_branch), &worktree.root);
}

/// The same for a worktree that is not checked out.
pub(super) fn clear_stale_branch_lock(worktree: &Worktree, common_dir: &Path) {
    clear([branch_lock(worktree, common_dir)], &worktree.root);
}

fn branch_lock(worktree: &Worktree, common_dir: &Path) -> PathBuf {
    common_dir.join(format!("refs/heads/{}.lock", worktree.branch))
}

fn clear(locks: impl IntoIterator<Item = PathBuf>, root: &Path) {
    let with_time = |lock: PathBuf| Some((written_at(&lock)?, lock));
    let mut locks = Vec::from_iter(locks.into_iter().filter_map(with_time));
    let deadline = Instant::now() + PATIENCE;
    while !locks.is_empty() && Instant::now() < deadline {
        let is_old = |at: &SystemTime| at.elapsed().is_ok_and(|age| age >= HELD_AT_MOST);
        let are_stale = locks.iter().all(|(at, _)| is_old(at)) && !process::is_git_at_work_in(root);
        // One that has been written since is in use, or is a new one.
        locks.retain(|(at, lock)| written_at(lock) == Some(*at));
        if are_stale {
            // If one stays, the next git fails and names it.
            return locks.iter().for_each(|(_, lock)| _ = fs::remove_file(lock));
        }
        sleep(POLL_INTERVAL);
    }
}

fn written_at(lock: &Path) -> Option<SystemTime> {
    lock.metadata().ok()?.modified().ok()
}
