//! The sled copy of a volume: big-endian sequence numbers to frames.
//!
//! Invariant: a store is opened in place only after a copy of it has read back whole. sled does
//! not notice its own damage, and on opening it erases whatever follows the first bad byte.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{panic, thread};

use super::codec::{self, Frame, LogEntry, Newer};
use super::error::{At, Error, Result};
use super::files;
use crate::platform;

const CACHE_BYTES: u64 = 256 << 10;
const DATA_FILE: &str = "db";
const BLOBS: &str = "blobs";
/// sled's threads keep its lock for a moment after the last handle is dropped.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

/// An open sled database, which holds one volume.
pub struct SledStore {
    db: sled::Db,
    /// Dropped after `db`.
    data: DataFile,
    path: PathBuf,
}

/// When dropped it waits until sled has let go of the file. Windows lets nobody read a locked
/// file, so a sound store would pass for a damaged one.
struct DataFile(File);

impl Drop for DataFile {
    fn drop(&mut self) {
        let deadline = Instant::now() + RELEASE_TIMEOUT;
        while matches!(self.0.try_lock(), Err(TryLockError::WouldBlock))
            && Instant::now() < deadline
        {
            thread::sleep(Duration::from_millis(1));
        }
        let _ = self.0.unlock();
    }
}

impl SledStore {
    pub fn open(path: &Path) -> Result<Self> {
        let db = open_when_released(path).at(path)?;
        let data_path = path.join(DATA_FILE);
        let data = File::options()
            .write(true)
            .open(&data_path)
            .at(&data_path)?;
        files::sync_name(&data_path);
        files::sync_name(path);
        Ok(Self {
            db,
            data: DataFile(data),
            path: path.to_owned(),
        })
    }

    pub fn append(&self, entries: &[LogEntry]) -> Result<()> {
        for entry in entries {
            let key = entry.record.seq.to_be_bytes();
            self.db.insert(key, codec::frame(entry)?).at(&self.path)?;
        }
        self.db.flush().at(&self.path)?;
        // On Linux sled's flush is `sync_file_range`, which a power cut can undo. Elsewhere it is
        // a full one, and those are slow on macOS.
        if cfg!(target_os = "linux") {
            self.data.0.sync_data().at(&self.path)?;
        }
        Ok(())
    }
}

/// Without its flusher thread, which would wake twice a second for as long as we run.
fn config(path: &Path) -> sled::Config {
    sled::Config::new()
        .path(path)
        .cache_capacity(CACHE_BYTES)
        .flush_every_ms(None)
}

/// The lock of a process that was killed can outlast it for a moment.
fn open_when_released(path: &Path) -> sled::Result<sled::Db> {
    for _ in 0..100 {
        match config(path).open() {
            Err(sled::Error::Io(error)) if error.kind() == ErrorKind::Other => {
                thread::sleep(Duration::from_millis(20));
            }
            opened => return opened,
        }
    }
    config(path).open()
}

pub fn exists(path: &Path) -> bool {
    path.join(DATA_FILE).is_file()
}

/// Hands over every intact frame in the store's files, without opening it or taking its lock.
pub fn salvage(path: &Path, mut found: impl FnMut(Frame) -> Result<(), Newer>) -> Result<()> {
    for file in own_files(path)? {
        let bytes = files::read_what_remains(&file)?;
        Frame::all_in(&bytes)
            .try_for_each(&mut found)
            .map_err(|Newer| Error::Newer(file))?;
    }
    Ok(())
}

/// Opens a copy in `scratch`. If sled yields the start of `expected` and nothing else, how much.
pub fn count_held(path: &Path, scratch: &Path, expected: &[LogEntry]) -> Result<Option<usize>> {
    match transfer(path, scratch, |from, to| fs::copy(from, to).map(drop)) {
        Err(full @ Error::DiskFull(_)) => return Err(full),
        Err(_) => return Ok(None),
        Ok(()) => {}
    }
    let count = || {
        let db = config(scratch).temporary(true).open()?;
        let mut held = 0;
        for pair in db.iter() {
            let (key, value) = pair?;
            let frame = Frame::parse(&value).filter(|frame| key == frame.seq.to_be_bytes());
            match (frame.map(|frame| frame.decode()), expected.get(held)) {
                (Some(Ok(entry)), Some(expected)) if entry == *expected => held += 1,
                _ => return Ok(None),
            }
        }
        sled::Result::Ok(Some(held))
    };
    // Some damage makes sled panic.
    match panic::catch_unwind(count).map(|counted| counted.at(scratch)) {
        Ok(Err(full @ Error::DiskFull(_))) => Err(full),
        Ok(Ok(held)) => Ok(held),
        Ok(Err(_)) | Err(_) => Ok(None),
    }
}

pub fn move_to(path: &Path, destination: &Path) -> Result<()> {
    transfer(path, destination, platform::rename)
}

fn transfer(
    path: &Path,
    destination: &Path,
    how: fn(&Path, &Path) -> std::io::Result<()>,
) -> Result<()> {
    for file in own_files(path)? {
        let target = destination.join(file.strip_prefix(path).unwrap_or(&file));
        files::create_parent(&target)?;
        how(&file, &target).at(&target)?;
    }
    Ok(())
}

/// Leaves out the folders of later volumes.
fn own_files(path: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = [files::list(path)?, files::list(&path.join(BLOBS))?].concat();
    paths.retain(|path| path.is_file());
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_that_is_dropped_is_no_longer_locked() {
        let folder = tempfile::tempdir().unwrap();
        let store = SledStore::open(folder.path()).unwrap();
        // As one of sled's threads does, this keeps the lock until after the drop has begun.
        let lingering = store.db.clone();
        let (begin, begun) = std::sync::mpsc::channel::<()>();
        let holder = thread::spawn(move || drop((begun.recv(), lingering)));

        drop((begin, store));

        let data = File::open(folder.path().join(DATA_FILE)).unwrap();
        assert!(data.try_lock().is_ok());
        holder.join().unwrap();
    }
}
