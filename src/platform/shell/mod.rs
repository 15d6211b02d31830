//! Runs a command line in the system's shell, in a group that can be ended as one.

#[cfg(any(windows, test))]
mod cmd;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

use std::io::{self, PipeReader};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

pub use os::{could_not_start, end_orphaned_group};
use tokio::io::AsyncRead;
use tokio::process::Child;

use super::confinement::Confinement;
use super::{CheckMark, launch, process};
use crate::model::{Env, Process};

/// Holds the line where systemd starts the shell, since systemd would expand its variables.
const LINE_VARIABLE: &str = "WATCHDOG_SHELL_LINE";

/// A command line, and how it is to run.
pub struct ShellJob<'a> {
    pub line: &'a str,
    pub folder: &'a Path,
    pub env: &'a Env,
    pub mark: CheckMark,
    pub confinement: Option<Confinement>,
    /// Whether it may come to `Shell::release`.
    pub may_outlive_us: bool,
}

/// A running command line. Dropping it kills all that it started.
pub struct Shell {
    group: os::Group,
    child: Child,
    output: PipeReader,
}

impl Shell {
    /// Also returns its standard output and error, as one stream in the order written.
    pub async fn spawn(job: ShellJob<'_>) -> io::Result<(Self, impl AsyncRead + Unpin + use<>)> {
        let program = os::program();
        let mut command = if job.may_outlive_us {
            launch::outside_service(&program, job.env).await
        } else {
            Command::new(&program)
        };
        let is_through_systemd = command.get_program() != program.as_str();
        if let Some(confinement) = job.confinement {
            command = confinement.around(command);
        }
        command.env_clear().envs(job.env);
        let mut line = job.line.to_owned();
        if is_through_systemd {
            command.env(LINE_VARIABLE, line);
            line = format!("eval \"${LINE_VARIABLE}\"");
        }
        os::give_line(&mut command, &line, job.folder)?;
        job.mark.stamp(&mut command);
        let (output, writer) = io::pipe()?;
        let reader = os::reader(output.try_clone()?)?;
        command
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        let child = tokio::process::Command::from(command)
            .kill_on_drop(true)
            .spawn()?;
        let shell = Self {
            group: os::Group::around(&child)?,
            child,
            output,
        };
        Ok((shell, reader))
    }

    pub fn leader(&self) -> Option<Process> {
        process::identify(self.child.id()?)
    }

    /// Waits for the shell itself.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Lets what the shell left in the background live on, also after we exit.
    ///
    /// A write to a pipe that nobody reads would kill it. So a small program takes the output over,
    /// and exits with the last writer.
    pub async fn release(self) -> io::Result<()> {
        let (program, arguments) = os::DISCARDER;
        let mut discarder = launch::outside_service(program, &process::own_environment()).await;
        discarder
            .args(arguments)
            .current_dir(std::path::MAIN_SEPARATOR_STR)
            .stdin(os::as_input(self.output)?)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        launch::detach(&mut discarder);
        tokio::process::Command::from(discarder).spawn()?;
        self.group.release()
    }
}
