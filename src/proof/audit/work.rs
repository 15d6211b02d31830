//! A run's changes, file by file, for a report or a reviewer.

use bstr::{BString, ByteSlice};
use serde_json::{Value, json};

use super::harness::Harness;
use crate::model::State;
use crate::model::checkpoints::Content;
use crate::model::proof::paths;
use crate::model::queue::Queue;
use crate::model::text::secrets::{Secrets, is_env_file};
use crate::platform::Home;
use crate::workspace::checkpoints::{ChangeKind, CheckpointDiff, Point, Store};
use crate::workspace::{self, Workspace};

const MOST_FILES: usize = 1000;
const REVIEWED_BYTES: usize = 200_000;

/// What a run has changed, from one checkpoint to another.
pub struct Work {
    /// The checkpoints that are compared.
    pub from: u32,
    pub to: u32,
    /// `diff` shows it without being told which checkpoints to compare.
    pub is_latest: bool,
    pub branch: Option<String>,
    /// Those that the check depends on come first.
    pub files: Vec<FileChange>,
    /// How many more have changed.
    pub unlisted: usize,
}

/// One changed file, as a report or the reviewer is shown it.
pub struct FileChange {
    pub path: String,
    pub kind: ChangeKind,
    pub insertions: usize,
    pub deletions: usize,
    pub is_harness: bool,
    /// A new test or fixture, which takes nothing away from the check.
    pub is_new_test: bool,
    /// Its hunks, without secrets. `None` for a `.env` file, or once `MOST_BYTES` are used up.
    pub hunks: Option<String>,
}

impl FileChange {
    /// What may be shown of a patch, which uses up some of `room`.
    pub fn shown_hunks(
        path: &str,
        patch: &str,
        secrets: &Secrets,
        room: &mut usize,
    ) -> Option<String> {
        let hunks = patch.find("\n@@ ").map_or(patch, |at| &patch[at + 1..]);
        // A `.env` file is all secrets, and most of them have no shape that redaction knows.
        let fits = hunks.len() <= *room && !is_env_file(path);
        *room -= if fits { hunks.len() } else { 0 };
        fits.then(|| secrets.redact(hunks).into())
    }
}

impl Work {
    pub const MOST_BYTES: usize = 1_000_000;

    /// From the latest run's start to where its session left it or, after a follow-up, all of the
    /// task's commits. `None` without checkpoints.
    pub fn of_run(home: &Home, state: &State, queue: &Queue, secrets: &Secrets) -> Option<Self> {
        let store = Store::of(home, state);
        let run = state.run.latest()?;
        let ledger = store.ledger().ok()?;
        let first = ledger.start_of(run.started_at)?;
        let left = state
            .ended()
            .and(run.phase.latest)
            .and_then(|scan| ledger.holding(scan.content));
        let latest = ledger.find(Point::Latest).ok()?;
        let last = left.unwrap_or(latest);
        let objects = store.objects(&ledger).ok()?;
        let commits = objects.compare_commits(first, last, &queue.followed_up(state));
        let is_latest = commits.is_some() || latest.id == last.id;
        let diffs = commits.or_else(|| Some(vec![objects.compare(first, last).ok()?]))?;
        let of_diff = |diff| file_changes(diff, state, secrets);
        let mut files = Vec::from_iter(diffs.iter().flat_map(of_diff));
        files.sort_by_key(|file| !file.is_harness);
        let changed: usize = diffs.iter().map(|diff| diff.changes.len()).sum();
        Some(Self {
            from: first.id,
            to: last.id,
            is_latest,
            branch: workspace::branch(&last.root),
            unlisted: changed - files.len(),
            files,
        })
    }
}

/// What the reviewer is shown: the task, and the phase's changes up to `content`, without secrets.
pub async fn review_brief(workspace: &Workspace, content: Content) -> Value {
    let state = &workspace.state;
    let own = workspace.clone();
    let changes = workspace.read_changes(state.phase_index(), content, move |diff, _| {
        let mut secrets = workspace::secrets_of(&own.home, &own.state);
        secrets.learn_all(&own.secrets());
        Ok(file_changes(diff, &own.state, &secrets))
    });
    let mut room = REVIEWED_BYTES;
    let files = changes.await.into_iter().flatten().map(|file| {
        let diff = file.hunks.filter(|hunks| hunks.len() <= room);
        room -= diff.as_ref().map_or(0, String::len);
        json!({"path": file.path, "change": file.kind.to_string(), "diff": diff})
    });
    let sent = state.live_run().into_iter().flat_map(|run| &run.words);
    let sent = Vec::from_iter(sent.map(|(_, words)| words));
    json!({
        "task": state.task(),
        "sentSince": sent,
        "phase": state.phase_config(),
        "background": state.config.plan.as_ref().map(|plan| &plan.background),
        "todos": state.todos,
        "check": state.checks(),
        "files": files.collect::<Vec<_>>(),
    })
}

fn file_changes(diff: &CheckpointDiff, state: &State, secrets: &Secrets) -> Vec<FileChange> {
    let harness = Harness::new(diff, state);
    let reversals = harness.reversals();
    let is_harness = |path: &BString| {
        reversals.iter().any(|reversal| reversal.path == *path)
            || harness.is_test(&path.to_str_lossy())
    };
    let mut changes = Vec::from_iter(&diff.changes);
    changes.sort_by_cached_key(|change| !is_harness(&change.path));
    let mut files = Vec::new();
    let mut room = Work::MOST_BYTES;
    for change in changes.iter().take(MOST_FILES) {
        let file = diff.start.diff(&diff.now, &change.path).unwrap_or_default();
        let path = change.path.to_string();
        files.push(FileChange {
            is_harness: is_harness(&change.path),
            is_new_test: change.kind == ChangeKind::Added
                && harness.is_test(&path)
                && !paths::is_plugin(&path),
            hunks: FileChange::shown_hunks(&path, &file.patch.to_str_lossy(), secrets, &mut room),
            kind: change.kind,
            insertions: file.insertions,
            deletions: file.deletions,
            path,
        });
    }
    files
}
