//! Where the log's files are, and the small ones that describe it: format, lock and head.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::error::{At, Error, Result};
use super::version::VERSION;
use super::{codec, files};
use crate::platform::Home;

const FORMAT: &str = "events.format";
const HEAD: &str = "events.head";
const LOCK: &str = "events.lock";
const MIRROR: &str = "events";
const SCRATCH: &str = ".events-check-";
const SNAPSHOT: &str = "events.snapshot";
const STORE: &str = "events.sled";

const FORMAT_PREFIX: &str = "claude-watchdog log format ";
const LOCK_PATIENCE: Duration = Duration::from_secs(5);
const LOCK_RETRY: Duration = Duration::from_millis(25);

/// The paths of the log's files in a home whose format this version can read.
#[derive(Clone)]
pub struct LogLayout(Home);

/// The right to write. It ends with the process, however that ends.
pub struct WriteLock(File);

impl Drop for WriteLock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned shares the handle.
        let _ = self.0.unlock();
    }
}

#[derive(Serialize, Deserialize)]
struct Head {
    seq: u64,
}

impl LogLayout {
    /// Refuses a newer format before anything is touched.
    pub fn of(home: &Home) -> Result<Self> {
        let layout = Self(home.clone());
        match layout.format()? {
            Some(format) if format > VERSION.into() => Err(Error::Newer(home.path().to_owned())),
            _ => Ok(layout),
        }
    }

    fn format(&self) -> Result<Option<u64>> {
        let bytes = files::read_what_remains(&self.0.join(FORMAT))?;
        let text = String::from_utf8_lossy(&bytes);
        Ok(text
            .strip_prefix(FORMAT_PREFIX)
            .and_then(|number| number.trim().parse().ok()))
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn snapshot(&self) -> PathBuf {
        self.0.join(SNAPSHOT)
    }

    /// Waits a few seconds, since a command may hold the lock for a moment.
    pub fn lock(&self) -> Result<WriteLock> {
        self.0.create().at(self.root())?;
        let path = self.0.join(LOCK);
        let file = open_to_write(&path).at(&path)?;
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(WriteLock(file)),
                Err(TryLockError::Error(error)) => return Err(error).at(&path),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    thread::sleep(LOCK_RETRY)
                }
                Err(TryLockError::WouldBlock) => return Err(Error::Locked(self.root().to_owned())),
            }
        }
    }

    pub fn is_being_written(&self) -> bool {
        File::open(self.0.join(LOCK))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// States the format, and clears away the scratch copies of a check that was killed.
    pub fn prepare(&self, _: &WriteLock) -> Result<()> {
        let is_scratch =
            |path: &&PathBuf| name_of(path).is_some_and(|name| name.starts_with(SCRATCH));
        for scratch in files::list(self.root())?.iter().filter(is_scratch) {
            let _ = fs::remove_dir_all(scratch);
        }
        if self.format()? == Some(VERSION.into()) {
            return Ok(());
        }
        files::replace(
            &self.0.join(FORMAT),
            format!("{FORMAT_PREFIX}{VERSION}\n").as_bytes(),
        )
    }

    /// Inside the home, which only its owner can read.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        tempfile::TempDir::with_prefix_in(SCRATCH, self.root()).at(self.root())
    }

    /// A new folder's name, for what one repair sets aside.
    pub fn quarantine(&self) -> PathBuf {
        let now = chrono::Utc::now().format("%Y%m%dT%H%M%S%.3fZ");
        self.0.join("damaged").join(now.to_string())
    }

    /// The last event known to have been acknowledged. It shows a loss at the log's very end.
    pub fn head(&self) -> Result<Option<u64>> {
        let bytes = files::read_what_remains(&self.0.join(HEAD))?;
        Ok(codec::unseal(&bytes).map(|Head { seq }| seq))
    }

    /// A head that lags never makes an event seem lost, so this is not flushed and may fail.
    pub fn set_head(&self, seq: u64) {
        if let (Ok(line), Ok(mut file)) = (
            codec::seal(&Head { seq }),
            open_to_write(&self.0.join(HEAD)),
        ) {
            let _ = file.write_all(&line);
        }
    }

    /// The first `seq` of every volume that either copy has a trace of. There is always one.
    pub fn volume_starts(&self) -> Result<BTreeSet<u64>> {
        let paths = [
            files::list(&self.0.join(MIRROR))?,
            files::list(&self.0.join(STORE))?,
        ]
        .concat();
        let named = paths.iter().filter_map(|path| first_seq_of(path));
        Ok(named.chain([1]).collect())
    }

    pub fn mirror(&self, first: u64) -> PathBuf {
        self.0.join(MIRROR).join(format!("{first:012}.jsonl"))
    }

    /// The first volume's store is `events.sled` itself; later ones are folders inside it.
    pub fn store(&self, first: u64) -> PathBuf {
        match first {
            1 => self.0.join(STORE),
            _ => self.0.join(STORE).join(format!("{first:012}")),
        }
    }
}

fn open_to_write(path: &Path) -> std::io::Result<File> {
    File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
}

fn name_of(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
}

fn first_seq_of(path: &Path) -> Option<u64> {
    let digits = name_of(path)?.trim_end_matches(".jsonl");
    digits
        .parse()
        .ok()
        .filter(|first| digits.len() == 12 && *first > 0)
}
