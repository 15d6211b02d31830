//! What the tracker is told.

use crate::model::{BackgroundTask, DialogId, HookId, TurnEnd};

/// One thing that was heard from, seen of or done to a session.
#[derive(Clone, Debug, PartialEq)]
pub enum Signal {
    /// The process runs, and this is what its sources say.
    Read(Box<SourceReading>),
    Gone,
    Looked(ScreenFacts),
    Probed(Family),
    /// We have answered its Stop hook, or its pipe has carried a prompt.
    Began,
    /// The hook for a prompt has called, whoever sent that.
    Prompted,
    /// The Stop hook has called. In a terminal it waits for us.
    Stopped {
        stop: Stop,
        hook: Option<HookId>,
    },
    Ended(End),
    /// A Stop hook waits no longer. `was_cut` is set if Claude Code ended it.
    HookLeft {
        hook: HookId,
        was_cut: bool,
    },
    /// We have answered a request for permission.
    Answered,
    /// The hook for the session's end has called.
    Closed {
        by_person: bool,
    },
    /// Some other hook has called, or a pipe has told of something other than a turn.
    Heard,
}

impl Signal {
    pub(super) fn is_from_hook(&self) -> bool {
        matches!(
            self,
            Self::Prompted
                | Self::Stopped { .. }
                | Self::Ended(End::Failure | End::Escape)
                | Self::Closed { .. }
                | Self::Heard
        )
    }
}

/// What a Stop hook says of the turn that has ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stop {
    pub reply: String,
    pub background: Vec<BackgroundTask>,
}

/// Who says that a turn is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Stop,
    /// The hook for an API error.
    Failure,
    /// The hook for an interruption, or the ending of a Stop hook.
    Escape,
    /// A headless session's pipe.
    Result,
}

/// What a running session's registry entry, transcript and sockets say at one instant.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SourceReading {
    pub kind: Wiring,
    pub status: RegistryStatus,
    pub transcript: Transcript,
    /// What its sockets have received, while it waits for the model.
    pub bytes: Option<u64>,
    /// The request for permission that a hook or the pipe waits with.
    pub request: Option<Asked>,
}

/// How we are connected to a local session, which decides who tells of its turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wiring {
    #[default]
    Terminal,
    Piped,
    /// Headless, and its pipes went with an earlier supervisor. It exits when its turn ends.
    Orphaned,
}

/// A session's status in Claude Code's registry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RegistryStatus {
    /// Or in the resume picker.
    #[default]
    Starting,
    /// At the prompt; also after an API error, and while waiting out a limit.
    Idle,
    /// A turn, a retry, a Stop hook or a background subagent is running.
    Busy,
    /// At the prompt, with a background shell whose end will start a turn.
    Shell,
    /// A dialog is open. The usage-limit menu is one of those that are no request.
    Waiting {
        is_request: bool,
    },
    Unknown,
}

impl RegistryStatus {
    pub fn is_at_prompt(self) -> bool {
        matches!(self, Self::Idle | Self::Shell)
    }
}

/// The part of a transcript that the tracker needs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transcript {
    pub turn: TurnProgress,
    /// Moves with every sign of life.
    pub life: u64,
    /// Claude Code is between retries of its own.
    pub is_retrying: bool,
    /// A `/goal` is set and not yet met.
    pub goal_active: bool,
    /// A person has typed a slash command that cannot run until the turn really ends.
    pub command_queued: bool,
}

/// How far the transcript's last turn has got, and what it waits for.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum TurnProgress {
    #[default]
    None,
    /// Running, or cut short: only the process can tell which.
    Open {
        last_line: String,
        awaits: Awaits,
    },
    Over(TurnEnd),
}

/// What an open turn lacks in order to go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaits {
    /// The turn itself: an instruction of ours was recorded, and no request has carried it.
    Start,
    /// A request to the model. Hooks run before that.
    Request,
    /// The model's first words in this turn.
    FirstOutput,
    Output,
    /// The result of a shell command, which is a process of its own.
    Shell,
    Tool,
}

/// A request that a person can answer through us.
#[derive(Clone, Debug, PartialEq)]
pub struct Asked {
    pub id: DialogId,
    pub title: String,
    pub text: String,
    pub waits: Waits,
}

/// How a hook waits with a request in a terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waits {
    /// The terminal can answer first, of which only the registry tells.
    BesideDialog,
    InsteadOfDialog,
}

/// What only its screen shows. A session outside tmux shows nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScreenFacts {
    pub dialog: Option<String>,
    /// Something other than the usage-limit menu is on show.
    pub lacks_limit_menu: bool,
    pub warnings: Vec<String>,
}

/// What the process and its children are doing, in a turn that has fallen silent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// A command, or somebody's hook, is running.
    Helping,
    Alone,
    /// The system has stopped the process.
    Stopped,
}
