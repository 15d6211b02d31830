//! Processes as `/proc` shows them. Start times are in clock ticks since boot.

use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{PidfdFlags, kill_process, pidfd_open, pidfd_send_signal};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

pub use super::tcp::bytes_received;
use super::{Force, is_alive, unix_pid};
use crate::model::Process;

#[derive(Debug, PartialEq)]
struct Stat {
    name: String,
    state: char,
    parent: u32,
    group: u32,
    /// A device number, or 0 without one.
    terminal: i32,
    foreground_group: Option<u32>,
    started: u64,
}

impl Stat {
    fn of_live(pid: u32) -> Option<Self> {
        let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
        Self::parse(&String::from_utf8_lossy(&line)).filter(|stat| !matches!(stat.state, 'Z' | 'X'))
    }

    fn parse(line: &str) -> Option<Self> {
        // The name may hold spaces and brackets of its own.
        let (name, rest) = line.split_once('(')?.1.rsplit_once(')')?;
        // Numbered as in proc(5), where the name is the second.
        let field = |number: usize| rest.split_ascii_whitespace().nth(number - 3);
        Some(Self {
            name: name.to_owned(),
            state: field(3)?.parse().ok()?,
            parent: field(4)?.parse().ok()?,
            group: field(5)?.parse().ok()?,
            terminal: field(7)?.parse().ok()?,
            foreground_group: field(8)?.parse().ok(),
            started: field(22)?.parse().ok()?,
        })
    }
}

pub fn started(pid: u32) -> Option<u64> {
    Some(Stat::of_live(pid)?.started)
}

pub fn parent(pid: u32) -> Option<u32> {
    Some(Stat::of_live(pid)?.parent)
}

pub fn group(pid: u32) -> Option<u32> {
    Some(Stat::of_live(pid)?.group)
}

pub fn name(pid: u32) -> Option<String> {
    Some(Stat::of_live(pid)?.name)
}

pub fn terminal(pid: u32) -> Option<i32> {
    Some(Stat::of_live(pid)?.terminal).filter(|&device| device != 0)
}

pub fn in_foreground(pid: u32) -> Option<bool> {
    let stat = Stat::of_live(pid)?;
    Some(stat.foreground_group == Some(stat.group) && stat.state != 'T')
}

pub fn is_stopped(pid: u32) -> Option<bool> {
    Some(Stat::of_live(pid)?.state == 'T')
}

pub fn pids_and_parents() -> Vec<(u32, u32)> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter_map(|pid| Some((pid, parent(pid)?)))
        .collect()
}

pub fn arguments(pid: u32) -> Option<Vec<String>> {
    strings(pid, "cmdline")
}

pub fn environment(pid: u32) -> Option<Vec<String>> {
    strings(pid, "environ")
}

pub fn folder(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

fn strings(pid: u32, file: &str) -> Option<Vec<String>> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).ok()?;
    Some(
        String::from_utf8_lossy(&bytes)
            .split_terminator('\0')
            .map(str::to_owned)
            .collect(),
    )
}

/// A descriptor that can never come to mean another process.
fn pin(process: Process) -> io::Result<OwnedFd> {
    let pidfd = pidfd_open(unix_pid(process.pid)?, PidfdFlags::empty())?;
    Ok(is_alive(process).then_some(pidfd).ok_or(Errno::SRCH)?)
}

pub fn signal(process: Process, force: Force) -> io::Result<()> {
    match pin(process) {
        Ok(pidfd) => Ok(pidfd_send_signal(pidfd, force.into())?),
        // Old kernels and some containers have no pidfds.
        Err(_) if is_alive(process) => Ok(kill_process(unix_pid(process.pid)?, force.into())?),
        Err(error) => Err(error),
    }
}

pub async fn exited(process: Process) -> io::Result<()> {
    let pidfd = pin(process)?;
    // SAFETY: an `OwnedFd` stays open, and the same, until it is dropped.
    let pidfd = unsafe { AsyncFd::register_with_interest(pidfd, Interest::READABLE) }?;
    pidfd.readable().await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pass_for_the_fields_after_it() {
        let line = "7 (a) Z 1 (b) S 5 6 6 0 -1 4194304 1 0 0 0 0 0 0 0 20 0 1 0 38302 9 9\n";
        let expected = Stat {
            name: "a) Z 1 (b".into(),
            state: 'S',
            parent: 5,
            group: 6,
            terminal: 0,
            foreground_group: None,
            started: 38302,
        };
        assert_eq!(Stat::parse(line), Some(expected));
    }
}
