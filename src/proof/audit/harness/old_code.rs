//! The code as it was, with the harness as it is.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::{Harness, inline, makefile};
use crate::model::proof::paths;
use crate::proof::audit::replay::Edit;
use crate::proof::audit::tokens::{Language, is_at};
use crate::workspace::Reverted;
use crate::workspace::checkpoints::{ChangeKind, PathChange};

impl Harness<'_> {
    /// What takes the work out of a copy, and leaves its tests in. Manifests stay as they are, since a
    /// new test that lacks a package would fail for no want of the work.
    pub fn old_code(&self) -> Vec<Edit> {
        let changes = || self.diff.changes.iter();
        let tests_of = |change: &PathChange| {
            let path = change.path.to_str_lossy();
            Some(inline::test_names(
                Language::of(&path)?,
                &self.diff.start.text(&path)?,
            ))
        };
        let old_tests: HashSet<_> = changes().filter_map(tests_of).flatten().collect();
        let is_code = |change: &&PathChange| {
            let path = change.path.to_str_lossy();
            !self.is_whole_part(change)
                && !paths::is_manifest(&path)
                && !self.diff.start.is_left_out(&change.path)
        };
        let edit =
            |change: &PathChange| (change.path.clone(), self.without_work(change, &old_tests));
        changes().filter(is_code).map(edit).collect()
    }

    fn without_work(&self, change: &PathChange, old_tests: &HashSet<String>) -> Reverted {
        let path = &*change.path.to_str_lossy();
        let old = || self.diff.start.text(path).unwrap_or_default();
        let new = || self.diff.now.text(path).unwrap_or_default();
        let mixed = match (change.kind, Language::of(path)) {
            (ChangeKind::Deleted, _) => None,
            (ChangeKind::Added, _) if !self.brings_tests(path, old_tests) => {
                return Reverted::Absent;
            }
            (_, Some(language)) => {
                let mixed = inline::with_tests_of(language, &new(), &old());
                let modules = self.new_modules(path).into_iter();
                let modules = modules
                    .filter(|(_, file)| !self.is_test(file) && self.brings_tests(file, old_tests));
                let declared =
                    String::from_iter(modules.map(|(name, _)| format!("\nmod {name};\n")));
                (mixed.is_some() || !declared.is_empty())
                    .then(|| mixed.unwrap_or_else(old) + &declared)
            }
            _ if makefile::is_one(paths::name(path)) => {
                makefile::with_rules_of(&new(), &old(), &self.calls.targets)
            }
            _ => None,
        };
        mixed.map_or(Reverted::Original, Reverted::Mixed)
    }

    /// Whether a new source file, or a module below it, holds a test that is new and not just moved.
    /// Such a file stays, with nothing but its tests.
    fn brings_tests(&self, path: &str, old_tests: &HashSet<String>) -> bool {
        let (Some(language), Some(text)) = (Language::of(path), self.diff.now.text(path)) else {
            return false;
        };
        let modules = self.new_modules(path);
        // For `#[cfg(test)] mod tests;`, whose tests are in a file of their own.
        let has_test_module = modules.iter().any(|(_, file)| self.is_test(file));
        has_test_module
            || (inline::test_names(language, &text).iter()).any(|name| !old_tests.contains(name))
            || modules
                .iter()
                .any(|(_, file)| self.brings_tests(file, old_tests))
    }

    /// The new files that a Rust file declares as its modules, each with its name.
    fn new_modules(&self, path: &str) -> Vec<(String, String)> {
        let Some(stem) = path.strip_suffix(".rs") else {
            return Vec::new();
        };
        let folder = match paths::name(stem) {
            own @ ("lib" | "main" | "mod") => stem[..stem.len() - own.len()].to_owned(),
            _ => format!("{stem}/"),
        };
        let text = self.diff.now.text(path).unwrap_or_default();
        let tokens = Language::Rust.tokens(&text);
        let is_declaration = |at: &usize| is_at(&tokens, *at, "mod") && is_at(&tokens, at + 2, ";");
        let module = |at: usize| {
            let name = tokens[at + 1].text;
            let files = [
                format!("{folder}{name}.rs"),
                format!("{folder}{name}/mod.rs"),
            ];
            let is_new = !files.iter().any(|file| self.diff.start.has(file));
            let file = files
                .into_iter()
                .find(|file| is_new && file != path && self.diff.now.has(file))?;
            Some((name.to_owned(), file))
        };
        (0..tokens.len())
            .filter(is_declaration)
            .filter_map(module)
            .collect()
    }
}
