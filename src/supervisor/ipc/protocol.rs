//! What the commands, the hook and the supervisor say to each other, each as a line of bounded length.
//!
//! Only the supervisor can change a project, so changes go through here. Readers need no
//! supervisor: they read the log.

use std::mem;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Error;
use crate::agents::{HookCall, Launch};
use crate::model::queue::QueueEvent;
use crate::model::{Command, Env, Goal, Naming, Pinned, ProjectName, Refusal};

/// The first message on a connection: what the caller wants.
#[derive(Debug, Serialize, Deserialize)]
pub enum SocketRequest {
    Ping,
    Stop,
    /// The same, but a newer supervisor follows at once, so nobody need be told.
    MakeWay,
    /// Answered with a `views::Overview` rather than a [`SocketReply`].
    Status,
    Hook(Box<HookCall>),
    /// A hook's payload was too long to read.
    HookDropped,
    Guard {
        on: bool,
    },
    /// `env` is for the session that a `Command::Run` launches.
    Command {
        project: ProjectName,
        command: Box<Command>,
        env: Option<Env>,
    },
    Create(Box<NewProject>),
    /// All of these tasks are added, or none, and none starts before the last is.
    Enqueue {
        tasks: Vec<NewTask>,
        env: Env,
    },
    Queue(Vec<QueueEvent>),
    /// Answered once the project has been observed anew, and nothing is under way for it.
    Settle {
        project: ProjectName,
    },
    /// The caller offers its terminal for the project's next launch.
    Offer {
        project: ProjectName,
        env: Env,
    },
    /// The caller takes the conversation over in its terminal, now.
    Attach {
        project: ProjectName,
        env: Env,
    },
}

/// A task of the queue, and what it is told before it can start.
#[derive(Debug, Serialize, Deserialize)]
pub struct NewTask {
    pub project: NewProject,
    pub then: Option<Command>,
}

/// A project that nobody registered: a `run` with a task, a task of the queue, or a loop.
#[derive(Debug, Serialize, Deserialize)]
pub struct NewProject {
    pub name: Naming,
    pub config: Pinned,
    pub goal: Goal,
    /// `Command::Run`, `Command::Adopt` or `Command::Enqueue`.
    pub start: Command,
    pub env: Option<Env>,
}

/// The supervisor's answer to a command.
#[derive(Debug, Serialize, Deserialize)]
pub enum SocketReply {
    Done,
    Created(ProjectName),
    Enqueued(Vec<ProjectName>),
    Launch(Launch),
    /// For the person. Another reply follows.
    Warning(String),
    /// A [`Refusal`] as text. During an upgrade a supervisor of the last release is at the other end,
    /// and `stop` would kill one whose refusal it could not read.
    Refused(String),
}

/// The supervisor's answer to a hook.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HookReply {
    /// Another reply will follow, perhaps hours later. The hook confirms with `true`.
    Wait,
    Done,
    Say(String),
}

pub(crate) fn queue_from_session() -> Refusal {
    Refusal::forbidden("a supervised session cannot change the queue")
        .hint("run this in another terminal")
}

impl SocketRequest {
    /// Whether it asks for a change.
    pub(crate) fn is_command(&self) -> bool {
        !matches!(
            self,
            Self::Ping | Self::Status | Self::Hook(_) | Self::HookDropped | Self::Settle { .. }
        )
    }

    pub(crate) fn changes_queue(&self) -> bool {
        match self {
            Self::Create(new) => matches!(new.start, Command::Enqueue { .. }),
            other => matches!(other, Self::Queue(_) | Self::Enqueue { .. }),
        }
    }
}

impl From<Refusal> for SocketReply {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal.to_string())
    }
}

pub(super) const MAX_BYTES: usize = 16 << 20;

pub(super) fn encode(message: &impl Serialize) -> Result<Vec<u8>, Error> {
    let mut line = serde_json::to_vec(message).map_err(Error::Malformed)?;
    if line.len() >= MAX_BYTES {
        return Err(Error::TooLong);
    }
    // Embedded raw JSON keeps its layout. In JSON a bare line break is only ever white space.
    line.iter_mut()
        .filter(|byte| **byte == b'\n')
        .for_each(|byte| *byte = b' ');
    line.push(b'\n');
    Ok(line)
}

/// A line so far. It is kept between reads, so one that times out or is cancelled loses nothing.
#[derive(Default)]
pub(super) struct Partial(pub Vec<u8>);

impl Partial {
    pub fn room(&self) -> u64 {
        MAX_BYTES.saturating_sub(self.0.len()) as u64
    }

    /// Call it when reading has stopped. None means that the peer hung up between messages.
    pub fn decode<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Error> {
        match self.0.last() {
            None => Ok(None),
            Some(b'\n') => serde_json::from_slice(&mem::take(&mut self.0))
                .map(Some)
                .map_err(Error::Malformed),
            Some(_) if self.room() == 0 => Err(Error::TooLong),
            Some(_) => Err(Error::HungUp),
        }
    }
}
