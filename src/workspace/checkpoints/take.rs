//! Scans a folder, and keeps what it finds as a checkpoint.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::BString;
use chrono::Utc;
use git2::{Odb, Oid};

use super::index::{FileIndex, FileStat, Indexer, Lender};
use super::ledger::Opening;
use super::objects::Id;
use super::store::StoreLock;
use super::{Checkpoint, Error, Ledger, Result, Store, Why};
use crate::model::checkpoints::{Content, Scan, Summary, Tree};
use crate::model::config::Checkpoints;
use crate::model::{Time, text};
use crate::platform::free_space;
use crate::workspace::repo::{self, Listed, Listing};

/// A checkpoint copies up to this much, which takes a few seconds. Past it, it borrows.
const MOST_COPIED_FILES: usize = 10_000;
const MOST_COPIED_BYTES: u64 = 200 << 20;
/// Left free for the session's own work, and for the log.
const SPARE_DISK_BYTES: u64 = 200 << 20;
/// A home folder is too large to read whole, so only its small files are hashed.
const LARGEST_IN_HOME: u64 = 64 << 10;
const MOST_UNCOMMITTED: usize = 10_000;

/// Where, when and why a checkpoint is to be taken.
pub struct Occasion<'a> {
    pub folder: &'a Path,
    pub settings: &'a Checkpoints,
    /// When the run began.
    pub run: Time,
    pub phase: usize,
    /// A run's first checkpoint is its `Start`, whatever this says.
    pub why: Why,
}

/// What came of a scan, and of keeping it as a checkpoint.
pub struct Taken {
    pub scan: Scan,
    /// `None` if no checkpoint was taken.
    pub summary: Option<Summary>,
    /// What the person had not committed and the folder has lost. Known at a turn's end only,
    /// since within a turn a file may be stashed and brought back.
    pub discarded: Option<Vec<String>>,
    pub warning: Option<String>,
    pub wants_tidying: bool,
}

/// Reads the folder from scratch, and stores nothing. It blocks.
pub fn scan(folder: &Path) -> Result<Scan> {
    let root = root_of(folder);
    let largest = Checkpoints::default().max_file_size;
    let listed = Listing::of(&root).read()?;
    let index = Indexer::new(&root, largest, &FileIndex::default()).read(&listed)?;
    Ok(scan_of(&index.tree, repo::head(&root).as_deref()))
}

impl Store {
    /// Fails only if the folder cannot be read. If it cannot be stored, that is a warning. It blocks.
    pub fn take(&self, occasion: &Occasion) -> Result<Taken> {
        let mut warning = None;
        if occasion.settings.enabled {
            match self.lock().and_then(|lock| self.keep(&lock, occasion, &[])) {
                Ok(taken) => return Ok(taken),
                Err(error) => warning = Some(format!("no checkpoint is taken: {error}")),
            }
        }
        Ok(Taken {
            scan: self.scan_only(occasion)?,
            summary: None,
            discarded: None,
            warning,
            wants_tidying: false,
        })
    }

    fn scan_only(&self, occasion: &Occasion) -> Result<Scan> {
        let root = self.root_for(occasion, &self.ledger().unwrap_or_default());
        let largest = if is_too_wide(&root) {
            LARGEST_IN_HOME
        } else {
            occasion.settings.max_file_size
        };
        let cache = self.path().join("scanned");
        let earlier = FileIndex::load(&cache, cache_key(&root, largest));
        let listed = self.list(&root, occasion.settings, &earlier, &[])?;
        let index = Indexer::new(&root, largest, &earlier).read(&listed)?;
        if !index.is_same_as(&earlier) {
            // Without the cache the next scan is slower, and no less right.
            let _ = self.lock().and_then(|_lock| index.save(&cache));
        }
        Ok(scan_of(&index.tree, repo::head(&root).as_deref()))
    }

    /// Takes a checkpoint that also holds the files `also`, even if git ignores them.
    pub(super) fn keep(
        &self,
        lock: &StoreLock,
        occasion: &Occasion,
        also: &[BString],
    ) -> Result<Taken> {
        let Occasion { settings, .. } = *occasion;
        let mut ledger = self.ledger()?;
        let before = ledger.clone();
        let root = self.root_for(occasion, &ledger);
        if is_too_wide(&root) {
            return Err(Error::TooWide);
        }
        let cache = self.path().join("stored");
        if ledger.checkpoints.is_empty() {
            // A cached file is not stored again, and with no checkpoint its object may be gone.
            let _ = fs::remove_file(&cache);
        }
        if ledger.latest_run() != Some(occasion.run) {
            self.begin_run(&root, &mut ledger);
        }
        let earlier = FileIndex::load(&cache, cache_key(&root, settings.max_file_size));
        let listed = self.list(&root, settings, &earlier, also)?;
        let (index, warning) =
            self.store_files(lock, &root, &listed, &earlier, settings, &mut ledger)?;

        let head = repo::head(&root);
        let scan = scan_of(&index.tree, head.as_deref());
        ledger.keep_days = settings.keep_days;
        ledger.add(
            occasion,
            Checkpoint {
                id: 0,
                at: Utc::now(),
                why: occasion.why,
                run: occasion.run,
                root,
                tree: Oid::from_bytes(&index.tree)?.to_string(),
                content: scan.content,
                head,
                left_out: index.count_left_out(),
                check: None,
                is_suspect: false,
            },
        );
        if ledger != before {
            self.save(lock, &ledger)?;
        }
        if !index.is_same_as(&earlier) {
            index.save(&cache)?;
        }
        Ok(Taken {
            scan,
            summary: ledger.summary(),
            discarded: (occasion.why == Why::Turn)
                .then(|| self.discarded(&ledger).ok())
                .flatten(),
            warning,
            wants_tidying: ledger.wants_tidying(),
        })
    }

    /// A run keeps its root even if `.git` is deleted, or one is made further down.
    fn root_for(&self, occasion: &Occasion, ledger: &Ledger) -> PathBuf {
        let found = root_of(occasion.folder);
        let last = ledger.checkpoints.last();
        let last = last.filter(|last| last.run == occasion.run);
        let is_worktree = found.join(".git").is_file();
        match last {
            Some(last) if found.starts_with(&last.root) && !is_worktree => last.root.clone(),
            _ => found,
        }
    }

    fn begin_run(&self, root: &Path, ledger: &mut Ledger) {
        ledger.openings.clear();
        ledger.uncommitted = repo::uncommitted(root).unwrap_or_default();
        if let Some(byproducts) = repo::Byproducts::of(root) {
            ledger.uncommitted.retain(|path| !byproducts.has(path));
        }
        ledger.uncommitted.truncate(MOST_UNCOMMITTED);
        let excludes = repo::git_path(root, "info/exclude").and_then(|file| fs::read(file).ok());
        // A failure does little harm: at worst, ignored files are listed once `.git` is gone.
        let _ = fs::write(self.excludes(), excludes.unwrap_or_default());
    }

    fn list(
        &self,
        root: &Path,
        settings: &Checkpoints,
        earlier: &FileIndex,
        also: &[BString],
    ) -> Result<Vec<Listed<FileStat>>> {
        let listing = Listing {
            include: &settings.include,
            also,
            earlier: earlier.paths().collect(),
            excludes: Some(self.excludes()),
            own_folder: Some(&self.home),
            own_files: &settings.own_output,
            ..Listing::of(root)
        };
        Ok(listing.read()?)
    }

    fn store_files(
        &self,
        lock: &StoreLock,
        root: &Path,
        listed: &[Listed<FileStat>],
        earlier: &FileIndex,
        settings: &Checkpoints,
        ledger: &mut Ledger,
    ) -> Result<(FileIndex, Option<String>)> {
        let largest = settings.max_file_size;
        let (files, bytes) = earlier.effort(listed, largest, None);
        let is_much =
            files > MOST_COPIED_FILES || bytes > MOST_COPIED_BYTES.min(settings.max_store_size);
        let lender = is_much.then(|| lender_for(root, ledger)).flatten();
        let (_, bytes) = earlier.effort(listed, largest, lender.as_ref());
        self.make_room(lock, ledger, bytes, settings)?;
        let repository = self.repository()?;
        let mut indexer = Indexer::new(root, largest, earlier);
        indexer.odb = Some(repository.odb()?);
        indexer.lender = lender.as_ref();
        let index = indexer.read(listed)?;
        let warning = match indexer.missed.as_slice() {
            [] if lender.is_some() => Some(BORROWS.into()),
            [] => None,
            [first, ..] => Some(format!(
                "checkpoints lack {} that could not be read, such as {first:?}",
                text::count(indexer.missed.len(), "file")
            )),
        };
        ledger.bytes += indexer.written;
        Ok((index, warning))
    }

    fn make_room(
        &self,
        lock: &StoreLock,
        ledger: &mut Ledger,
        bytes: u64,
        settings: &Checkpoints,
    ) -> Result<()> {
        if free_space(self.path()).is_ok_and(|free| free < bytes + SPARE_DISK_BYTES) {
            return Err(Error::DiskFull);
        }
        let is_full = |ledger: &Ledger| ledger.bytes + bytes > settings.max_store_size;
        if is_full(ledger) && bytes <= settings.max_store_size && ledger.thin() {
            self.pack(lock, ledger, true)?;
        }
        if is_full(ledger) {
            Err(Error::StoreFull)
        } else {
            Ok(())
        }
    }
}

const BORROWS: &str = "the repository is too large to copy, so checkpoints borrow its committed \
    files: if .git is deleted, only the files that differ from those can be restored";

impl Ledger {
    /// Adds the checkpoint, unless the last is of the same files and HEAD.
    fn add(&mut self, occasion: &Occasion, mut new: Checkpoint) {
        let last = self.checkpoints.last();
        new.id = last.map_or(1, |last| last.id + 1);
        if last.is_none_or(|last| last.run != new.run) {
            new.why = Why::Start;
        } else if let Some(same) = self.holding(new.content).filter(|same| same.run == new.run) {
            new.check = same.check;
            new.is_suspect = same.is_suspect;
        }
        let is_same = |last: &Checkpoint| {
            (last.run, &last.root, &last.tree, &last.head)
                == (new.run, &new.root, &new.tree, &new.head)
        };
        if !last.is_some_and(is_same) {
            self.checkpoints.push(new);
        }
        if let Some(last) = self.checkpoints.last()
            && self
                .openings
                .iter()
                .all(|opening| opening.phase != occasion.phase)
        {
            self.openings.push(Opening {
                phase: occasion.phase,
                id: last.id,
            });
        }
    }

    pub fn summary(&self) -> Option<Summary> {
        let latest = self.checkpoints.last()?;
        let is_better =
            |best: &&Checkpoint| best.content != latest.content && best.check != latest.check;
        Some(Summary {
            latest: latest.id,
            better: self.best().filter(is_better).map(|best| best.id),
        })
    }
}

fn lender_for(root: &Path, ledger: &mut Ledger) -> Option<Lender> {
    repo::head(root)?;
    let objects = repo::git_path(root, "objects")?;
    let odb = Odb::new().ok()?;
    odb.add_disk_alternate(objects.to_str()?).ok()?;
    let uncommitted = repo::uncommitted(root)
        .ok()?
        .into_iter()
        .map(BString::from)
        .collect();
    if !ledger.lenders.contains(&objects) {
        ledger.lenders.push(objects);
    }
    Some(Lender { odb, uncommitted })
}

fn root_of(folder: &Path) -> PathBuf {
    repo::root(folder).unwrap_or_else(|| folder.into())
}

fn is_too_wide(root: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
    root.parent().is_none() || home.is_some_and(|home| home.starts_with(root))
}

fn cache_key(root: &Path, largest: u64) -> String {
    format!("1 {largest} {}", root.display())
}

fn scan_of(tree: &Id, head: Option<&str>) -> Scan {
    let short = |bytes: &[u8]| u64::from_le_bytes(std::array::from_fn(|place| bytes[place]));
    let with_head = blake3::hash(&[tree, head.unwrap_or_default().as_bytes()].concat());
    Scan {
        tree: Tree(short(with_head.as_bytes())),
        content: Content(short(tree)),
    }
}
