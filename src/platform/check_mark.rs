//! Tells the processes of a check or a set-up from a person's.
//!
//! The mark names a home, so a check that tests a watchdog of its own can command that one. It needs
//! no supervisor and no file, and a process that detaches itself keeps it.

use std::fmt;
use std::process::Command;

use super::{Home, process};
use crate::model::{Process, Refusal};

/// What all that the checks and set-ups of one home start have in common.
#[derive(Clone, Copy)]
pub struct CheckMark(u64);

impl CheckMark {
    /// Its value begins with the mark.
    pub const VARIABLE: &str = "WATCHDOG_CHECK";

    pub fn of(home: &Home) -> Self {
        let digest = home.digest();
        let first_bytes = digest.as_bytes().iter().take(6);
        Self(first_bytes.fold(1, |number, byte| number << 8 | u64::from(*byte)))
    }

    /// A variable is lost to `env -i`. So on Linux the mark is also the limit on file locks, which
    /// every process inherits and no kernel enforces.
    pub(super) fn stamp(self, command: &mut Command) {
        #[cfg(target_os = "linux")]
        {
            use std::os::unix::process::CommandExt;

            use rustix::process::{Resource, getrlimit, setrlimit};
            let mut limit = getrlimit(Resource::Locks);
            limit.current = Some(self.0);
            // Under a lower hard limit this fails, and the variable is the only mark.
            let set = move || setrlimit(Resource::Locks, limit).or(Ok(()));
            // SAFETY: `setrlimit` is one system call, which is safe between fork and exec.
            unsafe { command.pre_exec(set) };
        }
        #[cfg(not(target_os = "linux"))]
        let _ = command;
    }

    /// Refuses a caller that has the mark, or descends from a process that has.
    pub fn require_outside(self, caller: Option<Process>) -> Result<(), Refusal> {
        let mut callers = caller.into_iter().flat_map(process::lineage);
        if callers.any(|caller| self.is_in_limits(caller) || self.is_in_variables(caller)) {
            let cause = "a check or a worktree's set-up cannot command its supervisor";
            return Err(Refusal::forbidden(cause).hint("run this in another terminal"));
        }
        Ok(())
    }

    fn is_in_variables(self, process: Process) -> bool {
        let env = process::environment(process).unwrap_or_default();
        let value = env.get(Self::VARIABLE);
        value.is_some_and(|value| value.starts_with(&self.to_string()))
    }

    fn is_in_limits(self, process: Process) -> bool {
        cfg!(target_os = "linux")
            && std::fs::read_to_string(format!("/proc/{}/limits", process.pid))
                .is_ok_and(|limits| limits.contains(&format!(" {self} ")))
    }
}

impl fmt::Display for CheckMark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
