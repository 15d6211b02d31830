//! A headless session's child process and its three pipes.

use std::collections::VecDeque;
use std::process::Stdio;
use std::sync::{Arc, Weak};

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, Command};
use tokio::sync::mpsc;

use crate::agents::Launch;
use crate::agents::claude::protocol::stream::{
    self, PipeRequest, StreamLine, Subscription, Totals,
};
use crate::agents::claude::session::{ClaudeContext, SessionMemory};
use crate::agents::claude::tracker::{End, Signal};
use crate::model::{Instruction, Process, SendError, text};
use crate::platform::{launch, process};

const QUEUED_LINES: usize = 8;
const QUEUED_REQUESTS: usize = 64;
/// A longer line is read in pieces, none of which parses.
const MAX_LINE_BYTES: u64 = 16 << 20;

/// Why a line did not reach a headless session.
#[derive(Debug, thiserror::Error)]
pub enum PipeError {
    #[error("it has stopped reading its input")]
    NotRead,
    #[error("the connection to it was lost when the supervisor restarted")]
    Lost,
    #[error("the request is no longer open")]
    NoRequest,
}

/// Our end of a headless session. Dropping it closes the child's stdin, so it ends with its turn.
pub struct Pipe {
    pub process: Process,
    pub usage: Subscription,
    pub totals: Totals,
    /// The first is the one on show.
    pub requests: VecDeque<PipeRequest>,
    /// The last thing that it wrote to stderr, as a warning.
    pub last_complaint: Option<String>,
    stdin: mpsc::Sender<String>,
}

impl Pipe {
    fn new(process: Process, stdin: mpsc::Sender<String>) -> Self {
        Self {
            process,
            usage: Subscription::default(),
            totals: Totals::default(),
            requests: VecDeque::new(),
            last_complaint: None,
            stdin,
        }
    }

    pub fn write(&self, line: String) -> Result<(), PipeError> {
        self.stdin.try_send(line).map_err(|_| PipeError::NotRead)
    }

    /// Gives what the tracker is to be told, if that changed anything.
    fn hear(&mut self, output: StreamLine) -> Option<Signal> {
        match output {
            StreamLine::TurnBegan => return Some(Signal::Began),
            StreamLine::TurnEnded(totals) => {
                self.totals = totals;
                self.requests.retain(|request| request.is_subagents);
                return Some(Signal::Ended(End::Result));
            }
            StreamLine::Asked(request) if self.requests.len() < QUEUED_REQUESTS => {
                self.requests.push_back(*request);
            }
            StreamLine::Asked(request) => {
                self.fail(&request.id, "too many requests wait for a person")
            }
            StreamLine::Unsupported { request_id } => {
                self.fail(
                    &request_id,
                    "nobody can be asked this in an unattended session",
                );
            }
            StreamLine::Withdrawn { request_id } => {
                self.requests.retain(|open| open.id != request_id)
            }
            StreamLine::Usage(usage) if usage != self.usage => self.usage = usage,
            StreamLine::Usage(_) | StreamLine::Other => return None,
        }
        Some(Signal::Heard)
    }

    /// Unanswered, the request would hold its turn for ever.
    fn fail(&mut self, request_id: &str, why: &str) {
        if let Err(error) = self.write(stream::failure(request_id, why)) {
            tracing::warn!("a session's request stays unanswered: {error}");
        }
    }
}

pub(in crate::agents::claude::session) fn spawn(
    context: &ClaudeContext,
    how: &Launch,
    first: &Instruction,
) -> Result<Process, SendError> {
    let mut command = Command::from(how.command());
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    launch::detach(command.as_std_mut());
    let failed = |cause: &dyn std::fmt::Display| {
        SendError::Blocked(format!("cannot start {}: {cause}", how.program.display()))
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
    let pipe = Pipe::new(process, sender);
    pipe.write(stream::user(&first.message()))
        .map_err(|error| SendError::Failed(error.to_string()))?;
    context.own.lock().pipe = Some(pipe);
    context.own.lock().queue(process, Signal::Began);

    let memory = Arc::downgrade(&context.own);
    tokio::spawn(read(stdout, memory.clone(), process, |pipe, line| {
        pipe.hear(StreamLine::parse(line))
    }));
    tokio::spawn(read(stderr, memory, process, |pipe, line| {
        if !line.trim().is_empty() {
            pipe.last_complaint = Some(format!("the session said: {}", text::clip(line, 300)));
        }
        None
    }));
    // The `Pipe` outlives the child, so stdin belongs to this task, which ends when the child does.
    tokio::spawn(async move {
        tokio::select! {
            () = write(stdin, lines) => drop(child.wait().await),
            _ = child.wait() => {}
        }
    });
    Ok(process)
}

async fn write(mut stdin: ChildStdin, mut lines: mpsc::Receiver<String>) {
    while let Some(line) = lines.recv().await {
        let written = stdin.write_all(format!("{line}\n").as_bytes()).await;
        if written.is_err() {
            break;
        }
    }
}

/// Reads to the end even when nobody listens, so that the child never blocks on a full pipe.
async fn read(
    output: impl AsyncRead + Unpin,
    memory: Weak<SessionMemory>,
    process: Process,
    hear: impl Fn(&mut Pipe, &str) -> Option<Signal>,
) {
    let mut output = BufReader::new(output);
    loop {
        let mut line = Vec::new();
        let mut bounded = (&mut output).take(MAX_LINE_BYTES);
        if !matches!(bounded.read_until(b'\n', &mut line).await, Ok(1..)) {
            return;
        }
        let Some(memory) = memory.upgrade() else {
            continue;
        };
        let signal = (memory.lock().pipe.as_mut())
            .filter(|pipe| pipe.process == process)
            .and_then(|pipe| hear(pipe, &String::from_utf8_lossy(&line)));
        if let Some(signal) = signal {
            memory.signal(process, signal);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn after(lines: &[Value]) -> (Pipe, mpsc::Receiver<String>) {
        let (stdin, written) = mpsc::channel(QUEUED_LINES);
        let mut pipe = Pipe::new(Process { pid: 7, started: 1 }, stdin);
        for line in lines {
            pipe.hear(StreamLine::parse(&line.to_string()));
        }
        (pipe, written)
    }

    fn request(id: &str, request: Value) -> Value {
        json!({"type": "control_request", "request_id": id, "request": request})
    }

    #[test]
    fn only_a_subagents_request_outlives_the_turn() {
        let of = |agent: Value| json!({"subtype": "can_use_tool", "tool_name": "Bash", "agent_id": agent});
        let own = request("1", of(Value::Null));
        let subagents = request("2", of("a".into()));
        let (pipe, _) = after(&[own, subagents, json!({"type": "result"})]);
        assert!(pipe.requests.iter().map(|open| &open.id).eq(["2"]));
    }

    #[test]
    fn a_request_that_is_new_to_us_is_failed_at_once() {
        let (pipe, mut written) = after(&[
            request("1", json!({"subtype": "request_user_dialog"})),
            request("2", json!({"subtype": "novel"})),
        ]);
        let answer: Value = written.try_recv().unwrap().parse().unwrap();
        assert_eq!(answer["response"]["request_id"], "2");
        assert_eq!(answer["response"]["subtype"], "error");
        assert!(pipe.requests.is_empty() && written.is_empty());
    }
}
