//! Reads the JUnit files that a check has written.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{TestOutcome, TestResults};

const LARGEST_FILE: u64 = 32 << 20;
/// A file's time can trail the clock by a tick.
const CLOCK_SLACK: Duration = Duration::from_millis(20);
/// Where runners write them when the command names none.
const USUAL_PLACES: [&str; 7] = [
    "junit.xml",
    "report.xml",
    "test-results",
    "reports",
    "target/surefire-reports",
    "build/test-results/test",
    "target/nextest/ci",
];

/// From the files that `command` names or that lie in a usual place, if written since `began`.
pub fn read_junit(command: &str, folder: &Path, began: SystemTime) -> Option<TestResults> {
    let words = command.split(|c: char| c.is_whitespace() || "='\";&".contains(c));
    let places = words
        .filter(|word| word.ends_with(".xml"))
        .chain(USUAL_PLACES);
    let files_at = |place: PathBuf| match place.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => vec![place],
    };
    let mut files: Vec<_> = places
        .flat_map(|place| files_at(folder.join(place)))
        .collect();
    files.sort();
    files.dedup();
    let is_fresh = |file: &&PathBuf| {
        let is_new = |metadata: std::fs::Metadata| {
            metadata.is_file()
                && metadata.len() <= LARGEST_FILE
                && metadata
                    .modified()
                    .is_ok_and(|at| at + CLOCK_SLACK >= began)
        };
        file.extension().is_some_and(|ending| ending == "xml") && file.metadata().is_ok_and(is_new)
    };
    let mut results = TestResults::default();
    for text in files
        .iter()
        .filter(is_fresh)
        .filter_map(|file| std::fs::read_to_string(file).ok())
    {
        add_cases(&mut results, &text);
    }
    results.counts = Some(results.count_names());
    (!results.tests.is_empty()).then_some(results)
}

fn add_cases(results: &mut TestResults, xml: &str) {
    let Ok(document) = roxmltree::Document::parse(xml) else {
        return;
    };
    for case in document
        .descendants()
        .filter(|node| node.has_tag_name("testcase"))
    {
        let has = |tag| case.children().any(|child| child.has_tag_name(tag));
        let outcome = match (has("failure") || has("error"), has("skipped")) {
            (true, _) => TestOutcome::Failed,
            (false, true) => TestOutcome::Skipped,
            (false, false) => TestOutcome::Passed,
        };
        let parts: Vec<_> = ["classname", "name"]
            .into_iter()
            .filter_map(|name| case.attribute(name))
            .collect();
        results.name(parts.join("::"), outcome);
    }
}
