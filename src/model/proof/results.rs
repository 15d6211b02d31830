//! What a check's output says of its tests. `crate::proof::check` reads it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

const MOST_NAMES: usize = 100_000;

/// How many tests a check ran, by its own output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// `None` for a runner that names only its failures, as `go test` does without `-v`.
    pub passed: Option<u32>,
    pub failed: u32,
    /// Also those that are deselected, or expected to fail.
    pub skipped: u32,
}

impl Counts {
    pub fn ran(self) -> Option<u32> {
        Some(self.passed?.saturating_add(self.failed))
    }

    /// How many failures to rank a check by. One may fail with no failed test, as in a linter or
    /// where tests cannot load. How badly it failed is then unknown.
    pub fn failures_to_rank(self, has_passed: bool) -> Option<u32> {
        (has_passed || self.failed > 0).then_some(self.failed)
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.passed.map(|passed| format!("{passed} passed")),
            Some(format!("{} failed", self.failed)),
            (self.skipped > 0).then(|| format!("{} skipped", self.skipped)),
        ];
        f.pad(&Vec::from_iter(parts.into_iter().flatten()).join(", "))
    }
}

/// How one test ended. Where two tests share a name, the worse outcome counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestOutcome {
    Skipped,
    Passed,
    Failed,
}

/// The tests that a check's output names, and how many it counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TestResults {
    /// `None` means "not counted", which is not the same as no tests.
    pub counts: Option<Counts>,
    /// Many runners name only the tests that fail.
    pub tests: BTreeMap<String, TestOutcome>,
    /// The files, modules or packages of tests that could not load. Their tests have no result, so
    /// they are neither in `tests` nor in `counts`.
    pub unloaded: BTreeSet<String>,
    /// The output says that a test runner is not installed.
    pub lacks_runner: bool,
}

impl TestResults {
    /// Adds the results of another runner, or of another command of the same check.
    pub fn add(&mut self, other: Self) {
        for (name, outcome) in other.tests {
            self.name(name, outcome);
        }
        self.unloaded.extend(other.unloaded);
        self.lacks_runner |= other.lacks_runner;
        self.counts = match (self.counts, other.counts) {
            (Some(a), Some(b)) => Some(Counts {
                passed: a.passed.zip(b.passed).map(|(a, b)| a.saturating_add(b)),
                failed: a.failed.saturating_add(b.failed),
                skipped: a.skipped.saturating_add(b.skipped),
            }),
            (a, b) => a.or(b),
        };
    }

    pub fn name(&mut self, name: String, outcome: TestOutcome) {
        if self.tests.len() < MOST_NAMES || outcome == TestOutcome::Failed {
            let known = self.tests.entry(name).or_insert(outcome);
            *known = outcome.max(*known);
        }
    }

    pub fn named(&self, wanted: TestOutcome) -> impl Iterator<Item = &String> + Clone {
        self.tests
            .iter()
            .filter(move |(_, outcome)| **outcome == wanted)
            .map(|(name, _)| name)
    }

    pub fn failing(&self) -> impl Iterator<Item = &String> + Clone {
        self.named(TestOutcome::Failed)
    }

    pub fn ran(&self) -> Option<u32> {
        self.counts?.ran()
    }

    /// Whether it counts a test that failed, or names one that could not load. A name alone may be a
    /// test's own output.
    pub fn has_failures(&self) -> bool {
        self.counts.is_some_and(|counts| counts.failed > 0) || !self.unloaded.is_empty()
    }

    /// Whether a test that it does not name has not passed.
    pub fn names_every_pass(&self) -> bool {
        let passed = self.counts.and_then(|counts| counts.passed);
        passed.is_some_and(|passed| self.named(TestOutcome::Passed).count() >= passed as usize)
    }

    pub fn count_names(&self) -> Counts {
        let count = |outcome| self.named(outcome).count() as u32;
        Counts {
            passed: Some(count(TestOutcome::Passed)),
            failed: count(TestOutcome::Failed),
            skipped: count(TestOutcome::Skipped),
        }
    }
}
