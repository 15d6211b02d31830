//! What a person, or the supervisor, can ask of a project.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::queue::{Grant, Terms};
use super::{Choice, Goal, Lead, Pinned, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    Register {
        config: Pinned,
        source: Option<PathBuf>,
        goal: Goal,
    },
    /// Registers a project that has no config file and obeys `start`, both or neither.
    #[serde(skip)]
    Create {
        config: Pinned,
        goal: Goal,
        start: Box<Command>,
    },
    Import {
        phase: usize,
        paused: bool,
        complete: bool,
    },
    Unregister,
    Reload(Pinned),
    /// Begin or continue the work, launching this lead if none is alive.
    Run(Lead),
    /// Join the queue, which launches this lead when it starts the task.
    Enqueue {
        lead: Lead,
        terms: Box<Terms>,
    },
    #[serde(skip)]
    Grant(Grant),
    /// With `invite`, the first prompt is ours to give.
    Adopt {
        lead: Lead,
        invite: bool,
    },
    /// This process is about to resume the conversation in a person's terminal.
    Attach(Lead),
    Pause,
    Resume,
    /// The same as `Pause`, and the running turn is ended.
    PauseNow,
    /// Ends the running turn, and then the run.
    Cancel,
    /// The check in force becomes this one, and the work goes on.
    CorrectCheck(String),
    /// `question` guards against answering a later one than was shown.
    Answer {
        #[serde(rename = "verdict")]
        choice: Choice,
        question: Option<u64>,
    },
    Send {
        text: String,
        take_over: bool,
        /// As for `Answer`, since words answer a dialog that is open.
        #[serde(default)]
        question: Option<u64>,
    },
    StopLoop,
    /// A person is about to restore files. `in_turn` is the session's own word on whether it works.
    BeginRestore {
        in_turn: bool,
    },
    /// `paths` are those that the restore changed.
    EndRestore {
        checkpoint: u32,
        paths: Vec<String>,
    },
    /// Another session of the same account has hit its usage limit.
    Limit {
        until: Time,
    },
    Woke,
    /// The project's actor keeps failing.
    SetAside {
        reason: String,
    },
}

impl Command {
    /// What a `Create` starts with. Any other command is its own start.
    pub fn start(&self) -> &Self {
        match self {
            Self::Create { start, .. } => start,
            other => other,
        }
    }

    /// The config that it brings.
    pub fn config(&self) -> Option<&Pinned> {
        match self {
            Self::Register { config, .. } | Self::Create { config, .. } | Self::Reload(config) => {
                Some(config)
            }
            _ => None,
        }
    }

    /// The session that it starts or takes up.
    pub fn lead(&self) -> Option<&Lead> {
        match self.start() {
            Self::Run(lead) | Self::Adopt { lead, .. } | Self::Enqueue { lead, .. } => Some(lead),
            _ => None,
        }
    }
}

/// Why a command was not obeyed, with the remedy. Nothing was recorded then.
pub type Refusal = String;

pub fn no_such_project(name: &str) -> Refusal {
    format!("no project is named {name}; `claude-watchdog status` lists them")
}
