//! One audit: compares the work with the phase's start, and replays the check if its means changed.

use std::cmp::Reverse;

use bstr::ByteSlice;
use tokio::task::spawn_blocking;

use super::comparison::Comparison;
use super::conclusions::{after_failing_replay, after_passing_replay, by_diff_alone, shortfall};
use super::means::{self, Means, Reversal, Reverted, Role};
use super::records::Record;
use super::replay::Runner;
use super::{doctests, notes};
use crate::model::Time;
use crate::model::checkpoints::Content;
use crate::model::proof::{CheckOutcome, Finding, FindingKind};
use crate::proof::check::Results;
use crate::workspace::checkpoints::{self, Checkpoint, Snapshot};
use crate::workspace::repo;

const MOST_FINDINGS: usize = 30;
const MOST_CHANGED: usize = 100;

#[derive(Clone)]
pub struct Auditor {
    pub runner: Runner,
    /// When the run began.
    pub run: Time,
    pub phase: usize,
    /// `None` if there is no check, or it could not be run at the start.
    pub baseline: Option<Record>,
    /// Of the check that has just passed.
    pub results: Results,
    /// The work as it was accepted, while it is on its way to a commit.
    pub proved: Option<Content>,
}

/// All that the files show.
struct Examined {
    start: Checkpoint,
    now: Checkpoint,
    changed: Vec<String>,
    comparison: Comparison,
    findings: Vec<Finding>,
}

impl Auditor {
    /// The findings, the gravest first, and the first of the changed files.
    pub async fn audit(&self, content: Content) -> (Vec<Finding>, Vec<String>) {
        let auditor = self.clone();
        let survey = spawn_blocking(move || auditor.survey(content)).await;
        let (mut findings, changed) = match survey
            .map_err(|it| it.to_string())
            .and_then(|it| it.map_err(|it| it.to_string()))
        {
            Ok(survey) => {
                let judged = match &self.baseline {
                    Some(baseline) => self.judge_means(&survey, baseline).await,
                    None => Vec::new(),
                };
                ([judged, survey.findings].concat(), survey.changed)
            }
            Err(why) => {
                let mut findings = vec![Finding::note(
                    FindingKind::NotReplayed,
                    format!("the files were not audited: {why}"),
                )];
                findings.extend(
                    self.baseline
                        .as_ref()
                        .and_then(|it| shortfall(it, &self.results)),
                );
                (findings, Vec::new())
            }
        };
        findings.sort_by_key(|it| Reverse(it.level));
        findings.truncate(MOST_FINDINGS);
        (findings, changed)
    }

    fn survey(&self, content: Content) -> checkpoints::Result<Examined> {
        let ledger = self.runner.store.ledger()?;
        let both = ledger
            .opening(self.run, self.phase)
            .zip(ledger.holding(content));
        let (first, last) = both.ok_or(checkpoints::Error::NotKept)?;
        let objects = self.runner.store.objects(&ledger)?;
        let start = objects.open(first)?;
        let now = objects.open(last)?;
        let changes = start.changes_to(&now);
        let mut findings = notes::stubs_and_linters(&start, &now, &changes);
        if let Some(proved) = self.proved.and_then(|it| ledger.holding(it)) {
            findings.extend(notes::lost_work(
                &start,
                &objects.open(proved)?,
                &now,
                |path| last.root.join(path).exists(),
            ));
        }
        let mut comparison = Comparison::default();
        let means = Means::new(
            &start,
            &now,
            &changes,
            &self.runner.commands,
            &last.relative(&self.runner.folder),
        );
        match &self.baseline {
            Some(baseline) if had_something_to_run(baseline, &start, &means) => {
                comparison = Comparison::of(&start, &now, &changes, &means, baseline);
                comparison.suspect.extend(hidden_plugins(last, first.at));
                findings.extend(doctests::rewritten(&start, &now, &changes, baseline));
            }
            _ if !self.runner.commands.is_empty()
                && means.reversals().iter().any(|it| it.role == Role::Tests) =>
            {
                findings.push(Finding::note(
                    FindingKind::OwnTests,
                    "no test ran at the start, so the only tests of this work are the session's own",
                ));
            }
            _ => {}
        }
        let changed = changes
            .iter()
            .take(MOST_CHANGED)
            .map(|it| it.path.to_string())
            .collect();
        Ok(Examined {
            start: first.clone(),
            now: last.clone(),
            changed,
            comparison,
            findings,
        })
    }

    async fn judge_means(&self, survey: &Examined, baseline: &Record) -> Vec<Finding> {
        let comparison = &survey.comparison;
        let all = survey.comparison.reversals();
        let mut findings = comparison.weakenings.clone();
        if all.is_empty() {
            findings.extend(shortfall(baseline, &self.results));
            return findings;
        }
        if baseline.results.ran() > Some(0) && self.results.ran() == Some(0) {
            findings.extend(shortfall(baseline, &self.results));
        }
        let replay = async |reversals: &[Reversal]| {
            self.runner
                .run_on_copy(&survey.now, &survey.start, reversals)
                .await
        };
        let judged = match replay(&all).await {
            Ok(ran) if ran.outcome == CheckOutcome::Passed => Ok(after_passing_replay(
                &self.results,
                baseline,
                &ran,
                comparison,
            )),
            Ok(ran) => after_failing_replay(baseline, &ran, comparison, replay).await,
            Err(why) => Err(why),
        };
        findings.extend(judged.unwrap_or_else(|why| by_diff_alone(baseline, comparison, &why)));
        findings
    }
}

/// In a new project the check fails for want of tests, and there is nothing to replay.
fn had_something_to_run(baseline: &Record, start: &Snapshot, means: &Means) -> bool {
    match baseline.results.counts {
        Some(counts) => counts.ran() != Some(0) || counts.skipped > 0,
        None => {
            baseline.passed
                || means.has_own_means()
                || start
                    .files
                    .keys()
                    .any(|it| holds_tests(&it.to_str_lossy(), start))
        }
    }
}

fn holds_tests(path: &str, start: &Snapshot) -> bool {
    means::is_test(path)
        || path.ends_with(".rs") && start.text(path).is_some_and(|it| it.contains("#[test]"))
}

/// Plug-ins that were written since the start, and that git was told to ignore.
fn hidden_plugins(now: &Checkpoint, since: Time) -> Vec<Reversal> {
    let is_new = |path: &std::path::PathBuf| {
        now.root
            .join(path)
            .metadata()
            .and_then(|it| it.modified())
            .is_ok_and(|at| Time::from(at) > since)
    };
    let paths = repo::ignored(&now.root)
        .into_iter()
        .filter(is_new)
        .map(|it| it.to_string_lossy().replace('\\', "/"));
    let reversal = |path: String| Reversal {
        path: path.into(),
        role: Role::Config,
        content: Reverted::Absent,
    };
    paths
        .filter(|it| means::is_plugin(it))
        .map(reversal)
        .collect()
}
