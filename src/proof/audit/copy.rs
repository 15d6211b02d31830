//! A scratch copy of a checkpoint, with the checkout's ignored files beside it.
//!
//! Those are copied and not linked, since a check writes to some of them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;
use ignore::{DirEntry, WalkBuilder};
use tempfile::TempDir;

use super::means::{Reversal, Reverted};
use crate::model::config::PROJECT_FOLDER;
use crate::platform::{Home, LOW_DISK_BYTES, free_space, make_link};
use crate::workspace::checkpoints::{self, Checkpoint, Error, Snapshot, make_way};
use crate::workspace::repo;

/// In the watchdog's home.
pub const FOLDER: &str = "replays";
const MOST_BYTES: u64 = 5_000_000_000;
/// What a runner remembers here could stand in for a test, and it does without them.
const CACHES: [&str; 6] = [
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    "incremental",
    PROJECT_FOLDER,
];

/// It is deleted when dropped.
pub struct Copy {
    pub root: PathBuf,
    original: PathBuf,
    _scratch: TempDir,
}

/// Deletes the copies that a crash left. Call it before any is made.
pub fn remove_leftovers(home: &Home) {
    let copies = fs::read_dir(home.join(FOLDER))
        .into_iter()
        .flatten()
        .flatten();
    for copy in copies.filter(|it| it.file_name().to_string_lossy().starts_with("copy-")) {
        let _ = fs::remove_dir_all(copy.path());
    }
}

impl Copy {
    pub fn of(home: &Home, checkpoint: &Checkpoint, files: &Snapshot) -> checkpoints::Result<Self> {
        let parent = home.join(FOLDER);
        let original = checkpoint.root.clone();
        let scratch = Home::at(&parent)
            .create()
            .and_then(|()| TempDir::with_prefix_in("copy-", dunce::canonicalize(&parent)?));
        let scratch = scratch.map_err(Error::at(&parent))?;
        let root = scratch
            .path()
            .join(original.file_name().unwrap_or("copy".as_ref()));
        fs::create_dir(&root).map_err(Error::at(&root))?;
        // A check that needs git and finds none fails with either means, and that is reported.
        let _ = repo::lend_history(&original, &root, checkpoint.head.as_deref());
        let copy = Self {
            root,
            original,
            _scratch: scratch,
        };
        copy.add_ignored(home, files)
            .map_err(Error::at(&copy.original))?;
        files.extract(&copy.root)?;
        Ok(copy)
    }

    fn add_ignored(&self, home: &Home, files: &Snapshot) -> io::Result<()> {
        let left_out = files.files.iter().filter(|(_, entry)| entry.is_left_out());
        let tops = repo::ignored(&self.original)
            .into_iter()
            .chain(left_out.map(|(path, _)| path.to_path_lossy().into()));
        let mut room = free_space(&self.root)?
            .saturating_sub(LOW_DISK_BYTES)
            .min(MOST_BYTES);
        let own = home.path().to_owned();
        let is_wanted = move |it: &DirEntry| {
            it.path() != own && !CACHES.iter().any(|name| it.file_name() == *name)
        };
        // Cargo's `target` only saves time, so it goes last, and only if it fits.
        let mut tops: Vec<_> = tops
            .filter(|top| {
                !top.iter()
                    .any(|part| CACHES.iter().any(|name| part == *name))
            })
            .collect();
        tops.sort_by_key(|top| top.ends_with("target"));
        for top in tops
            .iter()
            .filter(|top| !home.path().starts_with(self.original.join(top)))
        {
            let place = self.original.join(top);
            let entries: Vec<_> = if place.is_symlink() {
                vec![place]
            } else {
                let walk = WalkBuilder::new(&place)
                    .standard_filters(false)
                    .filter_entry(is_wanted.clone())
                    .build();
                walk.flatten().map(DirEntry::into_path).collect()
            };
            let bytes = entries
                .iter()
                .filter_map(|it| it.symlink_metadata().ok())
                .map(|it| it.len())
                .sum();
            match room.checked_sub(bytes) {
                Some(left) => room = left,
                None if top.ends_with("target") => continue,
                None => {
                    return Err(io::Error::other(
                        "its ignored files are over 5 GB, or more than the disk has room for",
                    ));
                }
            }
            make_way(&self.root, top)?;
            for entry in &entries {
                match self.add(entry) {
                    Err(error) if error.kind() == io::ErrorKind::StorageFull => return Err(error),
                    // The session may be deleting it, and a check that needs it will say so.
                    Ok(()) | Err(_) => {}
                }
            }
        }
        Ok(())
    }

    fn add(&self, from: &Path) -> io::Result<()> {
        let metadata = from.symlink_metadata()?;
        let to = self.in_copy(from);
        if metadata.is_dir() {
            fs::create_dir(to)
        } else if metadata.is_symlink() {
            make_link(&self.in_copy(&fs::read_link(from)?), &to)
        } else if metadata.is_file() {
            fs::copy(from, &to)?;
            // Build tools go by times, and would otherwise build every dependency again.
            fs::File::options()
                .write(true)
                .open(&to)?
                .set_modified(metadata.modified()?)
        } else {
            Ok(())
        }
    }

    /// A path outside the checkout stays as it is.
    pub fn in_copy(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.original)
            .map_or_else(|_| path.into(), |inner| self.root.join(inner))
    }

    /// Text that names the checkout, such as a command or a variable, names the copy instead.
    pub fn redirect(&self, text: &str) -> String {
        let pattern = format!(
            r"{}($|[^\w.-])",
            regex::escape(&self.original.to_string_lossy())
        );
        let to_copy = |groups: &regex::Captures| format!("{}{}", self.root.display(), &groups[1]);
        regex::Regex::new(&pattern)
            .map_or_else(|_| text.into(), |it| it.replace_all(text, to_copy).into())
    }

    /// The same for these scripts, and for each of the checkpoint's links.
    pub fn redirect_files<'a>(
        &self,
        scripts: impl Iterator<Item = &'a String>,
        files: &Snapshot,
    ) -> io::Result<()> {
        for script in scripts
            .map(|it| self.root.join(it))
            .filter(|it| !it.is_symlink())
        {
            if let Ok(text) = fs::read_to_string(&script) {
                fs::write(&script, self.redirect(&text))?;
            }
        }
        for link in files
            .files
            .iter()
            .filter(|(_, it)| it.is_link())
            .map(|(path, _)| self.root.join(path.to_path_lossy()))
        {
            if let Ok(target) = fs::read_link(&link) {
                fs::remove_file(&link)?;
                make_link(&self.in_copy(&target), &link)?;
            }
        }
        Ok(())
    }

    pub fn reverse(&self, reversal: &Reversal, start: &Snapshot) -> checkpoints::Result<()> {
        let path = reversal.path.to_path_lossy();
        let file = self.root.join(&path);
        make_way(&self.root, &path).map_err(Error::at(&file))?;
        // Removed first, since it may be a link. It may also be gone, or be a folder.
        let _ = fs::remove_file(&file).or_else(|_| fs::remove_dir_all(&file));
        match &reversal.content {
            Reverted::Original => start.write(&reversal.path, &self.root),
            Reverted::Absent => Ok(()),
            Reverted::Mixed(text) => fs::write(&file, text).map_err(Error::at(&file)),
        }
    }
}
