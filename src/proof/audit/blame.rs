//! Which tests kept their file from loading.
//!
//! An import or a compile error gives no result for any test. Those that need the work are known by
//! the lines that the errors name, and by the names that the work defines.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use super::MOST_READ;
use super::comparison::TestFiles;
use super::harness::product_code;
use super::inventory::{Inventory, Test};
use super::tokens::{Language, Token, closing, is_at};
use crate::model::proof::assessment::Unloadable;
use crate::model::proof::{TestResults, paths};
use crate::model::text::{lists, pattern};
use crate::proof::check::SourceLine;
use crate::workspace::checkpoints::{CheckpointDiff, PathChange, Snapshot};

/// The word after one of these is the name of what it defines.
const DEFINERS: &str =
    "class const def enum fn func function interface mod static struct trait type var";

/// What is needed to tell which tests need the work.
pub struct Blame {
    /// The names that the changed source defines, and did not have before.
    new_names: HashSet<String>,
    /// Those of them that are functions with nothing in them yet.
    stubs: HashSet<String>,
    /// The tests that are new, or have changed.
    fresh: Vec<Test>,
}

impl Blame {
    pub fn new(diff: &CheckpointDiff, code: &[&PathChange], tests: &TestFiles) -> Self {
        let mut new_names = HashSet::new();
        let mut old_words = HashSet::new();
        let mut stubs = HashSet::new();
        for change in code.iter().take(MOST_READ) {
            let path = change.path.to_str_lossy();
            let Some(language) = Language::of(&path) else {
                continue;
            };
            let old = product_code(&diff.start, &path);
            old_words.extend(
                language
                    .tokens(&old)
                    .iter()
                    .map(|token| token.text.to_owned()),
            );
            let new = product_code(&diff.now, &path);
            new_names.extend(defined(&new, &language.tokens(&new)));
            stubs.extend(stubs_in(&new));
        }
        new_names.retain(|name| !old_words.contains(name));
        stubs.retain(|name| new_names.contains(name));
        Self {
            new_names,
            stubs,
            fresh: tests.fresh().cloned().collect(),
        }
    }

    /// The names of the fresh tests that show nothing.
    pub fn hollow(&self) -> Vec<String> {
        let hollow = self.fresh.iter().filter(|test| self.is_hollow(test));
        hollow.map(|test| test.name.clone()).collect()
    }

    /// Whether it asserts nothing and calls nothing but what the work defines, or passes with a stub.
    fn is_hollow(&self, test: &Test) -> bool {
        let is_idle = !test.asserts && test.calls.iter().all(|name| self.new_names.contains(name));
        is_idle || test.uses(&self.stubs) && !test.uses(&(&self.new_names - &self.stubs))
    }

    /// For a run on the files of the start.
    pub fn at_start(
        &self,
        start: &Snapshot,
        results: &TestResults,
        places: &BTreeSet<SourceLine>,
    ) -> Vec<Unloadable> {
        if !may_not_have_loaded(results) || results.unloaded.is_empty() && places.is_empty() {
            return Vec::new();
        }
        let unloadable = |path: String| {
            let lines = complaints(&path, results, places)?;
            self.file(&path, &start.text(&path)?, &lines)
        };
        let paths = start.files.keys().map(ToString::to_string);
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
        places: &BTreeSet<SourceLine>,
    ) -> Vec<Unloadable> {
        let unloadable = |path: String| {
            // A run that ends before its tests, as in a build step, need not name them.
            let has_no_results = results.counts.is_none() && results.unloaded.is_empty();
            let lines = complaints(&path, results, places);
            let is_named = lines.is_some();
            let source = text(&path).filter(|_| is_named || has_no_results)?;
            let mut file = self.file(&path, &source, &lines.unwrap_or_default())?;
            let language = Language::of(&path);
            match (&mut file.tests, language) {
                (Some(tests), _) => {
                    tests.retain(|name| self.fresh.iter().any(|test| test.name == *name))
                }
                (None, Some(language)) if !self.fresh.is_empty() || paths::is_plugin(&path) => {
                    // It is a helper, which counts through the tests that use it or the work.
                    let mut names = self.new_names.clone();
                    names.extend(defined(&source, &language.tokens(&source)));
                    let users = self
                        .fresh
                        .iter()
                        .filter(|test| test.uses(&names) && self.can_show(test));
                    file.tests = Some(users.map(|test| test.name.clone()).collect());
                }
                (None, _) => {}
            }
            (is_named || file.tests.as_ref().is_some_and(|tests| !tests.is_empty())).then_some(file)
        };
        paths
            .filter(|_| may_not_have_loaded(results))
            .filter_map(unloadable)
            .collect()
    }

    /// `None` unless it belongs to the tests. `lines` are those that the run complains of.
    fn file(&self, path: &str, source: &str, lines: &[u32]) -> Option<Unloadable> {
        let is_test_file = paths::is_test(path, || Some(source.into())) || paths::is_plugin(path);
        let inventory = Language::of(path).map(|language| Inventory::of(language, source));
        let path = path.to_owned();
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
        needing.retain(|test| self.can_show(test));
        let tests = Some(needing.iter().map(|test| test.name.clone()).collect());
        Some(Unloadable { path, tests })
    }

    fn can_show(&self, test: &Test) -> bool {
        !test.is_skipped && !self.is_hollow(test)
    }
}

/// The lines of a file that a run complains of. `None` if it does not name the file.
fn complaints(
    path: &str,
    results: &TestResults,
    places: &BTreeSet<SourceLine>,
) -> Option<Vec<u32>> {
    let own = places
        .iter()
        .filter(|place| is_same_file(path, &place.path));
    let lines = Vec::from_iter(own.map(|place| place.line));
    let is_unloaded = results.unloaded.iter().any(|name| is_same_file(path, name));
    (is_unloaded || !lines.is_empty()).then_some(lines)
}

/// The functions whose whole body says that they are yet to be written.
fn stubs_in(source: &str) -> Vec<String> {
    static STUB: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?xm) \b(?:def|fn|func|function)\s+ (?:\([^)]*\)\s*)? (\w+) \s*\([^)]*\) [^:{\n]* [:{]\s* (?:(?s:""".*?""")\s*)?
            (?: (?:pass|\.\.\.)\s*$ | raise\ NotImplementedError | (?:todo|unimplemented)!
              | (?:throw\ new\ Error|panic)\(.(?i:not\ |unimpl|todo) )"#,
        )
    });
    STUB.captures_iter(source)
        .map(|stub| stub[1].to_owned())
        .collect()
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
