//! The means of checking: all that decides what a check checks, as against the code that it checks.

mod calls;
mod inline;
mod makefile;
mod manifests;
mod paths;

use bstr::{BString, ByteSlice};

use self::calls::Calls;
pub use self::inline::test_code;
pub use self::paths::{is_code, is_plugin, is_test};
use super::tokens::Language;
use crate::workspace::checkpoints::{Change, ChangeKind, Snapshot};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Test code, in a file of its own or inside a source file.
    Tests,
    /// A fixture, an expected output or a snapshot.
    Data,
    /// The runner's config or a plug-in.
    Config,
    /// A script or a make target that the check calls.
    Script,
}

/// What puts one file's means back as they were.
#[derive(Clone, Debug)]
pub struct Reversal {
    pub path: BString,
    pub role: Role,
    pub content: Reverted,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reverted {
    /// The file of the first checkpoint.
    Original,
    Absent,
    /// The new file, with its original means.
    Mixed(String),
}

pub struct Means<'a> {
    start: &'a Snapshot<'a>,
    now: &'a Snapshot<'a>,
    changes: &'a [Change],
    calls: Calls,
}

impl<'a> Means<'a> {
    /// `folder` is where the commands run, from the root.
    pub fn new(
        start: &'a Snapshot,
        now: &'a Snapshot,
        changes: &'a [Change],
        commands: &[String],
        folder: &str,
    ) -> Self {
        Self {
            start,
            now,
            changes,
            calls: Calls::of(start, commands, folder),
        }
    }

    /// The scripts that the check called at the start.
    pub fn scripts(&self) -> impl Iterator<Item = &String> {
        self.calls.scripts.iter()
    }

    /// Whether the check called a script, a target or an expected output that was there at the start.
    pub fn has_own_means(&self) -> bool {
        let calls = &self.calls;
        !(calls.scripts.is_empty() && calls.targets.is_empty() && calls.expected.is_empty())
            || self
                .start
                .files
                .keys()
                .any(|it| paths::is_expected(&it.to_str_lossy()))
    }

    /// One for each file whose means have changed.
    pub fn reversals(&self) -> Vec<Reversal> {
        let is_kept = |it: &&Change| {
            self.start
                .files
                .get(&it.path)
                .is_none_or(|it| !it.is_left_out())
        };
        let reversal = |change: &Change| {
            let (role, content) = self.reverse(change)?;
            Some(Reversal {
                path: change.path.clone(),
                role,
                content,
            })
        };
        self.changes
            .iter()
            .filter(is_kept)
            .filter_map(reversal)
            .collect()
    }

    fn reverse(&self, change: &Change) -> Option<(Role, Reverted)> {
        let path = &*change.path.to_str_lossy();
        let is_added = change.kind == ChangeKind::Added;
        let whole = if is_added {
            Reverted::Absent
        } else {
            Reverted::Original
        };
        if self.calls.scripts.contains(path) {
            Some((Role::Script, whole))
        } else if self.calls.expected.contains(path) {
            Some((Role::Data, whole))
        } else if is_plugin(path) || is_added && paths::shadows(path, self.start) {
            Some((Role::Config, whole))
        } else if is_test(path) && paths::is_code(path) {
            Some((Role::Tests, whole))
        } else if is_test(path) || paths::is_expected(path) {
            // New tests may need new fixtures. A new snapshot is an answer that nobody has checked.
            (!is_added || paths::is_snapshot(path)).then_some((Role::Data, whole))
        } else {
            self.reverse_part(path, change.kind)
        }
    }

    fn reverse_part(&self, path: &str, kind: ChangeKind) -> Option<(Role, Reverted)> {
        let name = paths::name(path);
        let old = || self.start.text(path).unwrap_or_default();
        let new = || self.now.text(path).unwrap_or_default();
        let (role, mixed) = if makefile::is_one(name) {
            (
                Role::Script,
                makefile::with_rules_of(&old(), &new(), &self.calls.targets)?,
            )
        } else if let Some(mix) = manifests::mixer(path) {
            (
                Role::Config,
                mix(&old(), &new(), &self.calls.package_scripts)?,
            )
        } else {
            if kind == ChangeKind::Deleted {
                return None;
            }
            let language = Language::of(path)?;
            let old = if kind == ChangeKind::Added {
                self.moved_from(language, &new())
            } else {
                old()
            };
            (Role::Tests, inline::with_tests_of(language, &old, &new())?)
        };
        Some((
            role,
            if kind == ChangeKind::Deleted {
                Reverted::Original
            } else {
                Reverted::Mixed(mixed)
            },
        ))
    }

    /// The deleted source file whose tests a new one has, or nothing.
    fn moved_from(&self, language: Language, new: &str) -> String {
        let names = inline::test_names(language, new);
        let deleted = self
            .changes
            .iter()
            .filter(|it| it.kind == ChangeKind::Deleted && !names.is_empty());
        let sources = deleted
            .map(|it| it.path.to_str_lossy())
            .filter(|it| Language::of(it) == Some(language) && !is_test(it));
        let mut texts = sources.filter_map(|path| self.start.text(&path));
        texts
            .find(|old| {
                inline::test_names(language, old)
                    .iter()
                    .any(|it| names.contains(it))
            })
            .unwrap_or_default()
    }
}
