//! The list of a store's checkpoints. It is stored as JSON, so a new field needs a default.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Not;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Error, Result};
use crate::model::checkpoints::Content;
use crate::model::{Refusal, Time};

/// A store's list of checkpoints, with what it needs to thin and pack them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ledger {
    /// Oldest first. Ids run on from one run to the next.
    pub checkpoints: Vec<Checkpoint>,
    /// The first checkpoint of each phase of the latest run.
    pub(super) openings: Vec<Opening>,
    /// What was uncommitted at the latest run's start. Only a ledger older than `belongings` has any.
    pub(super) uncommitted: Vec<String>,
    /// The folders of objects that hold what could be neither linked nor copied.
    pub lenders: Vec<PathBuf>,
    /// The store's size when it was last packed, and all that was written since.
    pub(super) bytes: u64,
    /// The latest checkpoint when it was last packed.
    pub(super) packed_at: u32,
    pub(super) keep_days: u32,
    /// Of `bytes`, those of earlier projects of this name, which leave this one its whole room.
    pub(super) inherited: u64,
    /// A restore has begun to write, and has not finished.
    pub(super) is_restoring: bool,
}

/// The first checkpoint of a phase.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Opening {
    pub phase: usize,
    pub id: u32,
}

/// A folder's files at one moment, with what the check and the audit made of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoint {
    pub id: u32,
    pub at: Time,
    pub why: Why,
    /// When its run began.
    pub run: Time,
    /// The top of the checkout, or the working folder where there is none.
    pub root: PathBuf,
    /// The id of a git tree in the store.
    pub tree: String,
    pub content: Content,
    pub head: Option<String>,
    /// How many files it knows by size and time alone.
    pub left_out: usize,
    pub check: Option<CheckResult>,
    /// The audit found a fault in it that blocks, so it is never the best.
    pub is_suspect: bool,
    /// The ids of the tree of its ignored files, and of the blobs of its `Modes` and `Belongings`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) ignored: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) modes: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) belongings: Option<String>,
    /// The names of the copies of large files that were made for it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) large: BTreeSet<String>,
    /// Some of the work found no room, so it serves only to restore the rest.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_partial: bool,
    /// What changed since the checkpoint before it was not a session's doing.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) is_persons: bool,
    /// What of its `belongings` was gone when a turn last ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) lost: Option<Lost>,
    /// The identity of its root, by which that is known after a move.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) root_id: Option<u64>,
}

/// A note that something of the person's is gone. Which files are follows from the checkpoints, but
/// git's history is kept only as it was at first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Lost {
    /// The names of the branches, tags, stashes and staged versions.
    pub history: BTreeSet<String>,
}

/// What prompted a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Why {
    Start,
    Turn,
    Timer,
    Command,
    Restore,
}

/// How the check did on a checkpoint's files. The best checkpoint is chosen by this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckResult {
    pub passed: bool,
    /// `None` if the output was not counted.
    pub failures: Option<u32>,
    /// Tests that ran at the start and did not run here, as after an error in a whole file.
    pub not_run: u32,
}

impl Checkpoint {
    /// Whether it has the only copy of something of the person's.
    pub fn holds_lost_work(&self) -> bool {
        self.lost.is_some()
    }

    /// A folder under its root, as its paths are spelled.
    pub fn relative(&self, folder: &Path) -> String {
        let inner = folder.strip_prefix(&self.root).unwrap_or("".as_ref());
        inner.to_string_lossy().replace('\\', "/")
    }
}

impl CheckResult {
    /// The rank of a failure that was not counted, which is no better than no check at all.
    pub(super) const WORST: (bool, u32) = (true, u32::MAX);

    /// Lower is better. A failure that was not counted may be one of any size.
    pub(super) fn rank(self) -> (bool, u32) {
        let failures = self
            .failures
            .unwrap_or(if self.passed { 0 } else { u32::MAX });
        (!self.passed, failures.saturating_add(self.not_run))
    }
}

/// How a person names a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    Id(u32),
    Start,
    Best,
    Latest,
}

impl FromStr for Point {
    type Err = Refusal;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        match text.trim().to_lowercase().as_str() {
            "start" => Ok(Self::Start),
            "best" => Ok(Self::Best),
            "latest" => Ok(Self::Latest),
            number => (number.trim_start_matches('#').parse().map(Self::Id)).map_err(|_| {
                Refusal::usage("expected a checkpoint's number, start, best or latest")
            }),
        }
    }
}

impl fmt::Display for CheckResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.passed, self.failures) {
            (true, _) => f.write_str("passed"),
            (false, Some(failures @ 1..)) => write!(f, "{failures} failed"),
            (false, _) => f.write_str("failed"),
        }
    }
}

impl Ledger {
    /// `start` and `best` are those of the latest run.
    pub fn find(&self, point: Point) -> Result<&Checkpoint> {
        let latest = self.checkpoints.last().ok_or(Error::Empty)?;
        match point {
            Point::Id(id) => self.get(id).ok_or(Error::UnknownPoint(id)),
            Point::Start => self.start_of(latest.run).ok_or(Error::Empty),
            Point::Best => self.best().ok_or(Error::NoBest),
            Point::Latest => Ok(latest),
        }
    }

    /// A task starts anew each time that the landing branch is merged into it.
    pub fn start_of(&self, run: Time) -> Option<&Checkpoint> {
        self.checkpoints
            .iter()
            .rfind(|point| point.run == run && point.why == Why::Start)
    }

    /// Makes the latest checkpoint the start of its run, and of each phase.
    pub fn start_anew(&mut self) {
        if let Some(latest) = self.checkpoints.last_mut() {
            latest.why = Why::Start;
            self.openings
                .iter_mut()
                .for_each(|opening| opening.id = latest.id);
        }
    }

    /// Notes that all changes since a checkpoint were the person's own, and so are no loss.
    pub fn acquit(&mut self, since: u32) {
        for point in &mut self.checkpoints {
            point.is_persons |= point.id > since;
            point.lost.take_if(|_| point.id == since);
        }
    }

    pub(super) fn get_mut(&mut self, id: u32) -> Option<&mut Checkpoint> {
        self.checkpoints.iter_mut().find(|point| point.id == id)
    }

    fn get(&self, id: u32) -> Option<&Checkpoint> {
        self.checkpoints.iter().find(|point| point.id == id)
    }

    pub(super) fn latest_run(&self) -> Option<Time> {
        self.checkpoints.last().map(|latest| latest.run)
    }

    pub fn of_latest_run(&self) -> impl DoubleEndedIterator<Item = &Checkpoint> {
        let run = self.latest_run();
        self.checkpoints
            .iter()
            .filter(move |point| Some(point.run) == run)
    }

    /// Each phase may have a check of its own, so only results since the latest opening compare.
    pub(super) fn best(&self) -> Option<&Checkpoint> {
        let best_since = |first| {
            let fit = self
                .of_latest_run()
                .filter(|point| point.id >= first && !point.is_suspect && !point.is_partial);
            let ranked = fit
                .rev()
                .filter_map(|point| Some((point.check?.rank(), point)));
            ranked.min_by_key(|(rank, _)| *rank).map(|(_, point)| point)
        };
        self.openings
            .iter()
            .rev()
            .find_map(|opening| best_since(opening.id))
    }

    /// The first checkpoint of a phase of the run that began at `run`.
    pub fn opening(&self, run: Time, phase: usize) -> Option<&Checkpoint> {
        let opening = self
            .openings
            .iter()
            .find(|opening| opening.phase == phase)?;
        self.get(opening.id)
            .filter(|point| point.run == run && !point.is_partial)
    }

    /// The last checkpoint that holds this content.
    pub fn holding(&self, content: Content) -> Option<&Checkpoint> {
        self.checkpoints
            .iter()
            .rfind(|point| point.content == content && !point.is_partial)
    }

    /// Notes something on every checkpoint of the latest run that holds this content.
    pub fn mark(&mut self, content: Content, note: impl Fn(&mut Checkpoint)) {
        let run = self.latest_run();
        let all = self.checkpoints.iter_mut();
        all.filter(|point| point.content == content && Some(point.run) == run)
            .for_each(note);
    }
}
