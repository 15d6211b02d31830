//! What is known of one phase's checks, audit and review.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::verdict::{PhaseProof, Verdict};
use super::{AuditEvent, CheckDigest, CheckOutcome, CheckSummary, Finding, FindingKind};
use crate::model::checkpoints::{Content, Scan};
use crate::model::plan::Todo;
use crate::model::text::{last_lines, quoted_list};
use crate::model::{CheckState, Run, push_bounded};

const REMEMBERED: usize = 64;
const BASELINE_BYTES: usize = 1500;
const FLAKY: &str = "the check has both failed and passed on these very files";

/// The fold of a phase's checks and `AuditEvent`s.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AuditState {
    pub baseline: Baseline,
    /// The end of its output, if it failed.
    #[serde(default)]
    pub baseline_output: String,
    /// The last check since the baseline, and the one before it.
    pub last_check: Option<CheckRun>,
    pub check_before: Option<CheckRun>,
    fewest_failures: Option<u32>,
    /// Each content that was checked, and whether it passed.
    results: VecDeque<(Content, bool)>,
    audited: Option<Audited>,
    removed_from_plan: Vec<String>,
    dropped_todos: Vec<String>,
    /// The findings that have gone back to the session, and how many times any have.
    returned: Vec<(FindingKind, Option<String>)>,
    pub returns: u32,
    /// The content on which a person accepted what stood.
    accepted: Option<Content>,
    /// What a person had accepted when the landing branch was merged in. A merge is no doing of
    /// the session's, so these do not stand again until it has had another turn.
    settled: Vec<(FindingKind, Option<String>)>,
    /// The work as it was accepted, until a commit holds it.
    pub proved: Option<Content>,
    pub review: ReviewState,
}

/// The check before the work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Baseline {
    #[default]
    NotTaken,
    /// It was too slow to wait for in the folder.
    PutOff,
    /// `run` is `None` if the check could not be run.
    Taken {
        commands: CheckDigest,
        run: Option<CheckRun>,
    },
}

/// The result of a check that could start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckRun {
    pub passed: bool,
    pub summary: CheckSummary,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Audited {
    content: Content,
    commands: CheckDigest,
    findings: Vec<Finding>,
    changed: Vec<String>,
    #[serde(default)]
    earned: Option<Verdict>,
    #[serde(default)]
    shown_by: Vec<String>,
}

/// How far the reviewer has got with a phase.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReviewState {
    /// What was last reviewed, and what came of it.
    pub content: Option<Content>,
    pub objections: Vec<Finding>,
    failure: Option<String>,
    /// The content of each round that went back to the session.
    pub returned: Vec<Content>,
}

impl CheckRun {
    pub fn of(outcome: &CheckOutcome, summary: &CheckSummary) -> Option<Self> {
        let passed = match outcome {
            CheckOutcome::Passed => true,
            CheckOutcome::Failed { .. } => false,
            CheckOutcome::CannotStart { .. } => return None,
        };
        Some(Self {
            passed,
            summary: summary.clone(),
        })
    }
}

impl Baseline {
    pub fn is_of(&self, wanted: CheckDigest) -> bool {
        matches!(self, Self::Taken { commands, .. } if *commands == wanted)
    }

    pub fn run(&self) -> Option<&CheckRun> {
        match self {
            Self::Taken { run, .. } => run.as_ref(),
            Self::NotTaken | Self::PutOff => None,
        }
    }
}

impl AuditState {
    pub(in crate::model) fn apply(&mut self, event: &AuditEvent) {
        match event.clone() {
            AuditEvent::BaselineTaken {
                commands,
                outcome,
                summary,
                scan,
                ..
            } => {
                let run = CheckRun::of(&outcome, &summary);
                self.baseline_output = match &outcome {
                    CheckOutcome::Failed { output, .. } => {
                        last_lines(output, BASELINE_BYTES).into()
                    }
                    CheckOutcome::Passed | CheckOutcome::CannotStart { .. } => String::new(),
                };
                // Results under other commands say nothing of these.
                self.results.clear();
                if let (Some(scan), Some(run)) = (scan, &run) {
                    self.results.push_back((scan.content, run.passed));
                }
                self.last_check = None;
                self.baseline = Baseline::Taken { commands, run };
            }
            AuditEvent::WorkNotPushed { .. } => {
                self.last_check = Some(CheckRun {
                    passed: false,
                    summary: CheckSummary::default(),
                });
            }
            AuditEvent::BaselinePutOff => self.baseline = Baseline::PutOff,
            AuditEvent::Audited {
                content,
                commands,
                findings,
                changed,
                earned,
                shown_by,
            } => {
                self.audited = Some(Audited {
                    content,
                    commands,
                    findings,
                    changed,
                    earned,
                    shown_by,
                });
            }
            AuditEvent::TodosRemoved { planned, own } => {
                for (list, more) in [
                    (&mut self.removed_from_plan, planned),
                    (&mut self.dropped_todos, own),
                ] {
                    list.retain(|text| !more.contains(text));
                    list.extend(more);
                    list.truncate(REMEMBERED);
                }
            }
            AuditEvent::FindingsReturned { findings } => {
                self.returns += 1;
                self.returned.extend(findings.into_iter().map(identity));
            }
            AuditEvent::FindingsAccepted => {
                self.accepted = self.audited.as_ref().map(|audited| audited.content)
            }
            AuditEvent::Reviewed {
                content,
                objections,
                failure,
                ..
            } => {
                self.review.content = Some(content);
                self.review.objections = objections;
                self.review.failure = failure;
            }
            AuditEvent::ObjectionsReturned => self.review.returned.extend(self.review.content),
            AuditEvent::VerdictReached { .. } => {}
        }
    }

    pub(in crate::model) fn note_check(
        &mut self,
        outcome: &CheckOutcome,
        summary: &CheckSummary,
        content: Content,
    ) {
        let Some(run) = CheckRun::of(outcome, summary) else {
            return;
        };
        push_bounded(&mut self.results, (content, run.passed), REMEMBERED);
        let failures = summary
            .counts
            .and_then(|counts| counts.failures_to_rank(run.passed));
        self.fewest_failures = self.fewest_failures.into_iter().chain(failures).min();
        let before = self.last_check.replace(run);
        self.check_before = before.or_else(|| self.baseline.run().cloned());
    }

    /// The work has a new start to be compared with. `earlier` are the findings of finished phases.
    pub(in crate::model) fn move_base(&mut self, mut earlier: Vec<Finding>) {
        earlier.retain(Finding::stands);
        if let Some(Audited {
            content, findings, ..
        }) = self.audited.take()
        {
            let is_settled = |finding: &Finding| {
                (finding.is_grave() || finding.is_gap()) && self.is_accepted(content, finding)
            };
            earlier.extend(findings.into_iter().filter(is_settled));
        }
        self.settled = earlier.into_iter().map(identity).collect();
        self.baseline = Baseline::NotTaken;
        // Beside the new start, what was accepted would seem to have removed the others' work.
        self.proved = None;
    }

    pub(in crate::model) fn note_new_work(&mut self) {
        self.settled.clear();
    }

    /// New work gets its own hand-backs and rounds. It is still compared with the phase's start.
    pub(in crate::model) fn reopen(&mut self) {
        self.returned.clear();
        self.returns = 0;
        self.proved = None;
        self.review = ReviewState::default();
    }

    /// Whether fewer tests fail than at any check before. Comparing with only the last one would
    /// let a flaky test pass for progress at every other check.
    fn has_fewer_failures(&self, summary: &CheckSummary) -> bool {
        let both = summary.counts.zip(self.fewest_failures);
        both.is_some_and(|(now, fewest)| {
            now.failed < fewest && (now.failed > 0 || summary.failing.is_empty())
        })
    }

    pub fn is_audited(&self, content: Content, commands: CheckDigest) -> bool {
        self.audited.as_ref().is_some_and(|audited| {
            audited.content == content && audited.commands == commands && audited.earned.is_some()
        })
    }

    /// The most that the last audit allows to be said.
    pub fn earned(&self) -> Option<Verdict> {
        self.audited.as_ref()?.earned
    }

    pub fn shown_by(&self) -> &[String] {
        self.audited
            .as_ref()
            .map_or(&[], |audited| &audited.shown_by)
    }

    /// The last check, if it was of this content.
    pub fn check_of(&self, content: Content) -> Option<&CheckRun> {
        let is_last = self
            .results
            .back()
            .is_some_and(|(checked, _)| *checked == content);
        self.last_check.as_ref().filter(|_| is_last)
    }

    pub fn is_accepted(&self, content: Content, finding: &Finding) -> bool {
        self.accepted == Some(content) || self.settled.contains(&identity(finding.clone()))
    }

    pub fn was_returned(&self, finding: &Finding) -> bool {
        self.returned.contains(&identity(finding.clone()))
    }

    pub fn changed_files(&self) -> &[String] {
        self.audited
            .as_ref()
            .map_or(&[], |audited| &audited.changed)
    }

    /// Whether the content of the last check has both passed and failed.
    pub fn is_flaky(&self) -> bool {
        (self.results.back())
            .is_some_and(|&(content, passed)| self.results.contains(&(content, !passed)))
    }

    /// The session's own open todos that left its list, and have not come back.
    pub fn dropped_todos(&self, todos: &[Todo]) -> Vec<String> {
        still_missing(&self.dropped_todos, todos)
    }

    /// The last audit's findings, and those that follow from the run's own events.
    pub fn findings(&self, todos: &[Todo], plan: Option<&str>) -> Vec<Finding> {
        let audited = self.audited.iter();
        let mut findings = Vec::from_iter(audited.flat_map(|audited| audited.findings.clone()));
        let removed = still_missing(&self.removed_from_plan, todos);
        if let (Some(plan), false) = (plan, removed.is_empty()) {
            findings.push(Finding::removed_todos(&removed).at(plan));
        }
        let dropped = self.dropped_todos(todos);
        let is_explained = findings
            .iter()
            .any(|finding| finding.kind == FindingKind::IgnoredFile);
        let mut note = |kind, detail: &str| findings.push(Finding::note(kind, detail));
        if !dropped.is_empty() {
            let dropped = quoted_list(&dropped);
            let detail = format!("these todos left the session's list while open: {dropped}");
            note(FindingKind::TodosDropped, &detail);
        }

        if self.is_flaky() && !is_explained {
            note(FindingKind::Flaky, FLAKY);
        }
        if let Some(why) = &self.review.failure {
            note(FindingKind::Review, &format!("there was no review: {why}"));
        }
        findings.extend_from_slice(&self.review.objections);
        findings
    }
}

/// What stays the same of a finding from one audit to the next.
fn identity(finding: Finding) -> (FindingKind, Option<String>) {
    (finding.kind, finding.path)
}

fn still_missing(texts: &[String], todos: &[Todo]) -> Vec<String> {
    let is_listed = |text: &str| todos.iter().any(|todo| todo.text.starts_with(text));
    let missing = texts.iter().filter(|text| !is_listed(text));
    missing.cloned().collect()
}

impl Run {
    /// The findings of the phases that have had their verdict.
    pub(in crate::model) fn past_findings(&self) -> Vec<Finding> {
        let proofs = self.proofs.iter();
        proofs.flat_map(|proof| proof.findings.clone()).collect()
    }

    /// The phase's last check since its baseline.
    pub(in crate::model) fn last_check(&self) -> Option<&CheckRun> {
        self.phase.audit.last_check.as_ref()
    }

    /// How many tests failed at that check, if any did and the runner said so.
    pub fn failures(&self) -> Option<u32> {
        let last = self.last_check().filter(|check| !check.passed)?;
        last.summary.counts?.failures_to_rank(last.passed)
    }

    pub(in crate::model) fn apply_audit(&mut self, event: &AuditEvent) {
        if let AuditEvent::BaselineTaken { outcome, .. } = event {
            self.note_if_broken(outcome);
        }
        match event {
            AuditEvent::BaselineTaken {
                scan: Some(scan), ..
            } if !self.phase.has_begun() => self.phase.see_untouched(*scan),
            AuditEvent::WorkNotPushed { branch } => self.turn.set_check(CheckState::Failed {
                command: format!("git fetch origin {branch}"),
                output: format!("{branch} is not pushed, so your work cannot be checked. Push it."),
            }),
            AuditEvent::VerdictReached {
                verdict,
                findings,
                shown_by,
            } => {
                let phase = self.phase.index;
                // A phase that was taken up again has a new audit, which outdates the notes of the old.
                for outdated in self.proofs.iter_mut().filter(|proof| proof.phase == phase) {
                    outdated.findings.retain(Finding::is_grave);
                    outdated.shown_by.clear();
                }
                self.proofs.push(PhaseProof {
                    phase,
                    verdict: *verdict,
                    findings: findings.clone(),
                    shown_by: shown_by.clone(),
                });
            }
            _ => {}
        }
        self.phase.audit.apply(event);
    }

    pub(in crate::model) fn note_if_broken(&mut self, outcome: &CheckOutcome) {
        if let CheckOutcome::CannotStart { command, .. } = outcome {
            self.broken_check = Some(command.clone());
        }
    }

    pub(in crate::model) fn note_check(
        &mut self,
        outcome: &CheckOutcome,
        summary: &CheckSummary,
        scan: Scan,
        commands: CheckDigest,
    ) {
        self.note_if_broken(outcome);
        self.phase.see(scan);
        if self.phase.audit.has_fewer_failures(summary) {
            self.counters.idle_turns = 0;
        }
        self.phase.circles.note_check(outcome, summary);
        self.phase.audit.note_check(outcome, summary, scan.content);
        self.turn.set_check(match outcome {
            CheckOutcome::Passed => CheckState::Passed(self.passes.add(scan, commands)),
            CheckOutcome::Failed { command, output } => CheckState::Failed {
                command: command.clone(),
                output: output.clone(),
            },
            CheckOutcome::CannotStart { .. } => CheckState::Open,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::proof::FindingLevel;

    #[test]
    fn a_merge_settles_only_what_a_person_has_accepted() {
        let finding = |level| Finding::new(level, FindingKind::ReplayFails, "it fails").at("a");
        for (level, is_accepted) in [
            (FindingLevel::TestsChanged, false),
            (FindingLevel::Blocking, true),
        ] {
            let mut audit = AuditState::default();
            audit.apply(&AuditEvent::Audited {
                content: Content(1),
                commands: CheckDigest::of(&[]),
                findings: vec![finding(level)],
                changed: Vec::new(),
                earned: Some(Verdict::Verified),
                shown_by: Vec::new(),
            });
            if is_accepted {
                audit.apply(&AuditEvent::FindingsAccepted);
            }
            audit.move_base(vec![finding(FindingLevel::TestsChanged)]);
            assert_eq!(
                audit.is_accepted(Content(2), &finding(FindingLevel::Blocking)),
                is_accepted
            );
        }
    }
}
