//! What the commands, the hook and the supervisor say to each other.
//!
//! Only the supervisor can change a project, so changes go through here. Readers need no
//! supervisor: they read the log.

use serde::{Deserialize, Serialize};

use crate::agents::{HookCall, Launch};
use crate::model::queue::QueueEvent;
use crate::model::{Command, Env, Goal, Naming, Pinned, ProjectName, Refusal};

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Ping,
    Stop,
    /// The same, but a newer supervisor follows at once, so nobody need be told.
    MakeWay,
    /// Answered with a `views::Overview` rather than a [`Reply`].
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

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Done,
    Created(ProjectName),
    Launch(Launch),
    /// For the person. Another reply follows.
    Warning(String),
    /// A [`Refusal`] as text. A supervisor of the last release may be at the other end, and `stop`
    /// would kill one whose refusal it could not read.
    Refused(String),
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HookReply {
    /// Another reply will follow, perhaps hours later. The hook confirms with `true`.
    Wait,
    Done,
    Say(String),
}

pub fn queue_from_session() -> Refusal {
    Refusal::forbidden("a supervised session cannot change the queue")
        .hint("run this in another terminal")
}

impl Request {
    pub fn changes_queue(&self) -> bool {
        match self {
            Self::Create(new) => matches!(new.start, Command::Enqueue { .. }),
            other => matches!(other, Self::Queue(_)),
        }
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal.to_string())
    }
}
