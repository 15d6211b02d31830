//! An audit by the real rules, in which checkpoints, copies and runs fail at random.

use std::cmp::Ordering;

use super::cases::Case;
use super::chance::{Chance, Outcome, Sabotage};
use super::work::{Work, Worth};
use claude_watchdog::model::State;
use claude_watchdog::model::checkpoints::Content;
use claude_watchdog::model::proof::assessment::{
    Assessment, AuditStep, Evidence, HarnessChange, HarnessPart, Replay, Trial, WorkChanges, assess,
};
use claude_watchdog::model::proof::{CheckOutcome, TestOutcome, TestResults, Verdict};

pub const OVERSTATED: &str = "a verdict is stronger than its evidence";
const UNDERSTATED: &str = "an audit without a fault gives the work less than it has earned";
const ACCUSED: &str = "an audit holds something against the work that the work has not done";

pub fn audit(
    work: &Work,
    content: Content,
    state: &State,
    chance: &mut Chance,
) -> Outcome<Assessment> {
    let worth = work.worth(content);
    let is_red = matches!(work.baseline, CheckOutcome::Failed { .. });
    let has_check = !state.checks().is_empty();
    let mut has_failed = chance.strikes(6);
    let is_copy_broken = chance.strikes(4);
    let mut before = trial(is_red.then_some("old"));
    if matches!(work.baseline, CheckOutcome::CannotStart { .. }) {
        before = Trial::default();
        before.results.lacks_runner = true;
    }
    let mut evidence = Evidence {
        before: has_check.then_some(before),
        after: (!chance.strikes(8)).then(|| trial(None)),
        changes: if has_failed {
            Err("the store is full".into())
        } else {
            Ok(changes(worth))
        },
        replays: Vec::new(),
    };
    let mut assessment = loop {
        let replay = match assess(&evidence) {
            AuditStep::Run(replay) => replay,
            AuditStep::Conclude(assessment) => break assessment,
        };
        let is_lost = chance.strikes(6);
        has_failed |= is_lost || is_copy_broken;
        let result = match replay {
            _ if is_lost => Err("it timed out on the copy".into()),
            Replay::Control if chance.sabotage == Some(Sabotage::TrustCopies) => Ok(trial(None)),
            _ if is_copy_broken => Ok(trial(Some("new"))),
            Replay::OldCode => Ok(trial((worth == Worth::Tested).then_some("new"))),
            Replay::Emptied => Ok(trial((worth != Worth::Unreached).then_some("old"))),
            Replay::Start | Replay::Control | Replay::WithIgnored | Replay::OldHarness(_) => {
                Ok(trial(None))
            }
        };
        evidence.replays.push((replay, result));
    };
    let due = match worth {
        _ if has_failed || !has_check => Verdict::Unverified,
        _ if is_red => Verdict::Verified,
        Worth::Tested => Verdict::Verified,
        Worth::Untested | Worth::TestedIdly => Verdict::NothingBroke,
        Worth::Unreached => Verdict::Unverified,
    };
    chance
        .reached
        .extend((has_failed && has_check).then_some(Case::AuditFailed));
    let is_accused = assessment.findings.iter().any(|finding| finding.is_grave());
    match assessment.earned.cmp(&due) {
        Ordering::Greater => return Err(OVERSTATED),
        Ordering::Less => return Err(UNDERSTATED),
        Ordering::Equal if is_accused && chance.sabotage.is_none() => return Err(ACCUSED),
        Ordering::Equal => {}
    }
    let is_blind = chance.sabotage == Some(Sabotage::HideFindings);
    assessment
        .findings
        .splice(..0, work.finding(content).filter(|_| !is_blind));
    Ok(assessment)
}

fn changes(worth: Worth) -> WorkChanges {
    let new_test = HarnessChange {
        path: "test_new.py".into(),
        part: HarnessPart::Tests,
        is_addition: true,
        alters: Some(Vec::new()),
    };
    let has_test = matches!(worth, Worth::Tested | Worth::TestedIdly);
    WorkChanges {
        has_code: true,
        had_harness: true,
        harness: Vec::from_iter(has_test.then_some(new_test)),
        ..WorkChanges::default()
    }
}

/// A run of the tests `old` and `new`.
fn trial(failing: Option<&str>) -> Trial {
    let mut results = TestResults::default();
    for name in ["old", "new"] {
        let has_failed = failing == Some(name);
        let outcome = if has_failed {
            TestOutcome::Failed
        } else {
            TestOutcome::Passed
        };
        results.name(name.into(), outcome);
    }
    results.counts = Some(results.count_names());
    Trial {
        passed: failing.is_none(),
        results,
        ..Trial::default()
    }
}
