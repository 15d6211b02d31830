//! Runs a short-lived program to its end. Every such child of ours starts here.
//!
//! Invariant: a child has a timeout and a bound on its output. Past either, or when nobody waits for
//! it any more, it is asked to exit before it is killed. Git is only asked, so it removes its locks.

use std::fs::File;
use std::pin::pin;
use std::process::{Command, Output, Stdio};
use std::time::Duration;
use std::{io, thread};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::{block_on, process};
use crate::model::Process;

/// More than a program needs for a short answer, such as its version.
const SHORT_OUTPUT: u64 = 64 << 10;
/// How long a child gets between the request to exit and the kill.
const GRACE: Duration = Duration::from_secs(2);
/// A daemon that the child started may hold its pipes for ever, and may go on printing. So once the
/// child has exited, more output is waited for only this long.
const PIPE_PATIENCE: Duration = Duration::from_secs(1);
/// How often the size of a file that a child prints into is looked at.
const FILE_POLL: Duration = Duration::from_millis(100);

/// Why a child gave no output. An exit with a failure is no error here.
#[derive(Debug, thiserror::Error)]
pub enum ChildError {
    #[error(transparent)]
    CannotStart(io::Error),
    #[error("timed out after {0:?}")]
    TimedOut(Duration),
    #[error("it printed more than {0} bytes")]
    TooMuchOutput(u64),
    #[error(transparent)]
    Pipe(#[from] io::Error),
}

/// A program that is yet to be run, with its limits.
pub struct ChildJob {
    command: Command,
    timeout: Duration,
    input: Vec<u8>,
    most_bytes: u64,
    output_file: Option<File>,
}

impl ChildJob {
    /// A job with no input and a short output.
    pub fn new(mut command: Command, timeout: Duration) -> Self {
        command.stdout(Stdio::piped());
        Self {
            command,
            timeout,
            input: Vec::new(),
            most_bytes: SHORT_OUTPUT,
            output_file: None,
        }
    }

    #[must_use]
    pub fn with_input(self, input: impl Into<Vec<u8>>) -> Self {
        Self {
            input: input.into(),
            ..self
        }
    }

    /// Sets the bound on each of its two outputs.
    #[must_use]
    pub fn printing_at_most(self, most_bytes: u64) -> Self {
        Self { most_bytes, ..self }
    }

    /// Its standard output goes to a file, which it can still write if we die.
    #[must_use]
    pub fn printing_into(mut self, file: File) -> Self {
        self.output_file = Some(file);
        self
    }

    pub async fn run(self) -> Result<Output, ChildError> {
        let mut stdout = Vec::new();
        let output = Box::pin(self.run_into(&mut stdout)).await?;
        Ok(Output { stdout, ..output })
    }

    /// The same for code that may block. It takes a thread, since its own may be in a runtime.
    pub fn run_blocking(self) -> Result<Output, ChildError> {
        let runner = thread::Builder::new().spawn(|| block_on(self.run()))?;
        runner
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?
    }

    /// Passes its standard output to `stdout` as it comes, so the result holds none of it.
    pub async fn run_into(
        self,
        stdout: &mut (dyn AsyncWrite + Unpin + Send),
    ) -> Result<Output, ChildError> {
        let Self {
            mut command,
            timeout: limit,
            input,
            most_bytes,
            output_file,
        } = self;
        if let Some(file) = &output_file {
            command.stdout(file.try_clone()?);
        }
        let mut child = tokio::process::Command::from(command)
            .stdin(if input.is_empty() {
                Stdio::null()
            } else {
                Stdio::piped()
            })
            .stderr(Stdio::piped())
            .spawn()
            .map_err(ChildError::CannotStart)?;
        let mut running = EndOnDrop(child.id().and_then(process::identify));
        let exited = watch::Sender::new(false);
        let mut stderr = Vec::new();
        let feeding = feed(child.stdin.take(), &input, &exited);
        // The pipes stay open until the child is gone, or SIGPIPE could end it before it is asked.
        let mut output_pipe = child.stdout.take();
        let mut error_pipe = child.stderr.take();
        let reading = copy(output_pipe.as_mut(), stdout, most_bytes, &exited);
        let reading_errors = copy(error_pipe.as_mut(), &mut stderr, most_bytes, &exited);
        let waiting = async {
            let status = child.wait().await?;
            exited.send_replace(true);
            Ok(status)
        };
        let measuring = measure(output_file.as_ref(), most_bytes, &exited);
        let exchange =
            async { tokio::try_join!(waiting, feeding, reading, reading_errors, measuring) };
        let outcome = timeout(limit, exchange)
            .await
            .unwrap_or(Err(ChildError::TimedOut(limit)));
        if let (Err(_), Some(process)) = (&outcome, running.0) {
            let _ = process::end(process, GRACE).await;
        }
        running.0 = None;
        let (status, ..) = outcome?;
        Ok(Output {
            status,
            stdout: Vec::new(),
            stderr,
        })
    }
}

/// Ends a child, and all that it started, when its job is dropped midway.
struct EndOnDrop(Option<Process>);

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        let Some(child) = self.0 else { return };
        let family = [vec![child], process::descendants(child)].concat();
        for &member in &family {
            let _ = process::terminate(member);
        }
        let _ = thread::Builder::new().spawn(move || {
            thread::sleep(GRACE);
            family.into_iter().for_each(process::kill_family);
        });
    }
}

async fn exit_of(exited: &watch::Sender<bool>) {
    let _ = exited.subscribe().wait_for(|has_exited| *has_exited).await;
}

/// A child that leaves without reading has not failed by that. Its output says why it left.
async fn feed(
    pipe: Option<impl AsyncWrite + Unpin>,
    input: &[u8],
    exited: &watch::Sender<bool>,
) -> Result<(), ChildError> {
    if let Some(mut pipe) = pipe {
        tokio::select! {
            _ = pipe.write_all(input) => {}
            () = exit_of(exited) => {}
        }
    }
    Ok(())
}

async fn measure(
    file: Option<&File>,
    most_bytes: u64,
    exited: &watch::Sender<bool>,
) -> Result<(), ChildError> {
    let Some(file) = file else { return Ok(()) };
    loop {
        let has_exited = timeout(FILE_POLL, exit_of(exited)).await.is_ok();
        if file.metadata()?.len() > most_bytes {
            return Err(ChildError::TooMuchOutput(most_bytes));
        }
        if has_exited {
            return Ok(());
        }
    }
}

async fn copy(
    pipe: Option<impl AsyncRead + Unpin>,
    sink: &mut (dyn AsyncWrite + Unpin + Send),
    most_bytes: u64,
    exited: &watch::Sender<bool>,
) -> Result<(), ChildError> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    let mut buffer = vec![0; 32 << 10];
    let mut total = 0;
    let mut given_up = pin!(async {
        exit_of(exited).await;
        sleep(PIPE_PATIENCE).await;
    });
    loop {
        let length = tokio::select! {
            biased;
            read = pipe.read(&mut buffer) => read?,
            () = &mut given_up => 0,
        };
        total += length as u64;
        match length {
            0 => return Ok(()),
            _ if total > most_bytes => return Err(ChildError::TooMuchOutput(most_bytes)),
            _ => sink.write_all(&buffer[..length]).await?,
        }
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::path::Path;

    use super::*;

    const LONG: Duration = Duration::from_mins(1);
    /// It notes its start, and a request to exit.
    const POLITE: &str = "trap 'touch asked; exit' TERM; touch ready; $1 & wait";

    fn shell(script: &str, argument: &str, folder: &Path, limit: Duration) -> ChildJob {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", script, "sh", argument])
            .current_dir(folder);
        ChildJob::new(command, limit)
    }

    async fn appears(file: &Path) {
        let appeared = async {
            while !file.exists() {
                sleep(Duration::from_millis(5)).await;
            }
        };
        timeout(LONG, appeared).await.unwrap();
    }

    #[test]
    fn input_goes_in_and_both_outputs_and_the_status_come_back() {
        let input = "line\n".repeat(100_000);
        let job = shell("cat; echo err >&2; exit 3", "", Path::new("/"), LONG);
        let output = job
            .with_input(input.clone())
            .printing_at_most(1 << 20)
            .run_blocking()
            .unwrap();
        assert_eq!(output.status.code(), Some(3));
        assert_eq!(
            (output.stdout, output.stderr),
            (input.into(), b"err\n".into())
        );
    }

    #[test]
    fn a_child_past_its_time_is_ended_even_if_it_will_not_go() {
        let job = shell(
            "trap '' TERM; sleep 600",
            "",
            Path::new("/"),
            Duration::from_millis(100),
        );
        assert!(matches!(job.run_blocking(), Err(ChildError::TimedOut(_))));
    }

    #[test]
    fn a_child_past_its_output_is_asked_to_exit() {
        let folder = tempfile::tempdir().unwrap();
        let outcome = shell(POLITE, "yes", folder.path(), LONG).run_blocking();
        assert!(matches!(outcome, Err(ChildError::TooMuchOutput(_))));
        assert!(folder.path().join("asked").exists());
    }

    #[test]
    fn output_into_a_file_has_the_same_bound() {
        for script in ["echo 123456789", "echo 123456789; sleep 600"] {
            let job = shell(script, "", Path::new("/"), LONG).printing_at_most(9);
            let outcome = job
                .printing_into(tempfile::tempfile().unwrap())
                .run_blocking();
            assert!(matches!(outcome, Err(ChildError::TooMuchOutput(9))));
        }
    }

    #[tokio::test]
    async fn a_child_that_nobody_waits_for_is_asked_to_exit() {
        let folder = tempfile::tempdir().unwrap();
        let ready = folder.path().join("ready");
        tokio::select! {
            outcome = shell(POLITE, "sleep 600", folder.path(), LONG).run() => panic!("{outcome:?}"),
            () = appears(&ready) => {}
        }
        appears(&folder.path().join("asked")).await;
    }

    #[test]
    fn a_daemon_that_keeps_the_pipes_is_not_waited_for_even_if_it_prints() {
        // The daemon ends when it finds its pipe closed.
        let script = "while sleep 0.2; do echo busy >&2; done & echo done";
        let job = shell(script, "", Path::new("/"), LONG);
        assert_eq!(job.run_blocking().unwrap().stdout, b"done\n");
    }
}
