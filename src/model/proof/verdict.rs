//! What may be said of a run's work, from its audit.

use std::cmp::Reverse;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Finding, FindingKind, FindingLevel};
use crate::model::config::AuditMode;
use crate::model::{Goal, RunState, State};

impl State {
    pub fn lacks_baseline(&self) -> bool {
        let wants_one = self.config.audit != AuditMode::Off
            && self.goal != Goal::Guard
            && !self.checks().is_empty();
        wants_one
            && self
                .live_run()
                .is_some_and(|run| !run.phase.audit.baseline.is_of(self.check_digest()))
    }

    /// Those of the latest phase, the gravest first.
    pub fn findings(&self) -> Vec<Finding> {
        let Some(run) = self.run.latest() else {
            return Vec::new();
        };
        let plan = self
            .config
            .todo_file
            .as_ref()
            .map(|file| file.to_string_lossy());
        let mut findings = run.phase.audit.findings(&self.todos, plan.as_deref());
        findings.extend(self.plan_findings());
        match self.config.audit {
            AuditMode::On => {}
            AuditMode::Strict => {
                let changed = findings
                    .iter_mut()
                    .filter(|it| it.level == FindingLevel::TestsChanged);
                changed.for_each(|it| it.level = FindingLevel::Blocking);
            }
            AuditMode::Off => {
                // Nothing stops the run, but a todo must still not go unmentioned.
                findings.retain(|it| {
                    it.level == FindingLevel::Note || it.kind == FindingKind::TodoRemoved
                });
                findings
                    .iter_mut()
                    .for_each(|it| it.level = FindingLevel::Note);
            }
        }
        findings.sort_by_key(|it| Reverse(it.level));
        findings
    }

    /// On the phase's work, should the gates pass it as it is.
    pub fn phase_verdict(&self) -> Verdict {
        let has_changed = self.live_run().is_some_and(|run| run.phase.has_changed());
        Verdict::of(&self.findings(), has_changed, !self.checks().is_empty())
    }

    /// The same on the whole run, so that no phase's changed tests are forgotten by the end.
    pub fn run_verdict(&self) -> Verdict {
        let Some(run) = self.live_run() else {
            return Verdict::Unverified;
        };
        let mut findings = self.findings();
        findings.extend(run.proofs.iter().flat_map(|it| it.findings.clone()));
        let had_changed =
            (run.proofs.last()).is_some_and(|it| it.verdict != Verdict::NothingChanged);
        Verdict::of(
            &findings,
            had_changed || run.phase.has_changed(),
            !self.checks().is_empty(),
        )
    }

    /// For a person who is told that work is done: what they must know, and the session's own words.
    pub fn summary_for_person(&self, findings: &[Finding]) -> String {
        let grave = findings.iter().filter(|it| it.level > FindingLevel::Note);
        let listed: String = grave.map(|it| format!("- {it}\n")).collect();
        let Some(phase) = self.run.latest().map(|run| &run.phase) else {
            return listed;
        };
        let reason = if listed.is_empty() { "" } else { &phase.answer };
        let parts = [listed.trim_end(), &phase.summary, reason];
        Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join("\n\n")
    }

    /// `None` while there is neither a verdict nor a finding above a note.
    pub fn proof(&self) -> Option<Proof> {
        let run = self.run.latest()?;
        let has_verdict = matches!(self.run, RunState::Ended(_))
            && run
                .proofs
                .last()
                .is_some_and(|it| it.phase == run.phase.index);
        let mut findings: Vec<_> = run
            .proofs
            .iter()
            .flat_map(|it| it.findings.clone())
            .collect();
        if !has_verdict {
            findings.extend(self.findings());
        }
        findings.sort_by_key(|it| Reverse(it.level));
        let is_first = |(at, it): &(usize, &Finding)| !findings[..*at].contains(it);
        let firsts = findings.iter().enumerate().filter(is_first);
        let findings = Vec::from_iter(firsts.map(|(_, it)| it.clone()));
        let verdict = if has_verdict {
            run.proofs.last().map(|it| it.verdict)
        } else {
            None
        };
        (has_verdict || findings.iter().any(|it| it.level > FindingLevel::Note))
            .then_some(Proof { verdict, findings })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhaseProof {
    pub phase: usize,
    /// On the run up to the end of this phase.
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Verified,
    TestsChanged,
    Accepted,
    NothingChanged,
    Unverified,
}

impl Verdict {
    /// What the person most needs to know comes first. Work gets past a finding that stands only
    /// if a person has accepted it.
    pub fn of(findings: &[Finding], has_changed: bool, has_check: bool) -> Self {
        match findings.iter().map(|it| it.level).max() {
            Some(FindingLevel::Blocking) => Self::Accepted,
            Some(FindingLevel::TestsChanged) => Self::TestsChanged,
            _ if !has_changed => Self::NothingChanged,
            _ if has_check => Self::Verified,
            _ => Self::Unverified,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Verified => "done and verified",
            Self::TestsChanged => "done, tests changed",
            Self::Accepted => "done, accepted",
            Self::NothingChanged => "done, nothing changed",
            Self::Unverified => "done, not verified",
        })
    }
}

/// The `proof` of `status --json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// `None` until the work is done.
    pub verdict: Option<Verdict>,
    /// The gravest first.
    pub findings: Vec<Finding>,
}
