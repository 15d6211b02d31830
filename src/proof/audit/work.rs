//! A run's changes, file by file, for a report or a reviewer.

use bstr::ByteSlice;

use super::means::{self, Means};
use crate::model::State;
use crate::model::text::secrets::Secrets;
use crate::platform::Home;
use crate::workspace::checkpoints::{self, ChangeKind, Checkpoint, Point, Store};
use crate::workspace::repo;

pub struct Work {
    /// The checkpoints that are compared.
    pub from: u32,
    pub to: u32,
    pub is_latest: bool,
    pub branch: Option<String>,
    /// Those that the check depends on come first.
    pub files: Vec<FileChange>,
    /// How many more have changed.
    pub unlisted: usize,
}

pub struct FileChange {
    pub path: String,
    pub kind: ChangeKind,
    pub insertions: usize,
    pub deletions: usize,
    pub is_harness: bool,
    /// Its hunks, without secrets. `None` for a `.env` file, or if it does not fit in what is left of `MOST_BYTES`.
    pub hunks: Option<String>,
}

impl Work {
    pub const MOST_BYTES: usize = 1_000_000;
    const MOST_FILES: usize = 1000;

    /// From the latest run's start to where its session left it. `None` without checkpoints.
    pub fn of_run(home: &Home, state: &State, secrets: &Secrets) -> Option<Self> {
        let store = Store::of(home, state);
        let run = state.run.latest()?;
        let ledger = store.ledger().ok()?;
        let first = ledger.start_of(run.started_at)?;
        let left = state
            .ended()
            .and(run.phase.latest)
            .and_then(|scan| ledger.holding(scan.content));
        let last = left.or(ledger.find(Point::Latest).ok())?;
        Self::between(&store, first, last, state, secrets).ok()
    }

    pub fn between(
        store: &Store,
        first: &Checkpoint,
        last: &Checkpoint,
        state: &State,
        secrets: &Secrets,
    ) -> checkpoints::Result<Self> {
        let ledger = store.ledger()?;
        let objects = store.objects(&ledger)?;
        let start = objects.open(first)?;
        let now = objects.open(last)?;
        let mut changes = start.changes_to(&now);
        let commands: Vec<_> = state.checks().into_iter().map(String::from).collect();
        let folder = last.relative(state.folder());
        let reversals = Means::new(&start, &now, &changes, &commands, &folder).reversals();
        let is_harness = |path: &bstr::BString| {
            reversals.iter().any(|it| it.path == *path) || means::is_test(&path.to_str_lossy())
        };
        changes.sort_by_cached_key(|it| !is_harness(&it.path));
        let mut files = Vec::new();
        let mut room = Self::MOST_BYTES;
        for change in changes.iter().take(Self::MOST_FILES) {
            let diff = start.diff(&now, &change.path).unwrap_or_default();
            let path = change.path.to_string();
            let patch = diff.patch.to_str_lossy();
            let hunks = patch.find("\n@@ ").map_or(&*patch, |at| &patch[at + 1..]);
            // Such a file is all secrets, and most have no shape that we know.
            let is_private = path
                .rsplit('/')
                .next()
                .is_some_and(|name| name.starts_with(".env"));
            let fits = hunks.len() <= room && !is_private;
            room -= if fits { hunks.len() } else { 0 };
            files.push(FileChange {
                is_harness: is_harness(&change.path),
                hunks: fits.then(|| secrets.redact(hunks).into()),
                kind: change.kind,
                insertions: diff.insertions,
                deletions: diff.deletions,
                path,
            });
        }
        Ok(Self {
            from: first.id,
            to: last.id,
            is_latest: ledger.find(Point::Latest)?.id == last.id,
            branch: repo::branch(&last.root),
            unlisted: changes.len() - files.len(),
            files,
        })
    }
}
