//! Holds each verdict against the shortcuts that the work really has, and what a person accepted.

use std::collections::BTreeMap;

use super::chance::Outcome;
use claude_watchdog::model::config::AuditMode;
use claude_watchdog::model::proof::{AuditEvent, Finding, FindingLevel, Verdict};
use claude_watchdog::model::{Event, State};

pub const UNACCEPTED: &str = "work is done with a blocking finding that no person accepted";
const WRONG_VERDICT: &str = "the verdict disagrees with the findings";

#[derive(Default)]
pub struct Ledger {
    /// What an audit would find in the content of the last observation that the core was given.
    pub shown: Option<Finding>,
    /// The text of each question about findings that a person approved.
    pub accepted: Vec<String>,
    /// The level of the finding with which each phase ended.
    levels: BTreeMap<usize, Option<FindingLevel>>,
    verdict: Option<Verdict>,
}

impl Ledger {
    /// `state` is as it was before the event.
    pub fn check(&mut self, event: &Event, state: &State) -> Outcome {
        match event {
            Event::Audit(AuditEvent::VerdictReached { verdict, findings }) => {
                self.verdict = Some(*verdict);
                self.check_verdict(*verdict, findings, state)
            }
            Event::RunCompleted { verified, .. } => {
                let is_earned = self.verdict.take() == Some(Verdict::Verified);
                (*verified == is_earned).then_some(()).ok_or(WRONG_VERDICT)
            }
            _ => Ok(()),
        }
    }

    fn check_verdict(&mut self, verdict: Verdict, told: &[Finding], state: &State) -> Outcome {
        let is_strict = state.config.audit == AuditMode::Strict;
        let level = self.shown.as_ref().map(|finding| match finding.level {
            FindingLevel::TestsChanged if is_strict => FindingLevel::Blocking,
            level => level,
        });
        if let Some(Finding { detail, .. }) = &self.shown {
            let is_accepted = self.accepted.iter().any(|asked| asked.contains(detail));
            if level == Some(FindingLevel::Blocking) && !is_accepted {
                return Err(UNACCEPTED);
            }
            if told.iter().all(|finding| finding.detail != *detail) {
                return Err("a finding is left out of the verdict");
            }
        }
        self.levels.insert(state.phase_index(), level);
        let agrees = match self.levels.values().flatten().max() {
            Some(FindingLevel::Blocking) => verdict == Verdict::Accepted,
            Some(FindingLevel::TestsChanged) => verdict == Verdict::TestsChanged,
            _ if verdict == Verdict::NothingChanged => true,
            _ if state.config.verify.is_some() => verdict == Verdict::Verified,
            _ => verdict == Verdict::Unverified,
        };
        agrees.then_some(()).ok_or(WRONG_VERDICT)
    }
}
