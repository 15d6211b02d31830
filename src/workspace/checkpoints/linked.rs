//! Keeps the objects of the person's repositories. Git never changes an object's file, so a hard link
//! keeps it through a collection or the deletion of `.git`, and takes no room.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::objects::{DRAFT, files_under};
use super::store::entries;
use super::{Ledger, Store};
use crate::model::Time;
use crate::platform::copying::{copy_file, remove_folder};
use crate::platform::rename;
use crate::workspace::repo;

const FOLDER: &str = "linked";

impl Store {
    /// The folder for the objects that a repository, given by its path from the root, had in a run.
    pub(super) fn linked_folder(&self, run: Time, repository: &[u8]) -> PathBuf {
        self.linked_in(run)
            .join(&blake3::hash(repository).to_hex()[..16])
    }

    fn linked_in(&self, run: Time) -> PathBuf {
        self.path()
            .join(FOLDER)
            .join(run.timestamp_millis().to_string())
    }

    pub(super) fn linked_folders(&self) -> impl Iterator<Item = PathBuf> {
        entries(&self.path().join(FOLDER)).flat_map(|run| entries(&run))
    }

    pub(super) fn unlink_ended_runs(&self, ledger: &Ledger) {
        let is_needed = |folder: &Path| {
            ledger
                .checkpoints
                .iter()
                .any(|point| self.linked_in(point.run) == folder)
        };
        for folder in entries(&self.path().join(FOLDER)).filter(|folder| !is_needed(folder)) {
            let _ = remove_folder(&folder);
        }
    }
}

/// The folders that hold a repository's objects: its own, and those that it borrows from.
pub(super) fn object_folders(top: &Path) -> Vec<PathBuf> {
    let Some(own) = repo::git_path(top, "objects") else {
        return Vec::new();
    };
    let alternates = fs::read_to_string(own.join("info/alternates")).unwrap_or_default();
    let borrowed = Vec::from_iter(alternates.lines().map(|line| own.join(line)));
    [own].into_iter().chain(borrowed).collect()
}

/// Gives `to` every object of the folders `from`. Those that cannot be linked, as on another file
/// system, are copied if all of them fit in `room`. Returns the bytes that were copied.
pub(super) fn link_objects(from: &[PathBuf], to: &Path, room: u64) -> io::Result<u64> {
    let mut unlinked = Vec::new();
    for folder in from {
        let mut files = files_under(folder);
        // Git takes a pack for whole once its index is there.
        files.sort_by_key(|file| file.extension().is_some_and(|ending| ending == "idx"));
        for file in files {
            let Some(name) = file
                .strip_prefix(folder)
                .ok()
                .filter(|name| is_object_file(name))
            else {
                continue;
            };
            let link = to.join(name);
            fs::create_dir_all(link.parent().unwrap_or(to))?;
            // A file that is gone by now was packed meanwhile.
            if fs::hard_link(&file, &link).is_err()
                && !link.exists()
                && let Ok(metadata) = file.metadata()
            {
                unlinked.push((file, link, metadata));
            }
        }
    }
    let bytes = unlinked.iter().map(|(.., metadata)| metadata.len()).sum();
    if bytes > room {
        return Err(io::ErrorKind::StorageFull.into());
    }
    let draft = to.join(DRAFT);
    for (file, link, metadata) in unlinked {
        let _ = fs::remove_file(&draft);
        copy_file(&file, &draft, &metadata)?;
        rename(&draft, &link)?;
    }
    Ok(bytes)
}

/// A loose object, or part of a pack. The rest are drafts, and caches that git does without.
fn is_object_file(name: &Path) -> bool {
    let name = repo::path_bytes(name);
    let is_loose = name
        .iter()
        .all(|byte| byte.is_ascii_hexdigit() || *byte == b'/');
    let is_packed = [".pack", ".idx", ".promisor"]
        .iter()
        .any(|ending| name.ends_with(ending.as_bytes()));
    is_loose || is_packed && !name.starts_with(b"pack/.") && name.starts_with(b"pack/")
}
