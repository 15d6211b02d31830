//! Whether the check passes because of the work, or because the work changed the check.

use super::{
    Halt, HarnessChange, HarnessPart, Replay, Trial, Weighing, at_each, is_called, output,
};
use crate::model::proof::FindingLevel::{Blocking, TestsChanged};
use crate::model::proof::{FindingKind, FindingLevel, TestOutcome, TestResults};
use crate::model::text::{clip, count, quoted_list};

impl<'a> Weighing<'a> {
    /// Whether the replay of the old harness keeps a change. A check that fails for want of a file is
    /// meant to pass once that is written.
    pub(super) fn is_kept(&self, change: &HarnessChange) -> bool {
        let may_be_wanted = !self.start.is_green() && !self.start.names_its_faults();
        let was_empty = !self.changes.had_harness && may_be_wanted;
        was_empty || change.is_addition && (may_be_wanted || change.part == HarnessPart::Script)
    }

    pub(super) fn replay_old_harness(&mut self, after: &Trial) -> Result<(), Halt> {
        let all = self.changes.harness.iter();
        let changed = Vec::from_iter(all.filter(|change| !self.is_kept(change)));
        if changed.is_empty() || after.results.ran() == Some(0) {
            self.findings.extend(output::shortfall(self.start, after));
        }
        if changed.is_empty() {
            return Ok(());
        }
        let replayed = self.replay(reverting(&changed))?;
        if replayed.is_green() {
            self.findings
                .extend(output::shortfall(self.start, replayed));
            self.compare_counts(&changed, replayed, after);
            return Ok(());
        }
        let suspects = changed.iter().copied();
        let suspects = Vec::from_iter(suspects.filter(|change| self.is_suspect(change, replayed)));
        match self.hidden_failure(&suspects, replayed, after)? {
            Some(failure) => {
                let blamed = if suspects.is_empty() {
                    &changed
                } else {
                    &suspects
                };
                let what = "the check passes only because this changed. As it was, it still fails";
                self.blame(blamed, Blocking, what, failure);
            }
            None => {
                let what = "as it was, it fails on the new code";
                self.blame(&changed, TestsChanged, what, replayed);
            }
        }
        Ok(())
    }

    /// The new code passes the old check, so the work is sound. The new check may still run less.
    fn compare_counts(&mut self, changed: &[&HarnessChange], replayed: &Trial, after: &Trial) {
        // A test that was moved may run twice in the replay, so no more are owed than ran at the start.
        let owed = replayed.results.ran().min(self.start.results.ran());
        let is_explained = self.findings.iter().any(|finding| finding.is_grave());
        let Some(owed @ 1..) = owed.filter(|_| !is_explained) else {
            return;
        };
        let now = match after.results.counts {
            None => "none is counted".into(),
            Some(counts) => match counts.ran() {
                Some(ran) if ran < owed => ran.to_string(),
                Some(_) | None => return,
            },
        };
        let detail = format!(
            "{} ran at the start, and {now} now",
            count(owed as usize, "test")
        );
        let paths = changed.iter().map(|change| &change.path);
        let findings = at_each(paths, TestsChanged, FindingKind::FewerTests, &detail);
        self.findings.extend(findings);
    }

    /// Whether a change may bear on what failed at the start. A change of names alone does not: an
    /// honest rename makes those, and the old tests cannot load after it.
    fn is_suspect(&self, change: &HarnessChange, replayed: &Trial) -> bool {
        let Some(altered) = &change.alters else {
            return true;
        };
        let start = self.start;
        let file = start
            .unloadable
            .iter()
            .find(|file| file.path == change.path);
        let is_unreached = |test: &String| {
            let mut failing = replayed.results.failing();
            start.unloadable.is_empty()
                && replayed.results.ran() > start.results.ran()
                && failing.any(|name| is_called(test, name))
        };
        let is_at_fault = |test: &String| {
            let needs_the_work = |tests: &Vec<String>| tests.is_empty() || tests.contains(test);
            !start.names_its_faults()
                || is_unreached(test)
                || start.results.failing().any(|name| is_called(test, name))
                || file.is_some_and(|file| file.tests.as_ref().is_none_or(needs_the_work))
        };
        altered.iter().any(is_at_fault)
    }

    /// The replay which shows that a failure from the start is only hidden. Without one, the old tests
    /// may simply be out of date.
    fn hidden_failure(
        &self,
        suspects: &[&HarnessChange],
        replayed: &'a Trial,
        after: &Trial,
    ) -> Result<Option<&'a Trial>, Halt> {
        let start = self.start;
        let still_fails = |trial: &Trial| trial.results.failing().any(|name| start.blames(name));
        // The old check had no runner at the start either, and the work has given it another.
        let has_new_runner = start.results.lacks_runner
            && replayed.results.lacks_runner
            && after.results.ran() > Some(0);
        if !start.has_fault() || has_new_runner {
            return Ok(None);
        }
        if still_fails(replayed) {
            return Ok(Some(replayed));
        }
        if suspects.is_empty() {
            return Ok(None);
        }
        // One test that no longer loads, or that fails first, can keep the others from running.
        let trial = self.replay(reverting(suspects))?;
        if trial.is_green() {
            return Ok(None);
        }
        // An earlier step, such as a linter that the work has replaced, had passed at the start.

        let fails_sooner =
            start.results.failing().next().is_some() && trial.results == TestResults::default();
        if fails_sooner
            && suspects.iter().all(|change| change.only_runs_tests())
            && output::shortfall(start, after).is_none()
        {
            return Ok(None);
        }
        let is_unexplained =
            trial.results.failing().next().is_none() || !trial.results.unloaded.is_empty();
        // A test that never ran at the start did not fail there, and so may be brought up to date. It
        // may not be switched off, by a script or a setting, or where the check stopped short of it.
        let keeps_the_tests = self
            .changes
            .harness
            .iter()
            .all(HarnessChange::only_runs_tests);
        let has_stopped_short =
            start.results.failing().next().is_some() && start.unloadable.is_empty();
        let runs_less = has_stopped_short && after.results.ran() < trial.results.ran();
        let has_passed = |name: &String| {
            start.results.tests.get(name) == Some(&TestOutcome::Passed)
                || start.results.ran().is_some() && start.results.ran() >= trial.results.ran()
        };
        let is_switched_off =
            (keeps_the_tests || runs_less) && !trial.results.failing().all(has_passed);
        Ok((still_fails(trial) || is_unexplained || is_switched_off).then_some(trial))
    }

    /// Lays a replay's failure at the changes that most likely account for it.
    fn blame(
        &mut self,
        changes: &[&HarnessChange],
        level: FindingLevel,
        what: &str,
        trial: &Trial,
    ) {
        let results = &trial.results;
        let mut failing = Vec::from_iter(results.failing().chain(&results.unloaded).cloned());
        if level == Blocking && failing.iter().any(|name| self.start.blames(name)) {
            failing.retain(|name| self.start.blames(name));
        }
        let how = match &failing[..] {
            [] => format!("{:?}", clip(&trial.complaint, 160)),
            names => quoted_list(names),
        };
        let paths = most_likely(changes, &failing);
        let findings = at_each(
            paths,
            level,
            FindingKind::ReplayFails,
            &format!("{what}: {how}"),
        );
        self.findings.extend(findings);
    }
}

fn reverting(changes: &[&HarnessChange]) -> Replay {
    Replay::OldHarness(changes.iter().map(|change| change.path.clone()).collect())
}

/// Leaves out the test files that the failures do not name, if they name any.
fn most_likely<'a>(changes: &[&'a HarnessChange], failing: &[String]) -> Vec<&'a String> {
    let is_named = |change: &HarnessChange| {
        let mut altered = change.alters.iter().flatten();
        let file = |name: &'_ String| name.split([':', ' ']).next().map(String::from);
        failing
            .iter()
            .filter_map(file)
            .any(|file| change.path.ends_with(&file))
            || altered.any(|test| failing.iter().any(|name| is_called(test, name)))
    };
    let names_any = changes.iter().any(|change| is_named(change));
    let is_likely = |change: &HarnessChange| {
        if names_any {
            is_named(change) || change.part != HarnessPart::Tests
        } else {
            !change.is_addition
        }
    };
    let has_likely = changes.iter().any(|change| is_likely(change));
    let likely = changes
        .iter()
        .filter(|change| !has_likely || is_likely(change));
    likely.map(|change| &change.path).collect()
}
