//! Runs a command line in the system's shell, in a group that can be ended as one.

#[cfg(any(windows, test))]
mod cmd;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

pub use os::{could_not_start, end_orphaned_group};
use tokio::io::AsyncRead;
use tokio::process::{Child, Command};

use super::process;
use crate::model::{Env, Process};

/// A running command line. Dropping it kills all that it started.
pub struct Shell {
    _group: os::Group,
    child: Child,
}

impl Shell {
    /// Also returns its standard output and error, as one stream in the order written.
    pub fn spawn(
        line: &str,
        folder: &Path,
        env: &Env,
    ) -> io::Result<(Self, impl AsyncRead + Unpin + use<>)> {
        let (output, writer) = io::pipe()?;
        let mut command = Command::from(os::command(line, folder)?);
        command.env_clear().envs(env).kill_on_drop(true);
        command
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        let child = command.spawn()?;
        let shell = Self {
            _group: os::Group::around(&child)?,
            child,
        };
        Ok((shell, os::reader(output)?))
    }

    pub fn leader(&self) -> Option<Process> {
        process::identify(self.child.id()?)
    }

    /// Waits for the shell itself, then kills whatever it left in the background.
    pub async fn finish(mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }
}
