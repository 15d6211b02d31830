//! One project's private git directory, and the lock and ledger beside its objects.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use git2::Repository;

use super::{Error, Ledger, Result};
use crate::model::State;
use crate::platform::{Home, write_private};

/// In the watchdog's home.
pub(super) const FOLDER: &str = "checkpoints";
const LEDGER: &str = "ledger.json";

/// One project's checkpoints. They are in the watchdog's home, so that they outlast its `.git`.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
    pub(super) home: PathBuf,
}

/// A lock on a store. While it lives, no other thread or process changes the store.
pub(super) struct StoreLock(#[expect(dead_code, reason = "closing it releases the lock")] File);

impl Store {
    /// A new project may take an old one's name, so a store's name holds the time of registration.
    pub fn of(home: &Home, state: &State) -> Self {
        let registered = state.registered_at.timestamp_millis();
        Self::named(home, &format!("{}-{registered}", state.name))
    }

    /// For the person's own checkout, while the project works in a worktree.
    pub fn of_checkout(home: &Home, state: &State) -> Self {
        let registered = state.registered_at.timestamp_millis();
        Self::named(home, &format!("{}-{registered}-checkout", state.name))
    }

    pub fn named(home: &Home, name: &str) -> Self {
        Self {
            folder: home.join(FOLDER).join(name),
            home: home.path().into(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// Creates the store if there is none.
    pub(super) fn lock(&self) -> Result<StoreLock> {
        let lock = || {
            if !self.folder.join("HEAD").exists() {
                self.create()?;
            }
            let file = File::create(self.folder.join("lock"))?;
            file.lock()?;
            Ok(StoreLock(file))
        };
        lock().map_err(Error::at(&self.folder))
    }

    /// It writes git's files itself, since `git init` would copy in the person's templates and hooks.
    fn create(&self) -> std::io::Result<()> {
        Home::at(&self.folder).create()?;
        for folder in ["objects/pack", "refs"] {
            fs::create_dir_all(self.folder.join(folder))?;
        }
        write_private(&self.folder.join("config"), "[core]\nbare = true\n")?;
        write_private(&self.folder.join("HEAD"), "ref: refs/heads/none\n")
    }

    pub(super) fn repository(&self) -> Result<Repository> {
        Ok(Repository::open_bare(&self.folder)?)
    }

    pub fn ledger(&self) -> Result<Ledger> {
        let path = self.folder.join(LEDGER);
        match fs::read(&path) {
            Ok(json) => {
                serde_json::from_slice(&json).map_err(|cause| Error::Ledger { path, cause })
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Ledger::default()),
            Err(error) => Err(Error::at(path)(error)),
        }
    }

    pub(super) fn save(&self, _: &StoreLock, ledger: &Ledger) -> Result<()> {
        let path = self.folder.join(LEDGER);
        let json = serde_json::to_vec(ledger).map_err(std::io::Error::from);
        json.and_then(|json| write_private(&path, json))
            .map_err(Error::at(path))
    }

    /// Changes the ledger, and returns it as it then is.
    pub fn amend(&self, change: impl FnOnce(&mut Ledger)) -> Result<Ledger> {
        let lock = self.lock()?;
        let mut ledger = self.ledger()?;
        change(&mut ledger);
        self.save(&lock, &ledger)?;
        Ok(ledger)
    }

    /// The repository's `info/exclude` as it was at the start, kept here in case `.git` is deleted.
    pub(super) fn excludes(&self) -> PathBuf {
        self.folder.join("exclude")
    }
}
