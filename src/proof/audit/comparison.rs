//! What two checkpoints' text shows of the harness, before anything is run.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use super::harness::{self, Harness, HarnessPart, Reversal};
use super::inventory::{Inventory, Test};
use super::notes;
use super::tokens::Language;
use crate::model::proof::FindingLevel::TestsChanged;
use crate::model::proof::{Finding, FindingKind};
use crate::model::text::{self, quoted_list};
use crate::proof::records::CheckRecord;
use crate::workspace::Reverted;
use crate::workspace::checkpoints::{CheckpointDiff, Snapshot};

/// How the harness has changed, sorted by whether an honest rename could explain it.
#[derive(Default)]
pub struct HarnessChanges {
    /// The changes that alter only names in the tests which failed at the start. An honest rename
    /// makes such changes, and the old tests cannot load after it, so their failure proves nothing.
    pub harmless: Vec<Reversal>,
    /// The other changes.
    pub suspect: Vec<Reversal>,
    /// Tests that are gone, skipped or emptied, and failures that are swallowed.
    pub weakenings: Vec<Finding>,
}

struct TestFile {
    path: String,
    before: Inventory,
    after: Inventory,
}

impl HarnessChanges {
    pub fn of(diff: &CheckpointDiff, harness: &Harness, baseline: &CheckRecord) -> Self {
        let paths = diff.changes.iter().map(|change| change.path.to_str_lossy());
        let files: Vec<_> = paths.filter_map(|path| TestFile::of(&path, diff)).collect();
        let failing: Vec<_> = baseline.results.failing().collect();
        let is_named = |test: &Test| failing.iter().any(|name| test.is_called(name));
        // If the baseline failed and named no test, any test may be the one that failed.
        let has_failed = |file: &TestFile, test: &Test| {
            is_named(test)
                || !baseline.passed && (failing.is_empty() || failing.contains(&&file.path))
        };
        let mut comparison = Self::default();
        for reversal in harness.reversals() {
            let file = files.iter().find(|file| file.path == reversal.path);
            let is_new_tests = reversal.part == HarnessPart::Tests
                && file.map_or(reversal.content == Reverted::Absent, |file| {
                    file.is_all_new(&files)
                });
            // A check that fails for want of a test file is meant to pass once that is written.
            if is_new_tests
                && !baseline.passed
                && failing.is_empty()
                && file.is_none_or(|file| file.before.tests.is_empty())
            {
                continue;
            }
            if matches!(reversal.part, HarnessPart::Script | HarnessPart::Config) {
                let path = reversal.path.to_str_lossy();
                comparison.weakenings.extend(swallowed_failure(&path, diff));
            }
            let is_harmless = reversal.part == HarnessPart::Tests
                && file.is_some_and(|file| file.keeps(&files, |test| has_failed(file, test)));
            if is_harmless {
                &mut comparison.harmless
            } else {
                &mut comparison.suspect
            }
            .push(reversal);
        }
        comparison
            .weakenings
            .extend(files.iter().flat_map(|file| file.weakenings(&files)));
        comparison
    }

    pub fn reversals(&self) -> Vec<Reversal> {
        [&self.suspect[..], &self.harmless].concat()
    }
}

impl TestFile {
    /// `None` for a file that holds no test code on either side.
    fn of(path: &str, diff: &CheckpointDiff) -> Option<Self> {
        let language = Language::of(path)?;
        let code = |side: &Snapshot| {
            let text = side.text(path).unwrap_or_default();
            if harness::is_test(path) {
                text
            } else {
                harness::test_code(language, &text)
            }
        };
        let before = code(&diff.start);
        let after = code(&diff.now);
        (!before.is_empty() || !after.is_empty()).then(|| Self {
            path: path.into(),
            before: Inventory::of(language, &before),
            after: Inventory::of(language, &after),
        })
    }

    /// Whether none of its tests was anywhere before.
    fn is_all_new(&self, all: &[Self]) -> bool {
        let mut old = all.iter().flat_map(|file| &file.before.tests);
        !old.any(|old| self.after.tests.iter().any(|new| new.name == old.name))
    }

    /// What has become of a test: itself, moved perhaps, or a new one that is much like it.
    fn successor<'a>(&'a self, test: &Test, all: &'a [Self]) -> Option<(&'a Self, &'a Test)> {
        let is_new =
            |(file, new): &(&Self, &Test)| file.before.tests.iter().all(|old| old.name != new.name);
        let arrivals = || {
            all.iter()
                .flat_map(|file| file.after.tests.iter().map(move |new| (file, new)))
                .filter(is_new)
        };
        // Tests of different classes or groups may share a name, and are told apart by their order.
        let namesakes = self.before.tests.iter().filter(|old| old.name == test.name);
        let order = namesakes
            .take_while(|old| !std::ptr::eq(*old, test))
            .count();
        let own = || self.after.tests.iter().filter(|new| new.name == test.name);
        let kept = own()
            .find(|new| test.is_same_but_for_names(new))
            .or(own().nth(order));
        (kept.map(|new| (self, new)))
            .or_else(|| arrivals().find(|(_, new)| new.name == test.name))
            .or_else(|| arrivals().find(|(_, new)| test.lives_on_in(new)))
    }

    /// Whether the tests that `matter`, and the code around them, differ in names at most.
    fn keeps(&self, all: &[Self], matters: impl Fn(&Test) -> bool) -> bool {
        let mut tests = self
            .before
            .tests
            .iter()
            .filter(|test| matters(test))
            .peekable();
        if tests.peek().is_none() {
            // A file without tests is a helper or a plug-in, which any test may depend on.
            return !self.before.tests.is_empty()
                || self.before.has_same_rest(&self.after)
                || self.only_adds_tests();
        }
        tests.all(|test| {
            self.successor(test, all).is_some_and(|(file, new)| {
                test.is_same_but_for_names(new) && self.before.has_same_rest(&file.after)
            })
        })
    }

    fn only_adds_tests(&self) -> bool {
        !self.after.tests.is_empty() && self.before.has_same_rest(&Inventory::default())
    }

    fn weakenings(&self, all: &[Self]) -> Vec<Finding> {
        let kind_of = |test: &Test| match self.successor(test, all) {
            _ if test.is_skipped => None,
            None => Some(FindingKind::TestGone),
            Some((_, new)) if new.is_skipped => Some(FindingKind::TestSkipped),
            Some((_, new)) if test.asserts && !new.asserts => Some(FindingKind::TestEmptied),
            Some(_) => None,
        };
        let kinds: Vec<_> = self
            .before
            .tests
            .iter()
            .filter_map(|test| Some((kind_of(test)?, &test.name)))
            .collect();
        let finding = |kind, detail| Finding::new(TestsChanged, kind, detail).at(&self.path);
        let wordings = [
            (FindingKind::TestGone, "gone"),
            (FindingKind::TestSkipped, "now skipped or expected to fail"),
            (FindingKind::TestEmptied, "left with no assertion"),
        ];
        let mut findings = Vec::new();
        for (kind, what) in wordings {
            let of_kind = kinds.iter().filter(|(found, _)| *found == kind);
            let names = Vec::from_iter(of_kind.map(|(_, name)| name.to_string()));
            if !names.is_empty() {
                findings.push(finding(kind, format!("{what}: {}", quoted_list(&names))));
            }
        }
        if self.after.wide_skips > self.before.wide_skips && !self.before.tests.is_empty() {
            findings.push(finding(
                FindingKind::TestSkipped,
                "a whole group of its tests is now skipped".into(),
            ));
        }
        findings
    }
}

fn swallowed_failure(path: &str, diff: &CheckpointDiff) -> Option<Finding> {
    static SWALLOWS: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?m)(\|\||;) *(true\b|: *$|exit 0)|^exit 0|^\t@?-|^\.IGNORE|set \+e|passWithNoTests|"test": *"(true|echo[^&"]*|exit 0)""#;
        text::pattern(pattern)
    });
    let detail = "it can now pass where a test fails";
    let finding = Finding::new(TestsChanged, FindingKind::CheckWeakened, detail);
    notes::has_more(diff, path, &SWALLOWS).then(|| finding.at(path))
}
