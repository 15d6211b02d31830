//! Reads the log without its lock, whether or not a supervisor is appending to it.

use std::sync::Arc;
use std::vec;

use super::codec::LogEntry;
use super::error::Result;
use super::fold::Fold;
use super::layout::LogLayout;
use super::report::Gap;
use super::survey::{Scope, survey};
use super::volume::Volume;
use crate::model::{Record, World};
use crate::platform::Home;

/// The present state: the snapshot, and the events that follow it.
pub fn read_world(home: &Home) -> Result<World> {
    let layout = LogLayout::of(home)?;
    let mut fold = Fold::load(&layout)?.unwrap_or_default();
    if !fold.is_reproducible() {
        fold = survey(&layout, Scope::Everything, None)?.fold;
    }
    for record in records(home, fold.seq)? {
        fold.apply(&record?);
    }
    Ok(Arc::unwrap_or_clone(fold.world))
}

/// The last event that was acknowledged, if that is known. It is cheap to ask.
pub fn head(home: &Home) -> Result<Option<u64>> {
    LogLayout::of(home)?.head()
}

/// Every event after `after` that either copy holds, in order. One volume is in memory at a time.
pub fn records(home: &Home, after: u64) -> Result<Records> {
    let layout = LogLayout::of(home)?;
    // The head is read first, so all that it promises is in the files by the time they are read.
    let head = layout.head()?;
    let mut volumes = Volume::all(&layout)?;
    volumes.retain(|volume| volume.next.is_none_or(|next| next - 1 > after));
    Ok(Records {
        after,
        head,
        volumes: volumes.into_iter(),
        entries: vec::IntoIter::default(),
        gaps: Vec::new(),
    })
}

/// The same events, newest first, for a reader that needs only the recent past.
pub fn backwards(home: &Home) -> Result<impl Iterator<Item = Result<Record>> + use<>> {
    let Records { head, volumes, .. } = records(home, 0)?;
    Ok(volumes
        .rev()
        .flat_map(move |volume| match volume.read(head) {
            Ok(entries) => entries
                .into_iter()
                .rev()
                .map(|entry| Ok(entry.record))
                .collect(),
            Err(error) => vec![Err(error)],
        }))
}

/// An iterator over the log's events, which notes the gaps that it passes.
pub struct Records {
    after: u64,
    head: Option<u64>,
    volumes: vec::IntoIter<Volume>,
    entries: vec::IntoIter<LogEntry>,
    gaps: Vec<Gap>,
}

impl Records {
    /// The gaps in the volumes read so far.
    pub fn gaps(&self) -> impl Iterator<Item = Gap> {
        self.gaps
            .iter()
            .copied()
            .filter(|gap| gap.last > self.after)
    }
}

impl Iterator for Records {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(entry) = self.entries.find(|entry| entry.record.seq > self.after) {
                return Some(Ok(entry.record));
            }
            let volume = self.volumes.next()?;
            let entries = match volume.read(self.head) {
                Ok(entries) => entries,
                Err(error) => return Some(Err(error)),
            };
            self.gaps.extend(volume.gaps(&entries, self.head));
            self.entries = entries.into_iter();
        }
    }
}
