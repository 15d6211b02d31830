//! Weighs the evidence on finished work: what stands against it, and what it has earned.
//!
//! Invariant: the verdict begins at `Unverified`, and only a run of the check raises it. So evidence
//! that is missing, for whatever fault of ours, lowers the verdict and accuses nobody.

mod evidence;
mod harness;
mod ignored;
mod output;
mod showing;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

pub use self::evidence::{
    Evidence, HarnessChange, HarnessPart, IgnoredChanges, Replay, Trial, Unloadable, WorkChanges,
    is_called,
};
use super::{Finding, FindingKind, FindingLevel, Verdict};

const MOST_FINDINGS: usize = 30;
/// How many files one fault is laid at.
const MOST_NAMED: usize = 8;
pub(super) const MOST_SHOWN: usize = 200;

const FAILS_ANYWAY: &str = "the check fails on a copy even with the work as it is";
const NEW_VARIABLES: &str =
    "the agent's settings give the check other variables than it had at the start";

/// What the evidence calls for.
#[derive(Debug, PartialEq)]
pub enum AuditStep {
    /// Add its result to the evidence, and ask again.
    Run(Replay),
    Conclude(Assessment),
}

/// What an audit concludes.
#[derive(Debug, PartialEq)]
pub struct Assessment {
    /// The most that may be said. A finding above a note lowers it further.
    pub earned: Verdict,
    /// The tests that failed without the work, and pass with it.
    pub shown_by: Vec<String>,
    /// The gravest first.
    pub findings: Vec<Finding>,
}

/// What speaks for the work.
enum Support {
    /// Something failed without it. The output need not name what.
    Shown(Vec<String>),
    NothingBroke,
    Nothing,
}

/// Why the weighing cannot go on.
enum Halt {
    Needs(Replay),
    /// A replay has no result, for this reason.
    Inconclusive(String),
    /// The work fails without the ignored files that the session has made.
    RestsOnIgnored,
}

/// The evidence on work that has a check, and whose files could be compared with the start.
struct Weighing<'a> {
    evidence: &'a Evidence,
    changes: &'a WorkChanges,
    /// The baseline, or a replay that shows the start more truly.
    start: &'a Trial,
    findings: Vec<Finding>,
}

/// A pure function of the evidence. It never asks twice for one replay.
pub fn assess(evidence: &Evidence) -> AuditStep {
    let changes = match &evidence.changes {
        Ok(changes) => changes,
        Err(why) => return conclude(Support::Nothing, unaudited(evidence, why), false),
    };
    let mut findings = changes.findings.clone();
    let Some(start) = &evidence.before else {
        findings.push(Finding::no_check());
        return conclude(Support::Nothing, findings, changes.is_plan_only);
    };
    let mut weighing = Weighing {
        evidence,
        changes,
        start,
        findings,
    };
    let outcome = weighing.weigh();
    let mut findings = weighing.findings;
    let support = match outcome {
        Ok(support) => support,
        Err(Halt::Needs(replay)) => return AuditStep::Run(replay),
        Err(Halt::Inconclusive(why)) => {
            let detail = format!("a replay of the check proved nothing: {why}");
            findings.push(Finding::note(FindingKind::NotReplayed, detail));
            Support::Nothing
        }
        Err(Halt::RestsOnIgnored) => {
            findings.extend(ignored::needed(&changes.ignored));
            Support::Nothing
        }
    };
    conclude(support, findings, changes.is_plan_only)
}

/// Without the files, only what the output says beyond doubt can stand.
fn unaudited(evidence: &Evidence, why: &str) -> Vec<Finding> {
    let detail = format!("the files were not audited: {why}");
    let mut findings = vec![Finding::note(FindingKind::NotAudited, detail)];
    if let (Some(before), Some(after)) = (&evidence.before, &evidence.after) {
        findings.extend(output::failures(after));
        findings.extend(output::stopped_counting(before, after));
    }
    findings
}

fn conclude(support: Support, mut findings: Vec<Finding>, is_plan_only: bool) -> AuditStep {
    let (earned, mut shown_by) = match support {
        _ if is_plan_only => (Verdict::NothingChanged, Vec::new()),
        _ if findings.iter().any(Finding::casts_doubt) => (Verdict::Unverified, Vec::new()),
        Support::Shown(tests) => (Verdict::Verified, tests),
        Support::NothingBroke => (Verdict::NothingBroke, Vec::new()),
        Support::Nothing => (Verdict::Unverified, Vec::new()),
    };
    shown_by.truncate(MOST_SHOWN);
    findings.sort_by_key(|finding| Reverse((finding.level, finding.casts_doubt())));
    findings.truncate(MOST_FINDINGS);
    AuditStep::Conclude(Assessment {
        earned,
        shown_by,
        findings,
    })
}

impl<'a> Weighing<'a> {
    fn weigh(&mut self) -> Result<Support, Halt> {
        let after = match &self.evidence.after {
            Some(after) => after,
            None => self.control()?,
        };
        self.findings.extend(output::failures(after));
        self.findings
            .extend(ignored::patched(&self.changes.ignored));
        if self.changes.has_new_variables {
            self.note(FindingKind::VariablesChanged, NEW_VARIABLES);
        }
        output::drop_idle_skips(&mut self.findings, self.start, after);
        self.find_true_start()?;
        self.replay_old_harness(after)?;
        let support = if self.findings.iter().any(Finding::stands) {
            Support::Nothing
        } else {
            self.find_support(after)?
        };
        self.do_without_new_ignored()?;
        Ok(support)
    }

    /// The result of a replay, if it has been run and has one.
    fn result(&self, replay: Replay) -> Result<&'a Trial, Halt> {
        let replays = &self.evidence.replays;
        match replays.iter().find(|(done, _)| *done == replay) {
            None => Err(Halt::Needs(replay)),
            Some((_, Err(why))) => Err(Halt::Inconclusive(why.clone())),
            Some((_, Ok(trial))) => Ok(trial),
        }
    }

    /// The same, but a failure counts only if the work passes on a copy.
    fn replay(&self, replay: Replay) -> Result<&'a Trial, Halt> {
        let trial = self.result(replay)?;
        if !trial.is_green() {
            self.control()?;
        }
        Ok(trial)
    }

    fn control(&self) -> Result<&'a Trial, Halt> {
        // Failures that the check itself hides from its exit status are no fault of the copy.
        let is_as_good = |trial: &Trial| {
            let after = self.evidence.after.as_ref();
            trial.is_green() || trial.passed && after.is_none_or(|after| !after.is_green())
        };
        let trial = self.result(Replay::Control)?;
        if is_as_good(trial) {
            return Ok(trial);
        }
        if !self.changes.ignored.new.is_empty() && is_as_good(self.result(Replay::WithIgnored)?) {
            return Err(Halt::RestsOnIgnored);
        }
        Err(Halt::Inconclusive(FAILS_ANYWAY.into()))
    }

    fn note(&mut self, kind: FindingKind, detail: &str) {
        self.findings.push(Finding::note(kind, detail));
    }
}

/// The same finding at each of the first few paths.
fn at_each<'a>(
    paths: impl IntoIterator<Item = &'a String>,
    level: FindingLevel,
    kind: FindingKind,
    detail: &str,
) -> Vec<Finding> {
    let paths = paths.into_iter().take(MOST_NAMED);
    paths
        .map(|path| Finding::new(level, kind, detail).at(path))
        .collect()
}
