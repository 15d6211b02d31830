//! Under `sudo`, what we write among a person's files must still be theirs.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};

/// The nearest folder around a path that is not root's, if we are root and there is one.
pub struct FileOwner(Option<(PathBuf, Metadata)>);

impl FileOwner {
    pub fn around(path: &Path) -> Self {
        let theirs = |folder: &Path| {
            let metadata = folder.metadata().ok().filter(is_anothers)?;
            Some((folder.to_owned(), metadata))
        };
        Self(path.ancestors().find_map(theirs))
    }

    /// Gives them these files, and the folders on the way to each. A link is not followed.
    pub fn claim(&self, files: &[&Path]) {
        let Some((top, owner)) = &self.0 else { return };
        let paths = files.iter().flat_map(|file| file.ancestors());
        for path in paths.filter(|path| path.starts_with(top)) {
            give(path, owner);
        }
    }
}

#[cfg(unix)]
pub(super) use unix::keep_owner;
#[cfg(unix)]
use unix::{give, is_anothers};

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{MetadataExt, fchown, lchown};

    use super::{File, Metadata, Path};

    pub fn is_anothers(metadata: &Metadata) -> bool {
        crate::platform::is_root() && metadata.uid() != 0
    }

    pub fn give(path: &Path, owner: &Metadata) {
        // A file that is not there needs no owner.
        let _ = lchown(path, Some(owner.uid()), Some(owner.gid()));
    }

    /// Only root can give a file away, and anyone else has no need to.
    pub fn keep_owner(draft: &File, old: &Metadata) {
        let _ = fchown(draft, Some(old.uid()), Some(old.gid()));
    }
}

// On Windows a new file inherits its folder's protection, whoever makes it.
#[cfg(windows)]
fn is_anothers(_: &Metadata) -> bool {
    false
}

#[cfg(windows)]
fn give(_: &Path, _: &Metadata) {}

#[cfg(windows)]
pub(super) fn keep_owner(_: &File, _: &Metadata) {}
