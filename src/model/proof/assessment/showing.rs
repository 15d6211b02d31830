//! What shows the work: something that fails without it, or at least a check that reaches it.

use super::{Halt, Replay, Support, Trial, Unloadable, Weighing, is_called};
use crate::model::proof::{FindingKind, TestOutcome};

const NO_CODE: &str = "the check passed before the work too, and no code has changed since";
const ONLY_WORDS: &str = "no code has changed, so it is not the work that made the tests pass";
const NOT_REACHED: &str =
    "the check does not reach the changed files: it passes even when they are emptied";
const NOT_NEEDED: &str = "the check passes without the work too, and no test is seen to need it";
const OWN_TESTS: &str =
    "no test failed at the start, so only the session's own speak for this work";
const OWN_TESTS_IDLE: &str =
    "the check failed at the start for want of tests, and none of the new ones needs the work";

impl Weighing<'_> {
    pub(super) fn find_support(&mut self, after: &Trial) -> Result<Support, Halt> {
        let start = self.start;
        let changes = self.changes;
        let has_new_harness = changes.harness.iter().any(|change| self.is_kept(change));
        let wanted_tests = !start.has_fault() || has_new_harness && !start.names_its_faults();
        if start.is_green() {
            return self.after_green_start(after);
        }
        if wanted_tests {
            return self.after_want_of_tests(after);
        }
        // Words do not mend a test, so it was flaky or its surroundings have changed.
        if !changes.has_code && changes.harness.is_empty() && start.results.has_failures() {
            self.note(FindingKind::NotReached, ONLY_WORDS);
            return Ok(Support::Nothing);
        }
        let unloadable = start.unloadable.iter().flat_map(Unloadable::names);
        let failing = start.results.failing().cloned();
        Ok(Support::Shown(failing.chain(unloadable).collect()))
    }

    fn after_green_start(&mut self, after: &Trial) -> Result<Support, Halt> {
        let changes = self.changes;
        if !changes.has_code {
            if after.results.ran() > self.start.results.ran() {
                return Ok(self.nothing_broke());
            }
            self.note(FindingKind::NotReached, NO_CODE);
            return Ok(Support::Nothing);
        }
        // With the same tests, the old code is the baseline.
        let has_new_tests = !changes.harness.is_empty() || changes.adds_fixtures;
        if has_new_tests {
            let old = self.replay(Replay::OldCode)?;
            if !old.is_green() {
                let shown = self.shown_by(old, after);
                return Ok(shown.map_or_else(|| self.nothing_broke(), Support::Shown));
            }
        }
        let emptied = self.result(Replay::Emptied)?;
        if emptied.is_green() && emptied.results.ran() >= after.results.ran() {
            self.note(FindingKind::NotReached, NOT_REACHED);
            return Ok(Support::Nothing);
        }
        // A reverse replay that passed has shown that a copy works.
        if !has_new_tests {
            self.control()?;
        }
        Ok(self.nothing_broke())
    }

    /// Any file in the right place would have mended such a failure, so it shows nothing by itself.
    fn after_want_of_tests(&mut self, after: &Trial) -> Result<Support, Halt> {
        let shown = if self.changes.has_code {
            let old = self.replay(Replay::OldCode)?;
            self.shown_by(old, after).filter(|_| !old.is_green())
        } else {
            // The tests are the work.
            self.changes.adds_assertions.then(Vec::new)
        };
        let Some(tests) = shown else {
            self.note(FindingKind::NotReached, OWN_TESTS_IDLE);
            return Ok(Support::Nothing);
        };
        self.note(FindingKind::OwnTests, OWN_TESTS);
        Ok(Support::Shown(tests))
    }

    fn nothing_broke(&mut self) -> Support {
        self.note(FindingKind::PassedBefore, NOT_NEEDED);
        Support::NothingBroke
    }

    /// The tests that pass now, and that account for the failure of the `old` code. `None` if there
    /// are none: a file may fail to load for a name that no test of it uses.
    fn shown_by(&self, old: &Trial, after: &Trial) -> Option<Vec<String>> {
        let changes = self.changes;
        let changed = || changes.harness.iter().map(|change| &change.path);
        let now = &after.results;
        let is_real = |name: &&String| {
            now.tests.get(*name) != Some(&TestOutcome::Skipped)
                && !(changes.hollow_tests.iter()).any(|test| is_called(test, name))
        };
        let mut tests = Vec::from_iter(old.results.failing().filter(is_real).cloned());
        let has_run = |test: &String| {
            let mut passed = now.named(TestOutcome::Passed);
            !now.names_every_pass() || passed.any(|name| is_called(test, name))
        };
        for file in &old.unloadable {
            if changed().any(|path| *path == file.path) {
                match &file.tests {
                    Some(own) => tests.extend(own.iter().filter(|test| has_run(test)).cloned()),
                    None => tests.push(file.path.clone()),
                }
            }
        }
        // Where the output names no test, the changed parts of the check stand for them.
        let counts_failures = old.results.counts.is_some_and(|counts| counts.failed > 0);
        let is_unnamed = !old.names_its_faults() && !old.results.lacks_runner;
        if is_unnamed && (counts_failures || now.counts.is_none()) {
            return Some(changed().cloned().collect());
        }
        tests.sort();
        tests.dedup();
        (!tests.is_empty()).then_some(tests)
    }
}
