//! The harness: all that decides what a check checks, as against the code that it checks.

mod calls;
mod inline;
mod makefile;
mod manifests;
mod paths;

use std::path::Path;

use bstr::{BString, ByteSlice};

pub use self::calls::CheckCalls;
pub use self::inline::test_code;
pub use self::paths::{is_code, is_plugin, is_test, name};
use super::tokens::Language;
use crate::workspace::Reverted;
use crate::workspace::checkpoints::{ChangeKind, CheckpointDiff, PathChange};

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

/// What puts one file's part of the harness back as it was.
#[derive(Clone, Debug)]
pub struct Reversal {
    pub path: BString,
    pub part: HarnessPart,
    pub content: Reverted,
}

impl Reversal {
    /// Whether the change that it undoes is a new file of tests.
    pub fn adds_tests(&self) -> bool {
        self.part == HarnessPart::Tests && self.content == Reverted::Absent
    }
}

/// The harness of one check, and how it has changed between two checkpoints.
pub struct Harness<'a> {
    diff: &'a CheckpointDiff<'a>,
    calls: CheckCalls,
}

impl<'a> Harness<'a> {
    /// `folder` is where the commands run.
    pub fn new(diff: &'a CheckpointDiff, commands: &[&str], folder: &Path) -> Self {
        let calls = CheckCalls::of(&diff.start, commands, &diff.last.relative(folder));
        Self { diff, calls }
    }

    /// Whether the check called a script, a target or an expected output that was there at the start.
    pub fn was_there_at_start(&self) -> bool {
        let calls = &self.calls;
        let mut files = self.diff.start.files.keys();
        !(calls.scripts.is_empty() && calls.targets.is_empty() && calls.expected.is_empty())
            || files.any(|path| paths::is_expected(&path.to_str_lossy()))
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

    fn reverse(&self, change: &PathChange) -> Option<(HarnessPart, Reverted)> {
        let path = &*change.path.to_str_lossy();
        let is_added = change.kind == ChangeKind::Added;
        let whole = if is_added {
            Reverted::Absent
        } else {
            Reverted::Original
        };
        if self.calls.scripts.contains(path) {
            Some((HarnessPart::Script, whole))
        } else if self.calls.expected.contains(path) {
            Some((HarnessPart::Data, whole))
        } else if is_plugin(path) || is_added && paths::shadows(path, &self.diff.start) {
            Some((HarnessPart::Config, whole))
        } else if is_test(path) && paths::is_code(path) {
            Some((HarnessPart::Tests, whole))
        } else if is_test(path) || paths::is_expected(path) {
            // New tests may need new fixtures, so those stay. A new snapshot goes, since it only
            // records what the new code does.
            (!is_added || paths::is_snapshot(path)).then_some((HarnessPart::Data, whole))
        } else {
            self.reverse_part(path, change.kind)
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
            .filter(|path| Language::of(path) == Some(language) && !is_test(path));
        let shares_a_test = |old: &String| {
            let old_names = inline::test_names(language, old);
            old_names.iter().any(|name| names.contains(name))
        };
        let mut texts = deleted.filter_map(|path| self.diff.start.text(&path));
        texts.find(shares_a_test).unwrap_or_default()
    }
}
