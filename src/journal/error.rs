//! Why the log could not be read or written.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use super::version::VERSION;
use crate::model::Refusal;

/// The result of reading or writing the log.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the log. One failed flush answers every batch that shared it, so it is `Clone`.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    Locked(PathBuf),
    Newer(PathBuf),
    DiskFull(PathBuf),
    Io {
        path: PathBuf,
        cause: Arc<io::Error>,
    },
    Unstorable(String),
    Closed,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.refusal().fmt(f)
    }
}

impl Error {
    pub fn refusal(&self) -> Refusal {
        let because = Refusal::unavailable;
        match self {
            Self::Locked(home) => because(format!(
                "the event log in {} is in use by another claude-watchdog",
                home.display()
            ))
            .hint("`claude-watchdog stop` ends it"),
            Self::Newer(home) => because(format!(
                "{} was written by a newer claude-watchdog (this one reads log format {VERSION}) \
                 and is left untouched",
                home.display()
            ))
            .hint("upgrade, or set WATCHDOG_HOME to another folder"),
            Self::DiskFull(path) => because(format!(
                "the disk is full, so {} cannot be written",
                path.display()
            ))
            .hint("nothing is done until there is room"),
            Self::Io { path, cause } => because(format!("cannot use {}: {cause}", path.display()))
                .hint("check its permissions and its disk"),
            Self::Unstorable(cause) => because(format!("an event cannot be stored: {cause}")),
            Self::Closed => {
                because("the event log is closed, because the supervisor is stopping".into())
            }
        }
    }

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
