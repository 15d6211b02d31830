//! Everything that is ever recorded.
//!
//! Invariant: a stored event stays readable. Nothing here, or in a type that it holds, is renamed
//! or removed, and a new field has a default. `docs/contributing.md` has the steps.

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::looping::{LoopEvent, LoopSpec};
use super::notice::Notice;
use crate::model::checkpoints::{CheckpointEvent, Content, Tree};
use crate::model::config::ProjectConfig;
use crate::model::judge::Decision;
use crate::model::judge::budget::BudgetEvent;
use crate::model::plan::{PlanEvent, Todo};
use crate::model::proof::{AuditEvent, CheckOutcome, CheckSummary};
use crate::model::queue::{QueueEvent, TaskEvent};
use crate::model::shipping::ShippingEvent;
use crate::model::{
    Channel, CheckStatus, Choice, ConversationId, Hold, Instruction, Lead, Marker, OwnWork,
    Process, ProjectName, Release, Status, Time, TurnEnd, TurnId, WorkAccount,
};

/// An event as the log holds it: numbered, timed, and with its project if it has one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub seq: u64,
    pub at: Time,
    pub project: Option<ProjectName>,
    pub event: Event,
}

/// One thing that has happened. All state is a fold of these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::VariantNames)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    SupervisorStarted {
        version: String,
        pid: u32,
        dry_run: bool,
        /// The last sign of life of the supervisor before it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        last_alive: Option<Time>,
    },
    SupervisorStopped,
    GuardSet {
        on: bool,
    },
    /// Neither copy of the log holds these any more.
    EventsLost {
        first: u64,
        last: u64,
    },

    /// `source` is the config file of a project that a person registered.
    Registered {
        config: Pinned,
        source: Option<PathBuf>,
        goal: Goal,
    },
    Reloaded {
        config: Pinned,
    },
    Unregistered {
        reason: String,
    },
    /// Where the first run begins, for a project taken over from the PowerShell watchdog.
    Imported {
        phase: usize,
    },

    /// `invited` is false when the session waits for a person to give it its task.
    RunStarted {
        tag: String,
        invited: bool,
    },
    /// `run` asked for the first prompt after all.
    Invited,
    PhaseStarted {
        index: usize,
        name: String,
    },
    /// `note` is what git has to add to the first prompt.
    PhaseOpened {
        note: Option<String>,
    },
    /// The work on this tree has passed every gate before a person's approval.
    PhaseProved {
        tree: Tree,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        content: Option<Content>,
    },
    PhaseApproved,
    PhaseCompleted {
        name: String,
        summary: String,
        pull_request: Option<String>,
        /// What the session has said of the phase's work.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        account: Option<WorkAccount>,
    },
    RunCompleted {
        verified: bool,
        summary: String,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        cancelled: bool,
    },
    /// The supervisor was down or the machine asleep. That time counts toward no limit.
    Woke,

    LeadChanged {
        lead: Lead,
        reason: String,
    },
    LeadExited {
        exit: Exit,
    },
    /// A process of ours that no longer leads is to be ended.
    LeftoverNoted {
        process: Process,
    },
    /// It has ended, or a person was asked to end it.
    LeftoverCleared {
        process: Process,
    },
    /// The lead cannot be read from now on.
    ReadingFailed,
    ReadingResumed,
    StatusChanged {
        status: Status,
        reason: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        check: Option<CheckStatus>,
    },
    /// The session's todos, and then the last `listed`, which are those of the `todoFile`.
    TodosChanged {
        todos: Vec<Todo>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        listed: Option<usize>,
    },
    /// `task` is the conversation's first prompt, recorded once.
    PersonPrompted {
        id: String,
        task: Option<String>,
    },
    TurnBegan,
    /// A guard reads no tree.
    TurnEnded {
        turn: TurnEnd,
        tree: Option<Tree>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        content: Option<Content>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        own_work: Option<OwnWork>,
    },
    /// The conversation no longer shows the last turn, as after `/clear`.
    TurnCleared,
    /// The tree before any work that we know of.
    TreeFirstSeen {
        tree: Tree,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        content: Option<Content>,
    },
    /// The tree is read after the check, which may write files of its own. A check that cannot
    /// start has none.
    Checked {
        outcome: CheckOutcome,
        tree: Option<Tree>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        content: Option<Content>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        summary: Option<CheckSummary>,
    },
    /// The tree changed after the check.
    CheckVoided,
    Decided {
        status: Status,
        idle_seconds: u64,
        decision: Decision,
    },
    /// What the lead's conversation has cost so far, and by how much that rose, in US dollars.
    Spent {
        conversation: f64,
        more: f64,
    },
    Limited {
        until: Time,
    },
    /// A tool or background task has outlasted three stall thresholds.
    LongWorkSeen,

    InstructionPlanned {
        instruction: Instruction,
    },
    /// From here on the instruction may have reached the session.
    InstructionAttempted {
        marker: Marker,
    },
    InstructionSent {
        marker: Marker,
        channel: Channel,
    },
    InstructionFailed {
        marker: Marker,
        reason: String,
    },
    /// The session had moved on, so nothing was sent.
    InstructionDeferred {
        marker: Marker,
    },
    /// The session cannot take it as it is, so a restart will carry it.
    InstructionRerouted {
        marker: Marker,
        reason: String,
    },
    /// The transcript shows that the model got it.
    InstructionReceived {
        marker: Marker,
    },
    InstructionDropped {
        marker: Marker,
        reason: String,
    },

    Held {
        hold: Hold,
    },
    Answered {
        question: u64,
        #[serde(rename = "verdict")]
        choice: Choice,
    },
    /// No person answered the open dialog within `denyAfter`, so we refuse it.
    Declined,
    AnswerSent,
    /// A request approved after its headless session had gone may pass once.
    Granted {
        request: String,
    },
    Released {
        by: Release,
    },

    ProblemFound {
        severity: Severity,
        message: String,
    },
    WarningsChanged {
        warnings: Vec<String>,
    },
    Notified(Notice),
    /// What a dry run would have done.
    Withheld {
        effect: String,
    },

    Budget(BudgetEvent),
    #[serde(rename = "Transition")]
    #[strum(serialize = "Transition")]
    Shipping(ShippingEvent),
    Loop(LoopEvent),
    Checkpoint(CheckpointEvent),
    Audit(AuditEvent),
    /// A person has sent words to a run that was over.
    RunReopened,
    Plan(PlanEvent),
    /// The session rests beside a background task, which is waited for from now on.
    BackgroundAwaited,
    /// These tasks have had their wait, and the session is told so.
    BackgroundNamed {
        ids: Vec<String>,
    },
    /// The running turn is to be ended.
    CutOrdered,
    Queue(QueueEvent),
    Task(TaskEvent),
    /// What a session that the lead has started has cost so far, in US dollars. `Spent` follows.
    NestedSessionSeen {
        conversation: ConversationId,
        cost: f64,
    },
    /// Such a session has left no record of its cost. Only a project's first is recorded.
    NestedSessionUncounted,
    /// A subscription's window is used up, and its requests are paid for until then.
    ExtraUsageBegan {
        until: Time,
    },
    /// A person lets the project pay for the extra usage that has begun.
    ExtraUsageAllowed,
    /// The work gets nowhere, and goes to a new conversation. `back_to` is the checkpoint that its
    /// worktree is first put back to.
    AttemptGivenUp {
        reason: String,
        back_to: Option<u32>,
    },
    /// That is done, unless `failure` says why not.
    Rewound {
        failure: Option<String>,
    },
    /// A person's own words, which add to the task or change it.
    WordsSent {
        text: String,
    },
}

/// Lets a subject's rules record its events without naming the wrapper.
macro_rules! wrap {
    ($($variant:ident($event:ty)),*) => {$(
        impl From<$event> for Event {
            fn from(event: $event) -> Self {
                Self::$variant(event)
            }
        }
    )*};
}

wrap! { Audit(AuditEvent), Checkpoint(CheckpointEvent), Loop(LoopEvent), Task(TaskEvent) }

/// What a project is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Goal {
    /// The config's phases in order. Without phases there is one, which is the task.
    Plan {
        task: Option<String>,
    },
    Loop(LoopSpec),
    /// Recovery from errors and limits, and nothing more.
    Guard,
}

impl Goal {
    /// Whether it is a loop that was started after this turn, which is then no iteration.
    pub fn began_after(&self, turn: &TurnId) -> bool {
        let Self::Loop(spec) = self else { return false };
        spec.earlier_line
            .as_ref()
            .is_some_and(|line| turn.ends_with(line))
    }

    /// The task that the project was started with.
    pub fn task(&self) -> Option<&str> {
        match self {
            Self::Plan { task } => task.as_deref(),
            Self::Loop(spec) => Some(&spec.prompt),
            Self::Guard => None,
        }
    }
}

/// Why a lead's process is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    ByPerson,
    ByUs,
    /// It went between turns, so no work was cut.
    AtRest,
    Crashed,
}

/// How bad a problem is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Severity {
    /// Worth knowing; it stops nothing.
    Warning,
    /// We recover from it by ourselves.
    Recoverable,
    /// Only a person can cure it.
    Critical,
}

/// A project's config, as it was when the project was registered or reloaded. It is stored as
/// JSON text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pinned(pub Arc<ProjectConfig>);

impl From<ProjectConfig> for Pinned {
    fn from(config: ProjectConfig) -> Self {
        Self(Arc::new(config))
    }
}

impl Deref for Pinned {
    type Target = ProjectConfig;

    fn deref(&self) -> &ProjectConfig {
        &self.0
    }
}

impl Serialize for Pinned {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(&*self.0).map_err(ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for Pinned {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        serde_json::from_slice(text.as_bytes())
            .map(Self)
            .map_err(de::Error::custom)
    }
}
