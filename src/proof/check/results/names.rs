//! Finds the tests that one runner's output names, each with its file, package or suites.

use std::collections::HashSet;

use regex::{Captures, Regex};
use serde::Deserialize;

use crate::model::proof::TestOutcome;

/// Stands between the parts of a name.
pub const SEPARATOR: &str = "::";

/// What a match of a pattern says of the name in it.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Meaning {
    Passed,
    Failed,
    Skipped,
    /// The test passed when it was tried again, so its failures do not count.
    Flaky,
    /// The file of the tests that follow.
    File,
    /// The suite of the tests that follow and are indented further.
    Suite,
    /// The package of the tests before it.
    Package,
    /// Keeps a later pattern from taking this text for a test.
    Nothing,
}

/// One mention of a test. A test may have several.
pub struct NamedTest {
    pub name: String,
    pub outcome: TestOutcome,
    pub is_subtest: bool,
}

/// Where several rules match the same text, the first to begin counts, and then the first listed.
pub fn read(rules: impl Iterator<Item = (Meaning, Regex)>, output: &str) -> Vec<NamedTest> {
    let mut matches = Vec::new();
    for (meaning, pattern) in rules {
        matches.extend(pattern.captures_iter(output).map(|at| (meaning, at)));
    }
    matches.sort_by_key(|(_, groups)| groups.get_match().start());
    let mut so_far = TestsSoFar::default();
    let mut read_until = 0;
    for (meaning, groups) in matches {
        if groups.get_match().start() >= read_until {
            read_until = groups.get_match().end();
            let indent = groups.name("indent").map_or(0, |indent| indent.len());
            so_far.add(meaning, name_in(&groups), indent);
        }
    }
    so_far.into_final_outcomes()
}

/// The groups `class` and `name`, joined.
pub fn name_in(groups: &Captures) -> String {
    let parts = ["class", "name"]
        .into_iter()
        .filter_map(|part| groups.name(part));
    let name = Vec::from_iter(parts.map(|part| part.as_str())).join(SEPARATOR);
    name.strip_prefix("./").unwrap_or(&name).to_owned()
}

/// The tests so far, and where the next one stands.
#[derive(Default)]
struct TestsSoFar {
    tests: Vec<NamedTest>,
    flaky: HashSet<String>,
    file: Option<String>,
    /// Each with its indent, the outermost first.
    suites: Vec<(usize, String)>,
    /// How many of `tests` have been given their package.
    packaged: usize,
}

impl TestsSoFar {
    fn add(&mut self, meaning: Meaning, name: String, indent: usize) {
        self.suites.retain(|(outer, _)| *outer < indent);
        match meaning {
            Meaning::Passed => self.add_test(&name, TestOutcome::Passed, indent),
            Meaning::Failed => self.add_test(&name, TestOutcome::Failed, indent),
            Meaning::Skipped => self.add_test(&name, TestOutcome::Skipped, indent),
            Meaning::Flaky => {
                self.flaky.insert(self.full_name(&name));
            }
            Meaning::File => self.file = Some(name),
            Meaning::Suite => self.suites.push((indent, name)),
            Meaning::Package => {
                for test in &mut self.tests[self.packaged..] {
                    test.name = [&*name, &test.name].join(SEPARATOR);
                }
                self.packaged = self.tests.len();
            }
            Meaning::Nothing => {}
        }
    }

    fn add_test(&mut self, name: &str, outcome: TestOutcome, indent: usize) {
        self.tests.push(NamedTest {
            name: self.full_name(name),
            outcome,
            is_subtest: indent > 0,
        });
    }

    fn full_name(&self, name: &str) -> String {
        let suites = self.suites.iter().map(|(_, suite)| suite);
        let outer = self.file.iter().chain(suites).map(String::as_str);
        Vec::from_iter(outer.chain([name])).join(SEPARATOR)
    }

    fn into_final_outcomes(mut self) -> Vec<NamedTest> {
        self.tests.retain(|test| !self.flaky.contains(&test.name));
        self.tests
            .extend(self.flaky.into_iter().map(|name| NamedTest {
                name,
                outcome: TestOutcome::Passed,
                is_subtest: false,
            }));
        self.tests
    }
}
