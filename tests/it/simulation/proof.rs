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
    /// What each phase's last audit allowed, unless the phase changed nothing.
    earned: BTreeMap<usize, Verdict>,
    verdict: Option<Verdict>,
}

impl Ledger {
    /// `state` is as it was before the event.
    pub fn check(&mut self, event: &Event, state: &State) -> Outcome {
        match event {
            Event::Audit(AuditEvent::Audited { earned, .. }) => {
                self.earned
                    .extend(earned.map(|earned| (state.phase_index(), earned)));
                Ok(())
            }
            Event::Audit(AuditEvent::VerdictReached {
                verdict, findings, ..
            }) => {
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
        let mut level = self.shown.as_ref().map(|finding| match finding.level {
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
        if let Some(gap) = told.iter().find(|finding| is_strict && finding.is_gap()) {
            if !self
                .accepted
                .iter()
                .any(|asked| asked.contains(&gap.detail))
            {
                return Err(UNACCEPTED);
            }
            level = Some(FindingLevel::Blocking);
        }
        self.levels.insert(state.phase_index(), level);
        if state.live_run().is_some_and(|run| !run.phase.has_changed()) {
            self.earned
                .insert(state.phase_index(), Verdict::NothingChanged);
        }
        let earned = || self.earned.values().copied();
        let agrees = match self.levels.values().flatten().max() {
            Some(FindingLevel::Blocking) => verdict == Verdict::Accepted,
            Some(FindingLevel::TestsChanged) => verdict == Verdict::TestsChanged,
            _ if earned().all(|earned| earned == Verdict::NothingChanged) => {
                verdict == Verdict::NothingChanged
            }
            _ => Some(verdict) == earned().min().max(Some(Verdict::Unverified)),
        };
        agrees.then_some(()).ok_or(WRONG_VERDICT)
    }
}
