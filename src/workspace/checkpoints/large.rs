//! Copies of files that are too large for a tree, which knows them only by their size and time.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;

use super::index::{MOST_READINGS, Shortage};
use super::objects::{DRAFT, TreeEntry};
use super::store::entries;
use super::{Ledger, Store};
use crate::platform::copying::{copy_file, set_modified, size_on_disk};
use crate::platform::{FileStat, rename};

const FOLDER: &str = "large";

/// A store's copies. They are clones where the file system can, and never change.
pub(super) struct LargeFiles {
    pub folder: PathBuf,
    store: Store,
}

impl Store {
    pub(super) fn large_files(&self) -> LargeFiles {
        LargeFiles {
            folder: self.path().join(FOLDER),
            store: self.clone(),
        }
    }
}

/// The name of the copy of a file as it was when a tree had this entry for it.
pub(super) fn name_for(path: &[u8], entry: &TreeEntry) -> String {
    blake3::hash(&[path, &entry.id].concat()).to_hex()[..32].into()
}

impl LargeFiles {
    pub fn copy_of(&self, path: &[u8], entry: &TreeEntry) -> PathBuf {
        self.folder.join(name_for(path, entry))
    }

    /// Makes sure of a copy, if that fits in `room`. Returns the bytes that it took.
    pub fn keep(
        &self,
        root: &Path,
        path: &[u8],
        entry: &TreeEntry,
        room: u64,
    ) -> Result<u64, Shortage> {
        let copy = self.copy_of(path, entry);
        let file = root.join(path.to_path_lossy());
        let unreadable = |_| Shortage::Unreadable;
        fs::create_dir_all(&self.folder).map_err(|_| Shortage::Room)?;
        // Each task of a night has a store of the same checkout, and one copy serves them all.
        let is_shared =
            |other: Store| fs::hard_link(other.large_files().copy_of(path, entry), &copy).is_ok();
        if copy.exists() || self.store.neighbours().any(is_shared) {
            return Ok(0);
        }
        let draft = self.folder.join(DRAFT);
        for _ in 0..MOST_READINGS {
            let before = file.symlink_metadata().map_err(unreadable)?;
            if !before.is_file() {
                return Err(Shortage::Unreadable);
            }
            if size_on_disk(&before) > room {
                return Err(Shortage::Room);
            }
            let _ = fs::remove_file(&draft);
            copy_file(&file, &draft, &before).map_err(unreadable)?;
            let outline = |metadata| FileStat::from(metadata).outline();
            if file.symlink_metadata().ok().map(outline) == Some(outline(before.clone())) {
                let dated = before
                    .modified()
                    .and_then(|time| set_modified(&draft, time));
                dated
                    .and_then(|()| rename(&draft, &copy))
                    .map_err(unreadable)?;
                return Ok(size_on_disk(&before));
            }
        }
        let _ = fs::remove_file(&draft);
        Err(Shortage::Changing)
    }

    /// The file gets its time back too, so that a scan takes it for the same.
    pub fn give_back(&self, path: &[u8], entry: &TreeEntry, to: &Path) -> io::Result<()> {
        let copy = self.copy_of(path, entry);
        let metadata = copy.metadata()?;
        copy_file(&copy, to, &metadata)?;
        set_modified(to, metadata.modified()?)
    }

    /// Removes the copies that no checkpoint needs.
    pub fn keep_only(&self, ledger: &Ledger) {
        let names = ledger.checkpoints.iter().flat_map(|point| &point.large);
        let needed: HashSet<_> = names.map(|name| self.folder.join(name)).collect();
        for copy in entries(&self.folder).filter(|copy| !needed.contains(copy)) {
            let _ = fs::remove_file(copy);
        }
    }
}
