//! What differs between two checkpoints.

use bstr::{BString, ByteSlice};
use git2::{DiffOptions, Patch};

use super::objects::TreeEntry;
use super::{Checkpoint, Objects, Result, Snapshot, Store};
use crate::model::checkpoints::Content;
use crate::model::queue::{LandedWork, Span};

/// What became of a path from one checkpoint to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ChangeKind {
    Added,
    Changed,
    Deleted,
}

/// A path that differs between two checkpoints.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathChange {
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

/// Two checkpoints, opened, with the paths that differ between them.
pub struct CheckpointDiff<'a> {
    pub first: &'a Checkpoint,
    pub last: &'a Checkpoint,
    pub start: Snapshot<'a>,
    pub now: Snapshot<'a>,
    pub changes: Vec<PathChange>,
}

impl Objects {
    pub fn compare<'a>(
        &'a self,
        first: &'a Checkpoint,
        last: &'a Checkpoint,
    ) -> Result<CheckpointDiff<'a>> {
        let start = self.open(first)?;
        let now = self.open(last)?;
        Ok(CheckpointDiff {
            first,
            last,
            changes: start.changes_to(&now),
            start,
            now,
        })
    }

    /// The same for a task that has had follow-ups, which is one comparison for each of its commits.
    /// `None` without commits, or if git has pruned one that was dropped.
    pub fn compare_commits<'a>(
        &'a self,
        first: &'a Checkpoint,
        last: &'a Checkpoint,
        works: &[&LandedWork],
    ) -> Option<Vec<CheckpointDiff<'a>>> {
        let compare = |work: &&LandedWork| {
            let (root, Span { from, to }) = (&work.terms.repository, &work.span);
            let start = self.open_commit(root, from, to).ok()?;
            let now = self.open_commit(root, to, from).ok()?;
            Some(CheckpointDiff {
                first,
                last,
                changes: start.changes_to(&now),
                start,
                now,
            })
        };
        (!works.is_empty()).then(|| works.iter().map(compare).collect())?
    }
}

impl Store {
    /// `None` if no checkpoint holds one of the two. It blocks.
    pub fn changes(&self, before: Content, after: Content) -> Option<Vec<PathChange>> {
        let ledger = self.ledger().ok()?;
        let objects = self.objects(&ledger).ok()?;
        let first = ledger.holding(before)?;
        let last = ledger.holding(after)?;
        let start = objects.open_unshared(first, last).ok()?;
        Some(start.changes_to(&objects.open_unshared(last, first).ok()?))
    }
}

impl Snapshot<'_> {
    /// Sorted by path.
    pub fn changes_to(&self, later: &Self) -> Vec<PathChange> {
        let known = self
            .files
            .iter()
            .filter_map(|(path, entry)| match later.files.get(path) {
                None => Some((path, ChangeKind::Deleted)),
                Some(now) => (now != entry).then_some((path, ChangeKind::Changed)),
            });
        let is_new = |path: &&BString| !self.files.contains_key(*path);
        let added = later.files.keys().filter(is_new);
        let all = known.chain(added.map(|path| (path, ChangeKind::Added)));
        let mut changes = Vec::from_iter(all.map(|(path, kind)| PathChange {
            path: path.clone(),
            kind,
        }));
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes
    }

    /// The same, with the files whose mode alone differs.
    pub(super) fn differences(&self, later: &Self) -> Vec<PathChange> {
        let mut changes = self.changes_to(later);
        let has_new_mode = |(path, entry): &(&BString, &TreeEntry)| {
            let modes = self.mode(path).zip(later.mode(path));
            later.files.get(*path) == Some(entry) && modes.is_some_and(|(old, new)| old != new)
        };
        let files = self.files.iter().filter(has_new_mode);
        changes.extend(files.map(|(path, _)| PathChange {
            path: path.clone(),
            kind: ChangeKind::Changed,
        }));
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes
    }

    /// In git's format, so that `git apply` takes it. git2 prints only the hunks, since its header
    /// for two buffers knows nothing of their modes.
    pub fn diff(&self, later: &Self, path: &BString) -> Result<FileDiff> {
        let old = self.files.get(path);
        let new = later.files.get(path);
        let lacks = |side: &Self| {
            side.is_left_out(path) || side.files.contains_key(path) && !side.holds(path)
        };
        if lacks(self) || lacks(later) {
            let patch =
                format!("# {path:?} differs, and is too large to compare or is not kept\n").into();
            return Ok(FileDiff {
                patch,
                ..FileDiff::default()
            });
        }
        let before = old.map_or(Ok(Vec::new()), |_| self.bytes(path))?;
        let after = new.map_or(Ok(Vec::new()), |_| later.bytes(path))?;
        let mut patch =
            Patch::from_buffers(&before, None, &after, None, Some(&mut DiffOptions::new()))?;
        let (_, insertions, deletions) = patch.line_stats()?;
        let printed = patch.to_buf()?;
        let a = diff_name("a/", path);
        let b = diff_name("b/", path);
        let mut text = format!("diff --git {a} {b}\n{}", modes(old, new));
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

fn modes(old: Option<&TreeEntry>, new: Option<&TreeEntry>) -> String {
    let mode = |entry: &TreeEntry| entry.kind.mode();
    match (old.map(mode), new.map(mode)) {
        (None, Some(new)) => format!("new file mode {new}\n"),
        (Some(old), None) => format!("deleted file mode {old}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
        _ => String::new(),
    }
}

/// A name as git spells it, so that one with a line break cannot pass for a line of the diff.
fn diff_name(prefix: &str, path: &[u8]) -> String {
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
