//! What can go wrong with a checkpoint, each with its remedy.

use std::io;
use std::path::PathBuf;

use crate::workspace::repo;

/// Why a checkpoint cannot be taken, read or restored.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("the store of checkpoints cannot be used: {}", .0.message())]
    Objects(git2::Error),
    #[error("{} is damaged ({cause}); move its folder away to start a new store", path.display())]
    Ledger {
        path: PathBuf,
        cause: serde_json::Error,
    },
    #[error(transparent)]
    Repo(#[from] repo::Error),
    #[error(transparent)]
    Panicked(#[from] tokio::task::JoinError),
    #[error("the work is in your home folder or above it; start it in a folder of its own")]
    TooWide,
    #[error(
        "there is no checkpoint yet; the first is taken when a run starts, unless checkpoints.enabled is off"
    )]
    Empty,
    #[error("no checkpoint holds the files; see that checkpoints are on, and have room")]
    NotKept,
    #[error("there is no checkpoint {0}; `claude-watchdog checkpoints` lists them")]
    UnknownPoint(u32),
    #[error("no checkpoint of this run has a check's result that counts; name one by its number")]
    NoBest,
    #[error(
        "neither the checkpoint nor the folder holds {0:?}; `claude-watchdog diff --stat` lists the changed files"
    )]
    UnknownPath(String),
    #[error("{} is outside {}, of which the checkpoint was taken", path.display(), root.display())]
    Outside { path: PathBuf, root: PathBuf },
    #[error(
        "the content of {0:?} is in no checkpoint, since there was no room for it or it was borrowed from a repository that has lost it"
    )]
    Missing(String),
    #[error("its worktree {} is gone; add --branch NEW for a branch of the checkpoint, or --to FOLDER for its files", .0.display())]
    WorktreeGone(PathBuf),
    #[error("{} is not empty; name a new folder", .0.display())]
    NotEmpty(PathBuf),
    #[error(
        "{0:?} is in the way and no checkpoint holds it, so nothing was restored; move it away"
    )]
    InTheWay(String),
}

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        Self::Objects(error)
    }
}

impl Error {
    /// For `map_err`, so that an I/O error names its file.
    pub fn at(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        let path = path.into();
        |cause| Self::File { path, cause }
    }
}
