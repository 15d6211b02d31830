//! Indexes a folder as git trees. It reads only the files that have changed since the last index.

mod cache;

use std::collections::HashSet;
use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use bstr::{BString, ByteSlice, ByteVec};
use git2::{ObjectType, Odb, OdbLookupFlags, Oid};

use super::Result;
use super::modes::Modes;
use super::objects::{self, EntryKind, Id, TreeEntry};
use super::patterns::{Patterns, is_named};
use crate::platform::{FileStat, FileType};
use crate::workspace::repo::{Layout, Listed};

/// Some file systems keep times in steps of two seconds, so a file that is younger than that may
/// change again and keep its stamp.
const SETTLES_IN: Duration = Duration::from_secs(2);
/// Files that are not read by then are left out, and the next scan takes them up.
const LONGEST_READING: Duration = Duration::from_secs(30);
/// How often a file is read, if it keeps changing meanwhile.
pub(super) const MOST_READINGS: usize = 3;

/// A folder's files with their ids.
#[derive(Default)]
pub(super) struct FileIndex {
    /// Names the folder and the settings that it holds for.
    key: String,
    /// Sorted by path.
    files: Vec<IndexedFile>,
    pub layout: Layout,
    /// Of the work.
    pub tree: Id,
    /// The tree of the ignored files, and the blob of the `Modes`.
    pub ignored: Id,
    pub modes: Id,
    /// The ids of all its trees, sorted.
    trees: Vec<Id>,
}

#[derive(Debug, PartialEq)]
struct IndexedFile {
    path: BString,
    /// `None` if it must be read again even if it looks the same.
    stamp: Option<u64>,
    entry: TreeEntry,
    mode: u16,
    is_ignored: bool,
}

/// Why a checkpoint lacks a file's content, or may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub(super) enum Shortage {
    #[strum(
        to_string = "for which there is no room (raise checkpoints.maxStoreSize, or free the disk)"
    )]
    Room,
    #[strum(to_string = "that could not be read")]
    Unreadable,
    #[strum(to_string = "that kept changing while being read")]
    Changing,
}

impl FileStat {
    pub(super) fn kind(&self) -> EntryKind {
        match self.file_type {
            FileType::Plain if self.mode & 0o100 != 0 => EntryKind::Executable,
            FileType::Plain => EntryKind::Plain,
            FileType::Link => EntryKind::Link,
            // Opening a pipe or a device could block for ever.
            FileType::Special | FileType::Folder => EntryKind::LeftOut,
        }
    }

    /// How a checkpoint knows the file if it does not read it.
    pub(super) fn outline(&self) -> TreeEntry {
        let age = self.modified.duration_since(UNIX_EPOCH).unwrap_or_default();
        let outline = format!("left out: {} bytes at {}", self.length, age.as_nanos());
        TreeEntry {
            kind: EntryKind::LeftOut,
            id: objects::hash(ObjectType::Blob, outline.as_bytes()),
        }
    }
}

impl FileIndex {
    /// With whether each is ignored.
    pub fn paths(&self) -> impl Iterator<Item = (&BString, bool)> {
        self.files.iter().map(|file| (&file.path, file.is_ignored))
    }

    /// Of the work.
    pub fn count_left_out(&self) -> usize {
        let is_left_out =
            |file: &&IndexedFile| file.entry.kind == EntryKind::LeftOut && !file.is_ignored;
        self.files.iter().filter(is_left_out).count()
    }

    /// Takes in a new listing, which is sorted. What has changed is yet to be read.
    pub fn update(&mut self, listed: Vec<Listed>) -> Changes {
        let count = self.files.len();
        let mut known = std::mem::take(&mut self.files).into_iter().peekable();
        let mut changes = Changes {
            stale: Vec::with_capacity(listed.len().saturating_sub(count)),
            has_any: count != listed.len() || count == 0,
        };
        self.files.reserve_exact(listed.len());
        for Listed {
            path,
            stat,
            is_ignored,
        } in listed
        {
            while known.next_if(|old| old.path < path).is_some() {}
            let old = known.next_if(|old| old.path == path && old.is_ignored == is_ignored);
            changes.has_any |= old.is_none();
            let file = old.unwrap_or(IndexedFile {
                path,
                stamp: None,
                entry: TreeEntry::UNREAD,
                mode: stat.mode,
                is_ignored,
            });
            if file.stamp != Some(stat.stamp) {
                let path = file.path.clone();
                changes.stale.push((
                    self.files.len(),
                    Listed {
                        path,
                        stat,
                        is_ignored,
                    },
                ));
            }
            self.files.push(file);
        }
        changes
    }
}

/// How a listing differs from the last.
pub(super) struct Changes {
    /// The files to read, in the order in which they are read, each with its place in the index.
    pub stale: Vec<(usize, Listed)>,
    /// Whether a file has come or gone.
    has_any: bool,
}

/// Brings an index up to date, and writes its new objects.
pub(super) struct Indexer<'a> {
    root: &'a Path,
    largest: u64,
    in_lfs: &'a Patterns,
    /// Without one, objects are only hashed.
    pub odb: Option<Odb<'a>>,
    /// Objects that the store has by other means, and so need not be written.
    pub lender: Option<Odb<'a>>,
    /// No commit holds these, so a repository that is only borrowed from may drop them at any time.
    pub never_lent: HashSet<BString>,
    /// How many bytes of files it may write.
    pub room: u64,
    /// The bytes written so far, before compression.
    pub written: u64,
    pub lacking: Vec<(Shortage, BString)>,
    /// Some file of the work found no room.
    pub is_partial: bool,
}

impl<'a> Indexer<'a> {
    pub fn new(root: &'a Path, largest: u64, in_lfs: &'a Patterns) -> Self {
        Self {
            root,
            largest,
            in_lfs,
            odb: None,
            lender: None,
            never_lent: HashSet::new(),
            room: u64::MAX,
            written: 0,
            lacking: Vec::new(),
            is_partial: false,
        }
    }

    /// Whether a file is known by its size and time, and never read into a tree.
    pub fn is_large(&self, file: &Listed) -> bool {
        file.stat.length > self.largest || self.in_lfs.matches(&file.path)
    }

    /// Returns whether the index differs from what it was.
    pub fn read(&mut self, index: &mut FileIndex, changes: Changes) -> Result<bool> {
        let began = Instant::now();
        let settled = SystemTime::now() - SETTLES_IN;
        let mut has_changed = changes.has_any;
        let mut has_new_stamps = false;
        for (place, file) in changes.stale {
            let stat = file.stat;
            let shortages = self.lacking.len();
            let entry = if stat.kind() == EntryKind::LeftOut || self.is_large(&file) {
                stat.outline()
            } else {
                match (began.elapsed() < LONGEST_READING).then(|| self.content(&file)) {
                    Some(Ok(bytes)) => self.keep(&file, &bytes)?,
                    Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => {
                        TreeEntry::UNREAD
                    }
                    Some(Err(_)) | None => {
                        self.lacking.push((Shortage::Unreadable, file.path));
                        stat.outline()
                    }
                }
            };
            let is_final = stat.modified < settled && self.lacking.len() == shortages;
            let stamp = is_final.then_some(stat.stamp);
            let indexed = &mut index.files[place];
            has_changed |= (indexed.entry, indexed.mode) != (entry, stat.mode);
            has_new_stamps |= indexed.stamp != stamp;
            (indexed.entry, indexed.mode, indexed.stamp) = (entry, stat.mode, stamp);
        }
        if has_changed {
            index.files.retain(|file| file.entry != TreeEntry::UNREAD);
            self.write_trees(index)?;
        }
        Ok(has_changed || has_new_stamps)
    }

    fn write_trees(&mut self, index: &mut FileIndex) -> Result<()> {
        let (ignored, work): (Vec<_>, Vec<_>) =
            index.files.iter().partition(|file| file.is_ignored);
        let mut made = Vec::new();
        index.tree = self.write_tree(&work, 0, &index.trees, &mut made)?;
        index.ignored = self.write_tree(&ignored, 0, &index.trees, &mut made)?;
        made.sort_unstable();
        index.trees = made;
        let files = index
            .files
            .iter()
            .filter(|file| file.entry.kind != EntryKind::Link);
        let modes =
            Modes::of(files.map(|file| (&file.path, file.entry.kind, file.mode))).to_bytes();
        index.modes = objects::hash(ObjectType::Blob, &modes);
        self.write(ObjectType::Blob, &modes)
    }

    /// The id of the tree of these sorted files, whose paths share their first `start` bytes. Each
    /// tree's id is added to `made`, and those that are not among the `stored` are written.
    ///
    /// git2's tree builder writes every tree, and needs a repository. A scan must give the same id
    /// with no store, and a checkpoint writes only the trees that are new.
    fn write_tree(
        &mut self,
        mut files: &[&IndexedFile],
        start: usize,
        stored: &[Id],
        made: &mut Vec<Id>,
    ) -> Result<Id> {
        let mut tree = Vec::new();
        while let Some(IndexedFile { path, entry, .. }) = files.first() {
            let (mode, name, id, count) = match path[start..].find_byte(b'/') {
                None => (entry.kind.mode(), &path[start..], entry.id, 1),
                Some(length) => {
                    let name = &path[start..start + length];
                    let folder = &path[..=start + name.len()];
                    let count = files.partition_point(|file| file.path.starts_with(folder));
                    let id = self.write_tree(&files[..count], folder.len(), stored, made)?;
                    ("40000", name, id, count)
                }
            };
            for part in [mode.as_bytes(), b" ", name, b"\0", &id] {
                tree.extend_from_slice(part);
            }
            files = &files[count..];
        }
        let id = objects::hash(ObjectType::Tree, &tree);
        if stored.binary_search(&id).is_err() {
            self.write(ObjectType::Tree, &tree)?;
        }
        made.push(id);
        Ok(id)
    }

    fn write(&mut self, kind: ObjectType, bytes: &[u8]) -> Result<()> {
        if let Some(odb) = &self.odb {
            odb.write(kind, bytes)?;
            self.written += bytes.len() as u64;
        }
        Ok(())
    }

    /// A link is kept as its text, and never followed. Of a file that keeps changing, the last
    /// reading is kept.
    fn content(&mut self, file: &Listed) -> io::Result<Vec<u8>> {
        let path = self.root.join(file.path.to_path_lossy());
        if file.stat.kind() == EntryKind::Link {
            return Ok(Vec::from_path_lossy(&fs::read_link(path)?).into_owned());
        }
        let mut stamp = file.stat.stamp;
        let mut bytes = Vec::new();
        for _ in 0..MOST_READINGS {
            let mut opened = fs::File::open(&path)?;
            bytes.clear();
            opened.read_to_end(&mut bytes)?;
            if std::mem::replace(&mut stamp, FileStat::from(opened.metadata()?).stamp) == stamp {
                return Ok(bytes);
            }
        }
        self.lacking.push((Shortage::Changing, file.path.clone()));
        Ok(bytes)
    }

    fn keep(&mut self, file: &Listed, bytes: &[u8]) -> Result<TreeEntry> {
        let id = objects::hash(ObjectType::Blob, bytes);
        let oid = Oid::from_bytes(&id)?;
        let lender = self
            .lender
            .iter()
            .filter(|_| !self.never_lent.contains(&file.path));
        let mut holders = self.odb.iter().chain(lender);
        if !holders.any(|odb| odb.exists_ext(oid, OdbLookupFlags::NO_REFRESH)) {
            if self.written + bytes.len() as u64 <= self.room {
                self.write(ObjectType::Blob, bytes)?;
            } else {
                self.is_partial |= !file.is_ignored;
                self.lacking.push((Shortage::Room, file.path.clone()));
            }
        }
        Ok(TreeEntry {
            kind: file.stat.kind(),
            id,
        })
    }
}

pub(super) fn lfs_patterns(root: &Path, listed: &[Listed]) -> Patterns {
    let mut patterns = Patterns::default();
    let is_attributes = |file: &&Listed| {
        is_named(&file.path, ".gitattributes")
            && file.stat.kind() != EntryKind::LeftOut
            && !file.is_ignored
    };
    for file in listed.iter().filter(is_attributes) {
        let text = fs::read_to_string(root.join(file.path.to_path_lossy())).unwrap_or_default();
        let lines = text.lines().filter(|line| line.contains("filter=lfs"));
        patterns.add(
            &file.path,
            lines.filter_map(|line| line.split_whitespace().next()),
        );
    }
    patterns
}
