//! What a lead shows at one moment. It is never stored: `step` records only what changed.

use super::checkpoints::Saved;
use super::looping::Calls;
use super::plan::Sighting;
use super::{DialogId, Lead, Process, Receipt, Scan, Time, Todo, TurnEnd};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observation {
    pub activity: Activity,
    /// The sources changed only a moment ago, so a second observation may show more.
    pub is_provisional: bool,
    /// The last turn, if it is over.
    pub turn: Option<TurnEnd>,
    /// The id of the last prompt that a person typed.
    pub prompt: Option<String>,
    /// The first prompt that a person typed.
    pub task: Option<String>,
    /// Of the pending instruction.
    pub receipt: Receipt,
    /// The session's own.
    pub todos: Vec<Todo>,
    pub checklist: Checklist,
    /// Taken only when `State::wants_scan` says so.
    pub scan: Option<Scan>,
    pub saved: Saved,
    pub moved: Option<Move>,
    /// What the conversation has cost, in US dollars.
    pub spend: f64,
    /// Claude Code will continue by itself once the limit resets.
    pub auto_continue: bool,
    pub warnings: Vec<String>,
    /// The last turn's tool calls. Gathered for a loop only.
    pub calls: Calls,
    /// What a loop's watched prompt file says now.
    pub watched_prompt: Option<String>,
}

/// The project's `todoFile`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Checklist {
    #[default]
    None,
    Read(Vec<Todo>),
    Unreadable,
    /// For a run that has pinned a plan.
    Plan(Sighting),
}

/// The lead is now another process, conversation or folder.
#[derive(Clone, Debug, PartialEq)]
pub struct Move {
    pub to: Lead,
    pub reason: &'static str,
    /// Our own copy of the conversation, which yields to a person's.
    pub leaves: Option<Process>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Activity {
    /// Starting, or its sources have yet to agree. Observe again soon.
    #[default]
    Settling,
    Working {
        on: BusyWith,
        quiet_since: Time,
    },
    /// At its prompt, in the usage-limit menu, or held in our Stop hook.
    AtRest,
    Dialog {
        id: DialogId,
        title: String,
        text: String,
    },
    Gone {
        by_person: bool,
    },
    Unreadable(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BusyWith {
    /// A request to the model, its retries and compaction included.
    Stream,
    Tool,
    /// A background shell or subagent, or Claude Code's own `/goal`.
    Background,
}
