//! What differs between two checkpoints.

use bstr::{BString, ByteSlice};
use git2::{DiffOptions, Patch};

use super::objects::{Entry, Kind};
use super::{Result, Snapshot, Store};
use crate::model::checkpoints::Content;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ChangeKind {
    Added,
    Changed,
    Deleted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: BString,
    pub kind: ChangeKind,
}

/// One file's part of a unified diff.
#[derive(Clone, Debug, Default)]
pub struct FileDiff {
    pub insertions: usize,
    pub deletions: usize,
    pub patch: BString,
}

impl Store {
    /// It opens only the trees that differ, so it is quick in a large folder. It blocks.
    pub fn changed_paths(&self, before: Content, after: Content) -> Option<Vec<BString>> {
        let ledger = self.ledger().ok()?;
        let objects = &self.objects(&ledger).ok()?.0;
        let tree = |content| {
            objects
                .find_tree(ledger.holding(content)?.tree.parse().ok()?)
                .ok()
        };
        let diff = objects
            .diff_tree_to_tree(Some(&tree(before)?), Some(&tree(after)?), None)
            .ok()?;
        diff.deltas()
            .map(|it| Some(it.new_file().path_bytes()?.into()))
            .collect()
    }
}

impl Snapshot<'_> {
    /// Sorted by path.
    pub fn changes_to(&self, later: &Self) -> Vec<Change> {
        let change = |path: &BString, kind| Change {
            path: path.clone(),
            kind,
        };
        let known = self
            .files
            .iter()
            .filter_map(|(path, entry)| match later.files.get(path) {
                None => Some(change(path, ChangeKind::Deleted)),
                Some(now) => (now != entry).then(|| change(path, ChangeKind::Changed)),
            });
        let added = later
            .files
            .keys()
            .filter(|path| !self.files.contains_key(*path));
        let mut changes: Vec<_> = known
            .chain(added.map(|path| change(path, ChangeKind::Added)))
            .collect();
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes
    }

    /// In git's format, so that `git apply` takes it.
    pub fn diff(&self, later: &Self, path: &BString) -> Result<FileDiff> {
        let old = self.files.get(path);
        let new = later.files.get(path);
        if old.into_iter().chain(new).any(Entry::is_left_out) {
            let patch = format!("# {path:?} differs, and is not kept in checkpoints\n").into();
            return Ok(FileDiff {
                patch,
                ..FileDiff::default()
            });
        }
        let before = old
            .map(|_| self.bytes(path))
            .transpose()?
            .unwrap_or_default();
        let after = new
            .map(|_| later.bytes(path))
            .transpose()?
            .unwrap_or_default();
        let mut patch =
            Patch::from_buffers(&before, None, &after, None, Some(&mut DiffOptions::new()))?;
        let (_, insertions, deletions) = patch.line_stats()?;
        let printed = patch.to_buf()?;
        let a = quoted("a/", path);
        let b = quoted("b/", path);
        let mut text = format!(
            "diff --git {a} {b}\n{}",
            modes(old.map(|it| it.kind), new.map(|it| it.kind))
        );
        let a = old.map_or("/dev/null", |_| &a);
        let b = new.map_or("/dev/null", |_| &b);
        let hunks = printed
            .find("\n@@ ")
            .map_or(&[][..], |start| &printed[start + 1..]);
        if !hunks.is_empty() {
            text += &format!("--- {a}\n+++ {b}\n");
        } else if before != after {
            text += &format!("Binary files {a} and {b} differ\n");
        }
        Ok(FileDiff {
            insertions,
            deletions,
            patch: [text.as_bytes(), hunks].concat().into(),
        })
    }
}

fn modes(old: Option<Kind>, new: Option<Kind>) -> String {
    match (old.map(Kind::mode), new.map(Kind::mode)) {
        (None, Some(new)) => format!("new file mode {new}\n"),
        (Some(old), None) => format!("deleted file mode {old}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
        _ => String::new(),
    }
}

/// A name as git spells it, so that one with a line break cannot pass for a line of the diff.
fn quoted(prefix: &str, path: &[u8]) -> String {
    let is_odd = |c: char| c.is_control() || matches!(c, '"' | '\\');
    match path.to_str() {
        Ok(name) if !name.contains(is_odd) => format!("{prefix}{name}"),
        _ => {
            let spell = |byte: &u8| match *byte as char {
                c if c.is_ascii() && !is_odd(c) => c.to_string(),
                _ => format!("\\{byte:03o}"),
            };
            format!("\"{prefix}{}\"", path.iter().map(spell).collect::<String>())
        }
    }
}
