//! Finds, reads and ends processes.
//!
//! Invariant: whatever takes a [`Process`] checks its start time, so a stranger that has inherited
//! the pid is neither described nor signalled. A zombie counts as dead.
//!
//! Invariant: whatever ends a family of processes only asks git to exit. It then removes its locks,
//! which a kill would leave in the repository.

#[cfg(any(target_os = "macos", test))]
mod darwin;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

mod of_worktree;
#[cfg(not(target_os = "linux"))]
mod table;
#[cfg(target_os = "linux")]
mod tcp;
#[cfg(test)]
#[cfg(unix)]
pub mod tests;

use std::time::Duration;
use std::{env, io, iter};

use tokio::time::{sleep, timeout};

pub use self::of_worktree::{WORKTREE_VARIABLE, end_those_of_worktree, is_git_at_work_in};
use crate::model::{Env, Process};
use crate::platform::spawn_blocking;

/// From 1601, where a `FILETIME` starts, to 1970.
pub const FILETIME_EPOCH_MICROS: u64 = 11_644_473_600_000_000;
const MAX_ANCESTORS: usize = 64;
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// Only a process that is stuck in the kernel outlasts this.
const KILL_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
enum Force {
    Ask,
    Kill,
}

/// The live process that has this pid now.
pub fn identify(pid: u32) -> Option<Process> {
    os::started(pid).map(|started| Process { pid, started })
}

pub fn current() -> Option<Process> {
    identify(std::process::id())
}

pub fn is_alive(process: Process) -> bool {
    os::started(process.pid) == Some(process.started)
}

/// Checks afterwards, so that what was read is known to be this process's.
fn read<T>(process: Process, reader: impl FnOnce(u32) -> Option<T>) -> Option<T> {
    let value = reader(process.pid)?;
    is_alive(process).then_some(value)
}

pub fn name(process: Process) -> Option<String> {
    read(process, os::name)
}

/// The command line, beginning with the program.
pub fn arguments(process: Process) -> Option<Vec<String>> {
    read(process, os::arguments).filter(|arguments| !arguments.is_empty())
}

/// The variables that the process was started with.
pub fn environment(process: Process) -> Option<Env> {
    let pair = |entry: &String| {
        let (name, value) = entry.split_once('=').filter(|(name, _)| !name.is_empty())?;
        Some((name.to_owned(), value.to_owned()))
    };
    let entries = read(process, os::environment).filter(|entries| !entries.is_empty())?;
    Some(entries.iter().filter_map(pair).collect())
}

/// Our own variables, but for any that are not Unicode.
pub fn own_environment() -> Env {
    env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

/// Whether both have the same controlling terminal.
pub fn shares_terminal(one: Process, other: Process) -> bool {
    read(one, os::terminal).is_some_and(|terminal| read(other, os::terminal) == Some(terminal))
}

/// Whether keys typed in its terminal would reach it now.
pub fn in_foreground(process: Process) -> bool {
    read(process, os::in_foreground).unwrap_or(false)
}

/// The bytes received on its open TCP connections, where the system tells. The total falls when
/// a connection closes, so any change is a sign of life.
pub fn bytes_received(process: Process) -> Option<u64> {
    read(process, os::bytes_received)
}

/// Its parent first, then that one's parent, and so on.
pub fn ancestors(process: Process) -> Vec<Process> {
    // Windows keeps the pid of a parent that is gone, and a younger process may have it by now.
    let parent = |child: &Process| {
        identify(read(*child, os::parent)?).filter(|parent| parent.started <= child.started)
    };
    iter::successors(parent(&process), parent)
        .take(MAX_ANCESTORS)
        .collect()
}

/// Itself, then its ancestors.
pub fn lineage(process: Process) -> Vec<Process> {
    [vec![process], ancestors(process)].concat()
}

pub fn children(process: Process) -> Vec<Process> {
    let all = read(process, |_| Some(os::pids_and_parents())).unwrap_or_default();
    let own = all.into_iter().filter(|(_, parent)| *parent == process.pid);
    own.filter_map(|(pid, _)| identify(pid)).collect()
}

fn all() -> impl Iterator<Item = Process> {
    let pids = os::pids_and_parents().into_iter();
    pids.filter_map(|(pid, _)| identify(pid))
}

/// Every live process that is no older than this one, which may be dead.
pub fn started_since(process: Process) -> Vec<Process> {
    all()
        .filter(|other| other.started >= process.started)
        .collect()
}

pub fn started_later_by(younger: Process, older: Process) -> Duration {
    // Linux counts hundredths of a second, and the others microseconds.
    let unit = if cfg!(target_os = "linux") { 10_000 } else { 1 };
    Duration::from_micros(
        younger
            .started
            .saturating_sub(older.started)
            .saturating_mul(unit),
    )
}

/// Whether a signal has stopped it. Only Linux tells.
pub fn is_stopped(process: Process) -> bool {
    #[cfg(target_os = "linux")]
    let reader = os::is_stopped;
    #[cfg(not(target_os = "linux"))]
    let reader = |_| None;
    read(process, reader).unwrap_or(false)
}

/// Its children, then theirs, and so on.
pub fn descendants(process: Process) -> Vec<Process> {
    let mut unclaimed = read(process, |_| Some(os::pids_and_parents())).unwrap_or_default();
    let mut family = vec![process];
    let mut next = 0;
    while let Some(&elder) = family.get(next) {
        let children = unclaimed.extract_if(.., |(_, parent)| *parent == elder.pid);
        let children = children.filter_map(|(pid, _)| identify(pid));
        family.extend(children.filter(|child| child.started >= elder.started));
        next += 1;
    }
    family.split_off(1)
}

#[cfg(unix)]
pub(super) fn in_group(group: u32) -> impl Iterator<Item = Process> {
    let pids = os::pids_and_parents().into_iter().map(|(pid, _)| pid);
    pids.filter(move |&pid| os::group(pid) == Some(group))
        .filter_map(identify)
}

/// Asks it to exit. Windows has no way of asking, so there this kills.
pub fn terminate(process: Process) -> io::Result<()> {
    signal(process, Force::Ask)
}

pub fn kill(process: Process) -> io::Result<()> {
    signal(process, Force::Kill)
}

pub fn is_git(process: Process) -> bool {
    name(process).is_some_and(|name| name.trim_end_matches(".exe") == "git")
}

fn kill_unless_git(process: Process) -> io::Result<()> {
    if is_git(process) {
        terminate(process)
    } else {
        kill(process)
    }
}

/// Kills it and its descendants, as far as they are ours to kill.
pub fn kill_family(process: Process) {
    for member in iter::once(process).chain(descendants(process)) {
        let _ = kill_unless_git(member);
    }
}

fn signal(process: Process, force: Force) -> io::Result<()> {
    os::signal(process, force).or_else(|error| {
        if is_alive(process) {
            Err(error)
        } else {
            Ok(())
        }
    })
}

#[cfg(unix)]
pub(super) fn unix_pid(pid: u32) -> io::Result<rustix::process::Pid> {
    let pid = i32::try_from(pid)
        .ok()
        .and_then(rustix::process::Pid::from_raw);
    Ok(pid.ok_or(rustix::io::Errno::SRCH)?)
}

#[cfg(unix)]
impl From<Force> for rustix::process::Signal {
    fn from(force: Force) -> Self {
        match force {
            Force::Ask => Self::TERM,
            Force::Kill => Self::KILL,
        }
    }
}

/// Resolves once it is gone. It need not be our child.
pub async fn exited(process: Process) {
    #[cfg(target_os = "linux")]
    if os::exited(process).await.is_ok() {
        return;
    }
    while is_alive(process) {
        sleep(POLL_INTERVAL).await;
    }
}

/// Asks it to exit, kills it after `grace`, and then kills what it left running.
pub async fn end(process: Process, grace: Duration) -> io::Result<()> {
    let leftovers = spawn_blocking(move || descendants_but_us(process)).await?;
    terminate(process)?;
    if timeout(grace, exited(process)).await.is_err() {
        kill_unless_git(process)?;
    }
    for leftover in leftovers {
        // We cannot kill one that has changed its user, and still kill the rest.
        let _ = kill_unless_git(leftover);
    }
    Ok(timeout(KILL_TIMEOUT, exited(process)).await?)
}

/// A session may have started the supervisor that is now ending it, so our own family is left out.
fn descendants_but_us(process: Process) -> Vec<Process> {
    let mut found = descendants(process);
    if let Some(us) = current().filter(|us| found.contains(us)) {
        let ours = [vec![us], ancestors(us), descendants(us)].concat();
        found.retain(|process| !ours.contains(process));
    }
    found
}
