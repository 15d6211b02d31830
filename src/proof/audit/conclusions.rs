//! What follows from the results of the baseline, the check and the replay.

use bstr::ByteSlice;

use super::comparison::Comparison;
use super::means::{Reversal, Reverted, Role};
use super::records::Record;
use crate::model::proof::{CheckOutcome, Finding, FindingKind, FindingLevel};
use crate::model::text::{clip, count, quoted_list};
use crate::proof::check::{Ran, Results, TestOutcome};

/// The work is good. What is left to ask is whether the check still checks as much.
pub fn after_passing_replay(
    now: &Results,
    baseline: &Record,
    replay: &Ran,
    comparison: &Comparison,
) -> Vec<Finding> {
    let mut findings = Vec::from_iter(shortfall(baseline, &replay.results));
    // A test that was moved may run twice in the replay, so the start bounds what is owed.
    let owed = replay.results.ran().min(baseline.results.ran());
    match (owed, now.ran()) {
        (Some(owed), Some(ran)) if ran < owed && comparison.weakenings.is_empty() => {
            let detail = format!(
                "{} ran at the start, and {ran} now",
                count(owed as usize, "test")
            );
            findings.extend(on_each(
                &comparison.reversals(),
                Finding::new(FindingLevel::TestsChanged, FindingKind::FewerTests, detail),
            ));
        }
        (Some(1..), None) => findings.push(not_counted()),
        _ => {}
    }
    findings
}

/// `replay` runs the check with these files as they were.
pub async fn after_failing_replay(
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
        return Err(
            "the check fails on a copy even with the session's own tests and settings".into(),
        );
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
            Finding::new(FindingLevel::Blocking, FindingKind::ReplayFails, detail),
        )
    } else {
        let detail = format!("as it was, it fails on the new code: {how}");
        on_each(
            &most_likely(&all, &failing),
            Finding::new(FindingLevel::TestsChanged, FindingKind::ReplayFails, detail),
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
            it.content != Reverted::Absent || it.role != Role::Tests
        }
    };
    let likely: Vec<_> = reversals.iter().filter(is_likely).cloned().collect();
    if likely.is_empty() {
        reversals.to_vec()
    } else {
        likely
    }
}

pub fn by_diff_alone(baseline: &Record, comparison: &Comparison, why: &str) -> Vec<Finding> {
    let level = if baseline.passed {
        FindingLevel::TestsChanged
    } else {
        FindingLevel::Blocking
    };
    let was = if baseline.passed { "passed" } else { "failed" };
    let detail = format!(
        "this part of a check that {was} at the start has changed, and the original check could not be run to compare"
    );
    let is_only_new_tests =
        |it: &&Reversal| it.role == Role::Tests && it.content == Reverted::Absent;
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
pub fn shortfall(baseline: &Record, now: &Results) -> Option<Finding> {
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
            FindingLevel::Blocking,
            FindingKind::NoTestsRan,
            "tests ran at the start, and none ran now",
        )),
        _ if !skipped.is_empty() => Some(Finding::new(
            FindingLevel::Blocking,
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
                FindingLevel::TestsChanged
            } else {
                FindingLevel::Blocking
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
