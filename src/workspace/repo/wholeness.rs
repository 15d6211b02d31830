//! Tells a whole worktree from half of one, and takes the half away.
//!
//! Invariant: a worktree is marked as unfinished before its first file is written or removed, and
//! for as long as it may lack one. So one with no mark, as earlier versions made them, is whole.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use chrono::Utc;

use super::{Error, Result, slots};
use crate::platform::{process, write_atomically};

/// The mark of a worktree that holds nothing worth keeping, since it is being made or removed.
pub struct Unfinished(PathBuf);

impl Unfinished {
    pub fn of(root: &Path) -> Self {
        Self(slots::file_beside(root, "unfinished"))
    }

    pub fn is_set(&self) -> bool {
        self.0.exists()
    }

    /// `checkpoint` is what the worktree is being made from. A restore adds checkpoints of its own,
    /// so after a crash the latest may be the wrong one.
    pub fn set(&self, checkpoint: Option<u32>) -> Result<()> {
        let text = checkpoint.map(|id| id.to_string()).unwrap_or_default();
        write_atomically(&self.0, text).map_err(Error::at(&self.0))
    }

    pub fn checkpoint(&self) -> Option<u32> {
        fs::read_to_string(&self.0).ok()?.parse().ok()
    }

    pub fn clear(&self) -> Result<()> {
        unless_gone(fs::remove_file(&self.0)).map_err(Error::at(&self.0))
    }
}

/// Where git keeps this worktree's HEAD and index.
pub fn git_dir(root: &Path) -> Option<PathBuf> {
    let link = fs::read_to_string(root.join(".git")).ok()?;
    Some(root.join(link.strip_prefix("gitdir: ")?.trim_end()))
}

/// Git writes the index last, so a checkout that was cut short has none. A session may also have
/// put a repository of its own in the place of ours, which is then its work.
pub fn is_whole(root: &Path) -> bool {
    let is_checked_out = git_dir(root).is_some_and(|own| own.join("index").exists());
    (is_checked_out || root.join(".git").is_dir()) && !Unfinished::of(root).is_set()
}

/// Whether a person has asked git to keep it.
pub(super) fn is_locked(root: &Path) -> bool {
    git_dir(root).is_some_and(|own| own.join("locked").exists())
}

/// Moves away the files of a worktree that git has lost, since they may be newer than any
/// checkpoint. Gives where they are now, if there were any.
pub fn set_remains_aside(root: &Path) -> Result<Option<PathBuf>> {
    let has_files = root.read_dir().is_ok_and(|mut all| all.next().is_some());
    if !has_files || Unfinished::of(root).is_set() {
        return Ok(None);
    }
    let aside = root.with_added_extension(format!("remains-{}", Utc::now().timestamp()));
    let moved = fs::rename(root, &aside).and_then(|()| fs::create_dir(root));
    moved.map(|()| Some(aside)).map_err(Error::at(root))
}

/// Ends its processes, and removes its files and git's entry for it. The empty folder stays, and
/// keeps the slot. `git worktree remove` cannot read an entry that is half written. It blocks.
pub(super) fn empty(root: &Path, common_dir: &Path) -> Result<()> {
    process::end_those_of_worktree(root, None);
    let entries = fs::read_dir(common_dir.join("worktrees"));
    let entries = entries.into_iter().flatten().flatten();
    let own = entries
        .map(|entry| entry.path())
        .filter(|entry| is_entry_of(root, entry));
    let files = fs::read_dir(root).into_iter().flatten().flatten();
    for path in own.chain(files.map(|file| file.path())) {
        let removed = match path.symlink_metadata() {
            Ok(found) if found.is_dir() => fs::remove_dir_all(&path),
            _ => fs::remove_file(&path),
        };
        unless_gone(removed).map_err(Error::at(&path))?;
    }
    Ok(())
}

/// Removes it with all that we keep of it. It blocks.
pub(super) fn remove(root: &Path, common_dir: &Path) -> Result<()> {
    let mark = Unfinished::of(root);
    if root.exists() {
        mark.set(None)?;
    }
    empty(root, common_dir)?;
    unless_gone(fs::remove_dir(root)).map_err(Error::at(root))?;
    let note = slots::file_beside(root, slots::NOTE);
    unless_gone(fs::remove_file(&note)).map_err(Error::at(&note))?;
    mark.clear()
}

/// An entry names its worktree's `.git`, by a path that may be relative to the entry.
fn is_entry_of(root: &Path, entry: &Path) -> bool {
    let named = fs::read_to_string(entry.join("gitdir")).unwrap_or_default();
    let link = entry.join(named.trim_end());
    let folder = link.parent().filter(|_| link.ends_with(".git"));
    folder.is_some_and(|folder| {
        folder == root || same_file::is_same_file(folder, root).unwrap_or(false)
    })
}

fn unless_gone(removed: io::Result<()>) -> io::Result<()> {
    removed.or_else(|error| match error.kind() {
        ErrorKind::NotFound => Ok(()),
        _ => Err(error),
    })
}
