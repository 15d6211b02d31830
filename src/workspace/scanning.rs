//! Scans a lead's folder, and remembers what its checkpoints have shown and cost.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use chrono::TimeDelta;
use tokio::task::spawn_blocking;

use super::checkpoints::{Ledger, Occasion, Store, Why};
use crate::agents::claude::session::LeadContext;
use crate::agents::claude::tools;
use crate::model::checkpoints::{Content, Saved, Scan};
use crate::model::{Activity, BusyWith, Goal, Time};
use crate::platform::{release_free_memory, run_bounded};

const TIMER: TimeDelta = TimeDelta::minutes(3);
const MOST_CHANGED: usize = 64;
/// Where a checkpoint costs more, only a command that looks destructive waits for one.
const CHEAP: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Scans {
    /// When the run began that all this is of.
    run: Option<Time>,
    saved: Saved,
    last_at: Option<Time>,
    /// What the last two took. The first of a run reads every file, so one alone would mislead.
    costs: [Duration; 2],
}

impl LeadContext {
    pub fn store(&self) -> Store {
        Store::of(&self.settings.home, &self.state)
    }

    fn with_scans<T>(&self, with: impl FnOnce(&mut Scans) -> T) -> T {
        let (scans, run) = (&mut self.memory.lock().scans, self.state.run.started_at());
        if scans.run != run {
            *scans = Scans {
                run,
                ..Scans::default()
            };
        }
        with(scans)
    }

    pub fn saved(&self) -> Saved {
        self.with_scans(|scans| scans.saved.clone())
    }

    /// Reads the folder that `work_folder` gave, and keeps it as a checkpoint.
    pub async fn scan(&self, folder: PathBuf, why: Why) -> Result<Scan, String> {
        let (store, state, began) = (self.store(), self.state.clone(), Instant::now());
        self.with_scans(|scans| scans.last_at = Some(self.now));
        let taken = run_bounded(move || {
            store.take(&Occasion {
                folder: &folder,
                settings: &state.config.checkpoints,
                run: state.run_id(),
                phase: state.phase_index(),
                why,
            })
        });
        let taken = (taken.await)
            .map_err(|fault| format!("reading its folder failed: {fault}"))?
            .map_err(|error| error.to_string())?;
        self.with_scans(|scans| {
            scans.costs = [scans.costs[1], began.elapsed()];
            let saved = &mut scans.saved;
            saved.summary = taken.summary;
            saved.discarded = taken.discarded;
            saved.warning = taken.warning.or(saved.warning.take());
        });
        if began.elapsed() > CHEAP {
            // A large folder's lists would otherwise stay with each thread that has scanned it.
            spawn_blocking(release_free_memory);
        }
        if taken.wants_tidying {
            let store = self.store();
            spawn_blocking(move || {
                store
                    .tidy()
                    .inspect_err(|error| tracing::warn!("checkpoints were not packed: {error}"))
            });
        }
        let mut scan = taken.scan;
        // A folder that lacks the session's work must not borrow a pass from when it lacked nothing.
        if self.session().missing_work().is_some() {
            scan.content = Content(!scan.content.0);
        }
        Ok(scan)
    }

    /// Digests of the paths that differ between two scans. `None` if there are many, or no checkpoints.
    pub async fn changed_files(&self, before: Content, after: Content) -> Option<Vec<u32>> {
        let store = self.store();
        let paths = run_bounded(move || store.changed_paths(before, after))
            .await
            .ok()??;
        (paths.len() <= MOST_CHANGED)
            .then(|| paths.iter().map(|path| crc32fast::hash(path)).collect())
    }

    /// Notes something on the checkpoints, if there are any. A failure costs only that note.
    pub async fn annotate(&self, note: impl FnOnce(&mut Ledger) + Send + 'static) {
        if self.saved().summary.is_none() {
            return;
        }
        let store = self.store();
        match spawn_blocking(move || store.amend(note)).await {
            Ok(Ok(ledger)) => self.with_scans(|scans| scans.saved.summary = ledger.summary()),
            Ok(Err(error)) => tracing::warn!("{}: {error}", self.state.name),
            Err(_) => {}
        }
    }

    fn takes_checkpoints(&self) -> bool {
        self.state.config.checkpoints.enabled
            && self.state.goal != Goal::Guard
            && self.lead.url().is_none()
    }

    /// Takes a checkpoint before a shell command, if that is worth what it costs.
    pub async fn checkpoint_before(&self, command: &str) {
        let is_cheap = self.with_scans(|scans| scans.costs.iter().any(|cost| *cost <= CHEAP));
        if self.takes_checkpoints() && (is_cheap || tools::looks_destructive(command)) {
            // A folder that cannot be read is reported at the turn's end.
            let _ = self.scan(self.lead.folder.clone(), Why::Command).await;
        }
    }

    /// Takes a checkpoint in the background, if a turn has been busy for a while without one.
    pub fn checkpoint_long_turn(&self, activity: &Activity) {
        let Activity::Working { on, quiet_since } = *activity else {
            return;
        };
        let last_at = self.with_scans(|scans| *scans.last_at.get_or_insert(self.now));
        let may_have_written = on != BusyWith::Stream || quiet_since > last_at;
        if self.takes_checkpoints() && may_have_written && self.now - last_at >= TIMER {
            let context = self.clone();
            actix::spawn(
                async move { context.scan(context.lead.folder.clone(), Why::Timer).await },
            );
        }
    }
}
