//! Reads the files of a checkpoint back.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use git2::{ObjectType, Oid, Repository};

use super::objects::{Entry, Kind, id_of};
use super::{Checkpoint, Error, Ledger, Result, Store};
use crate::platform;

/// By path from the root, with `/` between its parts.
pub type Files = BTreeMap<BString, Entry>;

/// A store's objects, and those that it borrows.
pub struct Objects(pub(super) Repository);

/// The files of one checkpoint.
pub struct Snapshot<'a> {
    pub(super) objects: &'a Objects,
    pub files: Files,
}

impl Store {
    pub fn objects(&self, ledger: &Ledger) -> Result<Objects> {
        let repository = self.repository()?;
        for lender in ledger.lenders.iter().filter(|it| it.is_dir()) {
            repository
                .odb()?
                .add_disk_alternate(&lender.to_string_lossy())?;
        }
        Ok(Objects(repository))
    }
}

impl Objects {
    pub fn open(&self, checkpoint: &Checkpoint) -> Result<Snapshot<'_>> {
        let mut files = Files::new();
        let mut folders = vec![(Vec::new(), checkpoint.tree.parse()?)];
        while let Some((folder, id)) = folders.pop() {
            for item in &self.0.find_tree(id)? {
                let path = [&folder, item.name_bytes()].concat();
                let mode = format!("{:o}", item.filemode());
                if item.kind() == Some(ObjectType::Tree) {
                    folders.push(([&path[..], b"/"].concat(), item.id()));
                } else if let Some(kind) = Kind::ALL.into_iter().find(|it| it.mode() == mode) {
                    files.insert(
                        path.into(),
                        Entry {
                            kind,
                            id: id_of(item.id()),
                        },
                    );
                }
            }
        }
        Ok(Snapshot {
            objects: self,
            files,
        })
    }
}

impl Entry {
    pub fn is_link(&self) -> bool {
        self.kind == Kind::Link
    }

    pub fn is_left_out(&self) -> bool {
        self.kind == Kind::LeftOut
    }
}

impl Snapshot<'_> {
    pub fn bytes(&self, path: &[u8]) -> Result<Vec<u8>> {
        let missing = || Error::Missing(path.to_str_lossy().into());
        let entry = self.files.get(path.as_bstr()).ok_or_else(missing)?;
        let blob = self.objects.0.find_blob(Oid::from_bytes(&entry.id)?);
        Ok(blob.map_err(|_| missing())?.content().into())
    }

    /// `None` if it has no such file, or not its content.
    pub fn text(&self, path: &str) -> Option<String> {
        Some(self.bytes(path.as_bytes()).ok()?.to_str_lossy().into())
    }

    /// Writes all its files into an empty folder.
    pub fn extract(&self, folder: &Path) -> Result<()> {
        let mut kept = self.files.iter().filter(|(_, entry)| !entry.is_left_out());
        kept.try_for_each(|(path, _)| self.write(path, folder))
    }

    /// Puts one file under `root` in one step, so that a kill leaves the old file or the new.
    /// Whatever is no folder on the way to it is removed, so nothing is written through a link.
    pub fn write(&self, path: &[u8], root: &Path) -> Result<()> {
        let bytes = self.bytes(path)?;
        let kind = self
            .files
            .get(path.as_bstr())
            .map_or(Kind::Plain, |it| it.kind);
        let target = root.join(path.to_path_lossy());
        let put = || {
            make_way(root, &path.to_path_lossy())?;
            let draft = target.with_file_name(DRAFT);
            let _ = fs::remove_file(&draft);
            if kind == Kind::Link {
                platform::make_link(&bytes.to_path_lossy(), &draft)?;
            } else {
                let mut file = fs::File::create_new(&draft)?;
                platform::set_mode(&file, &target, kind == Kind::Executable)?;
                file.write_all(&bytes)?;
            }
            if target.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                remove_empty_folders(&target)?;
            }
            platform::rename(&draft, &target)
        };
        put().map_err(Error::at(&target))
    }
}

/// One name for every draft, so that a restore that is run again replaces what a kill left.
const DRAFT: &str = ".claude-watchdog-draft";

/// Makes the folders above `path`, which is relative to `root`.
pub fn make_way(root: &Path, path: &Path) -> io::Result<()> {
    let mut folder = root.to_owned();
    for part in path.parent().into_iter().flatten() {
        folder.push(part);
        match folder.symlink_metadata() {
            Ok(found) if found.is_dir() => continue,
            Ok(_) => fs::remove_file(&folder)?,
            Err(_) => {}
        }
        fs::create_dir(&folder)?;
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
        .filter(|it| it.file_type().is_none_or(|kind| !kind.is_dir()));
    files.map(ignore::DirEntry::into_path).collect()
}
