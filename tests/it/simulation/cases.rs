//! The rare cases that the default seeds must reach, since a promise about one that never arises
//! is kept for nothing.

use claude_watchdog::model::proof::{AuditEvent, CheckOutcome, FindingLevel, Verdict};
use claude_watchdog::model::{Cause, Event, Release};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum Case {
    BaselineFails,
    BaselineCannotStart,
    HeldForBrokenCheck,
    Noted,
    FindingMended,
    FindingRefused,
    DoneAccepted,
    DoneWithTestsChanged,
    DoneAndVerified,
    DoneAndNothingBroke,
    DoneUnverified,
    AuditFailed,
    NoProgressAfterDeclines,
    TimeLimitAfterDeclines,
    TurnCut,
}

/// Those that a run's events show.
pub fn shown_by<'a>(events: impl Iterator<Item = &'a Event>) -> Vec<Case> {
    let mut declines = 0;
    let case = |event: &Event| match event {
        Event::Released { by } => {
            declines = if *by == Release::Unanswered {
                declines + 1
            } else {
                0
            };
            None
        }
        Event::Held { hold } => match hold.cause {
            Cause::CheckCannotStart => Some(Case::HeldForBrokenCheck),
            Cause::NoProgress if declines > 1 => Some(Case::NoProgressAfterDeclines),
            Cause::TimeLimit if declines > 1 => Some(Case::TimeLimitAfterDeclines),
            _ => None,
        },
        Event::CutOrdered => Some(Case::TurnCut),
        Event::Audit(event) => of_audit(event),
        _ => None,
    };
    events.filter_map(case).collect()
}

fn of_audit(event: &AuditEvent) -> Option<Case> {
    match event {
        AuditEvent::BaselineTaken { outcome, .. } => match outcome {
            CheckOutcome::Passed => None,
            CheckOutcome::Failed { .. } => Some(Case::BaselineFails),
            CheckOutcome::CannotStart { .. } => Some(Case::BaselineCannotStart),
        },
        AuditEvent::Audited { findings, .. } => {
            (findings.first()?.level == FindingLevel::Note).then_some(Case::Noted)
        }
        AuditEvent::VerdictReached { verdict, .. } => match verdict {
            Verdict::Accepted => Some(Case::DoneAccepted),
            Verdict::TestsChanged => Some(Case::DoneWithTestsChanged),
            Verdict::Verified => Some(Case::DoneAndVerified),
            Verdict::NothingBroke => Some(Case::DoneAndNothingBroke),
            Verdict::Unverified => Some(Case::DoneUnverified),
            Verdict::NothingChanged => None,
        },
        _ => None,
    }
}
