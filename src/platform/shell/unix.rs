//! bash or sh, in a process group.

use std::io::{self, PipeReader};
use std::path::Path;
use std::process::{Command, ExitStatus};

use rustix::process::{Signal, kill_process_group};
use tokio::net::unix::pipe;
use tokio::process::Child;

use crate::model::{Env, Process};
use crate::platform::{launch, process};

/// The shell's `$0`, with which it begins its own complaints.
const SHELL_NAME: &str = "verify";

pub fn command(line: &str) -> Command {
    // People write `source` and `[[`, which Debian's sh does not know.
    let shell = Some("/bin/bash").filter(|bash| Path::new(bash).exists());
    let mut command = Command::new(shell.unwrap_or("/bin/sh"));
    command.args(["-c", line, SHELL_NAME]);
    launch::detach(&mut command);
    command
}

pub fn reader(output: PipeReader) -> io::Result<pipe::Receiver> {
    pipe::Receiver::from_owned_fd(output.into())
}

/// Whether the shell itself gave up on the line, rather than a program that it ran.
pub fn could_not_start(status: ExitStatus, output: &str) -> bool {
    let mut complaints = output
        .lines()
        .filter_map(|line| line.strip_prefix(SHELL_NAME)?.strip_prefix(": "));
    match status.code() {
        Some(126 | 127) => complaints.next().is_some(),
        Some(2) => complaints.any(|text| text.starts_with("-c: ") || text.contains("Syntax error")),
        _ => false,
    }
}

pub struct Group(u32);

impl Group {
    pub fn around(leader: &Child) -> io::Result<Self> {
        Ok(Self(leader.id().ok_or(io::ErrorKind::NotFound)?))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Ok(group) = process::unix_pid(self.0) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// Kills the group of a shell whose owner died. Its number may be a stranger's by now, so some
/// member must first be recognised by its environment. Returns whether one was.
pub fn end_orphaned_group(leader: Process, is_ours: impl Fn(&Env) -> bool) -> bool {
    let recognised = |member| match process::environment(member) {
        Some(env) if is_ours(&env) => true,
        _ => member == leader,
    };
    let survived = process::in_group(leader.pid).any(recognised);
    if survived {
        drop(Group(leader.pid));
    }
    survived
}
