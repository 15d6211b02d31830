//! A headless agent's process, and the lines on its three pipes.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;

use super::Launch;
use crate::model::Process;
use crate::platform::{launch, process};

pub const QUEUED_LINES: usize = 8;
/// A longer line is read in pieces, none of which parses.
const MAX_LINE_BYTES: u64 = 16 << 20;

/// An agent that is our child. Its stdin closes once `stdin` is dropped, or it has exited.
pub struct Pipes {
    pub process: Process,
    pub stdin: mpsc::Sender<String>,
    pub stdout: Lines<ChildStdout>,
    pub stderr: Lines<ChildStderr>,
}

impl Pipes {
    pub fn spawn(how: &Launch) -> Result<Self, String> {
        let mut command = Command::from(how.command());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        launch::detach(command.as_std_mut());
        let failed = |cause: &dyn std::fmt::Display| {
            format!("cannot start {}: {cause}", how.program.display())
        };
        let mut child = command.spawn().map_err(|error| failed(&error))?;
        let started = (
            child.id().and_then(process::identify),
            child.stdin.take(),
            child.stdout.take(),
            child.stderr.take(),
        );
        let (Some(process), Some(stdin), Some(stdout), Some(stderr)) = started else {
            return Err(failed(&"it exited at once"));
        };
        let (sender, lines) = mpsc::channel(QUEUED_LINES);
        // The sender outlives the child, so stdin belongs to this task, which ends when the child does.
        tokio::spawn(async move {
            tokio::select! {
                () = write(stdin, lines) => drop(child.wait().await),
                _ = child.wait() => {}
            }
        });
        Ok(Self {
            process,
            stdin: sender,
            stdout: Lines(BufReader::new(stdout)),
            stderr: Lines(BufReader::new(stderr)),
        })
    }
}

async fn write(mut stdin: ChildStdin, mut lines: mpsc::Receiver<String>) {
    while let Some(line) = lines.recv().await {
        let written = stdin.write_all(format!("{line}\n").as_bytes()).await;
        if written.is_err() {
            break;
        }
    }
}

/// What the child prints. Read it to the end, or the child blocks on a full pipe.
pub struct Lines<R>(BufReader<R>);

impl<R: AsyncRead + Unpin> Lines<R> {
    pub async fn next(&mut self) -> Option<String> {
        let mut line = Vec::new();
        let mut bounded = (&mut self.0).take(MAX_LINE_BYTES);
        let length = bounded.read_until(b'\n', &mut line).await.ok()?;
        (length > 0).then(|| String::from_utf8_lossy(&line).into())
    }
}
