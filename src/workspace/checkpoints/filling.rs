//! Puts a listing's content into a store. When room is short, what no commit holds comes first.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use git2::{ObjectType, Odb};

use super::belongings::Belongings;
use super::index::{FileIndex, Indexer, Shortage, lfs_patterns};
use super::linked::{link_objects, object_folders};
use super::store::StoreLock;
use super::take::Care;
use super::{EntryKind, Error, Ledger, Occasion, Result, Store, Why, large};
use crate::platform::free_space;
use crate::workspace::repo::{self, Listed};

/// A checkpoint writes up to this much, which takes a few seconds. Past it, it uses git's objects.
const MOST_WRITTEN_FILES: usize = 10_000;
const MOST_WRITTEN_BYTES: u64 = 200 << 20;
/// Left free for the session's own work, and for the log.
const SPARE_DISK_BYTES: u64 = 200 << 20;

/// One checkpoint's use of a store.
pub(super) struct Filling<'a> {
    pub store: &'a Store,
    pub lock: &'a StoreLock,
    pub root: &'a Path,
    pub occasion: &'a Occasion<'a>,
    pub care: Care<'a>,
    pub ledger: &'a mut Ledger,
}

/// What one filling has kept, and what it could not.
#[derive(Default)]
pub(super) struct Filled {
    pub has_changed: bool,
    /// The id of their blob.
    pub belongings: Option<String>,
    /// The names of the copies.
    pub large: BTreeSet<String>,
    pub lacking: Vec<(Shortage, BString)>,
    pub is_partial: bool,
    /// Git's objects could not be kept.
    pub borrows: bool,
}

impl Filling<'_> {
    pub fn fill(mut self, index: &mut FileIndex, listed: Vec<Listed>) -> Result<Filled> {
        let root = self.root;
        let repository = self.store.repository()?;
        let in_lfs = lfs_patterns(root, &listed);
        let mut indexer = Indexer::new(root, self.occasion.settings.max_file_size, &in_lfs);
        let mut large = Vec::new();
        if self.care == Care::Belongings {
            let is_large =
                |file: &&Listed| file.stat.kind() != EntryKind::LeftOut && indexer.is_large(file);
            large.extend(listed.iter().filter(is_large).cloned());
        }
        let mut changes = index.update(listed);
        let small = changes
            .stale
            .iter()
            .map(|(_, file)| file)
            .filter(|file| !indexer.is_large(file));
        let bytes = small.clone().map(|file| file.stat.length).sum();
        self.make_room(bytes)?;
        let is_much =
            changes.stale.len() > MOST_WRITTEN_FILES || bytes > MOST_WRITTEN_BYTES.min(self.room());
        let belongings = match self.care {
            Care::Belongings => Belongings::read(root, &index.layout),
            Care::Also(_) if is_much => Belongings::files_in(root),
            Care::Also(_) => Belongings::default(),
        };
        let is_only_here = |file: &Listed| file.is_ignored || belongings.is_uncommitted(&file.path);
        let mut reserved: u64 = small
            .filter(|file| is_only_here(file))
            .map(|file| file.stat.length)
            .sum();
        // The session's work needs room too.
        reserved += self.occasion.settings.max_store_size / 10;

        let mut filled = Filled::default();
        // Without git, nothing is committed.
        large.retain(|file| is_only_here(file) || !repo::is_top(root));
        large.sort_by_key(|file| (file.is_ignored, file.stat.length));
        for file in large {
            let entry = file.stat.outline();
            let room = self.room().saturating_sub(reserved);
            match self
                .store
                .large_files()
                .keep(root, &file.path, &entry, room)
            {
                Ok(bytes) => {
                    self.ledger.bytes += bytes;
                    filled.large.insert(large::name_for(&file.path, &entry));
                }
                Err(shortage) => filled.lacking.push((shortage, file.path)),
            }
        }
        let own = BString::default();
        let mut tops = BTreeSet::from_iter(
            belongings
                .repositories
                .iter()
                .map(|history| &history.folder),
        );
        tops.extend(is_much.then_some(&own));
        let mut lenders = Vec::new();
        for top in tops {
            lenders.extend(self.keep_objects(top, reserved, &mut filled));
        }
        // The person's checkout is kept for each task of a night, so it is never written out whole.
        let is_guard = self.care == Care::Belongings && self.occasion.why == Why::Command;
        indexer.odb = Some(repository.odb()?);
        if is_much || is_guard {
            let lender = Odb::new()?;
            for folder in lenders {
                lender.add_disk_alternate(&folder.to_string_lossy())?;
            }
            indexer.lender = Some(lender);
            if filled.borrows {
                let files = changes
                    .stale
                    .iter()
                    .map(|(_, file)| file)
                    .filter(|file| is_only_here(file));
                indexer.never_lent = files.map(|file| file.path.clone()).collect();
            }
        }
        indexer.room = self.room();
        changes.stale.sort_by_cached_key(|(_, file)| {
            (!is_only_here(file), is_much.then_some(file.stat.length))
        });
        filled.has_changed = indexer.read(index, changes)?;
        self.ledger.bytes += indexer.written;
        filled.is_partial = indexer.is_partial;
        filled.lacking.append(&mut indexer.lacking);
        if self.care == Care::Belongings {
            let json =
                serde_json::to_vec(&belongings).map_err(|error| Error::at(root)(error.into()))?;
            filled.belongings = Some(
                repository
                    .odb()?
                    .write(ObjectType::Blob, &json)?
                    .to_string(),
            );
        }
        Ok(filled)
    }

    /// Keeps the objects of the repository at `top`, and gives the folders in which they are found.
    fn keep_objects(&mut self, top: &BString, reserved: u64, filled: &mut Filled) -> Vec<PathBuf> {
        let folders = object_folders(&self.root.join(top.to_path_lossy()));
        let linked = self.store.linked_folder(self.occasion.run, top);
        match link_objects(&folders, &linked, self.room().saturating_sub(reserved)) {
            Ok(bytes) => {
                self.ledger.bytes += bytes;
                Vec::from_iter(linked.is_dir().then_some(linked))
            }
            Err(_) => {
                filled.borrows = true;
                self.ledger.lenders.retain(|known| !folders.contains(known));
                self.ledger.lenders.extend_from_slice(&folders);
                folders
            }
        }
    }

    /// How many more bytes the store may take.
    fn room(&self) -> u64 {
        let free = free_space(self.store.path()).unwrap_or(u64::MAX);
        // The person's files cannot be made again, so they may always take half of the free space.
        let spare = match self.care {
            Care::Also(_) if self.occasion.why != Why::Restore => SPARE_DISK_BYTES,
            _ => SPARE_DISK_BYTES.min(free / 2),
        };
        self.room_in_store().min(free.saturating_sub(spare))
    }

    fn room_in_store(&self) -> u64 {
        let used = self.ledger.bytes.saturating_sub(self.ledger.inherited);
        self.occasion.settings.max_store_size.saturating_sub(used)
    }

    fn make_room(&mut self, bytes: u64) -> Result<()> {
        let could_fit = bytes <= self.occasion.settings.max_store_size;
        if bytes > self.room_in_store() && could_fit && self.ledger.thin() {
            self.store.pack(self.lock, self.ledger, true)?;
        }
        Ok(())
    }
}
