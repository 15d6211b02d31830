//! How much attention something deserves, which every view turns into its own colours.

use anstyle::{AnsiColor, Style};

use crate::model::checkpoints::CheckpointEvent;
use crate::model::plan::PlanEvent;
use crate::model::proof::{AuditEvent, CheckOutcome, FindingLevel};
use crate::model::queue::TaskEvent;
use crate::model::shipping::ShippingEvent;
use crate::model::{Ending, Event, Exit, Severity};

/// How much attention a line deserves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// Bookkeeping, which only the full log shows.
    Quiet,
    Plain,
    Good,
    /// A mishap that we deal with ourselves.
    Warning,
    /// A person is needed.
    Urgent,
}

impl Tone {
    pub fn of(event: &Event) -> Self {
        match event {
            Event::Held { hold } if hold.needs_person() => Self::Urgent,
            Event::EventsLost { .. } => Self::Urgent,
            Event::ProblemFound { severity, .. } if *severity == Severity::Critical => Self::Urgent,
            Event::Checked { outcome, .. } if *outcome == CheckOutcome::Passed => Self::Good,
            Event::PhaseCompleted { .. } | Event::RunCompleted { .. } => Self::Good,
            Event::TurnEnded { turn, .. } => match turn.ending {
                Ending::Failed(_) | Ending::Cut => Self::Warning,
                Ending::Replied(_) | Ending::Interrupted => Self::Plain,
            },
            Event::LeadExited { exit } if *exit == Exit::Crashed => Self::Warning,
            Event::WarningsChanged { warnings } if !warnings.is_empty() => Self::Warning,
            Event::Checked { .. }
            | Event::Limited { .. }
            | Event::NestedSessionUncounted
            | Event::ExtraUsageBegan { .. }
            | Event::LongWorkSeen
            | Event::AttemptGivenUp { .. }
            | Event::Rewound { failure: Some(_) }
            | Event::ProblemFound { .. }
            | Event::InstructionFailed { .. }
            | Event::InstructionRerouted { .. } => Self::Warning,
            Event::Checkpoint(CheckpointEvent::CheckoutChanged { .. }) => Self::Urgent,
            Event::Checkpoint(CheckpointEvent::LossesChanged { losses }) if !losses.is_empty() => {
                Self::Warning
            }
            Event::Checkpoint(CheckpointEvent::DiscardsChanged { paths }) if !paths.is_empty() => {
                Self::Warning
            }
            Event::Checkpoint(
                CheckpointEvent::CheckpointsChanged { .. }
                | CheckpointEvent::CheckpointWarned { .. },
            ) => Self::Quiet,
            Event::Audit(event) => Self::of_audit(event),
            Event::Task(event) => Self::of_task(event),
            Event::Shipping(event) => Self::of_shipping(event),
            Event::Notified(_)
            | Event::PhaseOpened { .. }
            | Event::PhaseProved { .. }
            | Event::StatusChanged { .. }
            | Event::TurnBegan
            | Event::TreeFirstSeen { .. }
            | Event::Spent { .. }
            | Event::NestedSessionSeen { .. }
            | Event::InstructionAttempted { .. }
            | Event::InstructionSent { .. }
            | Event::InstructionReceived { .. }
            | Event::InstructionDeferred { .. }
            | Event::Invited
            | Event::Plan(PlanEvent::PlanEdited { .. })
            | Event::AnswerSent
            | Event::WarningsChanged { .. }
            | Event::Budget(_) => Self::Quiet,
            _ => Self::Plain,
        }
    }

    fn of_audit(event: &AuditEvent) -> Self {
        match event {
            AuditEvent::Audited { findings, .. }
                if findings
                    .iter()
                    .any(|finding| finding.level > FindingLevel::Note) =>
            {
                Self::Warning
            }
            AuditEvent::TodosRemoved { .. } => Self::Warning,
            AuditEvent::FindingsReturned { .. }
            | AuditEvent::ObjectionsReturned
            | AuditEvent::VerdictReached { .. } => Self::Quiet,
            _ => Self::Plain,
        }
    }

    fn of_task(event: &TaskEvent) -> Self {
        use TaskEvent::*;
        match event {
            TaskLanded { .. } => Self::Good,
            LandingBranchMerged { conflicts } if !conflicts.is_empty() => Self::Warning,
            TaskJobFailed { .. }
            | LandingRefused { .. }
            | SetUpFailed { .. }
            | WorktreeLost
            | WorktreeStuck { .. }
            | LandingBlocked { .. }
            | WorktreeKept { .. } => Self::Warning,
            UsageReported { .. } | LandingAsked | LandingGranted | BaseMoved { .. } => Self::Quiet,
            _ => Self::Plain,
        }
    }

    pub fn of_level(level: FindingLevel) -> Self {
        match level {
            FindingLevel::Blocking => Self::Urgent,
            FindingLevel::TestsChanged => Self::Warning,
            FindingLevel::Note => Self::Plain,
        }
    }

    fn of_shipping(event: &ShippingEvent) -> Self {
        use ShippingEvent::*;
        match event {
            CommitConfirmed { .. } | PullRequestOpened { .. } | PullRequestMerged { .. } => {
                Self::Good
            }
            GitStepFailed { .. }
            | GitHubRateLimited { .. }
            | CorrectionRequested { .. }
            | CiIncomplete { .. }
            | MergeRefused { .. } => Self::Warning,
            BranchCreated { .. }
            | BranchPushed { .. }
            | PullRequestUpdated { .. }
            | MergeQueued { .. }
            | FeedbackReturned { .. } => Self::Plain,
            _ => Self::Quiet,
        }
    }

    pub fn of_diff_line(line: &str) -> Self {
        match line.chars().next() {
            _ if line.starts_with("+++ ") || line.starts_with("--- ") => Self::Quiet,
            Some('+') => Self::Good,
            Some('-') => Self::Warning,
            Some('@') => Self::Quiet,
            _ => Self::Plain,
        }
    }

    fn style(self) -> Style {
        match self {
            Self::Quiet => Style::new().dimmed(),
            Self::Plain => Style::new(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Warning => AnsiColor::Yellow.on_default(),
            Self::Urgent => AnsiColor::Red.on_default().bold(),
        }
    }

    /// For a stream that drops the colours where they are not wanted.
    pub(crate) fn paint(self, text: impl std::fmt::Display) -> String {
        let style = self.style();
        format!("{style}{text}{style:#}")
    }
}
