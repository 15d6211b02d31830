//! Copies what no checkpoint holds, and redirects the files of a copy.
//!
//! Invariant: nothing is linked to the person's files, since a check writes to some of them. What
//! is copied keeps its time, and is older than the checkpoint's files. So a build tool takes the
//! dependencies as built, and the project's own code as changed.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use super::kinds;
use super::redirection::{Move, Redirection, Spellings, rebase};
use crate::platform::copying::{copy_file, set_modified, size_on_disk};
use crate::platform::make_link;
use crate::workspace::checkpoints::{Error, Result};

const MOST_TEXT_BYTES: u64 = 4 << 20;
/// A file with no zero among this many first bytes may be text.
const SNIFFED_BYTES: u64 = 1024;
/// The coarsest clock of a file system.
const CLOCK_STEP: Duration = Duration::from_secs(2);
const THREADS: usize = 4;

/// A file, link or folder of the person's.
pub struct Entry {
    pub path: PathBuf,
    pub metadata: Metadata,
}

/// What is to be copied of one folder. A folder comes before what it holds.
pub struct Transfer {
    pub folder: Move,
    pub entries: Vec<Entry>,
}

impl Transfer {
    /// Lists each of `tops` with all under it, but for caches and the folders in `apart`.
    pub fn list(folder: Move, mut tops: Vec<PathBuf>, apart: &[PathBuf]) -> Result<Self> {
        let mut entries = Vec::new();
        while let Some(path) = tops.pop() {
            if kinds::is_cache(&path) || apart.contains(&path) && path != folder.from {
                continue;
            }
            let Some(metadata) = if_readable(path.symlink_metadata(), &path)? else {
                continue;
            };
            if metadata.is_dir() {
                if !kinds::is_in_package(&path) && kinds::is_cargo_profile(&path) {
                    continue;
                }
                for child in if_readable(path.read_dir(), &path)?.into_iter().flatten() {
                    tops.extend(if_readable(child, &path)?.map(|child| child.path()));
                }
            }
            entries.push(Entry { path, metadata });
        }
        Ok(Self { folder, entries })
    }

    pub fn bytes(&self) -> u64 {
        self.entries
            .iter()
            .map(|entry| size_on_disk(&entry.metadata))
            .sum()
    }

    /// Where its plain files are in the copy.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let files = self.entries.iter().filter(|entry| entry.metadata.is_file());
        files.map(|entry| self.destination(entry))
    }

    fn destination(&self, entry: &Entry) -> PathBuf {
        rebase(&entry.path, &self.folder.from, &self.folder.to)
    }

    /// Copies the folders and plain files. Sockets and pipes are left out.
    pub fn copy_files(&self) -> Result<()> {
        let mut made = PathBuf::new();
        for entry in &self.entries {
            let mut folder = self.destination(entry);
            if !entry.metadata.is_dir() {
                folder.pop();
            }
            if !made.starts_with(&folder) {
                fs::create_dir_all(&folder).map_err(Error::at(&folder))?;
                made = folder;
            }
        }
        let latest = SystemTime::now() - CLOCK_STEP;
        in_parallel(&self.entries, |entry| {
            if !entry.metadata.is_file() {
                return Ok(());
            }
            let to = self.destination(entry);
            let copied = copy_file(&entry.path, &to, &entry.metadata);
            if if_readable(copied, &entry.path)?.is_none() {
                return Ok(());
            }
            let modified = entry.metadata.modified();
            modified
                .and_then(|time| set_modified(&to, time.min(latest)))
                .map_err(Error::at(&to))
        })
    }

    /// Call it once all files are copied, so that none is written through a link.
    pub fn copy_links(&self, redirection: &Redirection) -> Result<()> {
        for link in self
            .entries
            .iter()
            .filter(|entry| entry.metadata.is_symlink())
        {
            if let Some(target) = if_readable(fs::read_link(&link.path), &link.path)? {
                let target = redirection.link_target(&self.folder.from, &link.path, &target);
                let to = self.destination(link);
                // Several of Cargo's folders may be copied into one.
                if to.symlink_metadata().is_err() {
                    make_link(&target, &to).map_err(Error::at(&to))?;
                }
            }
        }
        Ok(())
    }
}

/// `None` for what the session has just deleted, or what we may not read. The check lacks that in
/// the checkout too.
fn if_readable<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>> {
    match result {
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::NotFound | ErrorKind::PermissionDenied
            ) =>
        {
            Ok(None)
        }
        result => result.map(Some).map_err(Error::at(path)),
    }
}

/// Stops at the first error of each thread.
pub fn in_parallel<T: Sync>(items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(THREADS).max(1));
        let threads: Vec<_> = shares
            .map(|share| scope.spawn(|| share.iter().try_for_each(&work)))
            .collect();
        threads.into_iter().try_for_each(|thread| {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}

/// `None` unless it is a plain file of text, and small.
pub fn small_text(path: &Path) -> Option<String> {
    let metadata = path.symlink_metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MOST_TEXT_BYTES {
        return None;
    }
    let mut file = File::open(path).ok()?;
    let mut bytes = Vec::new();
    (&mut file)
        .take(SNIFFED_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    if bytes.contains(&0) {
        return None;
    }
    file.read_to_end(&mut bytes).ok()?;
    String::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'))
}

/// Redirects the paths in a file of the copy, which keeps its time and permissions.
pub fn redirect_file(
    file: &Path,
    redirection: &Redirection,
    spellings: Spellings,
) -> io::Result<()> {
    let Some(text) = small_text(file) else {
        return Ok(());
    };
    let redirected = redirection.text(&text, spellings);
    if redirected == text {
        return Ok(());
    }
    let metadata = file.metadata()?;
    // It is made anew, since it may be read-only.
    fs::remove_file(file)?;
    fs::write(file, redirected)?;
    fs::set_permissions(file, metadata.permissions())?;
    set_modified(file, metadata.modified()?)
}
