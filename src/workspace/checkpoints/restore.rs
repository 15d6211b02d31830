//! Puts a checkpoint's files back.
//!
//! Invariant: nothing is replaced or removed that the checkpoint taken just before does not hold.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::belongings::Belongings;
use super::losses::Noting;
use super::objects::files_under;
use super::patterns::{Patterns, is_named};
use super::planner::Planner;
use super::store::{StoreLock, entries};
use super::take::Care;
use super::{
    ChangeKind, Checkpoint, Error, Ledger, Objects, Occasion, PathChange, Point, Result, Snapshot,
    Store, Why, large,
};
use crate::model::config::Checkpoints;
use crate::model::losses::Losses;
use crate::workspace::repo::{self, is_under};

/// What a restore did, or would do.
#[derive(Debug)]
pub struct Restoration {
    pub changes: Vec<PathChange>,
    /// The branches, tags, stashes and staged versions that are back, by their names.
    pub history: Vec<String>,
    /// These differ, and stay as they are.
    pub left_alone: Vec<(BString, LeftAlone)>,
    /// The checkpoint that holds the folder as it was before.
    pub before: u32,
    /// An earlier restore was cut short, so this one may rightly find nothing left to do.
    pub completes_earlier: bool,
    /// What the latest run has still lost of the person's, if the restore was in its folder.
    pub losses: Option<Losses>,
}

/// Why a file is not restored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeftAlone {
    LaterWork,
    /// The content of one side is in no checkpoint.
    NotKept,
}

/// Which files a restore is for.
#[derive(Default)]
pub struct Paths {
    /// The folder that they were typed in.
    pub base: PathBuf,
    /// The files and folders that a person named. If there are none, `scope` decides.
    pub named: Vec<PathBuf>,
    pub scope: Scope,
}

/// What a restore takes if no path is named. Each brings back the history that was lost too.
#[derive(Clone, Default, PartialEq)]
pub enum Scope {
    /// The work and the ignored files that are missing, but for what the person has changed since.
    #[default]
    Sessions,
    /// Only what the person has lost.
    Losses,
    /// Every file but these, for a worktree that is made again or rewound.
    AllBut(BTreeSet<BString>),
}

impl Paths {
    /// A notice spells a path from the root, and must work when pasted anywhere. So a path that
    /// names nothing from `base` is tried from the root.
    pub(super) fn resolve(&self, root: &Path, sides: [&Snapshot; 2]) -> Result<Vec<BString>> {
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
    /// Writes a checkpoint's files, or the named ones, into a new folder.
    pub fn restore_into(
        &self,
        target: &Checkpoint,
        paths: &Paths,
        folder: &Path,
    ) -> Result<Restoration> {
        if folder
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_some())
        {
            return Err(Error::NotEmpty(folder.into()));
        }
        let objects = self.objects(&self.ledger()?)?;
        let then = objects.open_all(target, None)?;
        let wanted = paths.resolve(&target.root, [&then, &then])?;
        let mut done = Restoration::from_checkpoint(target.id);
        fs::create_dir_all(folder).map_err(Error::at(folder))?;
        let is_wanted =
            |path: &&BString| wanted.is_empty() || wanted.iter().any(|top| is_under(path, top));
        for path in then.files.keys().filter(is_wanted).cloned() {
            if then.holds(&path) {
                then.write(&path, folder)?;
                done.changes.push(PathChange {
                    path,
                    kind: ChangeKind::Added,
                });
            } else {
                done.left_alone.push((path, LeftAlone::NotKept));
            }
        }
        Ok(done)
    }

    /// With `dry_run`, only the checkpoint is taken.
    pub fn restore(
        &self,
        target: &Checkpoint,
        paths: &Paths,
        settings: &Checkpoints,
        dry_run: bool,
    ) -> Result<Restoration> {
        let root = &target.root;
        if !root.exists() && self.is_our_checkout(root) {
            return Err(Error::WorktreeGone(root.clone()));
        }
        let lock = self.lock()?;
        let earlier = self.ledger()?;
        let objects = self.objects(&earlier)?;
        let then = objects.open_all(target, None)?;
        fs::create_dir_all(root).map_err(Error::at(root))?;
        let latest = earlier.find(Point::Latest)?;
        let occasion = Occasion {
            folder: root,
            // A restore begins with a checkpoint, and must work even if the store is full.
            settings: &Checkpoints {
                max_store_size: u64::MAX / 2,
                ..settings.clone()
            },
            run: latest.run,
            phase: earlier.openings.last().map_or(0, |opening| opening.phase),
            why: Why::Restore,
        };
        // Neither what a restore left half done nor a fresh checkout is anybody's work.
        let is_persons = !earlier.is_restoring && !matches!(paths.scope, Scope::AllBut(_));
        let mut ledger = self.keep_before(&lock, &occasion, is_persons, &then)?;
        let before = ledger.find(Point::Latest)?.clone();
        let now = objects.open_all(&before, None)?;
        let belongings = Belongings::of(target, &earlier, &objects);
        let lost = belongings
            .as_ref()
            .map(|own| objects.lost_files(&ledger, target, own));
        let lost = lost.transpose()?.into_iter().flatten();
        let planner = Planner {
            now: &now,
            then: &then,
            wanted: paths.resolve(root, [&now, &then])?,
            scope: &paths.scope,
            lost: lost.map(|(path, _)| path).collect(),
            outdated: objects.outdated(&ledger, target, &paths.scope)?,
            later: objects.changed_by_person(&ledger, target)?,
            ignored: self.ignored_by(&then),
            root,
        };
        let mut done = Restoration::from_checkpoint(before.id);
        done.completes_earlier = earlier.is_restoring;
        for change in planner.changes() {
            let path = &change.path;
            let is_kept = change.kind == ChangeKind::Deleted || then.holds(path);
            if planner.is_later_work(path) {
                done.left_alone.push((change.path, LeftAlone::LaterWork));
            } else if is_kept
                && (change.kind == ChangeKind::Added
                    || dry_run
                    || can_undo(&objects, &mut ledger, &now, path))
            {
                done.changes.push(change);
            } else {
                done.left_alone.push((change.path, LeftAlone::NotKept));
            }
        }
        for change in &done.changes {
            require_possible(change, root, &done.changes)?;
        }
        if !dry_run {
            ledger.is_restoring = true;
            self.save(&lock, &ledger)?;
            apply_all(&done.changes, root, &then)?;
        }
        if let Some(belongings) = belongings.filter(|_| paths.named.is_empty()) {
            done.history = self.restore_history(target, &belongings, dry_run)?;
        }
        if !dry_run {
            self.keep(&lock, &occasion, Care::Also(&[]))?;
            let mut ledger = self.ledger()?;
            ledger.is_restoring = false;
            done.losses = self.note_what_is_back(&mut ledger, root)?;
            self.save(&lock, &ledger)?;
        }
        Ok(done)
    }

    /// Takes the checkpoint that undoes a restore of `then`, and gives the ledger with it.
    fn keep_before(
        &self,
        lock: &StoreLock,
        occasion: &Occasion,
        is_persons: bool,
        then: &Snapshot,
    ) -> Result<Ledger> {
        let known = self.ledger()?.checkpoints.len();
        self.keep(lock, occasion, Care::Also(&[]))?;
        let mut ledger = self.ledger()?;
        if let Some(added) = ledger.checkpoints.get_mut(known) {
            added.is_persons = is_persons;
            self.save(lock, &ledger)?;
        }
        // A file may be there and not be listed, as in a build folder that is ignored by now.
        let now = then.objects.open_all(ledger.find(Point::Latest)?, None)?;
        let is_unlisted = |path: &&BString| {
            !now.files.contains_key(*path) && is_spelled_so(occasion.folder, path)
        };
        let unlisted = Vec::from_iter(then.files.keys().filter(is_unlisted).cloned());
        if !unlisted.is_empty() {
            self.keep(lock, occasion, Care::Also(&unlisted))?;
        }
        self.ledger()
    }

    /// Only what was gone when a turn ended, so what the person has deleted since stays deleted.
    fn restore_history(
        &self,
        target: &Checkpoint,
        belongings: &Belongings,
        dry_run: bool,
    ) -> Result<Vec<String>> {
        let mut names = Vec::new();
        let Some(noted) = &target.lost else {
            return Ok(names);
        };
        for repository in &belongings.repositories {
            let mut lost = repository.lost(&target.root);
            lost.retain(|(name, _)| noted.history.contains(name));
            if dry_run || lost.is_empty() {
                names.extend(lost.into_iter().map(|(name, _)| name));
            } else {
                let linked = self.linked_folder(target.run, &repository.folder);
                names.extend(repository.bring_back(&target.root, linked, &lost)?);
            }
        }
        Ok(names)
    }

    /// Gives what the latest run has still lost, if it worked in `root`.
    fn note_what_is_back(&self, ledger: &mut Ledger, root: &Path) -> Result<Option<Losses>> {
        let start = ledger.find(Point::Start)?.id;
        let is_open =
            |point: &&Checkpoint| point.root == root && (point.lost.is_some() || point.id == start);
        let open = Vec::from_iter(
            ledger
                .checkpoints
                .iter()
                .filter(is_open)
                .map(|point| point.id),
        );
        let mut of_latest_run = None;
        for id in open {
            let losses = self.note_losses(ledger, Point::Id(id), Noting::OnlyKnown)?;
            of_latest_run = of_latest_run.or((id == start).then_some(losses));
        }
        Ok(of_latest_run)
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

impl Objects {
    /// What a restore has replaced, so that it can be undone. In a worktree that is made again, what
    /// had changed since the first set-up, since the new set-up may have given the rest other ports.
    fn outdated(
        &self,
        ledger: &Ledger,
        target: &Checkpoint,
        scope: &Scope,
    ) -> Result<BTreeSet<BString>> {
        let first = ledger
            .checkpoints
            .iter()
            .find(|point| point.run == target.run);
        match scope {
            Scope::AllBut(_) => self.changed_between(first.unwrap_or(target), target),
            Scope::Sessions | Scope::Losses => self.changed_by_restores(ledger, target),
        }
    }
}

impl Restoration {
    pub fn has_changed_anything(&self) -> bool {
        !self.changes.is_empty() || !self.history.is_empty()
    }

    fn from_checkpoint(before: u32) -> Self {
        Self {
            changes: Vec::new(),
            history: Vec::new(),
            left_alone: Vec::new(),
            before,
            completes_earlier: false,
            losses: None,
        }
    }
}

/// Whether the file as it is now can be had back. A large one is copied for that.
fn can_undo(objects: &Objects, ledger: &mut Ledger, now: &Snapshot, path: &BString) -> bool {
    if let Some(before) = ledger
        .checkpoints
        .last_mut()
        .filter(|_| now.is_left_out(path))
        && let Ok(bytes) = objects
            .large
            .keep(&before.root, path, &now.files[path], u64::MAX)
    {
        before.large.insert(large::name_for(path, &now.files[path]));
        ledger.bytes += bytes;
    }
    now.holds(path)
}

/// Whether something is there under this very spelling. A file system that ignores case finds a file
/// under others too.
fn is_spelled_so(root: &Path, path: &BString) -> bool {
    let path = path.to_path_lossy();
    let is_listed = |part: &Path| {
        let folder = root.join(part.parent().unwrap_or(part));
        entries(&folder).any(|entry| entry.file_name() == part.file_name())
    };
    root.join(&path).symlink_metadata().is_ok()
        && path
            .ancestors()
            .take_while(|part| part.file_name().is_some())
            .all(is_listed)
}

/// Finds before the first write what would otherwise stop the restore halfway.
fn require_possible(change: &PathChange, root: &Path, all: &[PathChange]) -> Result<()> {
    if change.kind == ChangeKind::Deleted {
        return Ok(());
    }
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

/// A deleted file may be in the way of a restored one, so deletions go first.
fn apply_all(changes: &[PathChange], root: &Path, then: &Snapshot) -> Result<()> {
    let is_deletion = |change: &&PathChange| change.kind == ChangeKind::Deleted;
    let mut deleted = changes.iter().filter(is_deletion);
    deleted.try_for_each(|change| remove(&change.path, root))?;
    let mut written = changes.iter().filter(|change| !is_deletion(change));
    written.try_for_each(|change| then.write(&change.path, root))
}

fn remove(path: &BString, root: &Path) -> Result<()> {
    let file = root.join(path.to_path_lossy());
    match fs::remove_file(&file) {
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(Error::at(&file)(error)),
        Ok(()) | Err(_) => {}
    }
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

/// The path from `root`. The disk is not asked, since the file may be gone, or be a link.
fn within(root: &Path, path: &Path) -> Result<BString> {
    let outside = |_| Error::Outside {
        path: path.into(),
        root: root.into(),
    };
    repo::without_dots(path)
        .strip_prefix(root)
        .map(repo::path_bytes)
        .map_err(outside)
}
