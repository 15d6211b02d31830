//! What may be said of a run's work, from its checks and its audit.

use std::cmp::Reverse;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Finding, FindingKind, FindingLevel};
use crate::model::config::AuditMode;
use crate::model::{Goal, State, text};

/// The verdict that a phase ended with, and its findings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhaseProof {
    pub phase: usize,
    /// On the run up to the end of this phase.
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
}

/// How well finished work is proved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Verified,
    TestsChanged,
    Accepted,
    NothingChanged,
    Unverified,
}

/// The `proof` of `status --json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// `None` until the work is done.
    pub verdict: Option<Verdict>,
    /// The gravest first.
    pub findings: Vec<Finding>,
}

impl Verdict {
    /// What the person most needs to know comes first. Work gets past a finding that stands only
    /// if a person has accepted it.
    pub fn of(findings: &[Finding], has_changed: bool, has_check: bool) -> Self {
        let is_audited = findings
            .iter()
            .all(|finding| finding.kind != FindingKind::NotAudited);
        match findings.iter().map(|finding| finding.level).max() {
            Some(FindingLevel::Blocking) => Self::Accepted,
            Some(FindingLevel::TestsChanged) => Self::TestsChanged,
            _ if !has_changed => Self::NothingChanged,
            _ if has_check && is_audited => Self::Verified,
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
        let plan = self.config.todo_file.as_deref().map(Path::to_string_lossy);
        let mut findings = run.phase.audit.findings(&self.todos, plan.as_deref());
        findings.extend(self.plan_findings());
        match self.config.audit {
            AuditMode::On => {}
            AuditMode::Strict => {
                for finding in findings.iter_mut().filter(|finding| finding.is_grave()) {
                    finding.level = FindingLevel::Blocking;
                }
            }
            AuditMode::Off => {
                // Nothing stops the run, but a todo must still not go unmentioned.
                findings.retain(|finding| {
                    !finding.is_grave() || finding.kind == FindingKind::TodoRemoved
                });
                findings
                    .iter_mut()
                    .for_each(|finding| finding.level = FindingLevel::Note);
            }
        }
        findings.sort_by_key(|finding| Reverse(finding.level));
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
        findings.extend(run.past_findings());
        let had_changed =
            (run.proofs.last()).is_some_and(|proof| proof.verdict != Verdict::NothingChanged);
        let was_checked =
            (run.proofs.last()).is_none_or(|proof| proof.verdict != Verdict::Unverified);
        Verdict::of(
            &findings,
            had_changed || run.phase.has_changed(),
            was_checked && !self.checks().is_empty(),
        )
    }

    /// For a person who is told that work is done: what they must know, and the session's own
    /// words.
    pub fn summary_for_person(&self, findings: &[Finding]) -> String {
        let grave = findings.iter().filter(|finding| finding.is_grave());
        let listed = text::bullets(grave);
        let Some(phase) = self.run.latest().map(|run| &run.phase) else {
            return listed;
        };
        let reason = if listed.is_empty() { "" } else { &phase.answer };
        let parts = [listed.trim_end(), &phase.summary, reason];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n")
    }

    /// `None` while there is neither a verdict nor a finding above a note.
    pub fn proof(&self) -> Option<Proof> {
        let run = self.run.latest()?;
        let is_final = |proof: &&PhaseProof| self.is_complete() && proof.phase == run.phase.index;
        let last = run.proofs.last().filter(is_final);
        let verdict = last.map(|proof| proof.verdict);
        let mut findings = run.past_findings();
        if verdict.is_none() {
            findings.extend(self.findings());
        }
        findings.sort_by_key(|finding| Reverse(finding.level));
        let is_first = |(at, finding): &(usize, &Finding)| !findings[..*at].contains(finding);
        let firsts = findings.iter().enumerate().filter(is_first);
        let findings = Vec::from_iter(firsts.map(|(_, finding)| finding.clone()));

        (verdict.is_some() || findings.iter().any(Finding::is_grave))
            .then_some(Proof { verdict, findings })
    }
}
