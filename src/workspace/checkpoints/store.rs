//! One project's private git directory, and the lock and ledger beside its objects.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use git2::Repository;

use super::{Error, Ledger, Result};
use crate::model::State;
use crate::platform::{self, Home, write_private};

/// In the watchdog's home.
pub(super) const FOLDER: &str = "checkpoints";
const LEDGER: &str = "ledger.json";
const OF_CHECKOUT: &str = "-checkout";

/// One project's checkpoints. They are in the watchdog's home, so that they outlast its `.git`.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
    pub(super) home: PathBuf,
}

/// A lock on a store. While it lives, no other thread or process changes the store.
pub(super) struct StoreLock(#[expect(dead_code, reason = "closing it releases the lock")] File);

impl Store {
    /// A store's name holds the time of registration. A project that takes an old one's name takes
    /// over its store too, at its first checkpoint.
    pub fn of(home: &Home, state: &State) -> Self {
        let registered = state.registered_at.timestamp_millis();
        Self::named(home, &format!("{}-{registered}", state.name))
    }

    /// For the person's own checkout, while the project works in a worktree.
    pub fn of_checkout(home: &Home, state: &State) -> Self {
        let registered = state.registered_at.timestamp_millis();
        Self::named(home, &format!("{}-{registered}{OF_CHECKOUT}", state.name))
    }

    /// The latest store of a project of this name, which may since have been unregistered.
    pub fn latest(home: &Home, project: &str, is_of_checkout: bool) -> Option<Self> {
        let ending = if is_of_checkout { OF_CHECKOUT } else { "" };
        Self::named(home, &format!("{project}-{}{ending}", u64::MAX)).predecessor()
    }

    /// The last store before this one with the same project's name.
    fn predecessor(&self) -> Option<Self> {
        let parts = |store: &Self| {
            let name = store.folder.file_name()?.to_str()?;
            let stem = name.strip_suffix(OF_CHECKOUT);
            let (project, registered) = stem.unwrap_or(name).rsplit_once('-')?;
            Some((
                (project.to_owned(), stem.is_some()),
                registered.parse::<u64>().ok()?,
            ))
        };
        let (own, registered) = parts(self)?;
        let is_earlier = |store: &Self| {
            parts(store).is_some_and(|(other, at)| other == own && at < registered)
                && store.folder.join(LEDGER).exists()
        };
        self.neighbours().filter(is_earlier).max_by_key(parts)
    }

    /// Every store of its home, itself too.
    pub(super) fn neighbours(&self) -> impl Iterator<Item = Self> {
        entries(&self.home.join(FOLDER)).map(|folder| Self {
            folder,
            home: self.home.clone(),
        })
    }

    /// Whether the folder is one that we made for a session, in which nothing is the person's.
    pub fn is_our_checkout(&self, root: &Path) -> bool {
        let home = Home::at(&self.home);
        let mut folders = home
            .worktree_folders()
            .into_iter()
            .chain([home.web_checkouts()]);
        folders.any(|folder| root.parent() == Some(&dunce::canonicalize(&folder).unwrap_or(folder)))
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
        // Two threads of one project may come here at once, and only one may move the store.
        static MAKING: Mutex<()> = Mutex::new(());
        let making = (!self.folder.exists()).then(|| MAKING.lock());
        if making.is_some()
            && !self.folder.exists()
            && let Some(earlier) = self.predecessor()
        {
            // A store that is damaged, or that cannot be moved, is left to expire.
            let _ = self.take_over(&earlier);
        }
        drop(making);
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

    fn take_over(&self, earlier: &Self) -> Result<()> {
        earlier.amend(|ledger| ledger.inherited = ledger.bytes)?;
        platform::rename(&earlier.folder, &self.folder).map_err(Error::at(&self.folder))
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

/// What is in a folder, if it can be read.
pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}
