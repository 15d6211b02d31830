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

/// A program that reads its input to the end, and its arguments.
pub const DISCARDER: (&str, &[&str]) = ("cat", &[]);

pub fn program() -> String {
    // People write `source` and `[[`, which Debian's sh does not know.
    let bash = Some("/bin/bash").filter(|bash| Path::new(bash).exists());
    bash.unwrap_or("/bin/sh").into()
}

pub fn give_line(shell: &mut Command, line: &str, folder: &Path) -> io::Result<()> {
    shell.args(["-c", line, SHELL_NAME]).current_dir(folder);
    launch::detach(shell);
    Ok(())
}

/// `reader` has made the pipe non-blocking, which another program does not expect.
pub fn as_input(output: PipeReader) -> io::Result<PipeReader> {
    rustix::io::ioctl_fionbio(&output, false)?;
    Ok(output)
}

pub fn reader(output: PipeReader) -> io::Result<pipe::Receiver> {
    pipe::Receiver::from_owned_fd(output.into())
}

/// Whether the shell itself gave up on the line, rather than a program that it ran.
pub fn could_not_start(_: &str, _: &Path, _: &Env, status: ExitStatus, output: &str) -> bool {
    let mut complaints = output
        .lines()
        .filter_map(|line| line.strip_prefix(SHELL_NAME)?.strip_prefix(": "));
    match status.code() {
        Some(126 | 127) => complaints.next().is_some(),
        Some(2) => complaints.any(|text| text.starts_with("-c: ") || text.contains("Syntax error")),
        _ => false,
    }
}

/// A shell's process group, which is killed when this is dropped.
pub struct Group(u32);

impl Group {
    pub fn around(leader: &Child) -> io::Result<Self> {
        Ok(Self(leader.id().ok_or(io::ErrorKind::NotFound)?))
    }

    pub fn release(self) -> io::Result<()> {
        std::mem::forget(self);
        Ok(())
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Ok(group) = process::unix_pid(self.0) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// Kills the group of a shell whose owner died. Its number may be a stranger's by now, so it must
/// first be recognised by its members. Returns whether it was.
pub fn end_orphaned_group(leader: Process, is_ours: impl Fn(&Env) -> bool) -> bool {
    let members: Vec<_> = process::in_group(leader.pid)
        .map(|member| (member, process::environment(member)))
        .collect();
    let is_known = |(member, env): &(Process, Option<Env>)| {
        *member == leader || env.as_ref().is_some_and(&is_ours)
    };
    let survived = members.iter().any(is_known)
        || cfg!(target_os = "macos")
            && process::identify(1).is_some_and(|init| is_hidden_remnant(leader, &members, init));
    if survived {
        drop(Group(leader.pid));
    }
    survived
}

/// macOS hides the variables of its own programs, such as `bash` and `sleep`. A group of only those
/// passes for the check's, unless the machine has restarted or the leader's pid has been used again.
fn is_hidden_remnant(leader: Process, members: &[(Process, Option<Env>)], init: Process) -> bool {
    let may_be_ours = |(member, env): &(Process, Option<Env>)| {
        env.is_none() && member.pid != leader.pid && member.started >= leader.started
    };
    init.started <= leader.started && !members.is_empty() && members.iter().all(may_be_ours)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_that_hides_its_variables_is_ours_unless_something_speaks_against_it() {
        let process = |pid, started| Process { pid, started };
        let init = process(1, 10);
        let leader = process(700, 500);
        let sleep = || (process(701, 501), None);
        assert!(is_hidden_remnant(leader, &[sleep()], init));

        assert!(!is_hidden_remnant(leader, &[], init));
        let after_a_restart = [(process(701, 950), None)];
        assert!(!is_hidden_remnant(
            leader,
            &after_a_restart,
            process(1, 900)
        ));
        for stranger in [
            (process(700, 800), None),
            (process(650, 400), None),
            (process(702, 502), Some(Env::new())),
        ] {
            assert!(!is_hidden_remnant(leader, &[sleep(), stranger], init));
        }
    }
}
