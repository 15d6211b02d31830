//! Indexes a folder as a git tree. It reads only the files that have changed since the last index.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io::{BufReader, BufWriter};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use bstr::{BString, ByteSlice, ByteVec};
use git2::{ObjectType, Odb, Oid};
use serde::{Deserialize, Serialize};

use super::objects::{self, EntryKind, Id, TreeEntry};
use super::patterns::{Patterns, is_named};
use super::{Error, Result};
use crate::platform::{change_stamp, is_executable};
use crate::workspace::repo::Listed;

/// Some file systems keep times in steps of two seconds, so a file that is younger than that may
/// change again and keep its stamp.
const SETTLES_IN: Duration = Duration::from_secs(2);
/// Files that are not read by then are left out, and the next scan takes them up.
const LONGEST_READING: Duration = Duration::from_secs(30);
const LARGEST_CACHE: usize = 1 << 30;

/// A folder's files with their ids. On disk it is only a cache, which is dropped if damaged.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct FileIndex {
    /// Names the folder and the settings that it holds for.
    key: String,
    /// Sorted by path.
    files: Vec<IndexedFile>,
    /// The ids of all its trees, sorted.
    trees: Vec<Id>,
    pub tree: Id,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct IndexedFile {
    path: BString,
    /// `None` if it must be read again even if it looks the same.
    stamp: Option<u64>,
    entry: TreeEntry,
}

/// The person's repository, whose committed files a store borrows if they are too many to copy.
pub(super) struct Lender {
    pub odb: Odb<'static>,
    /// No commit holds these, so the repository may drop them at any time.
    pub uncommitted: HashSet<BString>,
}

/// The metadata of a listed file that tells whether it must be read again.
#[derive(Clone, Copy)]
pub(super) struct FileStat {
    stamp: u64,
    length: u64,
    modified: SystemTime,
    kind: EntryKind,
}

impl From<Metadata> for FileStat {
    fn from(metadata: Metadata) -> Self {
        Self {
            stamp: change_stamp(&metadata),
            length: metadata.len(),
            modified: metadata.modified().unwrap_or(UNIX_EPOCH),
            kind: match metadata {
                _ if metadata.is_symlink() => EntryKind::Link,
                _ if is_executable(&metadata) => EntryKind::Executable,
                _ if metadata.is_file() => EntryKind::Plain,
                // Opening a pipe or a device could block for ever.
                _ => EntryKind::LeftOut,
            },
        }
    }
}

impl FileIndex {
    pub fn load(file: &Path, key: String) -> Self {
        let config = bincode::config::legacy().with_limit::<LARGEST_CACHE>();
        let read = fs::File::open(file).ok().and_then(|file| {
            bincode::serde::decode_from_std_read(&mut BufReader::new(file), config).ok()
        });
        read.filter(|index: &Self| index.key == key)
            .unwrap_or(Self {
                key,
                ..Self::default()
            })
    }

    pub fn save(&self, file: &Path) -> Result<()> {
        let draft = file.with_extension("new");
        let save = || {
            let mut out = BufWriter::new(fs::File::create(&draft)?);
            bincode::serde::encode_into_std_write(self, &mut out, bincode::config::legacy())
                .map_err(std::io::Error::other)?;
            drop(out.into_inner()?);
            crate::platform::rename(&draft, file)
        };
        save().map_err(Error::at(file))
    }

    pub fn paths(&self) -> impl Iterator<Item = &BString> {
        self.files.iter().map(|file| &file.path)
    }

    pub fn count_left_out(&self) -> usize {
        let kinds = self.files.iter().map(|file| file.entry.kind);
        kinds.filter(|kind| *kind == EntryKind::LeftOut).count()
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.files == other.files
    }

    /// Each listed file with its record here, if it has one. Both lists are sorted.
    fn pair<'a>(
        &'a self,
        listed: &'a [Listed<FileStat>],
    ) -> impl Iterator<Item = (&'a Listed<FileStat>, Option<&'a IndexedFile>)> {
        let mut known = self.files.iter().peekable();
        listed.iter().map(move |file| {
            while known.next_if(|old| old.path < file.path).is_some() {}
            (file, known.next_if(|old| old.path == file.path))
        })
    }

    /// How many of the listed files must be copied, and their bytes.
    pub fn effort(
        &self,
        listed: &[Listed<FileStat>],
        largest: u64,
        lender: Option<&Lender>,
    ) -> (usize, u64) {
        let stale = self.pair(listed).filter(|(file, known)| {
            known.is_none_or(|old| old.stamp != Some(file.stat.stamp))
                && file.stat.length <= largest
                && lender.is_none_or(|lender| lender.uncommitted.contains(&file.path))
        });
        stale.fold((0, 0), |(files, bytes), (file, _)| {
            (files + 1, bytes + file.stat.length)
        })
    }
}

/// Makes one index, and writes its new objects.
pub(super) struct Indexer<'a> {
    root: &'a Path,
    largest: u64,
    earlier: &'a FileIndex,
    /// Without one, objects are only hashed.
    pub odb: Option<Odb<'a>>,
    pub lender: Option<&'a Lender>,
    /// The bytes written so far, before compression.
    pub written: u64,
    /// The files that could not be read, for want of permission or of time.
    pub missed: Vec<BString>,
}

impl<'a> Indexer<'a> {
    pub fn new(root: &'a Path, largest: u64, earlier: &'a FileIndex) -> Self {
        Self {
            root,
            largest,
            earlier,
            odb: None,
            lender: None,
            written: 0,
            missed: Vec::new(),
        }
    }

    pub fn read(&mut self, listed: &[Listed<FileStat>]) -> Result<FileIndex> {
        let began = Instant::now();
        let settled = SystemTime::now() - SETTLES_IN;
        let in_lfs = lfs_patterns(self.root, listed);
        let mut files = Vec::with_capacity(listed.len());
        for (Listed { path, stat }, known) in self.earlier.pair(listed) {
            let mut stamp = (stat.modified < settled).then_some(stat.stamp);
            let entry = match known {
                Some(known) if known.stamp == Some(stat.stamp) => known.entry,
                _ if stat.kind == EntryKind::LeftOut
                    || stat.length > self.largest
                    || in_lfs.matches(path) =>
                {
                    left_out(stat)?
                }
                _ => match (began.elapsed() < LONGEST_READING)
                    .then(|| self.content(path, stat.kind))
                {
                    Some(Ok(bytes)) => self.keep(path, stat.kind, &bytes, known)?,
                    Some(Err(error)) if error.kind() == std::io::ErrorKind::NotFound => continue,
                    Some(Err(_)) | None => {
                        self.missed.push(path.clone());
                        stamp = None;
                        left_out(stat)?
                    }
                },
            };
            files.push(IndexedFile {
                path: path.clone(),
                stamp,
                entry,
            });
        }
        let mut trees = Vec::new();
        let tree = self.write_tree(&files, 0, &mut trees)?;
        trees.sort_unstable();
        Ok(FileIndex {
            key: self.earlier.key.clone(),
            files,
            trees,
            tree,
        })
    }

    /// The id of the tree of these sorted files, whose paths share their first `start` bytes. Each
    /// tree's id is added to `made`.
    ///
    /// git2's tree builder writes every tree, and needs a repository. A scan must give the same id
    /// with no store, and a checkpoint writes only the trees that are new.
    fn write_tree(
        &mut self,
        mut files: &[IndexedFile],
        start: usize,
        made: &mut Vec<Id>,
    ) -> Result<Id> {
        let mut tree = Vec::new();
        while let Some(IndexedFile { path, entry, .. }) = files.first() {
            let (mode, name, id, count) = match path[start..].split_once_str("/") {
                None => (entry.kind.mode(), &path[start..], entry.id, 1),
                Some((name, _)) => {
                    let folder = &path[..=start + name.len()];
                    let count = files.partition_point(|file| file.path.starts_with(folder));
                    let id = self.write_tree(&files[..count], folder.len(), made)?;
                    ("40000", name, id, count)
                }
            };
            for part in [mode.as_bytes(), b" ", name, b"\0", &id] {
                tree.extend_from_slice(part);
            }
            files = &files[count..];
        }
        let id = objects::hash(ObjectType::Tree, &tree)?;
        if self.earlier.trees.binary_search(&id).is_err() {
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

    /// A link is kept as its text, and never followed.
    fn content(&self, path: &[u8], kind: EntryKind) -> std::io::Result<Vec<u8>> {
        let path = self.root.join(path.to_path_lossy());
        match kind {
            EntryKind::Link => Ok(Vec::from_path_lossy(&fs::read_link(path)?).into_owned()),
            EntryKind::Plain | EntryKind::Executable | EntryKind::LeftOut => fs::read(path),
        }
    }

    fn keep(
        &mut self,
        path: &BString,
        kind: EntryKind,
        bytes: &[u8],
        known: Option<&IndexedFile>,
    ) -> Result<TreeEntry> {
        let id = objects::hash(ObjectType::Blob, bytes)?;
        let lends = |lender: &Lender| {
            !lender.uncommitted.contains(path)
                && Oid::from_bytes(&id).is_ok_and(|id| lender.odb.exists(id))
        };
        if known.is_none_or(|old| old.entry.id != id) && !self.lender.is_some_and(lends) {
            self.write(ObjectType::Blob, bytes)?;
        }
        Ok(TreeEntry { kind, id })
    }
}

fn left_out(stat: &FileStat) -> Result<TreeEntry> {
    let age = stat.modified.duration_since(UNIX_EPOCH).unwrap_or_default();
    let outline = format!("left out: {} bytes at {}", stat.length, age.as_nanos());
    Ok(TreeEntry {
        kind: EntryKind::LeftOut,
        id: objects::hash(ObjectType::Blob, outline.as_bytes())?,
    })
}

fn lfs_patterns(root: &Path, listed: &[Listed<FileStat>]) -> Patterns {
    let mut patterns = Patterns::default();
    let is_attributes = |file: &&Listed<FileStat>| {
        is_named(&file.path, ".gitattributes") && file.stat.kind != EntryKind::LeftOut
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
