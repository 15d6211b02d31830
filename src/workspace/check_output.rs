//! The files that a run's check writes, such as a report that git does not ignore. They are no work,
//! whoever runs the check.
//!
//! A file is one if a check has made it, or changes it each time that it runs. A formatter changes
//! the work too, but only once.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::checkpoints::{ChangeKind, PathChange, Point};
use super::repo::{self, Byproducts};
use super::{CLOCK_TICK, Workspace};
use crate::model::checkpoints::Content;
use crate::model::proof::paths;
use crate::model::{OwnWork, Time};
use crate::platform::{run_bounded, write_private};

const RECORD: &str = "check-output.json";
const MOST_FILES: usize = 10_000;
/// A turn that changes more files than this is not compared with others.
const MOST_CHANGED: usize = 64;

/// What one run's check is known to write.
#[derive(Default, Serialize, Deserialize)]
struct CheckOutput {
    run: Time,
    root: PathBuf,
    /// By their paths from `root`, each with its digest as the check left it.
    files: BTreeMap<String, u64>,
}

/// The folder just before a check.
#[derive(Clone)]
pub struct BeforeCheck {
    content: Content,
    root: PathBuf,
    at: SystemTime,
}

impl CheckOutput {
    /// It blocks.
    fn of(workspace: &Workspace) -> Self {
        let run = workspace.state.run_id();
        let json = fs::read(workspace.store().path().join(RECORD)).unwrap_or_default();
        let known = serde_json::from_slice::<Self>(&json).ok();
        known.filter(|known| known.run == run).unwrap_or(Self {
            run,
            ..Self::default()
        })
    }

    /// Whether a file is one, and is still as the check left it. It blocks.
    fn has(&self, path: &str) -> bool {
        (self.files.get(path)).is_some_and(|left| *left == repo::digest(&self.root.join(path)))
    }

    /// Takes in what a check has changed, and returns whether any of that is in doubt. It blocks.
    fn learn(&mut self, before: &BeforeCheck, changes: Vec<PathChange>, is_repeat: bool) -> bool {
        self.root.clone_from(&before.root);
        let was_written = |path: &str| {
            let file = before.root.join(path).symlink_metadata();
            file.and_then(|file| file.modified())
                .is_ok_and(|at| at >= before.at)
        };
        // One that the session has edited, and that the check has left so, is work from now on.
        let known = self
            .files
            .keys()
            .filter(|path| was_written(path) || self.has(path));
        let mut written = Vec::from_iter(known.cloned());
        let mut is_in_doubt = false;
        for change in changes {
            let path = change.path.to_string();
            match change.kind {
                _ if paths::follows_from_work(&path) || self.files.contains_key(&path) => {}
                ChangeKind::Added => written.push(path),
                // A check may stamp a README that the session edits on purpose.
                ChangeKind::Changed if paths::is_prose(&path) => {}
                ChangeKind::Changed if is_repeat => written.push(path),
                ChangeKind::Changed => is_in_doubt = true,
                ChangeKind::Deleted => {}
            }
        }
        let with_digest = |path: String| (path.clone(), repo::digest(&before.root.join(path)));
        self.files = written
            .into_iter()
            .take(MOST_FILES)
            .map(with_digest)
            .collect();
        is_in_doubt
    }
}

impl Workspace {
    /// `None` without checkpoints, which are what shows a check's changes.
    pub async fn before_check(&self) -> Option<BeforeCheck> {
        self.scans.saved(&self.state).summary?;
        let ledger = self.blocking(|own| own.store().ledger()).await.ok()?;
        let latest = ledger.find(Point::Latest).ok()?;
        Some(BeforeCheck {
            content: latest.content,
            root: latest.root.clone(),
            at: SystemTime::now() - CLOCK_TICK,
        })
    }

    /// Notes what a check has written, which left the folder as `after`. `is_repeat` says that only
    /// the same check had changed the folder since the run before.
    ///
    /// Returns whether it has changed a file of which only such a repeat could tell.
    pub async fn note_check_output(
        &self,
        before: BeforeCheck,
        after: Content,
        is_repeat: bool,
    ) -> bool {
        let base = self.own_worktree().await.map(|worktree| worktree.base);
        let own = self.clone();
        let noted = run_bounded(move || {
            let mut output = CheckOutput::of(&own);
            let differs =
                (before.content != after).then(|| own.store().changes(before.content, after));
            let changes = differs.flatten().unwrap_or_default();
            if changes.is_empty() && output.files.is_empty() {
                return false;
            }
            let is_in_doubt = output.learn(&before, changes, is_repeat);
            if let Err(error) = own.keep_check_output(&output, base.as_deref()) {
                tracing::warn!("what the check wrote was not noted: {error}");
            }
            is_in_doubt
        });
        noted.await.unwrap_or(false)
    }

    /// `base` is the commit that a worktree's work began at.
    fn keep_check_output(&self, output: &CheckOutput, base: Option<&str>) -> anyhow::Result<()> {
        write_private(
            &self.store().path().join(RECORD),
            serde_json::to_vec(output)?,
        )?;
        if let Some((byproducts, base)) = Byproducts::of(&self.folder).zip(base) {
            byproducts.add(&output.files, base)?;
        }
        Ok(())
    }

    /// What a turn has changed, less the check's output. `None` if that is not known, or is of no use.
    pub async fn own_work(&self, before: Content, after: Content) -> Option<OwnWork> {
        let own = self.clone();
        let compared = run_bounded(move || {
            let output = CheckOutput::of(&own);
            if output.files.is_empty() && !own.state.is_failing() {
                return None;
            }
            let mut changes = own.store().changes(before, after)?;
            let has_changes = !changes.is_empty();
            changes.retain(|change| !output.files.contains_key(&change.path.to_string()));
            if has_changes && changes.is_empty() {
                return Some(OwnWork::None);
            }
            let digests = changes.iter().map(|change| crc32fast::hash(&change.path));
            (changes.len() <= MOST_CHANGED).then(|| OwnWork::Files(digests.collect()))
        });
        compared.await.ok()?
    }

    /// Those of these paths that are not the check's output.
    pub(super) async fn without_check_output(&self, mut paths: Vec<String>) -> Vec<String> {
        let (own, all) = (self.clone(), paths.clone());
        let kept = run_bounded(move || {
            let output = CheckOutput::of(&own);
            paths.retain(|path| !output.has(path));
            paths
        });
        kept.await.unwrap_or(all)
    }
}
