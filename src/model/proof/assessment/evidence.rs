//! What a verdict is reached from: runs of the check, and what the changed files show.

use crate::model::proof::{Finding, TestOutcome, TestResults};

/// All that is known of work whose check has just passed.
#[derive(Clone, Debug)]
pub struct Evidence {
    /// The check at the start of the work. `None` if there is no check.
    pub before: Option<Trial>,
    /// The check that has passed. `None` if its results were not kept.
    pub after: Option<Trial>,
    /// The error says why the files cannot be compared with the start.
    pub changes: Result<WorkChanges, String>,
    /// The replays so far. An error says why one has no result.
    pub replays: Vec<(Replay, Result<Trial, String>)>,
}

/// A run of the check on a scratch copy. All but `WithIgnored` leave out the ignored files that the
/// session has made, since nobody else's checkout will have them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Replay {
    /// The work as it is. If this fails, then so may any other for a fault of the copy.
    Control,
    WithIgnored,
    /// The files of the start, among the packages and tools that are installed now.
    Start,
    /// The new code, with these parts of the harness as they were.
    OldHarness(Vec<String>),
    /// The code as it was, with the harness as it is. This is the reverse replay.
    OldCode,
    /// The work, with nothing in the source files that it has changed.
    Emptied,
}

/// One run of the check.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trial {
    /// By its exit status.
    pub passed: bool,
    pub results: TestResults,
    pub unloadable: Vec<Unloadable>,
    /// The most telling line of a failure's output.
    pub complaint: String,
}

/// A file of tests that did not load or compile.
#[derive(Clone, Debug, PartialEq)]
pub struct Unloadable {
    pub path: String,
    /// Those of its tests that need the work. `None` if its text does not tell them apart.
    pub tests: Option<Vec<String>>,
}

/// What the files show of the work, before anything is run.
#[derive(Clone, Debug, Default)]
pub struct WorkChanges {
    /// Nothing has changed but the person's plan.
    pub is_plan_only: bool,
    /// Something has changed that is neither harness nor prose.
    pub has_code: bool,
    /// A manifest or a lockfile has changed.
    pub has_manifest: bool,
    /// Tests, or scripts that check, were there at the start.
    pub had_harness: bool,
    pub harness: Vec<HarnessChange>,
    /// There are new fixtures, which some runners take for new cases.
    pub adds_fixtures: bool,
    /// There is a new test that asserts something.
    pub adds_assertions: bool,
    /// New tests that show at most that the new code exists: they assert nothing, or pass with a stub.
    pub hollow_tests: Vec<String>,
    pub ignored: IgnoredChanges,
    /// The programs on the check's `PATH`, outside the checkout, that were written during the work.
    pub tools: Vec<String>,
    /// The agent's settings give the check other variables than they gave the baseline.
    pub has_new_variables: bool,
    /// Those that the text alone gives.
    pub findings: Vec<Finding>,
}

/// What a file is to the check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HarnessPart {
    /// Test code, in a file of its own or inside a source file.
    Tests,
    /// A fixture, an expected output or a snapshot.
    Data,
    /// The runner's config or a plug-in.
    Config,
    /// A script or a make target that the check calls.
    Script,
}

/// A file whose part of the harness has changed.
#[derive(Clone, Debug, PartialEq)]
pub struct HarnessChange {
    pub path: String,
    pub part: HarnessPart,
    /// It is a script or a file of tests, and nothing of it was there at the start.
    pub is_addition: bool,
    /// The old tests that it changes in more than names. `None` if it may bear on any test.
    pub alters: Option<Vec<String>>,
}

/// What the session, and not the check, has done to the files that git ignores.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct IgnoredChanges {
    /// New files that are no installed package and no build output.
    pub new: Vec<String>,
    /// Such files that were there before, and files of installed packages.
    pub changed: Vec<String>,
    /// Code of installed packages that was written after the last install, and so by hand.
    pub patched: Vec<String>,
    /// Build output.
    pub built: Vec<String>,
    /// A package manager has been at work.
    pub was_installed: bool,
}

impl Trial {
    /// Whether it passed and has no failure in its output, which an exit status can hide.
    pub fn is_green(&self) -> bool {
        self.passed && !self.results.has_failures()
    }

    /// Whether it failed for more than a want of tests.
    pub(super) fn has_fault(&self) -> bool {
        let found_no_tests = self.results.ran() == Some(0) && !self.results.has_failures();
        !self.is_green() && !found_no_tests
    }

    /// Whether it names the tests or files to blame for its failure.
    pub(super) fn names_its_faults(&self) -> bool {
        self.results.failing().next().is_some() || !self.unloadable.is_empty()
    }

    /// Whether the test that a runner calls `reported` failed here, or kept its file from loading.
    pub(super) fn blames(&self, reported: &str) -> bool {
        let is_in = |file: &Unloadable| match &file.tests {
            Some(tests) => tests.iter().any(|test| is_called(test, reported)),
            None => is_called(stem(&file.path), reported),
        };
        self.results.tests.get(reported) == Some(&TestOutcome::Failed)
            || self.unloadable.iter().any(is_in)
    }
}

impl HarnessChange {
    /// Whether it says how the tests are run, and not what they expect.
    pub(super) fn only_runs_tests(&self) -> bool {
        matches!(self.part, HarnessPart::Script | HarnessPart::Config)
    }
}

impl Unloadable {
    /// Its tests that need the work, or else the whole file.
    pub(super) fn names(&self) -> Vec<String> {
        let whole = || vec![self.path.clone()];
        let tests = self.tests.clone();
        tests
            .filter(|tests| !tests.is_empty())
            .unwrap_or_else(whole)
    }
}

/// Whether a runner's name for a test, which may add its file, group or parameters, has this name in it.
pub fn is_called(name: &str, reported: &str) -> bool {
    let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && c != '_');
    reported.match_indices(name).any(|(at, name)| {
        is_edge(reported[..at].chars().next_back())
            && is_edge(reported[at + name.len()..].chars().next())
    })
}

fn stem(path: &str) -> &str {
    let name = crate::model::proof::paths::name(path);
    name.split('.').next().unwrap_or(name)
}
