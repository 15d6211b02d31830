//! File operations that stay safe across a crash.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::error::{At, Error, Result};
use crate::platform;

/// Far above any file that we write.
const MAX_FILE_BYTES: u64 = 512 << 20;

/// As much of a file as the disk gives up: a missing file is empty, and a bad block ends it.
/// One that we may not open is an error, lest a wrong owner be taken for lost events.
pub fn read_what_remains(path: &Path) -> Result<Vec<u8>> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        opened => opened.at(path)?,
    };
    let length = file.metadata().at(path)?.len().min(MAX_FILE_BYTES);
    let mut bytes = Vec::with_capacity(length as usize);
    let _ = file.take(length).read_to_end(&mut bytes);
    Ok(bytes)
}

/// What a folder holds, in order. A missing folder holds nothing.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listed => listed.at(folder)?,
    };
    let paths = entries.map(|entry| entry.map(|entry| entry.path()).at(folder));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    create_parent(path)?;
    platform::write_private(path, bytes).at(path)
}

pub fn create_parent(path: &Path) -> Result<()> {
    path.parent()
        .map_or(Ok(()), |parent| fs::create_dir_all(parent).at(parent))
}

/// Makes a new name durable, where a folder can be flushed at all.
pub fn sync_name(path: &Path) {
    if let Some(Ok(folder)) = path.parent().map(File::open) {
        let _ = folder.sync_all();
    }
}

/// Fails before a write could, so that a filling disk leaves nothing half-written.
pub fn require_room(folder: &Path, bytes: u64) -> Result<()> {
    // Some network file systems report no size at all.
    match fs4::statvfs(folder) {
        Ok(disk) if disk.total_space() > 0 && disk.available_space() < bytes => {
            Err(Error::DiskFull(folder.to_owned()))
        }
        _ => Ok(()),
    }
}
