//! Which tests kept their file from loading.
//!
//! An import or a compile error gives no result for any test. Those that need the work are known by
//! the lines that the errors name, and by the names that the work defines.

use std::collections::{BTreeSet, HashSet};

use bstr::ByteSlice;

use super::comparison::TestFiles;
use super::inventory::{Inventory, Test};
use super::tokens::{Language, Token, closing, is_at};
use crate::model::proof::assessment::Unloadable;
use crate::model::proof::{TestResults, paths};
use crate::model::text::lists;
use crate::proof::check::Place;
use crate::workspace::checkpoints::{CheckpointDiff, PathChange, Snapshot};

const MOST_READ: usize = 2000;
/// The word after one of these is the name of what it defines.
const DEFINERS: &str =
    "class const def enum fn func function interface mod static struct trait type var";

/// What is needed to tell which tests need the work.
pub struct Blame {
    /// The names that the changed source defines, and did not have before.
    new_names: HashSet<String>,
    /// The names of the tests that are new, or have changed.
    fresh: HashSet<String>,
}

impl Blame {
    pub fn new(diff: &CheckpointDiff, code: &[&PathChange], tests: &TestFiles) -> Self {
        let mut new_names = HashSet::new();
        let mut old_words = HashSet::new();
        for change in code.iter().take(MOST_READ) {
            let path = change.path.to_str_lossy();
            let Some(language) = Language::of(&path) else {
                continue;
            };
            let product = |side: &Snapshot| {
                super::harness::without_tests(language, &side.text(&path).unwrap_or_default())
            };
            let old = product(&diff.start);
            old_words.extend(
                language
                    .tokens(&old)
                    .iter()
                    .map(|token| token.text.to_owned()),
            );
            let new = product(&diff.now);
            new_names.extend(defined(&new, &language.tokens(&new)));
        }
        new_names.retain(|name| !old_words.contains(name));
        Self {
            new_names,
            fresh: tests.fresh().map(|test| test.name.clone()).collect(),
        }
    }

    /// Of these tests, those that assert nothing and call nothing but what the work defines.
    pub fn hollow<'a>(&self, tests: impl Iterator<Item = &'a Test>) -> Vec<String> {
        let hollow = tests.filter(|test| self.is_hollow(test));
        hollow.map(|test| test.name.clone()).collect()
    }

    fn is_hollow(&self, test: &Test) -> bool {
        !test.asserts && test.calls.iter().all(|name| self.new_names.contains(name))
    }

    /// For a run on the files of the start.
    pub fn at_start(
        &self,
        start: &Snapshot,
        results: &TestResults,
        places: &BTreeSet<Place>,
    ) -> Vec<Unloadable> {
        if !may_not_have_loaded(results) || results.unloaded.is_empty() && places.is_empty() {
            return Vec::new();
        }
        let paths = start.files.keys().map(|path| path.to_string());
        let unloadable =
            |path: String| self.file(path, |path| start.text(path), results, places, |_| true);
        paths
            .filter(|path| paths::is_code(path))
            .filter_map(unloadable)
            .collect()
    }

    /// For a run on the old code. Only a test that the session wrote can show its work there.
    pub fn among_fresh(
        &self,
        paths: impl Iterator<Item = String>,
        text: impl Fn(&str) -> Option<String>,
        results: &TestResults,
        places: &BTreeSet<Place>,
    ) -> Vec<Unloadable> {
        let is_fresh = |test: &Test| self.fresh.contains(&test.name);
        let paths = paths.filter(|_| may_not_have_loaded(results));
        paths
            .filter_map(|path| self.file(path, &text, results, places, is_fresh))
            .collect()
    }

    /// `None` unless it holds tests, and the run complains of it.
    fn file(
        &self,
        path: String,
        text: impl Fn(&str) -> Option<String>,
        results: &TestResults,
        places: &BTreeSet<Place>,
        counts: impl Fn(&Test) -> bool,
    ) -> Option<Unloadable> {
        let own = places
            .iter()
            .filter(|place| is_same_file(&path, &place.path));
        let lines = Vec::from_iter(own.map(|place| place.line));
        if lines.is_empty()
            && !results
                .unloaded
                .iter()
                .any(|name| is_same_file(&path, name))
        {
            return None;
        }
        let source = text(&path)?;
        let is_test_file = paths::is_test(&path, || Some(source.clone()));
        let inventory = Language::of(&path).map(|language| Inventory::of(language, &source));
        let Some(inventory) = inventory.filter(|inventory| !inventory.tests.is_empty()) else {
            return is_test_file.then_some(Unloadable { path, tests: None });
        };
        let needs_work = |test: &&Test| {
            test.uses(&self.new_names) || lines.iter().any(|line| test.lines.contains(line))
        };
        let mut needing = Vec::from_iter(inventory.tests.iter().filter(needs_work));
        if needing.is_empty() && is_test_file && inventory.uses_outside_tests(&self.new_names) {
            // A fixture or a table stands between the tests and the work.
            needing.extend(&inventory.tests);
        }
        needing.retain(|test| counts(test) && !test.is_skipped && !self.is_hollow(test));
        let tests = Some(needing.iter().map(|test| test.name.clone()).collect());
        Some(Unloadable { path, tests })
    }
}

/// The lines that a failing test's own trace names say nothing of loading.
fn may_not_have_loaded(results: &TestResults) -> bool {
    !results.unloaded.is_empty() || results.failing().next().is_none()
}

/// A runner names a file from its own folder, from the root of the disk, or as a Python module.
fn is_same_file(path: &str, named: &str) -> bool {
    let ends_with = |long: &str, short: &str| {
        (long.strip_suffix(short)).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
    };
    let named = named.trim_start_matches("./");
    ends_with(path, named)
        || ends_with(named, path) && named.starts_with('/')
        || path
            .strip_suffix(".py")
            .is_some_and(|module| ends_with(module, &named.replace('.', "/")))
}

/// Functions, types, methods, and what is assigned at the top of a file or to its exports.
fn defined(source: &str, tokens: &[Token]) -> Vec<String> {
    let is_defined = |place: usize| {
        let after = |text| place > 0 && is_at(tokens, place - 1, text);
        let begins_line = source[..tokens[place].start].ends_with('\n') || place == 0;
        let is_assigned = is_at(tokens, place + 1, "=") && !is_at(tokens, place + 2, "=");
        let has_parameters = is_at(tokens, place + 1, "(");
        // `name(…) {` in a class, or Go's `func (receiver) Name(`.
        let is_method =
            has_parameters && (after(")") || is_at(tokens, closing(tokens, place + 1) + 1, "{"));
        place > 0 && lists(DEFINERS, tokens[place - 1].text)
            || is_assigned && (begins_line || after("."))
            || is_method
    };
    let places = (0..tokens.len()).filter(|place| tokens[*place].is_word() && is_defined(*place));
    let names = places.map(|place| tokens[place].text);
    let is_keyword = |name: &&str| lists("catch for func function if match switch while", name);
    names
        .filter(|name| !is_keyword(name))
        .map(String::from)
        .collect()
}
