//! Processes that a test starts, and how they are ended.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use claude_watchdog::platform::process;
use serde_json::Value;

use super::wait::{PATIENCE, poll};

/// A child process. It writes to files, since a daemon that it starts would hold a pipe open.
#[derive(Clone)]
pub struct Job {
    child: Arc<Mutex<Child>>,
    line: String,
    stdout: PathBuf,
    stderr: PathBuf,
}

impl Job {
    pub(super) fn start(command: &mut Command, log: &Path) -> Self {
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let line = shell_words::join(words.map(|word| word.to_string_lossy()));
        let (stdout, stderr) = (log.with_extension("out"), log.with_extension("err"));
        let child = command
            .stdout(File::create(&stdout).unwrap())
            .stderr(File::create(&stderr).unwrap())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {line}: {error}"));
        Self {
            child: Arc::new(Mutex::new(child)),
            line,
            stdout,
            stderr,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.lock().unwrap().id()
    }

    pub fn is_running(&self) -> bool {
        self.exit_status().is_none()
    }

    fn exit_status(&self) -> Option<ExitStatus> {
        self.child.lock().unwrap().try_wait().unwrap()
    }

    /// What it has printed so far, and its exit code if it has one.
    pub fn so_far(&self) -> Outcome {
        let read = |path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
        Outcome {
            line: self.line.clone(),
            code: self.exit_status().and_then(|status| status.code()),
            stdout: read(&self.stdout),
            stderr: read(&self.stderr),
        }
    }

    #[track_caller]
    pub fn wait(&self) -> Outcome {
        let Some(outcome) = self.wait_up_to(PATIENCE) else {
            panic!("still running after {PATIENCE:?}: {}", self.so_far());
        };
        outcome
    }

    pub(super) fn wait_up_to(&self, limit: Duration) -> Option<Outcome> {
        poll(limit, || self.exit_status()).map(|_| self.so_far())
    }

    /// Ends this process alone, with no chance to clean up.
    pub fn kill(&self) {
        let mut child = self.child.lock().unwrap();
        child.kill().unwrap();
        child.wait().unwrap();
    }
}

/// How a command ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    line: String,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// Asserts that `text` was printed, on either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "{text:?} is missing from {self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self}"))
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (line, code) = (&self.line, self.code);
        write!(f, "`{line}`, exit {code:?}\n{}{}", self.stdout, self.stderr)
    }
}

/// Ends a process that this test started, directly or through the product.
pub fn kill(pid: u32) {
    if let Some(target) = process::identify(pid) {
        // It may end by itself meanwhile.
        let _ = process::kill(target);
    }
}

#[cfg(unix)]
pub fn signal(pid: u32, signal: rustix::process::Signal) {
    let pid = rustix::process::Pid::from_raw(pid.try_into().unwrap()).unwrap();
    rustix::process::kill_process(pid, signal).unwrap();
}
