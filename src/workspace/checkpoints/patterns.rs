//! Rules in the form of .gitignore, from the files of several folders.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Each folder's rules, in the order in which they were added.
#[derive(Default)]
pub(super) struct Patterns(Vec<(PathBuf, Gitignore)>);

impl Patterns {
    /// Adds the lines of the file at `path`. As in git, a line that is no pattern is passed over.
    pub fn add<'a>(&mut self, path: &[u8], lines: impl IntoIterator<Item = &'a str>) {
        let mut builder = GitignoreBuilder::new("");
        for line in lines {
            let _ = builder.add_line(None, line);
        }
        let folder = path.to_path_lossy().parent().map(Path::to_owned);
        self.0.extend(folder.zip(builder.build().ok()));
        self.0
            .sort_by_key(|(folder, _)| folder.components().count());
    }

    /// Of the folders that have a rule for the file, the deepest decides.
    pub fn matches(&self, path: &[u8]) -> bool {
        let path = path.to_path_lossy();
        let mut words = self.0.iter().rev().filter_map(|(folder, rules)| {
            let found = rules.matched_path_or_any_parents(path.strip_prefix(folder).ok()?, false);
            (!found.is_none()).then(|| found.is_ignore())
        });
        words.next().unwrap_or(false)
    }
}

pub(super) fn is_named(path: &[u8], name: &str) -> bool {
    path.strip_suffix(name.as_bytes())
        .is_some_and(|folder| folder.is_empty() || folder.ends_with(b"/"))
}
