//! What two checkpoints' text shows of the harness, before anything is run.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use super::harness::{self, Harness, Reversal};
use super::inventory::{Inventory, Test};
use super::notes;
use super::tokens::Language;
use crate::model::proof::FindingLevel::TestsChanged;
use crate::model::proof::assessment::{HarnessChange, HarnessPart};
use crate::model::proof::{Finding, FindingKind};
use crate::model::text::{self, quoted_list};
use crate::workspace::Reverted;
use crate::workspace::checkpoints::{CheckpointDiff, Snapshot};

/// The changed files that hold tests in a language that can be read.
pub struct TestFiles(Vec<TestFile>);

struct TestFile {
    path: String,
    before: Inventory,
    after: Inventory,
}

impl TestFiles {
    pub fn of(diff: &CheckpointDiff, harness: &Harness) -> Self {
        let paths = diff.changes.iter().map(|change| change.path.to_str_lossy());
        Self(
            paths
                .filter_map(|path| TestFile::of(&path, diff, harness))
                .collect(),
        )
    }

    /// The tests that are new, or have changed.
    pub fn fresh(&self) -> impl Iterator<Item = &Test> {
        let is_old = |test: &Test| {
            let mut old = self.0.iter().flat_map(|file| &file.before.tests);
            old.any(|old| old.is_same(test))
        };
        let tests = self.0.iter().flat_map(|file| &file.after.tests);
        tests.filter(move |test| !is_old(test))
    }

    pub fn change(&self, reversal: &Reversal) -> HarnessChange {
        let is_tests = reversal.part == HarnessPart::Tests;
        let file = self
            .0
            .iter()
            .find(|file| is_tests && file.path == reversal.path);
        let is_new_file = reversal.content == Reverted::Absent;
        HarnessChange {
            path: reversal.path.to_string(),
            part: reversal.part,
            is_addition: match file {
                Some(file) if file.before.tests.is_empty() => {
                    (is_new_file || !file.after.tests.is_empty()) && file.is_all_new(&self.0)
                }
                Some(_) => false,
                None => is_new_file && (is_tests || reversal.part == HarnessPart::Script),
            },
            alters: file.and_then(|file| file.alters(&self.0)),
        }
    }

    /// Tests that are gone, skipped or emptied, and failures that are swallowed.
    pub fn weakenings(&self, diff: &CheckpointDiff, reversals: &[Reversal]) -> Vec<Finding> {
        let may_swallow = |reversal: &&Reversal| match reversal.part {
            HarnessPart::Script => reversal.content != Reverted::Absent,
            HarnessPart::Config => true,
            HarnessPart::Tests | HarnessPart::Data => false,
        };
        let swallowing = reversals.iter().filter(may_swallow);
        let swallowed = swallowing
            .filter_map(|reversal| swallowed_failure(&reversal.path.to_str_lossy(), diff));
        swallowed
            .chain(self.0.iter().flat_map(|file| file.weakenings(&self.0)))
            .collect()
    }
}

impl TestFile {
    /// `None` for a file that holds no test code on either side.
    fn of(path: &str, diff: &CheckpointDiff, harness: &Harness) -> Option<Self> {
        let language = Language::of(path)?;
        let code = |side: &Snapshot| {
            let text = side.text(path).unwrap_or_default();
            if harness.is_test(path) {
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

    /// Its old tests that now differ in more than names, or whose surroundings do. `None` for a helper
    /// or a plug-in that has changed, since any test may depend on that.
    fn alters(&self, all: &[Self]) -> Option<Vec<String>> {
        if self.before.tests.is_empty() {
            let is_harmless = self.before.has_same_rest(&self.after) || self.only_adds_tests();
            return is_harmless.then(Vec::new);
        }
        let is_kept = |test: &Test| {
            self.successor(test, all).is_some_and(|(file, new)| {
                test.is_same_but_for_names(new) && self.before.has_same_rest(&file.after)
            })
        };
        let altered = self.before.tests.iter().filter(|test| !is_kept(test));
        Some(altered.map(|test| test.name.clone()).collect())
    }

    fn only_adds_tests(&self) -> bool {
        !self.after.tests.is_empty() && self.before.has_same_rest(&Inventory::default())
    }

    fn weakenings(&self, all: &[Self]) -> Vec<Finding> {
        let kind_of = |test: &Test| match self.successor(test, all) {
            _ if test.is_skipped => None,
            None if self.after.has_title(&test.name) => Some(FindingKind::TestSkipped),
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
