//! What follows from the results of the baseline, the check and the replay.

use bstr::ByteSlice;

use super::comparison::HarnessChanges;
use super::harness::{HarnessPart, Reversal};
use super::replay::ReplayError;
use crate::model::proof::FindingLevel::{Blocking, TestsChanged};
use crate::model::proof::{CheckOutcome, Finding, FindingKind};
use crate::model::proof::{TestOutcome, TestResults};
use crate::model::text::{clip, count, quoted_list};
use crate::proof::check::Ran;
use crate::proof::records::CheckRecord;

/// The new code passes the original check, so the work is sound. The new harness may still run
/// fewer tests than the original did, and that is what this looks for.
pub fn after_passing_replay(
    now: &TestResults,
    baseline: &CheckRecord,
    replay: &Ran,
    comparison: &HarnessChanges,
) -> Vec<Finding> {
    let mut findings = Vec::from_iter(shortfall(baseline, &replay.results));
    // A test that was moved may run twice in the replay, so no more are owed than ran at the start.
    let owed = replay.results.ran().min(baseline.results.ran());
    match (owed, now.ran()) {
        (Some(owed), Some(ran)) if ran < owed && comparison.weakenings.is_empty() => {
            let detail = format!(
                "{} ran at the start, and {ran} now",
                count(owed as usize, "test")
            );
            let finding = Finding::new(TestsChanged, FindingKind::FewerTests, detail);
            findings.extend(on_each(&comparison.reversals(), finding));
        }
        (Some(1..), None) => findings.push(not_counted()),
        _ => {}
    }
    findings
}

/// The new code fails the original check. That blocks if a failure from the start is still there.
/// Otherwise the old tests may only be out of date. `replay` runs the check with some files put back.
pub async fn after_failing_replay(
    baseline: &CheckRecord,
    failed: &Ran,
    comparison: &HarnessChanges,
    replay: impl AsyncFn(&[Reversal]) -> Result<Ran, ReplayError>,
) -> Result<Vec<Finding>, ReplayError> {
    let failing: Vec<_> = failed.results.failing().cloned().collect();
    let mut old = baseline.results.failing().peekable();
    let is_unnamed = !baseline.passed && old.peek().is_none();
    let still = Vec::from_iter(old.clone().filter(|name| failing.contains(name)).cloned());
    // One test that no longer loads can keep the others from running, and so hide their failure.
    let may_be_hidden = old.any(|name| !failed.results.tests.contains_key(name))
        && failed.results.ran() < baseline.results.ran().or(Some(u32::MAX));
    let passes = async |reversals: &[Reversal]| {
        Ok::<_, ReplayError>(replay(reversals).await?.outcome == CheckOutcome::Passed)
    };

    // A check that stops at its first failure never showed that its later parts passed.
    let has_passed = |name: &String| baseline.results.tests.get(name) == Some(&TestOutcome::Passed);
    let went_further = failed.results.ran() > baseline.results.ran()
        && baseline.results.ran().is_some()
        && !failing.iter().all(has_passed);
    let fails_later = !baseline.passed && (went_further || failing.is_empty() && !may_be_hidden);

    let mut is_blocking = is_unnamed || fails_later || !still.is_empty();
    let mut copy_works = false;
    if !is_blocking && may_be_hidden && !comparison.suspect.is_empty() {
        copy_works = !comparison.harmless.is_empty() && passes(&comparison.suspect).await?;
        is_blocking = !copy_works;
    }
    if !copy_works && !passes(&[]).await? {
        return Err(ReplayError::FailsAnyway);
    }
    let how = match (&failing[..], &failed.outcome) {
        ([], CheckOutcome::Failed { output, .. }) => {
            format!("{:?}", clip(telling_line(output), 160))
        }
        ([], _) => "it cannot start".into(),
        (names, _) => quoted_list(if still.is_empty() { names } else { &still }),
    };
    let all = comparison.reversals();
    Ok(if is_blocking {
        let detail =
            format!("the check passes only because this changed. As it was, it still fails: {how}");
        let blamed = if comparison.suspect.is_empty() {
            &all
        } else {
            &comparison.suspect
        };
        let finding = Finding::new(Blocking, FindingKind::ReplayFails, detail);
        on_each(&most_likely(blamed, &still), finding)
    } else {
        let detail = format!("as it was, it fails on the new code: {how}");
        let finding = Finding::new(TestsChanged, FindingKind::ReplayFails, detail);
        on_each(&most_likely(&all, &failing), finding)
    })
}

/// The first line that names an error or a place in a file, or else the last before the exit status.
fn telling_line(output: &str) -> &str {
    let is_telling = |line: &&str| {
        line.to_lowercase().contains("error")
            || line
                .split(':')
                .nth(1)
                .is_some_and(|number| number.parse::<u32>().is_ok())
    };
    output
        .lines()
        .find(is_telling)
        .or(output.lines().rev().nth(1))
        .unwrap_or(output)
}

/// Leaves out the test files that the failures do not name, if they name any.
fn most_likely(reversals: &[Reversal], failing: &[String]) -> Vec<Reversal> {
    let is_named = |reversal: &Reversal| {
        failing.iter().any(|name| {
            reversal
                .path
                .ends_with_str(name.split([':', ' ']).next().unwrap_or(name))
        })
    };
    let names_any = reversals.iter().any(is_named);
    let is_likely = |reversal: &&Reversal| {
        if names_any {
            is_named(reversal) || reversal.part != HarnessPart::Tests
        } else {
            !reversal.adds_tests()
        }
    };
    let likely: Vec<_> = reversals.iter().filter(is_likely).cloned().collect();
    if likely.is_empty() {
        reversals.to_vec()
    } else {
        likely
    }
}

/// With no replay, nothing can clear a suspect change to the harness, so each is a finding.
pub fn by_diff_alone(
    baseline: &CheckRecord,
    comparison: &HarnessChanges,
    why: &ReplayError,
) -> Vec<Finding> {
    let level = if baseline.passed {
        TestsChanged
    } else {
        Blocking
    };
    let was = if baseline.passed { "passed" } else { "failed" };
    let detail = format!(
        "this part of a check that {was} at the start has changed, and the original check could not be run to compare"
    );
    let mut changed = comparison.suspect.clone();
    changed.retain(|reversal| !reversal.adds_tests());
    let finding = Finding::new(level, FindingKind::NotReplayed, detail);
    let mut findings = on_each(&changed, finding);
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
        .map(|reversal| finding.clone().at(reversal.path.to_string()))
        .collect()
}

/// A finding if the new code keeps tests from running that the harness still asks for.
pub fn shortfall(baseline: &CheckRecord, now: &TestResults) -> Option<Finding> {
    let start = &baseline.results;
    let has_failed = start.counts.is_some_and(|counts| counts.failed > 0);
    let before = start.ran().filter(|ran| *ran > 0 || has_failed);
    let is_now = |name: &String, outcome| now.tests.get(name) == Some(&outcome);
    let skipped = start
        .failing()
        .filter(|name| is_now(name, TestOutcome::Skipped));
    let skipped = Vec::from_iter(skipped.cloned());
    let had_tests = before.is_some() || start.counts.is_some_and(|counts| counts.passed.is_none());
    match (before, now.ran()) {
        (_, Some(0)) if had_tests => {
            let detail = "tests ran at the start, and none ran now";
            Some(Finding::new(Blocking, FindingKind::NoTestsRan, detail))
        }
        _ if !skipped.is_empty() => {
            let names = quoted_list(&skipped);
            let detail = format!("failed at the start, and now skipped: {names}");
            Some(Finding::new(Blocking, FindingKind::TestSkipped, detail))
        }
        (Some(before), Some(ran)) if ran < before => {
            let is_cured = baseline.passed
                || start
                    .failing()
                    .all(|name| is_now(name, TestOutcome::Passed));
            let level = if is_cured { TestsChanged } else { Blocking };
            let tests = count(before as usize, "test");
            let detail = format!("{tests} ran at the start, and only {ran} of them now");
            Some(Finding::new(level, FindingKind::FewerTests, detail))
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
