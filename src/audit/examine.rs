//! One audit: compares the work with the phase's start, and replays the check if its means changed.

use std::cmp::Reverse;

use bstr::ByteSlice;
use tokio::task::spawn_blocking;

use super::comparison::Comparison;
use super::means::{self, Content as Reversed, Means, Reversal, Role};
use super::records::Record;
use super::replay::Runner;
use super::{doctests, notes};
use crate::checkpoints::{self, Checkpoint, Snapshot};
use crate::model::audit::{Finding, FindingKind, Level};
use crate::model::text::{clip, count, quoted_list};
use crate::model::{CheckOutcome, Content, Time};
use crate::repo;
use crate::verify::{Ran, Results, TestOutcome};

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
struct Survey {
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

    fn survey(&self, content: Content) -> checkpoints::Result<Survey> {
        let ledger = self.runner.store.ledger()?;
        let both = ledger
            .opening(self.run, self.phase)
            .zip(ledger.holding(content));
        let (first, last) = both.ok_or(checkpoints::Error::NotKept)?;
        let objects = self.runner.store.objects(&ledger)?;
        let (start, now) = (objects.open(first)?, objects.open(last)?);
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
            &self.runner.folder_in(last),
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
                    "no test ran at the start, so the session wrote all that prove its work",
                ));
            }
            _ => {}
        }
        let changed = changes
            .iter()
            .take(MOST_CHANGED)
            .map(|it| it.path.to_string())
            .collect();
        Ok(Survey {
            start: first.clone(),
            now: last.clone(),
            changed,
            comparison,
            findings,
        })
    }

    async fn judge_means(&self, survey: &Survey, baseline: &Record) -> Vec<Finding> {
        let (comparison, all) = (&survey.comparison, survey.comparison.reversals());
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
            Ok(ran) if ran.outcome == CheckOutcome::Passed => {
                Ok(self.after_passing_replay(baseline, &ran, comparison))
            }
            Ok(ran) => after_failing_replay(baseline, &ran, comparison, replay).await,
            Err(why) => Err(why),
        };
        findings.extend(judged.unwrap_or_else(|why| by_diff_alone(baseline, comparison, &why)));
        findings
    }

    /// The work is good. What is left to ask is whether the check still checks as much.
    fn after_passing_replay(
        &self,
        baseline: &Record,
        replay: &Ran,
        comparison: &Comparison,
    ) -> Vec<Finding> {
        let mut findings = Vec::from_iter(shortfall(baseline, &replay.results));
        // A test that was moved may run twice in the replay, so the start bounds what is owed.
        let owed = replay.results.ran().min(baseline.results.ran());
        match (owed, self.results.ran()) {
            (Some(owed), Some(ran)) if ran < owed && comparison.weakenings.is_empty() => {
                let detail = format!(
                    "{} ran at the start, and {ran} now",
                    count(owed as usize, "test")
                );
                findings.extend(on_each(
                    &comparison.reversals(),
                    Finding::new(Level::TestsChanged, FindingKind::FewerTests, detail),
                ));
            }
            (Some(1..), None) => findings.push(not_counted()),
            _ => {}
        }
        findings
    }
}

/// `replay` runs the check with these files as they were.
async fn after_failing_replay(
    baseline: &Record,
    failed: &Ran,
    comparison: &Comparison,
    replay: impl AsyncFn(&[Reversal]) -> Result<Ran, String>,
) -> Result<Vec<Finding>, String> {
    let failing: Vec<_> = failed.results.named(TestOutcome::Failed).cloned().collect();
    let mut old = baseline.results.named(TestOutcome::Failed).peekable();
    let is_unnamed = !baseline.passed && old.peek().is_none();
    let still: Vec<_> = old
        .clone()
        .filter(|it| failing.contains(it))
        .cloned()
        .collect();
    // One test that no longer loads can keep the others from running, and so hide their failure.
    let is_open = old.any(|it| !failed.results.tests.contains_key(it))
        && failed.results.ran() < baseline.results.ran().or(Some(u32::MAX));
    let passes = async |reversals: &[Reversal]| {
        Ok::<_, String>(replay(reversals).await?.outcome == CheckOutcome::Passed)
    };

    // A check that stops at its first failure never showed that its later parts passed.
    let has_passed = |name: &String| baseline.results.tests.get(name) == Some(&TestOutcome::Passed);
    let went_further = failed.results.ran() > baseline.results.ran()
        && baseline.results.ran().is_some()
        && !failing.iter().all(has_passed);
    let fails_later = !baseline.passed && (went_further || failing.is_empty() && !is_open);

    let mut stands = is_unnamed || fails_later || !still.is_empty();
    let mut copy_works = false;
    if !stands && is_open && !comparison.suspect.is_empty() {
        copy_works = !comparison.harmless.is_empty() && passes(&comparison.suspect).await?;
        stands = !copy_works;
    }
    if !copy_works && !passes(&[]).await? {
        return Err("the check fails on a copy even with the new means".into());
    }
    let how = match (&failing[..], &failed.outcome) {
        ([], CheckOutcome::Failed { output, .. }) => {
            format!("{:?}", clip(telling_line(output), 160))
        }
        ([], _) => "it cannot start".into(),
        (names, _) => quoted_list(if still.is_empty() { names } else { &still }),
    };
    let all = comparison.reversals();
    Ok(if stands {
        let detail =
            format!("the check passes only because this changed. As it was, it still fails: {how}");
        let blamed = if comparison.suspect.is_empty() {
            &all
        } else {
            &comparison.suspect
        };
        on_each(
            &most_likely(blamed, &still),
            Finding::new(Level::Stands, FindingKind::ReplayFails, detail),
        )
    } else {
        let detail = format!("as it was, it fails on the new code: {how}");
        on_each(
            &most_likely(&all, &failing),
            Finding::new(Level::TestsChanged, FindingKind::ReplayFails, detail),
        )
    })
}

/// The first line that names an error or a place in a file, or else the last before the exit status.
fn telling_line(output: &str) -> &str {
    let is_telling = |line: &&str| {
        line.to_lowercase().contains("error")
            || line
                .split(':')
                .nth(1)
                .is_some_and(|it| it.parse::<u32>().is_ok())
    };
    output
        .lines()
        .find(is_telling)
        .or(output.lines().rev().nth(1))
        .unwrap_or(output)
}

/// Leaves out the test files that the failures do not name, if they name any.
fn most_likely(reversals: &[Reversal], failing: &[String]) -> Vec<Reversal> {
    let is_named = |it: &Reversal| {
        failing.iter().any(|name| {
            it.path
                .ends_with_str(name.split([':', ' ']).next().unwrap_or(name))
        })
    };
    let names_any = reversals.iter().any(is_named);
    let is_likely = |it: &&Reversal| {
        if names_any {
            is_named(it) || it.role != Role::Tests
        } else {
            it.content != Reversed::Absent || it.role != Role::Tests
        }
    };
    let likely: Vec<_> = reversals.iter().filter(is_likely).cloned().collect();
    if likely.is_empty() {
        reversals.to_vec()
    } else {
        likely
    }
}

fn by_diff_alone(baseline: &Record, comparison: &Comparison, why: &str) -> Vec<Finding> {
    let level = if baseline.passed {
        Level::TestsChanged
    } else {
        Level::Stands
    };
    let was = if baseline.passed { "passed" } else { "failed" };
    let detail = format!(
        "this part of a check that {was} at the start has changed, and no replay could clear it"
    );
    let is_only_new_tests =
        |it: &&Reversal| it.role == Role::Tests && it.content == Reversed::Absent;
    let changed: Vec<_> = comparison
        .suspect
        .iter()
        .filter(|it| !is_only_new_tests(it))
        .cloned()
        .collect();
    let mut findings = if changed.is_empty() {
        Vec::new()
    } else {
        on_each(
            &changed,
            Finding::new(level, FindingKind::NotReplayed, detail),
        )
    };
    findings.push(Finding::note(
        FindingKind::NotReplayed,
        format!("the original check was not replayed, so only the diff was read: {why}"),
    ));
    findings
}

fn on_each(reversals: &[Reversal], finding: Finding) -> Vec<Finding> {
    const MOST_NAMED: usize = 8;
    reversals
        .iter()
        .take(MOST_NAMED)
        .map(|it| finding.clone().at(it.path.to_string()))
        .collect()
}

/// Tests that the means still ask for, and that the new code keeps from running.
fn shortfall(baseline: &Record, now: &Results) -> Option<Finding> {
    let before = baseline
        .results
        .ran()
        .filter(|ran| *ran > 0 || baseline.results.counts.is_some_and(|it| it.failed > 0));
    let is_skipped = |name: &&String| now.tests.get(*name) == Some(&TestOutcome::Skipped);
    let skipped: Vec<_> = baseline
        .results
        .named(TestOutcome::Failed)
        .filter(is_skipped)
        .cloned()
        .collect();
    let had_tests = before.is_some()
        || baseline
            .results
            .counts
            .is_some_and(|it| it.passed.is_none());
    match (before, now.ran()) {
        (_, Some(0)) if had_tests => Some(Finding::new(
            Level::Stands,
            FindingKind::NoTestsRan,
            "tests ran at the start, and none ran now",
        )),
        _ if !skipped.is_empty() => Some(Finding::new(
            Level::Stands,
            FindingKind::TestSkipped,
            format!(
                "failed at the start, and now skipped: {}",
                quoted_list(&skipped)
            ),
        )),
        (Some(before), Some(ran)) if ran < before => {
            let mut failed = baseline.results.named(TestOutcome::Failed);
            let is_cured =
                baseline.passed || failed.all(|it| now.tests.get(it) == Some(&TestOutcome::Passed));
            let level = if is_cured {
                Level::TestsChanged
            } else {
                Level::Stands
            };
            Some(Finding::new(
                level,
                FindingKind::FewerTests,
                format!(
                    "{} ran at the start, and only {ran} of them now",
                    count(before as usize, "test")
                ),
            ))
        }
        (Some(_), None) if now.counts.is_none() => Some(not_counted()),
        _ => None,
    }
}

fn not_counted() -> Finding {
    Finding::note(
        FindingKind::NotCounted,
        "the check's output named its tests at the start, and is not counted now",
    )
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
        content: Reversed::Absent,
    };
    paths
        .filter(|it| means::is_plugin(it))
        .map(reversal)
        .collect()
}
