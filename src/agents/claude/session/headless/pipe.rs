//! What a headless session tells on its pipes.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use tokio::io::AsyncRead;
use tokio::sync::mpsc;

use crate::agents::Launch;
use crate::agents::claude::protocol::stream::{
    self, PipeRequest, StreamLine, Subscription, Totals,
};
use crate::agents::claude::session::{ClaudeContext, SessionMemory};
use crate::agents::claude::tracker::{End, Signal};
use crate::agents::pipes::{Lines, Pipes};
use crate::model::{Instruction, Process, SendError, text};

const QUEUED_REQUESTS: usize = 64;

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
    /// It has said that auto mode's check is out of its reach.
    pub lacks_safety_check: bool,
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
            lacks_safety_check: false,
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
            StreamLine::NoSafetyCheck => self.lacks_safety_check = true,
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
    let Pipes {
        process,
        stdin,
        stdout,
        stderr,
    } = Pipes::spawn(how).map_err(SendError::Blocked)?;
    let pipe = Pipe::new(process, stdin);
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
    Ok(process)
}

/// Reads to the end even when nobody listens, so that the child never blocks on a full pipe.
async fn read(
    mut output: Lines<impl AsyncRead + Unpin>,
    memory: Weak<SessionMemory>,
    process: Process,
    hear: impl Fn(&mut Pipe, &str) -> Option<Signal>,
) {
    while let Some(line) = output.next().await {
        let Some(memory) = memory.upgrade() else {
            continue;
        };
        let signal = (memory.lock().pipe.as_mut())
            .filter(|pipe| pipe.process == process)
            .and_then(|pipe| hear(pipe, &line));
        if let Some(signal) = signal {
            memory.signal(process, signal);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::agents::pipes::QUEUED_LINES;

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
