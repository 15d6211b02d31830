//! What the commands, the hook and the supervisor say to each other.
//!
//! Only the supervisor can change a project, so changes go through here. Readers need no
//! supervisor: they read the log.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::agents::claude::hook::Payload;
use crate::model::queue::QueueEvent;
use crate::model::{Command, Env, Goal, HookId, Naming, Pinned, Process, ProjectName, Time};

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
    /// With the cause and the remedy.
    Refused(String),
}

/// How to start a lead. It holds secrets, so it goes over the socket and never a command line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub folder: PathBuf,
    pub env: Env,
    /// The copy that must have ended first.
    pub after: Option<Process>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct HookCall {
    pub payload: Payload,
    pub session: Process,
    /// It runs in the background, and can wake a resting session.
    pub rewake: bool,
    /// When the hook started. It stays the same when the hook calls a restarted supervisor.
    pub since: Time,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HookReply {
    /// Another reply will follow, perhaps hours later. The hook confirms with `true`.
    Wait,
    Done,
    Say(String),
}

pub const QUEUE_FROM_SESSION: &str =
    "a supervised session cannot change the queue; run this in another terminal";

impl Request {
    pub fn changes_queue(&self) -> bool {
        match self {
            Self::Create(new) => matches!(new.start, Command::Enqueue { .. }),
            other => matches!(other, Self::Queue(_)),
        }
    }
}

impl HookCall {
    pub fn id(&self) -> HookId {
        HookId(self.since.timestamp_micros())
    }
}
