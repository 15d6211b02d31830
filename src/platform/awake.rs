//! Keeps the machine from falling asleep. The hold ends with our process, even if that is killed.

#[cfg(unix)]
pub use unix::KeepAwake;
#[cfg(windows)]
pub use windows::KeepAwake;

#[cfg(unix)]
mod unix {
    use std::process::{ChildStdin, Command, Stdio};
    use std::{io, thread};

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
            let mut command = Command::new(INHIBITOR.0);
            command.args(INHIBITOR.1).arg("cat");
            // Without a terminal, polkit cannot stop to ask for a password.
            crate::platform::launch::detach(&mut command);
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            let mut inhibitor = command.spawn()?;
            let pipe = inhibitor.stdin.take();
            thread::Builder::new().spawn(move || {
                if inhibitor.wait().is_ok_and(|status| !status.success()) {
                    tracing::debug!("{} failed, so the machine may sleep", INHIBITOR.0);
                }
            })?;
            Ok(Self { _pipe: pipe })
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
    }
}
