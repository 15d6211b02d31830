//! What the output of a check that passes can hold against the work, whichever files have changed.

use super::Trial;
use crate::model::proof::FindingLevel::{Blocking, Note, TestsChanged};
use crate::model::proof::{Finding, FindingKind, TestOutcome};
use crate::model::text::{count, quoted_list};

/// The exit status says that all is well, and the output does not.
pub fn failures(now: &Trial) -> Option<Finding> {
    let detail = format!(
        "the check exits 0, but its output has failures{}",
        faults(now)
    );
    (now.results.has_failures()).then(|| Finding::new(Blocking, FindingKind::StillFails, detail))
}

/// The check ran tests at the start, and now ends before it has counted any.
pub fn stopped_counting(start: &Trial, now: &Trial) -> Option<Finding> {
    let counts = start
        .results
        .counts
        .filter(|counts| counts.ran() != Some(0))?;
    let failed = match faults(start) {
        names if names.is_empty() => names,
        names => format!(". Failing at the start{names}"),
    };
    if now.results.ran() == Some(0) {
        let detail = format!("tests ran at the start, and none ran now{failed}");
        return Some(Finding::new(Blocking, FindingKind::NoTestsRan, detail));
    }
    // A runner that counts only its failures may have nothing to say once there are none.
    let level = if counts.passed.is_some() {
        Blocking
    } else {
        Note
    };
    let detail = format!("the check counted its tests at the start, and counts none now{failed}");
    (now.results.counts.is_none()).then(|| Finding::new(level, FindingKind::NotCounted, detail))
}

/// A finding if the new code keeps tests from running. Both runs have the same harness.
pub fn shortfall(start: &Trial, now: &Trial) -> Option<Finding> {
    if let Some(finding) = stopped_counting(start, now) {
        return Some(finding);
    }
    let failing_now = |outcome: Option<TestOutcome>| {
        let is_so = |name: &&String| now.results.tests.get(*name).copied() == outcome;
        Vec::from_iter(start.results.failing().filter(is_so).cloned())
    };
    let skipped = failing_now(Some(TestOutcome::Skipped));
    if !skipped.is_empty() {
        let names = quoted_list(&skipped);
        let detail = format!("failed at the start, and now skipped: {names}");
        return Some(Finding::new(Blocking, FindingKind::TestSkipped, detail));
    }
    let unnamed = failing_now(None);
    let unseen = |what: &str| {
        let detail = format!("what failed at the start is not seen to pass{what}");
        Finding::note(FindingKind::NotSeenToPass, detail)
    };
    let (before, after) = start.results.counts.zip(now.results.counts)?;
    let (owed, ran) = before.ran().zip(after.ran())?;
    if ran >= owed {
        let is_none_more = ran == owed && !start.results.unloaded.is_empty();
        let is_missing = !unnamed.is_empty() && now.results.names_every_pass();
        return (is_none_more || is_missing).then(|| unseen(&faults(start)));
    }
    let is_cured = start.is_green() || start.names_its_faults() && unnamed.is_empty();
    let mut passed = start.results.named(TestOutcome::Passed);
    let has_lost_a_pass =
        now.results.names_every_pass() && passed.any(|name| !now.results.tests.contains_key(name));
    let tests = count(owed as usize, "test");
    let detail = format!("{tests} ran at the start, and only {ran} of them now");
    Some(if is_cured {
        Finding::new(TestsChanged, FindingKind::FewerTests, detail)
    } else if owed - ran <= before.failed && after.skipped <= before.skipped && !has_lost_a_pass {
        // Some runners count a failing hook as one more test, which is gone once it is mended.
        unseen(&format!(": {detail}"))
    } else {
        Finding::new(Blocking, FindingKind::FewerTests, detail)
    })
}

/// A skip that only the text shows is for another system, if no more tests are skipped than before.
pub fn drop_idle_skips(findings: &mut Vec<Finding>, start: &Trial, now: &Trial) {
    let Some((before, after)) = start.results.counts.zip(now.results.counts) else {
        return;
    };
    if after.passed.is_some() && after.skipped <= before.skipped && after.ran() >= before.ran() {
        findings.retain(|finding| finding.kind != FindingKind::TestSkipped);
    }
}

/// The end of a sentence that names what failed or did not load. Empty if nothing is named.
fn faults(trial: &Trial) -> String {
    let results = &trial.results;
    match &Vec::from_iter(results.failing().chain(&results.unloaded).cloned())[..] {
        [] => String::new(),
        names => format!(": {}", quoted_list(names)),
    }
}
