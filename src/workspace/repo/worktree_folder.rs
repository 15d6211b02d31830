//! Makes the folder that holds a home's worktrees.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{Error, Result, slots, status};
use crate::platform::Home;

/// Gives the folder, which is open to its owner only.
pub fn make_worktree_folder(home: &Home) -> Result<PathBuf> {
    let make = || {
        home.create()?;
        let folder = home.worktrees();
        Home::at(&folder).create()?;
        // The person may keep their home folder in git.
        if folder.ancestors().any(status::is_top) {
            write_once(&folder, ".gitignore", b"*\n")?;
        }
        // Worktrees in the home keep their slots, and with them their ports.
        let inner = home.inner_worktrees();
        let taken = slots::read(&inner)?.into_iter();
        let taken = BTreeMap::from_iter(taken.map(|(slot, name)| (slot, inner.join(name))));
        write_once(&folder, slots::SLOTS, &serde_json::to_vec(&taken)?)?;
        Ok(folder)
    };
    make().map_err(Error::at(&home.worktrees()))
}

/// Leaves a file that is there as it is, also if another process is writing it now.
fn write_once(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    match draft.persist_noclobber(folder.join(name)) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}
