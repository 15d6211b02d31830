//! What a lead shows at one moment. It is never stored: `step` records only what changed.

use crate::model::checkpoints::{Saved, Scan};
use crate::model::plan::{PlanSighting, Todo};
use crate::model::project::looping::Calls;
use crate::model::queue::Window;
use crate::model::{
    ConversationId, DialogId, Lead, OwnWork, Process, Receipt, State, Time, TurnEnd,
};

/// All that a lead and its folder show at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observation {
    pub activity: Activity,
    /// The sources changed only a moment ago, so a second observation may show more.
    pub is_provisional: bool,
    /// The last turn, if it is over.
    pub turn: Option<TurnEnd>,
    /// It was cut before the model's first word. That is how Esc reads where no hook tells of it.
    pub may_be_escape: bool,
    /// What that turn's own calls changed, if that is known.
    pub own_work: Option<OwnWork>,
    /// The call that the running turn makes again and again, with the same result.
    pub repeated_call: Option<String>,
    /// What the session's last `git commit` printed, if it failed.
    pub refused_commit: Option<String>,
    /// What runs on, or is scheduled, while the session rests.
    pub background: Vec<BackgroundTask>,
    pub hook: StopHook,
    /// The id of the last prompt that a person typed.
    pub prompt: Option<String>,
    /// The first prompt that a person typed.
    pub task: Option<String>,
    /// Of the pending instruction.
    pub receipt: Receipt,
    /// The session's own.
    pub todos: Vec<Todo>,
    /// Those of its own that the last turn deleted while they were open.
    pub dropped_todos: Vec<Todo>,
    pub checklist: Checklist,
    /// Taken only when `State::wants_scan` says so.
    pub scan: Option<Scan>,
    /// The branch that holds a web session's work, if the scan lacks it because it is not pushed.
    pub unpushed_branch: Option<String>,
    pub saved: Saved,
    pub moved: Option<Move>,
    /// Its worktree has vanished, or is not whole. Nothing else was read then.
    pub is_worktree_lost: bool,
    /// What the conversation has cost, in US dollars.
    pub spend: f64,
    /// The same of each session that its commands have started.
    pub nested_sessions: Vec<(ConversationId, f64)>,
    /// One of those has ended, and left no record of its cost.
    pub has_uncounted_session: bool,
    /// Until when the subscription's requests are paid for, where the session reports that.
    pub extra_usage_until: Option<Time>,
    /// It is in a terminal whose screen we can read.
    pub has_screen: bool,
    /// The subscription's windows, where the session reports them.
    pub usage: Vec<Window>,
    /// The agent will continue by itself once the limit resets.
    pub auto_continue: bool,
    pub warnings: Vec<String>,
    /// The last turn's tool calls. Gathered for a loop only.
    pub calls: Calls,
    /// What a loop's watched prompt file says now.
    pub watched_prompt: Option<String>,
}

impl Observation {
    /// Whether the session has had a turn or a prompt, or has moved, since this state.
    pub fn is_news_to(&self, state: &State) -> bool {
        let Some(run) = state.live_run() else {
            return true;
        };
        let known = run.turn.last().map(|last| &last.end.id);
        let is_new = |turn: &TurnEnd| known != Some(&turn.id) && !state.goal.began_after(&turn.id);
        self.turn.as_ref().is_some_and(is_new)
            || self.prompt.is_some() && self.prompt != run.last_prompt
            || self.moved.is_some()
    }
}

/// A Stop hook that waits for us.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StopHook {
    /// There is none, or the transcript has yet to confirm it.
    #[default]
    None,
    /// The session rests in it, and its answer can carry an instruction.
    Holds(HookId),
    /// Something else waits behind it, so it is to be let go at once.
    InTheWay(HookId),
}

/// Something that a resting session has left running, or has scheduled.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BackgroundTask {
    pub id: String,
    pub description: String,
    pub is_subagent: bool,
    /// Set for a wake-up that the session has scheduled.
    pub wakes_at: Option<Time>,
}

impl BackgroundTask {
    /// One that the registry shows, and of which no hook has told us.
    pub fn unnamed() -> Self {
        Self {
            description: "a background command".into(),
            ..Self::default()
        }
    }
}

/// The project's `todoFile`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Checklist {
    #[default]
    None,
    Read(Vec<Todo>),
    Unreadable,
    /// For a run that has pinned a plan.
    Plan(PlanSighting),
}

/// The lead is now another process, conversation or folder.
#[derive(Clone, Debug, PartialEq)]
pub struct Move {
    pub to: Lead,
    pub reason: &'static str,
    pub former: Former,
}

/// What becomes of the process that was the lead before a move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Former {
    LeftAlone,
    /// It is our own copy of the conversation, which yields to a person's.
    Yields(Process),
    /// It only started the session, and waits for that to end.
    Launcher,
}

/// What a session is doing.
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

/// What a working session waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BusyWith {
    /// A request to the model, its retries and compaction included.
    Stream,
    /// A tool call, or somebody's hook.
    Tool,
    /// The turn is over, but a subagent, a Stop hook or Claude Code's own `/goal` is not.
    Background,
    /// Its process is stopped, or waits for a command that has ended.
    Nothing,
}

/// Tells one call of a hook from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HookId(pub i64);

impl Activity {
    /// Whether a turn runs, or is not yet known to be over.
    pub fn is_under_way(&self) -> bool {
        matches!(self, Self::Working { .. } | Self::Settling)
    }
}
