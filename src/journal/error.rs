//! Why the log could not be read or written.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::version::VERSION;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Cloned, because one failed flush answers every batch that shared it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the event log in {} is in use by another claude-watchdog; `claude-watchdog stop` ends it",
        .0.display()
    )]
    Locked(PathBuf),
    #[error(
        "{} was written by a newer claude-watchdog (this one reads log format {VERSION}) \
         and is left untouched; upgrade, or set WATCHDOG_HOME to another folder",
        .0.display()
    )]
    Newer(PathBuf),
    #[error(
        "the disk is full, so {} cannot be written; nothing is done until there is room",
        .0.display()
    )]
    DiskFull(PathBuf),
    #[error("cannot use {}: {cause}; check its permissions and its disk", path.display())]
    Io {
        path: PathBuf,
        cause: Arc<io::Error>,
    },
    #[error("an event cannot be stored: {0}")]
    Unstorable(String),
    #[error("the event log is closed, because the supervisor is stopping")]
    Closed,
}

impl Error {
    pub(super) fn unstorable(cause: impl ToString) -> Self {
        Self::Unstorable(cause.to_string())
    }
}

/// Names the file that an I/O error is about.
pub(super) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        self.map_err(Into::into)
            .map_err(|cause| match cause.kind() {
                StorageFull | QuotaExceeded | FileTooLarge => Error::DiskFull(path.to_owned()),
                _ => Error::Io {
                    path: path.to_owned(),
                    cause: Arc::new(cause),
                },
            })
    }
}
