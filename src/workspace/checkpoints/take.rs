//! Scans a folder, and keeps what it finds as a checkpoint.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::BString;
use chrono::Utc;
use git2::Oid;

use super::CheckResult;
use super::filling::Filling;
use super::index::{FileIndex, Indexer, Shortage, lfs_patterns};
use super::ledger::Opening;
use super::losses::Noting;
use super::objects::Id;
use super::store::StoreLock;
use super::{Checkpoint, Error, Ledger, Point, Result, Store, Why};
use crate::model::checkpoints::{Content, Scan, Summary, Tree};
use crate::model::config::{Checkpoints, PROJECT_FOLDER};
use crate::model::losses::Losses;
use crate::model::{Time, text};
use crate::platform::identity_of;
use crate::workspace::repo::{self, Layout, Listing};

/// A home folder is too large to read whole, so only its small files are hashed.
const LARGEST_IN_HOME: u64 = 64 << 10;
/// The person's own, in a folder that is otherwise ours.
const IN_PROJECT_FOLDER: [&str; 2] = [".gitignore", "project-config.json"];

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

/// What a checkpoint must hold beyond the small files.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Care<'a> {
    /// These files too, wherever they are.
    Also(&'a [BString]),
    /// All that is the person's, since a session is about to work. A run's start always does.
    Belongings,
}

/// What came of a scan, and of keeping it as a checkpoint.
pub struct Taken {
    pub scan: Scan,
    /// `None` if no checkpoint was taken.
    pub summary: Option<Summary>,
    /// What of the person's the folder has lost. Known at a turn's end only, since within a turn a
    /// file may be stashed and brought back.
    pub losses: Option<Losses>,
    pub warning: Option<String>,
    pub wants_tidying: bool,
}

impl Store {
    /// Fails only if the folder cannot be read. If it cannot be stored, that is a warning. It blocks.
    pub fn take(&self, occasion: &Occasion) -> Result<Taken> {
        let mut warning = None;
        if occasion.settings.enabled {
            match self
                .lock()
                .and_then(|lock| self.keep(&lock, occasion, Care::Also(&[])))
            {
                Ok(taken) => return Ok(taken),
                Err(error) => warning = Some(format!("no checkpoint is taken: {error}")),
            }
        }
        Ok(Taken {
            scan: self.scan_only(occasion)?,
            summary: None,
            losses: None,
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
        let mut index = FileIndex::load(&cache, cache_key(&root, largest, occasion.settings));
        let listed = self.listing(&root, occasion.settings, &index).read()?;
        let in_lfs = lfs_patterns(&root, &listed);
        let changes = index.update(listed);
        let has_changed = Indexer::new(&root, largest, &in_lfs).read(&mut index, changes)?;
        if has_changed {
            // Without the cache the next scan is slower, and no less right.
            let _ = self.lock().and_then(|_lock| index.save(&cache));
        }
        Ok(scan_of(&index.tree, repo::head(&root).as_deref()))
    }

    /// Takes a checkpoint of a folder in which the session should not work, before one of its turns.
    /// What has changed since the last is the person's doing. It blocks.
    pub fn guard(&self, occasion: &Occasion) -> Result<Taken> {
        self.keep(&self.lock()?, occasion, Care::Belongings)
    }

    /// Takes a checkpoint after such a turn, and gives what the folder has lost since `guarded`. It blocks.
    pub fn losses_since(&self, guarded: u32, occasion: &Occasion) -> Result<Losses> {
        let lock = self.lock()?;
        self.keep(&lock, occasion, Care::Also(&[]))?;
        let mut ledger = self.ledger()?;
        let losses = self.note_losses(&mut ledger, Point::Id(guarded), Noting::All)?;
        self.save(&lock, &ledger)?;
        Ok(losses)
    }

    pub(super) fn keep(&self, lock: &StoreLock, occasion: &Occasion, care: Care) -> Result<Taken> {
        let Occasion { settings, .. } = *occasion;
        let mut ledger = self.ledger()?;
        let before = ledger.clone();
        let root = self.root_for(occasion, &ledger);
        if is_too_wide(&root) {
            return Err(Error::TooWide);
        }
        let cache = self.path().join("stored");
        let begins_run = ledger.latest_run() != Some(occasion.run);
        if begins_run {
            // A cached file is not stored again, and its object may go with the run that stored it.
            let _ = fs::remove_file(&cache);
            self.begin_run(&root, &mut ledger);
        }
        let care = if begins_run && !self.is_our_checkout(&root) {
            Care::Belongings
        } else {
            care
        };
        let mut index = FileIndex::load(&cache, cache_key(&root, settings.max_file_size, settings));
        let mut layout = if care == Care::Also(&[]) {
            index.layout.clone()
        } else {
            Layout::default()
        };
        let mut also = project_files(&root, occasion.folder);
        if let Care::Also(more) = care {
            also.extend_from_slice(more);
        }
        let listing = Listing {
            also: &also,
            ..self.listing(&root, settings, &index)
        };
        let listed = listing.read_all(&mut layout)?;
        drop(listing);
        let has_new_layout = std::mem::replace(&mut index.layout, layout) != index.layout;
        let filling = Filling {
            store: self,
            lock,
            root: &root,
            occasion,
            care,
            ledger: &mut ledger,
        };
        let filled = filling.fill(&mut index, listed)?;

        let head = repo::head(&root);
        let scan = scan_of(&index.tree, head.as_deref());
        let spelled = |id: &Id| Oid::from_bytes(id).map(|id| id.to_string());
        ledger.keep_days = settings.keep_days;
        ledger.add(
            occasion,
            Checkpoint {
                id: 0,
                at: Utc::now(),
                why: occasion.why,
                run: occasion.run,
                root_id: identity_of(&root),
                root,
                tree: spelled(&index.tree)?,
                content: scan.content,
                head,
                left_out: index.count_left_out(),
                check: None,
                is_suspect: false,
                ignored: Some(spelled(&index.ignored)?),
                modes: Some(spelled(&index.modes)?),
                belongings: filled.belongings,
                large: filled.large,
                is_partial: filled.is_partial,
                is_persons: care == Care::Belongings,
                lost: None,
            },
        );
        let is_turns_end = occasion.why == Why::Turn && !begins_run;
        let losses = is_turns_end.then(|| {
            self.note_losses(&mut ledger, Point::Start, Noting::All)
                .ok()
        });
        if ledger != before {
            self.save(lock, &ledger)?;
        }
        if filled.has_changed || has_new_layout {
            index.save(&cache)?;
        }
        let mut warnings = shortages(filled.lacking, care == Care::Belongings);
        warnings.extend(filled.borrows.then(|| BORROWS.into()));
        warnings.extend(index.layout.is_cut_short.then(|| TOO_MANY.into()));
        Ok(Taken {
            scan,
            summary: ledger.summary(),
            losses: losses.flatten(),
            warning: (!warnings.is_empty()).then(|| warnings.join("; ")),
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
        ledger.uncommitted.clear();
        let excludes = repo::git_path(root, "info/exclude").and_then(|file| fs::read(file).ok());
        // A failure does little harm: at worst, ignored files are listed once `.git` is gone.
        let _ = fs::write(self.excludes(), excludes.unwrap_or_default());
    }

    fn listing<'a>(
        &'a self,
        root: &'a Path,
        settings: &'a Checkpoints,
        earlier: &'a FileIndex,
    ) -> Listing<'a> {
        Listing {
            include: &settings.include,
            earlier: earlier.paths().collect(),
            excludes: Some(self.excludes()),
            own_folder: Some(&self.home),
            own_files: &settings.own_output,
            ..Listing::of(root)
        }
    }
}

fn project_files(root: &Path, folder: &Path) -> Vec<BString> {
    let own = folder
        .strip_prefix(root)
        .unwrap_or("".as_ref())
        .join(PROJECT_FOLDER);
    IN_PROJECT_FOLDER
        .iter()
        .map(|name| repo::path_bytes(&own.join(name)))
        .collect()
}

const BORROWS: &str = "git's history is on another disk than the watchdog's home and is too large to \
    copy, so checkpoints borrow it: if .git is deleted, only what was not committed can be restored";
const TOO_MANY: &str =
    "the folder has over 500,000 files, so checkpoints lack the ignored ones that lie deepest";

/// Names what was not kept. A file that changes under a session at work is no news, since the next
/// checkpoint has it.
fn shortages(lacking: Vec<(Shortage, BString)>, is_before_work: bool) -> Vec<String> {
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for (cause, path) in lacking {
        by_cause.entry(cause).or_default().push(path.to_string());
    }
    by_cause.retain(|cause, _| is_before_work || *cause != Shortage::Changing);
    let told = |(cause, paths): (Shortage, Vec<String>)| {
        let files = text::count(paths.len(), "file");
        format!(
            "checkpoints lack {files} {cause}: {}",
            text::quoted_list(&paths)
        )
    };
    by_cause.into_iter().map(told).collect()
}

impl Ledger {
    /// Adds the checkpoint, unless the last holds the same.
    fn add(&mut self, occasion: &Occasion, mut new: Checkpoint) {
        let last = self.checkpoints.last();
        new.id = last.map_or(1, |last| last.id + 1);
        if last.is_none_or(|last| last.run != new.run) {
            new.why = Why::Start;
        } else if let Some(same) = self.holding(new.content).filter(|same| same.run == new.run) {
            new.check = same.check;
            new.is_suspect = same.is_suspect;
        }
        let is_same = |last: &&mut Checkpoint| {
            (last.run, &last.root, &last.tree, &last.head)
                == (new.run, &new.root, &new.tree, &new.head)
                && (&last.ignored, &last.modes) == (&new.ignored, &new.modes)
                && (new.belongings.is_none() || last.belongings == new.belongings)
        };
        match self.checkpoints.last_mut().filter(is_same) {
            Some(last) => {
                last.large.append(&mut new.large);
                last.is_partial = new.is_partial;
            }
            None => self.checkpoints.push(new),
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
        let rank = |point: &Checkpoint| point.check.map_or(CheckResult::WORST, CheckResult::rank);
        let is_better =
            |best: &&Checkpoint| best.content != latest.content && rank(best) != rank(latest);
        Some(Summary {
            latest: latest.id,
            better: self.best().filter(is_better).map(|best| best.id),
        })
    }
}

fn root_of(folder: &Path) -> PathBuf {
    repo::root(folder).unwrap_or_else(|| folder.into())
}

fn is_too_wide(root: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
    root.parent().is_none() || home.is_some_and(|home| home.starts_with(root))
}

fn cache_key(root: &Path, largest: u64, settings: &Checkpoints) -> String {
    format!("3 {largest} {} {:?}", root.display(), settings.include)
}

fn scan_of(tree: &Id, head: Option<&str>) -> Scan {
    let short = |bytes: &[u8]| u64::from_le_bytes(std::array::from_fn(|place| bytes[place]));
    let with_head = blake3::hash(&[tree, head.unwrap_or_default().as_bytes()].concat());
    Scan {
        tree: Tree(short(with_head.as_bytes())),
        content: Content(short(tree)),
    }
}
