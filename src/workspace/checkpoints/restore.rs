//! Puts a checkpoint's files back.
//!
//! Invariant: nothing is replaced or removed that the checkpoint taken just before does not hold.

use std::fs;
use std::path::{Component, Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::objects::files_under;
use super::patterns::{Patterns, is_named};
use super::{
    ChangeKind, Checkpoint, Error, Occasion, PathChange, Point, Result, Snapshot, Store, Why,
};
use crate::model::config::Checkpoints;
use crate::workspace::repo;

/// What a restore did, or would do.
#[derive(Debug)]
pub struct Restoration {
    pub changes: Vec<PathChange>,
    /// These differ, and were left alone because one side's content is in no checkpoint.
    pub left_alone: Vec<BString>,
    /// The checkpoint that holds the folder as it was before.
    pub before: u32,
}

/// The files and folders that a person named. None means all.
#[derive(Default)]
pub struct Paths {
    /// The folder that they were typed in.
    pub base: PathBuf,
    pub named: Vec<PathBuf>,
}

impl Paths {
    /// A notice spells a path from the root, and must work when pasted anywhere. So a path that
    /// names nothing from `base` is tried from the root.
    fn resolve(&self, root: &Path, sides: [&Snapshot; 2]) -> Result<Vec<BString>> {
        let is_known = |folder: &BString| {
            sides
                .iter()
                .flat_map(|side| side.files.keys())
                .any(|path| is_under(path, folder))
        };
        let base = if self.base.starts_with(root) {
            &self.base
        } else {
            root
        };
        let resolve = |path: &PathBuf| {
            let candidates = [
                Some(within(root, &base.join(path))?),
                within(root, &root.join(path)).ok(),
            ];
            let known = candidates.into_iter().flatten().find(is_known);
            known.ok_or_else(|| Error::UnknownPath(path.display().to_string()))
        };
        self.named.iter().map(resolve).collect()
    }
}

impl Store {
    /// With `dry_run`, only the checkpoint is taken.
    pub fn restore(
        &self,
        target: &Checkpoint,
        paths: &Paths,
        settings: &Checkpoints,
        dry_run: bool,
    ) -> Result<Restoration> {
        let root = &target.root;
        let lock = self.lock()?;
        let ledger = self.ledger()?;
        let objects = self.objects(&ledger)?;
        let then = objects.open(target)?;
        fs::create_dir_all(root).map_err(Error::at(root))?;
        let occasion = Occasion {
            folder: root,
            // A restore begins with a checkpoint, and must work even if the store is full.
            settings: &Checkpoints {
                max_store_size: u64::MAX / 2,
                ..settings.clone()
            },
            run: ledger.find(Point::Latest)?.run,
            phase: ledger.openings.last().map_or(0, |opening| opening.phase),
            why: Why::Restore,
        };
        let targeted = Vec::from_iter(then.files.keys().cloned());
        self.keep(&lock, &occasion, &targeted)?;
        let before = self.ledger()?.find(Point::Latest)?.clone();
        let now = objects.open(&before)?;

        let wanted = paths.resolve(root, [&now, &then])?;
        let restoration = self.plan(&now, &then, &wanted, before.id);
        let changes = &restoration.changes;
        for change in changes {
            require_possible(change, root, changes, &then)?;
        }
        if !dry_run {
            // A deleted file may be in the way of a restored one, so deletions go first.
            let mut in_order = Vec::from_iter(changes);
            in_order.sort_by_key(|change| change.kind != ChangeKind::Deleted);
            for change in in_order {
                apply(change, root, &then)?;
            }
            self.keep(&lock, &occasion, &[])?;
        }
        Ok(restoration)
    }

    fn plan(
        &self,
        now: &Snapshot,
        then: &Snapshot,
        wanted: &[BString],
        before: u32,
    ) -> Restoration {
        let ignored = self.ignored_by(then);
        let mut changes = now.changes_to(then);
        changes.retain(|change| {
            // A file on the way to a wanted path has to give way to its folder.
            let is_wanted =
                |folder: &BString| is_under(&change.path, folder) || is_under(folder, &change.path);
            // A checkpoint lacks ignored files, so such a file may be older than it and must stay.
            let may_be_older = change.kind == ChangeKind::Deleted && ignored.matches(&change.path);
            (wanted.is_empty() || wanted.iter().any(is_wanted)) && !may_be_older
        });
        let is_left_out = |change: &mut PathChange| {
            now.is_left_out(&change.path) || then.is_left_out(&change.path)
        };
        let left_alone = changes
            .extract_if(.., is_left_out)
            .map(|change| change.path)
            .collect();
        Restoration {
            changes,
            left_alone,
            before,
        }
    }

    fn ignored_by(&self, snapshot: &Snapshot) -> Patterns {
        let mut patterns = Patterns::default();
        let excludes = fs::read_to_string(self.excludes()).unwrap_or_default();
        patterns.add(b"exclude", excludes.lines());
        let paths = snapshot.files.keys();
        for path in paths.filter(|path| is_named(path, ".gitignore")) {
            let rules = snapshot.bytes(path).unwrap_or_default();
            patterns.add(path, rules.to_str_lossy().lines());
        }
        patterns
    }
}

/// Finds before the first write what would otherwise stop the restore halfway.
fn require_possible(
    change: &PathChange,
    root: &Path,
    all: &[PathChange],
    then: &Snapshot,
) -> Result<()> {
    if change.kind == ChangeKind::Deleted {
        return Ok(());
    }
    then.bytes(&change.path)?;
    let is_removed = |path: &Path| {
        let path = repo::path_bytes(path);
        all.binary_search_by(|other| other.path.cmp(&path))
            .is_ok_and(|place| all[place].kind == ChangeKind::Deleted)
    };
    let path = change.path.to_path_lossy();
    let is_folder = |path: &Path| {
        root.join(path)
            .symlink_metadata()
            .map(|found| found.is_dir())
            .ok()
    };
    let above: Vec<_> = path.ancestors().skip(1).collect();
    let obstacles = match above
        .into_iter()
        .rev()
        .find(|folder| is_folder(folder) == Some(false))
    {
        Some(file) => vec![file.to_owned()],
        None if is_folder(&path) == Some(true) => files_in(root, &path),
        None => Vec::new(),
    };
    match obstacles.iter().find(|path| !is_removed(path)) {
        Some(obstacle) => Err(Error::InTheWay(repo::path_bytes(obstacle).to_string())),
        None => Ok(()),
    }
}

fn files_in(root: &Path, folder: &Path) -> Vec<PathBuf> {
    let files = files_under(&root.join(folder));
    files
        .iter()
        .filter_map(|file| Some(file.strip_prefix(root).ok()?.to_owned()))
        .collect()
}

fn apply(change: &PathChange, root: &Path, then: &Snapshot) -> Result<()> {
    if change.kind != ChangeKind::Deleted {
        return then.write(&change.path, root);
    }
    let file = root.join(change.path.to_path_lossy());
    fs::remove_file(&file).map_err(Error::at(&file))?;
    for folder in file
        .ancestors()
        .skip(1)
        .take_while(|folder| *folder != root)
    {
        // This fails, as it should, for a folder that holds anything else.
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}

fn is_under(path: &[u8], folder: &[u8]) -> bool {
    folder.is_empty()
        || path
            .strip_prefix(folder)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(b"/"))
}

/// The path from `root`. The disk is not asked, since the file may be gone, or be a link.
fn within(root: &Path, path: &Path) -> Result<BString> {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            part => plain.push(part),
        }
    }
    let outside = |_| Error::Outside {
        path: path.into(),
        root: root.into(),
    };
    plain
        .strip_prefix(root)
        .map(repo::path_bytes)
        .map_err(outside)
}
