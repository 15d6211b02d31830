//! What the model asks of the outside world, and what comes back.

use super::looping::ToolCall;
use crate::model::checkpoints::{Content, Scan};
use crate::model::judge::{Case, Decision, NoJudge, Situation};
use crate::model::proof::{AuditEvent, CheckOutcome, CheckSummary, ProofJob};
use crate::model::queue::{TaskEvent, TaskJob};
use crate::model::shipping::{GitJob, ShippingEvent};
use crate::model::{
    Channel, Choice, Command, Instruction, Lead, Marker, Observation, Process, SendError,
};

/// What a step asks for: the Detector observes, the Decider decides, and the Executor performs.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Observe,
    Decide(Box<Case>),
    Classify(Vec<ToolCall>),
    Perform(Effect),
}

/// Something that is done to the session, its files or its repository.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Proof(ProofJob),
    Review(Content),
    Send(Instruction),
    /// End a process that is, or was, the lead, and the commands that it was running.
    EndProcess(Process),
    /// End the running turn, where that can be done safely.
    Cut,
    /// Answer the open dialog.
    Answer(Choice),
    Git(GitJob),
    Task(TaskJob),
    /// Put a worktree of ours back to this checkpoint.
    Rewind(u32),
    /// Show this to a person who has the lead's terminal before them.
    Announce(String),
}

/// What a step begins with: a command, or the result of a request.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Command(Command),
    Observed(Box<Observation>),
    /// Only a check that cannot start has no scan.
    Checked {
        outcome: CheckOutcome,
        summary: CheckSummary,
        scan: Option<Scan>,
    },
    /// Each names the content or the phase that it is of, so none goes stale.
    Audit(AuditEvent),
    Decided {
        situation: Situation,
        decision: Decision,
    },
    /// Whether a loop's unclear tool calls changed a file.
    Classified(Result<bool, NoJudge>),
    /// `lead` is set when the instruction went with a launch.
    Sent {
        marker: Marker,
        result: Result<Channel, SendError>,
        lead: Option<Box<Lead>>,
    },
    ProcessEnded {
        process: Process,
        result: Result<(), String>,
        /// What a cancelled run has lost and spent since it was last observed.
        last: Option<Box<Observation>>,
    },
    AnswerSent(Result<(), String>),
    Git(ShippingEvent),
    Task(TaskEvent),
    Rewound(Result<(), String>),
}

impl Input {
    /// The outcome of an effect is recorded whatever has happened since. Anything else is
    /// dropped if the epoch has moved on.
    pub fn is_outcome(&self) -> bool {
        matches!(
            self,
            Self::Sent { .. }
                | Self::ProcessEnded { .. }
                | Self::AnswerSent(_)
                | Self::Git(_)
                | Self::Task(_)
                | Self::Rewound(_)
                | Self::Audit(_)
        )
    }
}
