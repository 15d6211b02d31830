//! What may be said of a run's work, from its checks and its audit.

use std::cmp::Reverse;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::assessment::MOST_SHOWN;
use super::{AuditEvent, Finding, FindingKind, FindingLevel};
use crate::model::config::AuditMode;
use crate::model::{Goal, State, text};

const LISTED_TESTS: usize = 6;
const IDLE_PHASE: &str = "a phase changed nothing, so nothing shows that its work was done";

/// The verdict that a phase ended with, and its findings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhaseProof {
    pub phase: usize,
    /// On the run up to the end of this phase.
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    #[serde(default)]
    pub shown_by: Vec<String>,
}

/// How well finished work is proved, the weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Accepted,
    TestsChanged,
    NothingChanged,
    Unverified,
    /// The check passed before and after, and reaches the work, but no test needs the work.
    NothingBroke,
    /// Something that failed without the work passes with it.
    Verified,
}

/// The `proof` of `status --json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Proof {
    /// `None` until the work is done.
    pub verdict: Option<Verdict>,
    /// The tests that failed without the work, and pass with it.
    #[serde(default)]
    pub shown_by: Vec<String>,
    /// The gravest first.
    pub findings: Vec<Finding>,
}

impl Proof {
    /// The finding that says why the verdict is `Unverified`, if it is.
    pub fn doubt(&self) -> Option<&Finding> {
        let reason = self.findings.iter().find(|finding| finding.casts_doubt());
        reason.filter(|_| self.verdict == Some(Verdict::Unverified))
    }

    /// The one line that goes with the verdict: the tests that show the work, or why it is not verified.
    pub fn headline(&self) -> Option<String> {
        if let Some(reason) = self.doubt() {
            return Some(format!("Not verified: {reason}"));
        }
        let named = self.shown_by.iter().take(LISTED_TESTS);
        let named = Vec::from_iter(named.map(|name| text::clip(name, 120))).join(", ");
        let more = match self.shown_by.len().saturating_sub(LISTED_TESTS) {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        Some(format!(
            "{}: {named}{more}",
            tests_that_show(self.shown_by.len())?
        ))
    }
}

/// The start of a sentence that goes on to name them. `None` if there are none.
pub fn tests_that_show(number: usize) -> Option<String> {
    let at_least = if number >= MOST_SHOWN {
        "At least "
    } else {
        ""
    };
    match number {
        0 => None,
        1 => Some("1 test fails without the work and passes with it".into()),
        _ => Some(format!(
            "{at_least}{number} tests fail without the work and pass with it"
        )),
    }
}

impl Verdict {
    /// Findings lower what was earned. Work gets past one that stands only if a person has accepted it.
    #[must_use]
    pub fn lowered_by(self, findings: &[Finding]) -> Self {
        let most = |finding: &Finding| match finding.level {
            FindingLevel::Blocking => Self::Accepted,
            FindingLevel::TestsChanged => Self::TestsChanged,
            FindingLevel::Note => Self::Verified,
        };
        findings.iter().map(most).fold(self, Self::min)
    }

    /// The weaker of the two, but a run in which any phase has changed files has not changed nothing.
    fn followed_by(self, later: Self) -> Self {
        match self.min(later) {
            Self::NothingChanged if self != later => Self::Unverified,
            weaker => weaker,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Verified => "done and verified",
            Self::NothingBroke => "done, nothing broke",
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
                let is_held = |finding: &&mut Finding| finding.is_grave() || finding.is_gap();
                for finding in findings.iter_mut().filter(is_held) {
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
                findings.push(if self.checks().is_empty() {
                    Finding::no_check()
                } else {
                    Finding::note(FindingKind::NotAudited, "the audit is off")
                });
            }
        }
        findings.sort_by_key(|finding| Reverse(finding.level));
        findings
    }

    /// On the phase's work, should the gates pass it as it is.
    pub fn phase_verdict(&self) -> Verdict {
        let earned = match self.live_run().map(|run| &run.phase) {
            Some(phase) if !phase.has_changed() => Some(Verdict::NothingChanged),
            Some(phase) if self.config.audit != AuditMode::Off => phase.audit.earned(),
            Some(_) | None => None,
        };
        earned
            .unwrap_or(Verdict::Unverified)
            .lowered_by(&self.findings())
    }

    /// The same, with what goes with it.
    pub fn phase_proof(&self) -> Proof {
        let audit = self.live_run().map(|run| &run.phase.audit);
        let audit = audit.filter(|_| self.config.audit != AuditMode::Off);
        Proof {
            verdict: Some(self.phase_verdict()),
            shown_by: audit
                .map(|audit| audit.shown_by().to_vec())
                .unwrap_or_default(),
            findings: self.findings(),
        }
    }

    /// On the whole run so far. A phase that a person has taken up again is weighed anew, but for its
    /// findings above a note.
    pub fn run_verdict(&self) -> Verdict {
        let Some(run) = self.live_run() else {
            return Verdict::Unverified;
        };
        let own = self.phase_verdict();
        let earlier = (run.proofs.iter()).rfind(|proof| proof.phase != run.phase.index);
        let verdict = earlier.map_or(own, |earlier| earlier.verdict.followed_by(own));
        verdict.lowered_by(&run.past_findings())
    }

    /// The event that ends the phase's audit, with the verdict that it records.
    pub(in crate::model) fn verdict_reached(&self) -> (Verdict, AuditEvent) {
        let verdict = self.run_verdict();
        let Proof {
            shown_by,
            mut findings,
            ..
        } = self.phase_proof();
        let earlier = self.live_run().and_then(|run| run.proofs.last());
        let verdicts = [
            earlier.map(|proof| proof.verdict),
            Some(self.phase_verdict()),
        ];
        if verdict == Verdict::Unverified && verdicts.contains(&Some(Verdict::NothingChanged)) {
            findings.insert(0, Finding::note(FindingKind::NotReached, IDLE_PHASE));
        }
        (
            verdict,
            AuditEvent::VerdictReached {
                verdict,
                findings,
                shown_by,
            },
        )
    }

    /// For a person who is told that work is done: what shows it, what they must know, and the
    /// session's own words.
    pub fn summary_for_person(&self, proof: &Proof) -> String {
        let headline = proof.headline().unwrap_or_default();
        let listed = text::bullets(proof.findings.iter().filter(|finding| finding.is_grave()));
        let phase = self.run.latest().map(|run| &run.phase);
        let summary = phase.map_or("", |phase| &phase.account.summary);
        let answer = phase
            .filter(|_| !listed.is_empty())
            .map_or("", |phase| &phase.account.answer);
        let parts = [&headline, listed.trim_end(), summary, answer];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n")
    }

    /// `None` while there is neither a verdict nor a finding above a note.
    pub fn proof(&self) -> Option<Proof> {
        let run = self.run.latest()?;
        let is_final = |proof: &&PhaseProof| self.is_complete() && proof.phase == run.phase.index;
        let verdict = run
            .proofs
            .last()
            .filter(is_final)
            .map(|proof| proof.verdict);
        let proof = self.proof_of_run(verdict);
        (verdict.is_some() || proof.findings.iter().any(Finding::is_grave)).then_some(proof)
    }

    /// Of all its phases. Without a verdict, the phase under way has not had its findings recorded.
    pub(in crate::model) fn proof_of_run(&self, verdict: Option<Verdict>) -> Proof {
        let phases = || self.run.latest().into_iter().flat_map(|run| &run.proofs);
        let mut findings = Vec::from_iter(phases().flat_map(|phase| phase.findings.clone()));
        if verdict.is_none() {
            findings.extend(self.findings());
        }
        findings.sort_by_key(|finding| Reverse(finding.level));
        let shown_by = Vec::from_iter(phases().flat_map(|phase| phase.shown_by.clone()));
        Proof {
            verdict,
            shown_by: without_repeats(&shown_by),
            findings: without_repeats(&findings),
        }
    }
}

fn without_repeats<T: Clone + PartialEq>(all: &[T]) -> Vec<T> {
    let firsts = all
        .iter()
        .enumerate()
        .filter(|(at, one)| !all[..*at].contains(one));
    firsts.map(|(_, one)| one.clone()).collect()
}
