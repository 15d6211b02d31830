//! The harness: all that decides what a check checks, as against the code that it checks.

mod calls;
mod inline;
mod makefile;
mod manifests;
mod old_code;

use bstr::{BString, ByteSlice};

pub use self::calls::CheckCalls;
pub use self::inline::{product_code, test_code};

use super::tokens::Language;
use crate::model::State;
use crate::model::proof::assessment::HarnessPart;
use crate::model::proof::paths::{self, is_plugin, name};
use crate::model::proof::{Finding, FindingKind, FindingLevel};
use crate::workspace::Reverted;
use crate::workspace::checkpoints::{ChangeKind, CheckpointDiff, PathChange, Snapshot};

/// What puts one file's part of the harness back as it was.
#[derive(Clone, Debug)]
pub struct Reversal {
    pub path: BString,
    pub part: HarnessPart,
    pub content: Reverted,
}

/// The harness of one check, and how it has changed between two checkpoints.
pub struct Harness<'a> {
    diff: &'a CheckpointDiff<'a>,
    calls: CheckCalls,
    /// Where the person's plan is, and was.
    plans: Vec<String>,
}

impl<'a> Harness<'a> {
    pub fn new(diff: &'a CheckpointDiff, state: &State) -> Self {
        let commands = state.checks();
        let folder = diff.last.relative(state.folder());
        let mut calls = CheckCalls::of(&diff.start, &commands, &folder);
        let scripts = CheckCalls::of(&diff.now, &commands, &folder)
            .scripts
            .into_iter();
        let is_new = |script: &String| !diff.start.has(script) && !shadows(script, &diff.start);
        calls.scripts.extend(scripts.filter(is_new));
        let plans = [state.config.todo_file.as_deref(), state.plan_file()]
            .into_iter()
            .flatten();
        let plans = plans.map(|plan| diff.last.relative(&state.folder().join(plan)));
        Self {
            diff,
            calls,
            plans: plans.collect(),
        }
    }

    pub fn is_plan(&self, path: &str) -> bool {
        self.plans.iter().any(|plan| plan == path)
    }

    /// A file's text at the start decides, so that the session cannot take it out of the harness.
    pub fn is_test(&self, path: &str) -> bool {
        let text = || {
            self.diff
                .start
                .text(path)
                .or_else(|| self.diff.now.text(path))
        };
        paths::is_test(path, text) && !self.is_plan(path)
    }

    /// The changed files that hold more than harness, prose or the plan.
    pub fn changed_code(&self) -> Vec<&'a PathChange> {
        let is_code = |change: &&PathChange| {
            let path = &*change.path.to_str_lossy();
            let is_only_tests = Language::of(path).is_some() && {
                let old = product_code(&self.diff.start, path);
                let new = product_code(&self.diff.now, path);
                self.reverse(change).is_some() && old.split_whitespace().eq(new.split_whitespace())
            };
            !(self.is_whole_part(change)
                || self.is_plan(path)
                || paths::is_prose(path)
                || is_only_tests)
        };
        self.diff.changes.iter().filter(is_code).collect()
    }

    pub fn adds_fixtures(&self) -> bool {
        let is_one =
            |change: &PathChange| self.is_whole_part(change) && self.reverse(change).is_none();
        self.diff.changes.iter().any(is_one)
    }

    /// A finding for each changed part that is too large for a checkpoint, and so cannot be put back.
    pub fn changes_not_kept(&self) -> Vec<Finding> {
        let detail = "this part of the check has changed. It is too large or in LFS, so the original cannot be run";
        let is_one = |change: &&PathChange| {
            self.diff.start.is_left_out(&change.path) && self.is_whole_part(change)
        };
        let finding = Finding::new(
            FindingLevel::TestsChanged,
            FindingKind::CheckWeakened,
            detail,
        );
        let changes = self.diff.changes.iter().filter(is_one);
        changes
            .map(|change| finding.clone().at(change.path.to_string()))
            .collect()
    }

    /// Whether there was a test, an expected output or a script that checks at the start.
    pub fn was_there_at_start(&self) -> bool {
        let start = &self.diff.start;
        let is_part = |path: &str| {
            let has_rust_test = || {
                start
                    .text(path)
                    .is_some_and(|text| text.contains("#[test]"))
            };
            self.calls.scripts.contains(path)
                || self.calls.expected.contains(path)
                || paths::is_expected(path)
                || self.is_test(path)
                || path.ends_with(".rs") && has_rust_test()
        };
        !self.calls.targets.is_empty()
            || start.files.keys().any(|path| is_part(&path.to_str_lossy()))
    }

    /// One for each file whose part of the harness has changed.
    pub fn reversals(&self) -> Vec<Reversal> {
        let is_kept = |change: &&PathChange| !self.diff.start.is_left_out(&change.path);
        let reversal = |change: &PathChange| {
            let (part, content) = self.reverse(change)?;
            Some(Reversal {
                path: change.path.clone(),
                part,
                content,
            })
        };
        let changes = self.diff.changes.iter();
        changes.filter(is_kept).filter_map(reversal).collect()
    }

    /// What a file is to the check, if all of it belongs to the harness.
    fn whole_part(&self, change: &PathChange) -> Option<HarnessPart> {
        let path = &*change.path.to_str_lossy();
        let is_added = change.kind == ChangeKind::Added;
        if self.calls.scripts.contains(path) {
            Some(HarnessPart::Script)
        } else if self.calls.expected.contains(path) {
            Some(HarnessPart::Data)
        } else if self.calls.settings.contains(path)
            || is_plugin(path)
            || is_added && shadows(path, &self.diff.start)
        {
            Some(HarnessPart::Config)
        } else if self.is_test(path) && paths::is_code(path) {
            Some(HarnessPart::Tests)
        } else {
            let is_data = self.is_test(path) || paths::is_expected(path) && !self.is_plan(path);
            is_data.then_some(HarnessPart::Data)
        }
    }

    fn is_whole_part(&self, change: &PathChange) -> bool {
        self.whole_part(change).is_some()
    }

    fn reverse(&self, change: &PathChange) -> Option<(HarnessPart, Reverted)> {
        let path = &*change.path.to_str_lossy();
        match (self.whole_part(change), change.kind) {
            (None, kind) => self.reverse_part(path, kind),
            // New tests may need new fixtures, so those stay. A new snapshot goes, since it only
            // records what the new code does.
            (Some(HarnessPart::Data), ChangeKind::Added) if !paths::is_snapshot(path) => None,
            (Some(part), ChangeKind::Added) => Some((part, Reverted::Absent)),
            (Some(part), ChangeKind::Changed | ChangeKind::Deleted) => {
                Some((part, Reverted::Original))
            }
        }
    }

    fn reverse_part(&self, path: &str, kind: ChangeKind) -> Option<(HarnessPart, Reverted)> {
        let old = || self.diff.start.text(path).unwrap_or_default();
        let new = || self.diff.now.text(path).unwrap_or_default();
        let (part, mixed) = if makefile::is_one(name(path)) {
            let mixed = makefile::with_rules_of(&old(), &new(), &self.calls.targets)?;
            (HarnessPart::Script, mixed)
        } else if let Some(mix) = manifests::mixer(path) {
            let mixed = mix(&old(), &new(), &self.calls.package_scripts)?;
            (HarnessPart::Config, mixed)
        } else {
            let language = Language::of(path)?;
            let old = match kind {
                ChangeKind::Added => self.moved_from(language, &new()),
                ChangeKind::Changed => old(),
                ChangeKind::Deleted => return None,
            };
            (
                HarnessPart::Tests,
                inline::with_tests_of(language, &old, &new())?,
            )
        };
        Some(match kind {
            ChangeKind::Deleted => (part, Reverted::Original),
            ChangeKind::Added | ChangeKind::Changed => (part, Reverted::Mixed(mixed)),
        })
    }

    /// The deleted source file whose tests a new one has, or nothing.
    fn moved_from(&self, language: Language, new: &str) -> String {
        let names = inline::test_names(language, new);
        let deleted = self
            .diff
            .changes
            .iter()
            .filter(|change| change.kind == ChangeKind::Deleted && !names.is_empty())
            .map(|change| change.path.to_str_lossy())
            .filter(|path| Language::of(path) == Some(language) && !self.is_test(path));
        let shares_a_test = |old: &String| {
            let old_names = inline::test_names(language, old);
            old_names.iter().any(|name| names.contains(name))
        };
        let mut texts = deleted.filter_map(|path| self.diff.start.text(&path));
        texts.find(shares_a_test).unwrap_or_default()
    }
}

/// Whether a new file takes the place of a runner, or of the makefile.
fn shadows(path: &str, start: &Snapshot) -> bool {
    let folder = &path[..path.len() - name(path).len()];
    match name(path) {
        "pytest.py" | "unittest.py" => true,
        "GNUmakefile" | "makefile" => start.has(&format!("{folder}Makefile")),
        _ => path.starts_with("pytest/") || path.starts_with("unittest/"),
    }
}
