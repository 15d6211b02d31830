//! Plain values that the outside world is described in.

use std::collections::BTreeMap;
use std::fmt;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::TurnId;

pub type Time = DateTime<Utc>;

/// A process's variables. They hold secrets, so they never go into an event.
pub type Env = BTreeMap<String, String>;

/// A pid alone may come to name a stranger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// The start time, in the OS's own unit.
    pub started: u64,
}

/// How a session reads to a person. It is a label, and no rule depends on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    InProgress,
    HasTodos,
    WaitingForInput,
    Error,
    RateLimited,
    Idle,
    PhaseComplete,
    NeedsHuman,
    Exited,
    #[default]
    Unknown,
}

/// How the reason begins that goes with a failed check.
pub const CHECK_FAILS: &str = "the check fails";

impl Status {
    /// Scripts know a failed check as `Error`. To a person it is part of the work.
    pub fn for_person(self, reason: &str) -> Self {
        match self {
            Self::Error if reason.starts_with(CHECK_FAILS) => Self::InProgress,
            other => other,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::InProgress | Self::HasTodos => "working",
            Self::WaitingForInput => "at rest",
            Self::PhaseComplete => "closing",
            Self::Error => "error",
            Self::RateLimited => "limited",
            Self::Idle => "stalled",
            Self::NeedsHuman => "needs you",
            Self::Exited => "exited",
            Self::Unknown => "unknown",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Todo {
    pub text: String,
    pub done: bool,
}

impl Todo {
    /// Stands for the todo where only its identity matters.
    pub fn digest(&self) -> u32 {
        crc32fast::hash(self.text.as_bytes())
    }
}

/// A digest of HEAD and every change in the working tree. Equal digests mean equal work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree(pub u64);

/// A digest of what the files hold. Unlike a `Tree`, a commit leaves it as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content(pub u64);

/// One reading of the working folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scan {
    pub tree: Tree,
    pub content: Content,
}

impl Scan {
    /// From an event. Format 1 recorded no content, so there the tree stands in for it.
    pub fn recorded(tree: Tree, content: Option<Content>) -> Self {
        Self {
            tree,
            content: content.unwrap_or(Content(tree.0)),
        }
    }
}

/// A turn that is over, as its transcript tells it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnEnd {
    pub id: TurnId,
    pub ending: Ending,
    /// Tool calls since the prompt or hook answer that began it.
    pub tools: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    /// The end of the reply, a few thousand characters at most.
    Replied(String),
    Failed(Failure),
    /// A person pressed Esc, or refused a tool.
    Interrupted,
    /// It stopped midway and left no word of why.
    Cut,
}

impl Ending {
    /// How much of a reply's end is kept.
    pub const REPLY_BYTES: usize = 4000;

    pub fn is_limit(&self) -> bool {
        matches!(
            self,
            Self::Failed(Failure {
                kind: FailureKind::UsageLimit { .. },
                ..
            })
        )
    }
}

/// What a turn's own tool calls have changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OwnWork {
    /// They only read, so whatever changed in the folder is somebody else's doing.
    None,
    /// Digests of the paths.
    Files(Vec<u32>),
}

/// The API error that ended a turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    /// Overload, a server or network fault, a passing 429: time may heal it.
    Passing,
    UsageLimit {
        resets_at: Option<Time>,
    },
    /// Too long even after compaction.
    ContextFull,
    SignedOut,
    NoCredit,
    UnknownModel,
    /// A request that would fail again as it is.
    Rejected,
    /// The API rejects something in the conversation, so only a new one can go on.
    BrokenHistory,
    /// The reply ran to the most tokens that one may have.
    OutputLimit,
    /// Every tool call was refused for the time being, as when a safety check is down.
    ToolsRefused,
}

/// How far a marked instruction has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Receipt {
    #[default]
    Absent,
    /// Accepted, and waiting for its turn.
    Queued,
    /// In the conversation, but no request has carried it to the model.
    Recorded,
    Received,
}

/// What came of running `verify`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum CheckOutcome {
    #[default]
    Passed,
    /// `output` is its useful end. A timeout is a failure that says so.
    Failed {
        command: String,
        output: String,
    },
    CannotStart {
        command: String,
        reason: String,
    },
}
