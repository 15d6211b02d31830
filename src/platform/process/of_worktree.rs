//! The processes of a worktree.
//!
//! Invariant: only a process that has the worktree's variable is ended. Neither its folder nor its
//! parent makes it the worktree's, since a person's shell may work in that folder.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::{
    all, arguments, current, environment, is_alive, is_git, kill_unless_git, lineage, name, os,
    read, terminate,
};
use crate::model::Process;

/// Holds the top of the worktree, in all that is started for it. It is inherited, and so finds
/// what has left its parent, its group and its session.
pub const WORKTREE_VARIABLE: &str = "WATCHDOG_WORKTREE";
/// How long they get between the request to exit and the kill.
const GRACE: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// A process may start another while it is being ended, so the search is repeated.
const SEARCHES: usize = 5;

/// Ends all that was started for the worktree, but for `spared` and its descendants. It blocks.
pub fn end_those_of_worktree(root: &Path, spared: Option<Process>) {
    let root = root.to_string_lossy();
    let ours = current().map(lineage).unwrap_or_default();
    let shelters = |elder: Process| Some(elder) == spared || is_default_tmux_server(elder);
    let is_due = |process: &Process| {
        let env = environment(*process).unwrap_or_default();
        env.get(WORKTREE_VARIABLE).is_some_and(|own| *own == root)
            && !ours.contains(process)
            && !lineage(*process).into_iter().any(shelters)
    };
    for _ in 0..SEARCHES {
        let found = Vec::from_iter(all().filter(is_due));
        if found.is_empty() {
            return;
        }
        // One that has changed its user cannot be signalled, and the rest still are.
        found.iter().for_each(|&process| _ = terminate(process));
        let deadline = Instant::now() + GRACE;
        while found.iter().copied().any(is_alive) && Instant::now() < deadline {
            sleep(POLL_INTERVAL);
        }
        found
            .iter()
            .for_each(|&process| _ = kill_unless_git(process));
    }
}

/// Whoever first runs `tmux` starts the server that the person's windows then share. If that was a
/// session, those windows inherit its variable.
fn is_default_tmux_server(process: Process) -> bool {
    let names_a_socket = |word: &String| word.starts_with("-L") || word.starts_with("-S");
    name(process).is_some_and(|name| name.starts_with("tmux"))
        && !arguments(process).is_some_and(|words| words.iter().any(names_a_socket))
}

/// Whether a git runs in this checkout, or in a folder that we cannot read. It blocks.
pub fn is_git_at_work_in(root: &Path) -> bool {
    let may_be_inside = |git: Process| match read(git, os::folder) {
        Some(folder) => folder.starts_with(root),
        None => is_alive(git),
    };
    all().filter(|&process| is_git(process)).any(may_be_inside)
}
