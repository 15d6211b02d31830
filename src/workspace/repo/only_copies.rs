//! Moves the files that exist nowhere else out of a worktree that is about to be removed. Git vouches
//! for the rest, but knows nothing of those that it ignores.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use chrono::Utc;

use super::{Error, Result, ignored, slots};
use crate::platform::Home;
use crate::platform::copying::{copy_file, last_change, set_modified};
use crate::workspace::ignored::{is_made_again, is_passing};

/// Notes that all that the worktree has by now was brought or made for it, and can be again. Without
/// the note, more files are kept than need be.
pub fn note_as_furnished(root: &Path) {
    let _ = set_modified(&slots::file_beside(root, slots::NOTE), SystemTime::now());
}

/// Gives the folder that has them now, if there were any. It blocks.
pub(super) fn set_aside(root: &Path, home: &Home) -> Result<Option<PathBuf>> {
    let files = find(root);
    if files.is_empty() {
        return Ok(None);
    }
    let name = root.file_name().unwrap_or_default().display();
    let folder = home
        .join("kept")
        .join(format!("{name}-{}", Utc::now().timestamp_millis()));
    Home::at(&folder).create().map_err(Error::at(&folder))?;
    for path in files {
        let from = root.join(&path);
        carry(&from, &folder.join(path)).map_err(Error::at(&from))?;
    }
    Ok(Some(folder))
}

/// The ignored files that were written since the set-up and that no tool makes again, and the `.git`
/// of each repository among them.
fn find(root: &Path) -> Vec<PathBuf> {
    let note = slots::file_beside(root, slots::NOTE).metadata();
    let furnished = note.and_then(|note| note.modified()).ok();
    let is_written = |found: &Metadata| furnished.is_none_or(|at| last_change(found) >= at);
    let mut files = Vec::new();
    let mut waiting = ignored(root);
    while let Some(path) = waiting.pop() {
        let place = root.join(&path);
        let Ok(found) = place.symlink_metadata() else {
            continue;
        };
        if found.is_dir() && path.ends_with(".git") {
            files.extend(is_written(&found).then_some(path));
        } else if is_made_again(&place, found.is_dir()) {
            continue;
        } else if found.is_dir() {
            let entries = place.read_dir().into_iter().flatten().flatten();
            waiting.extend(entries.map(|entry| path.join(entry.file_name())));
        } else if found.is_file() && found.len() > 0 && is_written(&found) {
            files.push(path);
        }
    }
    // A database's journal goes with it, but logs alone are worth no folder.
    if files.iter().all(|path| is_passing(path)) {
        files.clear();
    }
    files
}

fn carry(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::rename(from, to).or_else(|_| copy_file(from, to, &from.metadata()?))
}
