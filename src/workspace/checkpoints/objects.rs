//! A checkpoint's files as git objects, and how they are read back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use git2::{ObjectType, Oid, Repository};
use sha1::{Digest, Sha1};

use super::large::LargeFiles;
use super::linked::object_folders;
use super::modes::Modes;
use super::{Checkpoint, Error, Ledger, Result, Store};
use crate::platform;

/// A git object's id, as bytes, since git2's `Oid` cannot be serialized.
pub(super) type Id = [u8; 20];

/// How a checkpoint holds a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    Plain,
    Executable,
    Link,
    /// Too large, unreadable or in LFS. Its id is a digest of its size and time. In a tree it is
    /// written as a submodule, the one kind of entry whose object git does not look for.
    LeftOut,
}

impl EntryKind {
    pub(super) const ALL: [Self; 4] = [Self::Plain, Self::Executable, Self::Link, Self::LeftOut];

    pub(super) fn mode(self) -> &'static str {
        match self {
            Self::Plain => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
            Self::LeftOut => "160000",
        }
    }
}

/// One file of a checkpoint: its kind, and the id of its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub kind: EntryKind,
    pub(super) id: Id,
}

impl TreeEntry {
    /// Stands for a file that an index has yet to read, or that was gone by then.
    pub(super) const UNREAD: Self = Self {
        kind: EntryKind::LeftOut,
        id: [0; 20],
    };
}

/// The id that git gives an object. libgit2 takes several times as long over it.
pub(super) fn hash(kind: ObjectType, bytes: &[u8]) -> Id {
    let header = format!("{kind} {}\0", bytes.len());
    Sha1::new_with_prefix(header)
        .chain_update(bytes)
        .finalize()
        .into()
}

pub(super) fn id_of(oid: Oid) -> Id {
    std::array::from_fn(|place| oid.as_bytes()[place])
}

/// A store's objects, with those that it has linked or borrows, and its copies of large files.
pub struct Objects {
    pub(super) repository: Repository,
    pub(super) large: LargeFiles,
}

/// The files of one checkpoint.
pub struct Snapshot<'a> {
    pub objects: &'a Objects,
    /// By path from the root, with `/` between its parts.
    pub files: BTreeMap<BString, TreeEntry>,
    /// Those of them that git ignored. Only `open_all` gives any, or the modes.
    pub(super) ignored: BTreeSet<BString>,
    modes: Option<Modes>,
}

impl Store {
    pub fn objects(&self, ledger: &Ledger) -> Result<Objects> {
        let objects = Objects {
            repository: self.repository()?,
            large: self.large_files(),
        };
        let borrowed = ledger
            .lenders
            .iter()
            .filter(|folder| folder.is_dir())
            .cloned();
        for folder in self.linked_folders().chain(borrowed) {
            objects.borrow(&folder)?;
        }
        Ok(objects)
    }
}

impl Objects {
    pub(super) fn borrow(&self, folder: &Path) -> Result<()> {
        Ok(self
            .repository
            .odb()?
            .add_disk_alternate(&folder.to_string_lossy())?)
    }

    /// A checkpoint's work, without its ignored files and modes.
    pub fn open(&self, checkpoint: &Checkpoint) -> Result<Snapshot<'_>> {
        self.open_tree(checkpoint.tree.parse()?, None)
    }

    /// The files of a commit of the checkout at `root`, without those that it shares with `other`.
    pub(super) fn open_commit(
        &self,
        root: &Path,
        commit: &str,
        other: &str,
    ) -> Result<Snapshot<'_>> {
        self.borrowing_if_needed(root, || {
            self.open_tree(self.tree_of(commit)?, Some(self.tree_of(other)?))
        })
    }

    pub(super) fn tree_of(&self, commit: &str) -> Result<Oid> {
        Ok(self.repository.find_commit(commit.parse()?)?.tree_id())
    }

    /// If `read` fails, it is tried again with the objects of the checkout at `root`.
    pub(super) fn borrowing_if_needed<T>(
        &self,
        root: &Path,
        read: impl Fn() -> Result<T>,
    ) -> Result<T> {
        read().or_else(|_| {
            object_folders(root)
                .iter()
                .try_for_each(|folder| self.borrow(folder))?;
            read()
        })
    }

    /// The work that the checkpoint does not share with `other`. It reads only the trees that
    /// differ, so it is quick in a large folder.
    pub(super) fn open_unshared(
        &self,
        checkpoint: &Checkpoint,
        other: &Checkpoint,
    ) -> Result<Snapshot<'_>> {
        self.open_tree(checkpoint.tree.parse()?, Some(other.tree.parse()?))
    }

    /// Its work, ignored files and modes, without the files that it shares with `other`.
    pub(super) fn open_all(
        &self,
        checkpoint: &Checkpoint,
        other: Option<&Checkpoint>,
    ) -> Result<Snapshot<'_>> {
        let mut all = match other {
            Some(other) => self.open_unshared(checkpoint, other)?,
            None => self.open(checkpoint)?,
        };
        if let Some(tree) = &checkpoint.ignored {
            let other = other.and_then(|other| other.ignored.as_ref()?.parse().ok());
            let mut ignored = self.open_tree(tree.parse()?, other)?.files;
            all.ignored = ignored.keys().cloned().collect();
            all.files.append(&mut ignored);
        }
        all.modes = self.modes(checkpoint);
        Ok(all)
    }

    pub(super) fn modes(&self, checkpoint: &Checkpoint) -> Option<Modes> {
        Modes::from_bytes(&self.blob(checkpoint.modes.as_ref()?)?)
    }

    pub(super) fn has(&self, id: &str) -> bool {
        let found = id
            .parse()
            .and_then(|id| Ok(self.repository.odb()?.exists(id)));
        found.unwrap_or(false)
    }

    pub(super) fn blob(&self, id: &str) -> Option<Vec<u8>> {
        Some(
            self.repository
                .find_blob(id.parse().ok()?)
                .ok()?
                .content()
                .into(),
        )
    }

    pub(super) fn open_tree(&self, tree: Oid, other: Option<Oid>) -> Result<Snapshot<'_>> {
        let mut files = BTreeMap::new();
        let mut folders = vec![(Vec::new(), tree, other)];
        while let Some((folder, tree, other)) = folders.pop() {
            let other = other.map(|id| self.repository.find_tree(id)).transpose()?;
            for item in &self.repository.find_tree(tree)? {
                let name = item.name_bytes();
                let twin = other.as_ref().and_then(|tree| tree.get_name_bytes(name));
                let twin = twin.filter(|twin| twin.filemode() == item.filemode());
                let twin = twin.map(|twin| twin.id());
                if twin == Some(item.id()) {
                    continue;
                }
                let path = [&folder, name].concat();
                let mode = format!("{:o}", item.filemode());
                if item.kind() == Some(ObjectType::Tree) {
                    folders.push(([&path[..], b"/"].concat(), item.id(), twin));
                } else if let Some(kind) =
                    EntryKind::ALL.into_iter().find(|kind| kind.mode() == mode)
                {
                    let id = id_of(item.id());
                    files.insert(path.into(), TreeEntry { kind, id });
                }
            }
        }
        Ok(Snapshot {
            objects: self,
            files,
            ignored: BTreeSet::new(),
            modes: None,
        })
    }
}

impl Snapshot<'_> {
    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path.as_bytes().as_bstr())
    }

    pub fn is_left_out(&self, path: &BString) -> bool {
        self.files.get(path).map(|entry| entry.kind) == Some(EntryKind::LeftOut)
    }

    /// Whether it can give the file's content.
    pub(super) fn holds(&self, path: &BString) -> bool {
        let exists = |id| {
            self.objects
                .repository
                .odb()
                .is_ok_and(|odb| odb.exists(id))
        };
        match self.files.get(path) {
            Some(entry) if entry.kind == EntryKind::LeftOut => {
                self.objects.large.copy_of(path, entry).exists()
            }
            Some(entry) => Oid::from_bytes(&entry.id).is_ok_and(exists),
            None => false,
        }
    }

    /// `None` for a link, and where modes were not kept.
    pub(super) fn mode(&self, path: &BString) -> Option<u16> {
        self.modes.as_ref()?.get(path, self.files.get(path)?.kind)
    }

    pub fn paths_of(&self, kind: EntryKind) -> impl Iterator<Item = &BString> {
        let files = self.files.iter();
        files.filter_map(move |(path, entry)| (entry.kind == kind).then_some(path))
    }

    pub fn bytes(&self, path: &[u8]) -> Result<Vec<u8>> {
        let missing = || Error::Missing(path.to_str_lossy().into());
        let entry = self.files.get(path.as_bstr()).ok_or_else(missing)?;
        let blob = self
            .objects
            .repository
            .find_blob(Oid::from_bytes(&entry.id)?);
        Ok(blob.map_err(|_| missing())?.content().into())
    }

    /// `None` if it has no such file, or not its content.
    pub fn text(&self, path: &str) -> Option<String> {
        Some(self.bytes(path.as_bytes()).ok()?.to_str_lossy().into())
    }

    /// Writes all its files into an empty folder.
    pub fn extract(&self, folder: &Path) -> Result<()> {
        let files = self.files.iter();
        let mut kept = files.filter(|(_, entry)| entry.kind != EntryKind::LeftOut);
        kept.try_for_each(|(path, _)| self.write(path, folder))
    }

    /// Puts one file under `root` in one step, so that a kill leaves the old file or the new.
    /// Whatever is no folder on the way to it is removed, so nothing is written through a link.
    pub fn write(&self, path: &[u8], root: &Path) -> Result<()> {
        let entry = self.files[path.as_bstr()];
        let bytes = match entry.kind {
            EntryKind::LeftOut => Vec::new(),
            EntryKind::Plain | EntryKind::Executable | EntryKind::Link => self.bytes(path)?,
        };
        let target = root.join(path.to_path_lossy());
        let put = || {
            make_way(root, &path.to_path_lossy())?;
            let draft = target.with_file_name(DRAFT);
            let _ = fs::remove_file(&draft);
            let mode = self.mode(&path.into());
            match entry.kind {
                EntryKind::Link => platform::make_link(&bytes.to_path_lossy(), &draft)?,
                EntryKind::LeftOut => {
                    self.objects.large.give_back(path, &entry, &draft)?;
                    mode.map_or(Ok(()), |mode| {
                        platform::put_mode(&fs::File::open(&draft)?, mode)
                    })?;
                }
                EntryKind::Plain | EntryKind::Executable => {
                    let mut file = fs::File::create_new(&draft)?;
                    match mode {
                        Some(mode) => platform::put_mode(&file, mode)?,
                        None => {
                            platform::set_mode(&file, &target, entry.kind == EntryKind::Executable)?
                        }
                    }
                    file.write_all(&bytes)?;
                }
            }
            if target.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                remove_empty_folders(&target)?;
            }
            platform::rename(&draft, &target)
        };
        put().map_err(Error::at(&target))
    }
}

/// Every draft has this one name, so that a restore that is run again replaces what a kill left.
pub(super) const DRAFT: &str = ".claude-watchdog-draft";

/// Makes the folders above `path`, which is relative to `root`.
pub fn make_way(root: &Path, path: &Path) -> io::Result<()> {
    let mut folder = root.to_owned();
    for part in path.parent().into_iter().flatten() {
        folder.push(part);
        // Tried first, since the system may still remember a folder that went under another spelling.
        let Err(error) = fs::create_dir(&folder) else {
            continue;
        };
        if !folder.symlink_metadata().map_err(|_| error)?.is_dir() {
            fs::remove_file(&folder)?;
            fs::create_dir(&folder)?;
        }
    }
    Ok(())
}

fn remove_empty_folders(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_empty_folders(&entry.path())?;
        }
    }
    fs::remove_dir(folder)
}

/// All that is no folder, at any depth. Links are not followed.
pub(super) fn files_under(folder: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build();
    let files = walk
        .flatten()
        .filter(|entry| entry.file_type().is_none_or(|kind| !kind.is_dir()));
    files.map(ignore::DirEntry::into_path).collect()
}
