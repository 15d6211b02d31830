//! Ways of starting a program that the standard library leaves to each system.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

use super::process;
use crate::model::Env;

/// More than any program needs to say its version.
pub const VERSION_BYTES: u64 = 4 << 10;
/// Without it, systemd ends a whole scope when one of its processes runs out of memory.
const SURVIVE_OOM: [&str; 2] = ["--property", "OOMPolicy=continue"];
const TRIAL_TIMEOUT: Duration = Duration::from_secs(5);

/// Runs a program to its end. Past `limit` it is killed, with all that it started. Output of more
/// than `most_bytes` is an error.
pub fn output_within(
    command: &mut Command,
    limit: Duration,
    most_bytes: u64,
) -> io::Result<Output> {
    // A file, unlike a pipe, cannot be held open by something that a wrapper left running.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child = command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .spawn()?;
    let running = process::identify(child.id());
    let (ended, ending) = mpsc::channel();
    thread::Builder::new().spawn(move || ended.send(child.wait()))?;
    let Ok(status) = ending.recv_timeout(limit) else {
        running.into_iter().for_each(process::kill_family);
        return Err(io::ErrorKind::TimedOut.into());
    };
    Ok(Output {
        status: status?,
        stdout: written(stdout, most_bytes)?,
        stderr: written(stderr, most_bytes)?,
    })
}

fn written(mut file: File, most_bytes: u64) -> io::Result<Vec<u8>> {
    if file.metadata()?.len() > most_bytes {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(most_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A command for a program that must outlive us, such as a tmux server.
///
/// systemd ends all that a service started along with it, so there it gets a scope of its own.
pub async fn outside_service(program: &str, env: &Env) -> Command {
    if !in_our_systemd_unit() {
        return Command::new(program);
    }
    // Older versions of systemd refuse the policy for a scope.
    let mut trial = tokio::process::Command::from(in_scope("true", &SURVIVE_OOM));
    let trial = trial.env_clear().envs(env).kill_on_drop(true).output();
    match tokio::time::timeout(TRIAL_TIMEOUT, trial).await {
        Ok(Ok(tried)) if tried.status.success() => in_scope(program, &SURVIVE_OOM),
        _ => in_scope(program, &[]),
    }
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

#[cfg(unix)]
mod unix {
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
        let (input, output, errors) = (io::stdin(), io::stdout(), io::stderr());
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

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    fn shell(script: &str, limit: Duration) -> io::Result<Output> {
        output_within(
            Command::new("/bin/sh").args(["-c", script]),
            limit,
            VERSION_BYTES,
        )
    }

    #[test]
    fn output_comes_back_unless_the_program_outlasts_its_limit() {
        let output = shell("echo out; echo err >&2; exit 3", Duration::from_mins(1)).unwrap();
        assert_eq!(
            (output.status.code(), output.stdout, output.stderr),
            (Some(3), b"out\n".into(), b"err\n".into())
        );
        let late = shell("exec sleep 600", Duration::ZERO).unwrap_err();
        assert_eq!(late.kind(), io::ErrorKind::TimedOut);
    }
}
