//! The one owner of both copies, the sequence numbers and the snapshot.
//!
//! Invariant: a batch is in the log once its lines are flushed to the mirror. sled is written
//! second, so it never holds an event that was refused.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use tokio::sync::broadcast;

use super::codec::{self, LogEntry};
use super::error::Result;
use super::files;
use super::fold::Fold;
use super::layout::{LogLayout, WriteLock};
use super::mirror::Mirror;
use super::report::DamageReport;
use super::store::SledStore;
use super::survey::{LogSurvey, Scope, survey};
use super::volume::Volume;
use crate::model::text::secrets::Secrets;
use crate::model::{Event, ProjectName, Record, State, Time};
use crate::platform::Home;

/// The size of mirror at which a volume is ended. It bounds the work of a start.
const VOLUME_BYTES: u64 = if cfg!(test) { 16 << 10 } else { 2 << 20 };
/// sled takes room half a megabyte at a time.
const RESERVE_BYTES: u64 = 1 << 20;
/// How many batches a subscriber may fall behind before it is told that it lagged.
const BACKLOG: usize = 1024;

/// Events that are recorded together or not at all.
pub struct Batch {
    pub project: Option<ProjectName>,
    pub at: Time,
    pub events: Vec<Event>,
}

/// The open log. Only one thread has it, so that events are numbered and written in one order.
pub struct LogWriter {
    pub shared: Arc<LiveState>,
    layout: LogLayout,
    volume: Volume,
    mirror: Mirror,
    /// Given up after a failed write. Nothing more is accepted until it is mended.
    store: Option<SledStore>,
    // Last, so that it is released last.
    _lock: WriteLock,
}

impl LogWriter {
    pub fn open(home: &Home, scope: Scope) -> Result<(Self, DamageReport)> {
        let layout = LogLayout::of(home)?;
        let lock = layout.lock()?;
        layout.prepare(&lock)?;
        let LogSurvey {
            fold,
            report,
            last_volume: volume,
            snapshot_is_outdated,
        } = survey(&layout, scope, Some(&lock))?;
        layout.set_head(fold.seq);
        let mut writer = Self {
            shared: Arc::new(LiveState::new(fold)),
            mirror: Mirror::open(&volume.mirror)?,
            store: Some(SledStore::open(&volume.store)?),
            layout,
            volume,
            _lock: lock,
        };
        if !report.is_clean() || snapshot_is_outdated {
            writer.record_losses(&report)?;
            writer.snapshot()?;
        }
        Ok((writer, report))
    }

    /// The projects are paused before a gap is marked as dealt with, in case we crash between.
    fn record_losses(&mut self, report: &DamageReport) -> Result<()> {
        let (Some(first), Some(last)) = (report.gaps.first(), report.gaps.last()) else {
            return Ok(());
        };
        let at = chrono::Utc::now();
        let batch = |project, first, last| Batch {
            project,
            at,
            events: vec![Event::EventsLost { first, last }],
        };
        let pauses = report
            .paused
            .iter()
            .map(|name| batch(Some(name.clone()), first.first, last.last));
        let gaps = report
            .gaps
            .iter()
            .map(|gap| batch(None, gap.first, gap.last));
        self.commit(pauses.chain(gaps).collect()).map(drop)
    }

    /// Records all of the batches with one flush of each copy, or none of them.
    pub fn commit(&mut self, batches: Vec<Batch>) -> Result<Vec<Committed>> {
        let entries = self.number(batches);
        let lines = entries
            .iter()
            .map(codec::line)
            .collect::<Result<Vec<_>>>()?
            .concat();
        files::require_room(self.layout.root(), RESERVE_BYTES + 2 * lines.len() as u64)?;
        self.mend_store()?;
        self.mirror.append(&lines)?;
        if let Some(Err(error)) = self.store.as_ref().map(|store| store.append(&entries)) {
            tracing::warn!("the latest events are only in the mirror for now: {error}");
            self.store = None;
        }
        if let Some(last) = entries.last() {
            self.layout.set_head(last.record.seq);
        }
        Ok(self.fold_in(entries))
    }

    fn number(&self, batches: Vec<Batch>) -> Vec<LogEntry> {
        let fold = self.shared.fold();
        let mut latest = HashMap::new();
        let mut entries = Vec::new();
        for Batch {
            project,
            at,
            events,
        } in batches
        {
            let end = entries.len() + events.len();
            for event in events {
                let seq = fold.seq + 1 + entries.len() as u64;
                let prior = project.as_ref().map_or(0, |name| {
                    latest
                        .insert(name.clone(), seq)
                        .unwrap_or_else(|| fold.latest(name))
                });
                let record = Record {
                    seq,
                    at,
                    project: project.clone(),
                    event,
                };
                entries.push(LogEntry {
                    record,
                    prior,
                    more: entries.len() + 1 < end,
                });
            }
        }
        entries
    }

    /// A reader never sees the state in the middle of a batch.
    fn fold_in(&self, entries: Vec<LogEntry>) -> Vec<Committed> {
        let mut fold = self.shared.fold_mut();
        let mut batches = Vec::new();
        let mut records = Vec::new();
        for LogEntry { record, more, .. } in entries {
            fold.apply(&record);
            let state = record
                .project
                .as_ref()
                .and_then(|name| fold.world.projects.get(name));
            records.push(record);
            if !more {
                batches.push(Committed {
                    records: records.drain(..).collect(),
                    state: state.cloned(),
                });
            }
        }
        batches
    }

    fn mend_store(&mut self) -> Result<()> {
        if self.store.is_none() {
            // Without the head, a store that stops short is topped up rather than set aside.
            let contents = self.volume.examine(&self.layout, None, false)?;
            self.volume.repair(&contents, &self.layout.quarantine())?;
            self.mirror = Mirror::open(&self.volume.mirror)?;
            self.store = Some(SledStore::open(&self.volume.store)?);
        }
        Ok(())
    }

    /// Begins a new volume if this one is full. Called between commits, so it delays no answer.
    pub fn turn_volume(&mut self) -> Result<()> {
        if self.mirror.length() < VOLUME_BYTES || self.store.is_none() {
            return Ok(());
        }
        self.snapshot()?;
        let volume = Volume::last(&self.layout, self.shared.fold().seq + 1);
        self.mirror = Mirror::open(&volume.mirror)?;
        self.volume = volume;
        self.store = None;
        self.mend_store()
    }

    pub fn snapshot(&self) -> Result<()> {
        self.shared.fold().save(&self.layout)
    }
}

/// A batch that is on disk.
#[derive(Clone, Debug)]
pub struct Committed {
    pub records: Arc<[Record]>,
    /// Its project's state afterwards, if it has a project and that still exists.
    pub state: Option<Arc<State>>,
}

/// What the handles on the log share with its writer's thread, so that reading waits for no disk.
pub struct LiveState {
    fold: RwLock<Fold>,
    pub secrets: RwLock<Arc<Secrets>>,
    pub subscribers: broadcast::Sender<Committed>,
}

impl LiveState {
    pub fn new(fold: Fold) -> Self {
        Self {
            fold: RwLock::new(fold),
            secrets: RwLock::default(),
            subscribers: broadcast::Sender::new(BACKLOG),
        }
    }

    pub fn fold(&self) -> RwLockReadGuard<'_, Fold> {
        self.fold.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn fold_mut(&self) -> RwLockWriteGuard<'_, Fold> {
        self.fold.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn secrets(&self) -> RwLockReadGuard<'_, Arc<Secrets>> {
        self.secrets.read().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn write<T>(lock: &RwLock<T>) -> RwLockWriteGuard<'_, T> {
    lock.write().unwrap_or_else(PoisonError::into_inner)
}
