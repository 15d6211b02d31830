//! The event log, and the state that is folded from it.
//!
//! Every event is kept twice, in sled and in a JSON Lines mirror. `docs/reference/storage.md` has
//! the format.
//!
//! Invariants:
//! - A batch is recorded whole or not at all, and `append` answers only once it is on disk.
//! - Batches are numbered, folded and announced in the order in which they were appended.
//! - Damaged files are set aside, never deleted, and what neither copy holds is reported.

mod codec;
mod error;
mod files;
mod fold;
mod format1;
mod format2;
mod layout;
mod mirror;
mod naming;
mod queue;
mod reader;
mod report;
mod snapshot1;
mod store;
mod survey;
#[cfg(test)]
mod tests;
mod version;
mod volume;
mod writer;

use std::sync::Arc;

use tokio::sync::{broadcast, watch};

use self::error::At;
pub use self::error::{Error, Result};
use self::layout::LogLayout;
pub use self::naming::{describe, types};
use self::queue::WriteQueue;
pub use self::reader::{Records, backwards, head, read_world, records};
pub use self::report::{DamageReport, Gap};
use self::survey::{Scope, survey};
pub use self::writer::Committed;
use self::writer::{Batch, LiveState, LogWriter, write};
use crate::model::text::secrets::Secrets;
use crate::model::{Env, Event, ProjectName, State, Time, World};
use crate::platform::Home;

/// A handle on the open log. Clones share one writer thread.
#[derive(Clone)]
pub struct Journal {
    shared: Arc<LiveState>,
    queue: WriteQueue,
    trouble: watch::Sender<Option<String>>,
}

impl Journal {
    /// Takes the lock, then checks and repairs what follows the last snapshot. This blocks.
    pub fn open(home: &Home) -> Result<(Self, DamageReport)> {
        let (writer, report) = LogWriter::open(home, Scope::Recent)?;
        let shared = Arc::clone(&writer.shared);
        let queue = WriteQueue::serve(writer).at(home.path())?;
        let trouble = watch::Sender::new(None);
        Ok((
            Self {
                shared,
                queue,
                trouble,
            },
            report,
        ))
    }

    /// Records the events as one batch. After an error nothing was recorded, and it may be retried.
    pub async fn append(
        &self,
        project: Option<ProjectName>,
        at: Time,
        events: Vec<Event>,
    ) -> Result<Committed> {
        if events.is_empty() {
            let state = project.and_then(|name| self.project(&name));
            return Ok(Committed {
                records: Arc::default(),
                state,
            });
        }
        let appended = self
            .queue
            .append(Batch {
                project,
                at,
                events,
            })
            .await;
        let trouble = match &appended {
            Err(error @ (Error::DiskFull(_) | Error::Io { .. })) => Some(error.to_string()),
            Err(_) => return appended,
            Ok(_) => None,
        };
        self.trouble.send_if_modified(|known| {
            std::mem::replace(known, trouble).is_some() != known.is_some()
        });
        appended
    }

    /// Why the log cannot be written, for as long as that is so.
    pub fn trouble(&self) -> watch::Receiver<Option<String>> {
        self.trouble.subscribe()
    }

    pub fn project(&self, name: &str) -> Option<Arc<State>> {
        self.shared.fold().world.projects.get(name).cloned()
    }

    /// Every project's state. An append copies the list while this is held, so drop it soon.
    pub fn world(&self) -> Arc<World> {
        Arc::clone(&self.shared.fold().world)
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Committed> {
        self.shared.subscribers.subscribe()
    }

    /// Adds the values of the variables that look secret to `secrets`.
    pub fn learn(&self, env: &Env) {
        Arc::make_mut(&mut write(&self.shared.secrets)).learn_env(env);
    }

    pub fn learn_all(&self, secrets: &Secrets) {
        Arc::make_mut(&mut write(&self.shared.secrets)).learn_all(secrets);
    }

    pub fn learn_value(&self, secret: &str) {
        Arc::make_mut(&mut write(&self.shared.secrets)).learn(secret);
    }

    /// What must be kept out of the log. `step` does that for a project's events.
    pub fn secrets(&self) -> Arc<Secrets> {
        Arc::clone(&self.shared.secrets())
    }

    /// Waits for the write under way. A reader of the files sees a batch before `world` does, so
    /// an answer from `world` alone could be older than what that reader has just been told.
    pub async fn settle(&self) {
        self.queue.settle().await;
    }

    /// Finishes the appends before it, writes a snapshot and releases the lock.
    pub async fn close(&self) {
        self.queue.close().await;
    }
}

/// The whole log, read from its first event.
pub struct Replay {
    pub seq: u64,
    pub world: Arc<World>,
    pub report: DamageReport,
}

/// Checks both copies of every event, and the snapshot. It needs no lock and changes nothing.
pub fn check(home: &Home) -> Result<Replay> {
    let survey = survey(&LogLayout::of(home)?, Scope::Everything, None)?;
    Ok(Replay {
        seq: survey.fold.seq,
        world: survey.fold.world,
        report: survey.report,
    })
}

/// Repairs all that `check` finds, and writes a new snapshot.
pub fn repair(home: &Home) -> Result<Replay> {
    let (writer, report) = LogWriter::open(home, Scope::Everything)?;
    writer.snapshot()?;
    let fold = writer.shared.fold();
    Ok(Replay {
        seq: fold.seq,
        world: Arc::clone(&fold.world),
        report,
    })
}
