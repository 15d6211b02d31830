//! One look at a lead. It is never stored: `step` records only what changed.

use super::looping::Calls;
use super::{DialogId, Lead, Process, Receipt, Time, Todo, Tree, TurnEnd};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observation {
    pub activity: Activity,
    /// The sources changed only a moment ago, so a second look may show more.
    pub is_provisional: bool,
    /// The last turn, if it is over.
    pub turn: Option<TurnEnd>,
    /// The id of the last prompt that a person typed.
    pub prompt: Option<String>,
    /// The first prompt that a person typed.
    pub task: Option<String>,
    /// Of the pending instruction.
    pub receipt: Receipt,
    pub todos: Vec<Todo>,
    /// Taken only when `State::wants_tree` says so.
    pub tree: Option<Tree>,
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
    /// Starting, or its sources have yet to agree. Look again soon.
    #[default]
    Settling,
    Working {
        on: Work,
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
pub enum Work {
    /// A request to the model, its retries and compaction included.
    Stream,
    Tool,
    /// A background shell or subagent, or Claude Code's own `/goal`.
    Background,
}
