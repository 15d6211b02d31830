//! Reads the tests in JUnit files.

use std::collections::BTreeMap;

use roxmltree::{Document, Node};

use super::names::SEPARATOR;
use super::report_files::ReportFiles;
use crate::model::proof::{Counts, TestOutcome, TestResults};
use crate::model::text;

/// What Gradle calls a failure of a class, outside any of its tests.
const CLASS_FAILURES: &str = "classMethod initializationError executionError";

/// `None` if the files hold no test.
pub fn read(files: &ReportFiles) -> Option<TestResults> {
    let mut results = TestResults::default();
    for path in &files.paths {
        let xml = std::fs::read_to_string(path).unwrap_or_default();
        for (name, outcome) in tests_in(&xml) {
            results.name(name, outcome);
        }
    }
    let named = results.count_names();
    results.counts = Some(Counts {
        passed: named.passed.filter(|_| !files.may_be_partial),
        ..named
    });
    (!results.tests.is_empty()).then_some(results)
}

/// A test that was tried again is listed again, so its last outcome counts.
fn tests_in(xml: &str) -> BTreeMap<String, TestOutcome> {
    let Ok(document) = Document::parse(xml) else {
        return BTreeMap::new();
    };
    let cases = document
        .descendants()
        .filter(|node| node.has_tag_name("testcase"));
    let mut tests = BTreeMap::new();
    for case in cases {
        let [class, name] =
            ["classname", "name"].map(|key| case.attribute(key).unwrap_or_default());
        let outcome = outcome_of(case);
        if outcome != TestOutcome::Failed || !stands_for_no_test(case, class, name) {
            let parts = [class, name].into_iter().filter(|part| !part.is_empty());
            tests.insert(Vec::from_iter(parts).join(SEPARATOR), outcome);
        }
    }
    tests
}

fn outcome_of(case: Node) -> TestOutcome {
    let has = |tag| case.children().any(|child| child.has_tag_name(tag));
    match (has("failure") || has("error"), has("skipped")) {
        (true, _) => TestOutcome::Failed,
        (false, true) => TestOutcome::Skipped,
        (false, false) => TestOutcome::Passed,
    }
}

/// Whether a failed case is a runner's way to report a suite's hook, or a file that did not load.
fn stands_for_no_test(case: Node, class: &str, name: &str) -> bool {
    let suite = case.parent().and_then(|suite| suite.attribute("name"));
    let is_its_suite = name.is_empty() || name == class && Some(name) == suite;
    let is_uncollected = |child: Node| child.attribute("message") == Some("collection failure");
    // Vitest lists a suite after its tests, whose names begin with the suite's.
    let holds = |other: Node| {
        let rest = other
            .attribute("name")
            .and_then(|other| other.strip_prefix(name));
        rest.is_some_and(|rest| rest.starts_with(" > "))
    };
    is_its_suite
        || text::lists(CLASS_FAILURES, name)
        || case.children().any(is_uncollected)
        || case.prev_siblings().any(holds)
}
