//! Scans a workspace, and remembers what its checkpoints have shown and cost.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use chrono::{TimeDelta, Utc};
use regex::Regex;

use super::Workspace;
use super::checkpoints::{Error, Ledger, Occasion, Why};
use crate::model::checkpoints::{Saved, Scan};
use crate::model::{Activity, BusyWith, Goal, LeadKind, Refusal, State, Time, text};
use crate::platform::{release_free_memory, run_bounded, spawn_blocking};

/// The longest that a busy turn goes without a checkpoint.
const TIMER: TimeDelta = TimeDelta::minutes(3);
/// Where a checkpoint costs more, only a command that looks destructive waits for one.
const CHEAP: Duration = Duration::from_millis(250);
/// A scan that took this long is worth reusing, and has left memory to give back.
const NOTICEABLE: Duration = Duration::from_millis(50);
const REUSED_WITHIN: Duration = Duration::from_secs(1);

/// What a project's scans have shown and cost. Its clones share that.
#[derive(Clone, Default)]
pub struct Scans(Arc<Mutex<RunScans>>);

#[derive(Default)]
struct RunScans {
    /// When the run began that all this is of.
    run: Option<Time>,
    saved: Saved,
    last: Option<Scan>,
    last_at: Option<Time>,
    /// What the last two took. The first of a run reads every file, so one alone would mislead.
    costs: [Duration; 2],
    offered: Option<OfferedScan>,
}

/// The last scan, which may stand in for those that follow it closely in the same epoch.
#[derive(Clone, Copy)]
struct OfferedScan {
    scan: Scan,
    epoch: u64,
    at: Instant,
}

impl Scans {
    fn of_run<T>(&self, state: &State, with: impl FnOnce(&mut RunScans) -> T) -> T {
        let mut scans = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let run = state.run.started_at();
        if scans.run != run {
            *scans = RunScans {
                run,
                ..RunScans::default()
            };
        }
        with(&mut scans)
    }

    pub fn saved(&self, state: &State) -> Saved {
        self.of_run(state, |scans| scans.saved.clone())
    }

    /// It may be newer than any that the log has.
    pub fn last(&self, state: &State) -> Option<Scan> {
        self.of_run(state, |scans| scans.last)
    }

    pub(super) fn warn(&self, state: &State, warning: Option<String>) {
        self.of_run(state, |scans| {
            scans.saved.warning = warning.or(scans.saved.warning.take())
        });
    }

    /// Observations during a check, and between its failure and the next instruction, would each read
    /// a large folder again. They may have this scan instead, since nothing is proved on it.
    pub fn offer(&self, state: &State, scan: Option<Scan>) {
        let (epoch, at) = (state.epoch, Instant::now());
        self.of_run(state, |scans| {
            let scan = scan.filter(|_| scans.costs[1] > NOTICEABLE);
            scans.offered = scan.map(|scan| OfferedScan { scan, epoch, at });
        });
    }

    pub fn offered(&self, state: &State) -> Option<Scan> {
        let offered = self.of_run(state, |scans| scans.offered)?;
        let holds = offered.epoch == state.epoch && offered.at.elapsed() < REUSED_WITHIN;
        holds.then_some(offered.scan)
    }

    /// Whether a checkpoint before this shell command is worth what it costs.
    pub fn is_due_before(&self, state: &State, command: &str) -> bool {
        let is_cheap = self.of_run(state, |scans| scans.costs.iter().any(|cost| *cost <= CHEAP));
        takes_checkpoints(state) && (is_cheap || looks_destructive(command))
    }

    /// Whether a turn has been busy for a while without a checkpoint.
    pub fn is_due_in_turn(&self, state: &State, activity: &Activity, now: Time) -> bool {
        let Activity::Working { on, quiet_since } = *activity else {
            return false;
        };
        let last_at = self.of_run(state, |scans| *scans.last_at.get_or_insert(now));
        let may_have_written = on != BusyWith::Stream || quiet_since > last_at;
        takes_checkpoints(state) && may_have_written && now - last_at >= TIMER
    }
}

fn takes_checkpoints(state: &State) -> bool {
    state.config.checkpoints.enabled && state.goal != Goal::Guard && !state.lead_is(LeadKind::Web)
}

/// Whether a shell command looks as if it removes or overwrites files.
fn looks_destructive(command: &str) -> bool {
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?ix)
            \b(rm|rmdir|mv|cp|dd|del|unlink|shred|truncate|rsync|tee|patch|clean|rimraf)\b
            | \b(remove|move|set|clear)-(item|content)\b | -delete\b | \b(sed|perl)\b.*\s-\w*i
            | \bgit\b.*\b(checkout|reset|restore|stash|switch|rebase|revert|merge|pull|apply)\b
            | (^|[^>2&])>\s*[^>&\s/]";
        text::pattern(pattern)
    });
    SIGNS.is_match(command)
}

impl Workspace {
    /// Reads the folder, and keeps it as a checkpoint.
    pub async fn scan(&self, why: Why) -> Result<Scan, Refusal> {
        let began = Instant::now();
        self.scans
            .of_run(&self.state, |scans| scans.last_at = Some(Utc::now()));
        let own = self.clone();
        let taken = run_bounded(move || {
            let taken = own.store().take(&Occasion {
                folder: &own.folder,
                settings: &own.state.config.checkpoints,
                run: own.state.run_id(),
                phase: own.state.phase_index(),
                why,
            })?;
            let stray = (why == Why::Turn).then(|| own.find_stray()).transpose();
            let stray = stray.inspect_err(|error| {
                tracing::warn!("the person's checkout was not compared: {error}")
            });
            Ok::<_, Error>((taken, stray.ok().flatten().flatten()))
        });
        let (taken, stray) = (taken.await)
            .map_err(|fault| Refusal::unavailable(format!("reading its folder failed: {fault}")))?
            .map_err(Refusal::unavailable)?;
        self.scans.of_run(&self.state, |scans| {
            scans.costs = [scans.costs[1], began.elapsed()];
            scans.last = Some(taken.scan);
            let saved = &mut scans.saved;
            saved.summary = taken.summary;
            saved.losses = taken.losses;
            saved.strays.extend(stray);
        });
        self.scans.warn(&self.state, taken.warning);
        if began.elapsed() > NOTICEABLE {
            // The allocator keeps what each thread has freed, and a large folder's lists are large.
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
        Ok(taken.scan)
    }

    /// A cancelled turn has no end, so without this its last changes would pass for the person's.
    pub async fn keep_cancelled_turn(&self) -> Saved {
        let is_due = takes_checkpoints(&self.state) && !self.has_lost_worktree().await;
        if is_due && self.scan(Why::Turn).await.is_ok() {
            return self.scans.saved(&self.state);
        }
        Saved::default()
    }

    /// Notes something on the checkpoints, if there are any. A failure costs only that note.
    pub async fn annotate(&self, note: impl FnOnce(&mut Ledger) + Send + 'static) {
        if self.scans.saved(&self.state).summary.is_none() {
            return;
        }
        match self.blocking(|own| own.store().amend(note)).await {
            Ok(ledger) => self
                .scans
                .of_run(&self.state, |scans| scans.saved.summary = ledger.summary()),
            Err(error) => tracing::warn!("{}: {error}", self.state.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::checkpoints::{Content, Tree};

    #[test]
    fn only_a_costly_scan_is_offered_and_only_within_its_epoch() {
        let scan = Scan {
            tree: Tree(1),
            content: Content(2),
        };
        let mut state = State::named("shop");
        let scans = Scans::default();
        scans.offer(&state, Some(scan));
        assert_eq!(scans.offered(&state), None);

        scans.of_run(&state, |scans| scans.costs[1] = CHEAP);
        scans.offer(&state, Some(scan));
        assert_eq!(
            [scans.offered(&state), scans.offered(&state)],
            [Some(scan); 2]
        );
        state.epoch += 1;
        assert_eq!(scans.offered(&state), None);
    }

    #[test]
    fn commands_that_remove_or_overwrite_look_destructive() {
        for command in [
            "git checkout . ; git clean -fd",
            "cd a && rm -r b",
            "echo 1 > a",
            "sed -i s/a/b/ c",
            "git -C a reset --hard",
        ] {
            assert!(looks_destructive(command), "{command}");
        }
        for command in [
            "cargo test 2>&1",
            "npm run format >/dev/null",
            "git commit -m Form",
        ] {
            assert!(!looks_destructive(command), "{command}");
        }
    }
}
