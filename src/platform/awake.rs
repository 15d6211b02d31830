//! Keeps the machine from falling asleep. The hold ends with our process, even if that is killed.

#[cfg(unix)]
pub use unix::KeepAwake;
#[cfg(windows)]
pub use windows::KeepAwake;

#[cfg(unix)]
mod unix {
    use std::process::{ChildStdin, Command, Output, Stdio};
    use std::time::Duration;
    use std::{env, fs, io, thread};

    use crate::model::text::one_line;
    use crate::platform::ChildJob;
    use crate::platform::launch::detach;

    const TRIAL_TIMEOUT: Duration = Duration::from_secs(10);

    #[cfg(target_os = "linux")]
    const INHIBITOR: (&str, &[&str]) = (
        "systemd-inhibit",
        &[
            "--what=sleep",
            "--who=claude-watchdog",
            "--why=Claude Code is working",
        ],
    );
    #[cfg(target_os = "macos")]
    const INHIBITOR: (&str, &[&str]) = ("/usr/bin/caffeinate", &["-i"]);

    /// The machine stays awake until this is dropped.
    pub struct KeepAwake {
        /// The inhibitor lasts as long as its `cat`, which lasts as long as this pipe.
        _pipe: Option<ChildStdin>,
    }

    impl KeepAwake {
        pub fn start() -> io::Result<Self> {
            let mut inhibitor = inhibitor_for("cat")
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                .spawn()?;
            let pipe = inhibitor.stdin.take();
            thread::Builder::new().spawn(move || {
                if let Err(error) = inhibitor.wait_with_output().and_then(held)
                    && Self::is_needed(&error)
                {
                    tracing::warn!("the machine may sleep after all: {error}");
                }
            })?;
            Ok(Self { _pipe: pipe })
        }

        /// Whether it matters that `try_out` has failed so. A server or a container in which systemd
        /// does not run has nothing that would put it to sleep.
        pub fn is_needed(failure: &io::Error) -> bool {
            let lacks_bus = failure.to_string().contains("Failed to connect to");
            let has_systemd = which::which(INHIBITOR.0).is_ok() && !lacks_bus;
            let has_desktop = ["DISPLAY", "WAYLAND_DISPLAY"].map(env::var_os) != [None, None];
            has_systemd || has_desktop || runs_in_wsl()
        }

        /// Holds sleep off for a moment, to see whether we may. A login over SSH usually may not.
        pub fn try_out() -> io::Result<()> {
            ChildJob::new(inhibitor_for("true"), TRIAL_TIMEOUT)
                .run_blocking()
                .map_err(|error| io::Error::other(format!("{} failed: {error}", INHIBITOR.0)))
                .and_then(held)?;
            if runs_in_wsl() {
                return Err(io::Error::other("WSL cannot keep Windows from sleeping"));
            }
            Ok(())
        }
    }

    /// A command that holds sleep off for as long as `program` runs.
    fn inhibitor_for(program: &str) -> Command {
        let mut command = Command::new(INHIBITOR.0);
        command.args(INHIBITOR.1).arg(program);
        // Without a terminal, polkit cannot stop to ask for a password.
        detach(&mut command);
        command
    }

    fn runs_in_wsl() -> bool {
        fs::read_to_string("/proc/sys/kernel/osrelease").is_ok_and(|release| is_wsl(&release))
    }

    fn is_wsl(kernel_release: &str) -> bool {
        kernel_release.to_lowercase().contains("-microsoft")
    }

    fn held(ended: Output) -> io::Result<()> {
        let cause = match String::from_utf8_lossy(&ended.stderr).trim() {
            _ if ended.status.success() => return Ok(()),
            "" => ended.status.to_string(),
            complaint => one_line(complaint),
        };
        Err(io::Error::other(format!("{} failed: {cause}", INHIBITOR.0)))
    }

    #[cfg(test)]
    mod tests {
        #[test]
        fn both_versions_of_wsl_are_known_by_their_kernels() {
            let kernels = [
                "4.4.0-19041-Microsoft",
                "6.6.87.2-microsoft-standard-WSL2",
                "6.8.0-azure",
            ];
            assert_eq!(kernels.map(super::is_wsl), [true, true, false]);
        }
    }
}

#[cfg(windows)]
mod windows {
    use std::sync::mpsc;
    use std::{io, thread};

    use windows_sys::Win32::System::Power::{
        ES_CONTINUOUS, ES_SYSTEM_REQUIRED, SetThreadExecutionState,
    };

    /// The machine stays awake until this is dropped.
    pub struct KeepAwake {
        /// The request lasts as long as its thread, which lasts as long as this channel.
        _channel: mpsc::Sender<()>,
    }

    impl KeepAwake {
        pub fn start() -> io::Result<Self> {
            let (channel, dropped) = mpsc::channel();
            thread::Builder::new().spawn(move || {
                // SAFETY: the call takes only flags.
                unsafe { SetThreadExecutionState(ES_CONTINUOUS | ES_SYSTEM_REQUIRED) };
                let _ = dropped.recv();
            })?;
            Ok(Self { _channel: channel })
        }

        pub fn is_needed(_: &io::Error) -> bool {
            true
        }

        /// Windows lets every program hold sleep off.
        pub fn try_out() -> io::Result<()> {
            Self::start().map(drop)
        }
    }
}
