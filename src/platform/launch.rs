//! Starts long-lived programs, in ways that the standard library leaves to each system.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{env, io};

use super::ChildJob;
use crate::model::Env;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// Without it, systemd ends a whole scope when one of its processes runs out of memory.
const SURVIVE_OOM: [&str; 2] = ["--property", "OOMPolicy=continue"];
const TRIAL_TIMEOUT: Duration = Duration::from_secs(5);

/// A command for a program that must outlive us, such as a tmux server.
///
/// systemd ends all that a service started along with it, so there it gets a scope of its own.
pub async fn outside_service(program: &str, env: &Env) -> Command {
    if in_our_systemd_unit() {
        // Older versions of systemd refuse the policy for a scope, and `env` may not lead to any.
        for properties in [&SURVIVE_OOM[..], &[]] {
            let mut trial = in_scope("true", properties);
            trial.env_clear().envs(env);
            let tried = ChildJob::new(trial, TRIAL_TIMEOUT).run().await;
            if tried.is_ok_and(|tried| tried.status.success()) {
                return in_scope(program, properties);
            }
        }
    }
    Command::new(program)
}

fn in_scope(program: &str, properties: &[&str]) -> Command {
    let mut command = Command::new("systemd-run");
    command.args(["--user", "--scope", "--quiet", "--collect"]);
    command.args(properties).args(["--", program]);
    command
}

fn in_our_systemd_unit() -> bool {
    cfg!(target_os = "linux")
        && std::fs::read_to_string("/proc/self/cgroup")
            .is_ok_and(|groups| groups.contains("/claude-watchdog.service"))
}

/// The path that we were started from. After an upgrade the system calls that deleted.
#[derive(Clone, Debug)]
pub struct OwnProgram {
    resolved: PathBuf,
    /// As it was typed, which is often a link that an upgrade points at a new folder.
    typed: Option<PathBuf>,
}

impl OwnProgram {
    pub fn find() -> io::Result<Self> {
        Ok(Self {
            resolved: env::current_exe()?,
            typed: env::args_os()
                .next()
                .and_then(|typed| which::which(typed).ok()),
        })
    }

    /// An upgrade may have removed the old version's folder.
    pub fn path(&self) -> PathBuf {
        let on_path = || which::which(env!("CARGO_PKG_NAME")).ok();
        let mut known = [Some(&self.resolved), self.typed.as_ref()]
            .into_iter()
            .flatten();
        let found = known.find(|path| path.is_file()).cloned().or_else(on_path);
        found.unwrap_or_else(|| self.resolved.clone())
    }
}

#[cfg(unix)]
mod unix {
    use std::fs::File;
    use std::io;
    use std::os::unix::process::CommandExt;
    use std::process::{Command, ExitCode};

    use rustix::process::{Resource, getrlimit, setrlimit, setsid};

    /// The most that macOS grants.
    const OPEN_FILES: u64 = 10_240;

    /// Gives the program a session and process group of its own, out of reach of our terminal.
    pub fn detach(command: &mut Command) {
        // SAFETY: `setsid` is one system call, which is safe between fork and exec.
        unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
    }

    /// The same for a short-lived program, which needs a session only if we have a terminal. Without
    /// one it starts sooner, since only a fork of this whole process can make a session.
    pub fn keep_from_terminal(command: &mut Command) {
        if File::open("/dev/tty").is_ok() {
            detach(command);
        } else {
            command.process_group(0);
        }
    }

    /// Becomes the program. Returns only if it cannot be started.
    pub fn exec(command: &mut Command) -> io::Result<ExitCode> {
        Err(command.exec())
    }

    /// Each session costs a few descriptors, and the usual limit is 1,024 or 256.
    pub fn raise_open_file_limit() {
        let mut limit = getrlimit(Resource::Nofile);
        let wanted = limit
            .maximum
            .map_or(OPEN_FILES, |most| most.min(OPEN_FILES));
        if limit.current.is_some_and(|current| current < wanted) {
            limit.current = Some(wanted);
            if let Err(error) = setrlimit(Resource::Nofile, limit) {
                tracing::debug!("the limit on open files stays as it is: {error}");
            }
        }
    }
}

#[cfg(windows)]
mod windows {
    use std::io;
    use std::os::windows::io::AsRawHandle;
    use std::os::windows::process::CommandExt;
    use std::process::{Command, ExitCode};

    use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
    use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
    use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};
    use windows_sys::core::BOOL;

    /// Gives the program a hidden console and a process group of its own.
    pub fn detach(command: &mut Command) {
        // A child inherits our standard handles even when it is given others, and whoever reads
        // our output would wait for it to exit.
        let input = io::stdin();
        let output = io::stdout();
        let errors = io::stderr();
        for handle in [
            input.as_raw_handle(),
            output.as_raw_handle(),
            errors.as_raw_handle(),
        ] {
            // SAFETY: the call takes no pointer, and fails cleanly on a missing handle.
            unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
        }
        command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
    }

    pub use self::detach as keep_from_terminal;

    /// Runs the program in our console, leaving Ctrl-C to it, and returns its exit code.
    pub fn exec(command: &mut Command) -> io::Result<ExitCode> {
        extern "system" fn handled(_: u32) -> BOOL {
            1
        }
        // SAFETY: the handler does nothing, and lives as long as the program.
        unsafe { SetConsoleCtrlHandler(Some(handled), 1) };
        let code = command
            .status()?
            .code()
            .and_then(|code| u8::try_from(code).ok());
        Ok(code.map_or(ExitCode::FAILURE, ExitCode::from))
    }

    /// Windows has no such limit.
    pub fn raise_open_file_limit() {}
}
