//! A stretch of the log and its two copies, either of which repairs the other.
//!
//! A volume is small, so that reading, checking or rebuilding one takes bounded time and memory
//! however long the history is.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry::Vacant;
use std::fs;
use std::path::{Path, PathBuf};

use super::codec::LogEntry;
use super::error::{At, Result};
use super::layout::LogLayout;
use super::report::Gap;
use super::store::{self, SledStore};
use super::{files, mirror};

/// The events from `first` on, and the paths of their two copies.
#[derive(Clone)]
pub struct Volume {
    pub first: u64,
    /// Where the next volume starts. The last volume, which is the one appended to, has none.
    pub next: Option<u64>,
    pub mirror: PathBuf,
    pub store: PathBuf,
}

/// The entries that either copy of a volume holds, and how many of them each copy has.
pub struct VolumeScan {
    pub entries: Vec<LogEntry>,
    mirror_is_whole: bool,
    /// How many of the entries sled holds, unless it is damaged. A crash leaves it a little short.
    stored: Option<usize>,
}

impl Volume {
    /// Every volume, oldest first.
    pub fn all(layout: &LogLayout) -> Result<Vec<Self>> {
        let firsts = layout.volume_starts()?;
        let nexts = firsts.iter().skip(1).copied().map(Some).chain([None]);
        let volumes = firsts.iter().zip(nexts).map(|(&first, next)| Self {
            next,
            ..Self::last(layout, first)
        });
        Ok(volumes.collect())
    }

    /// The volume that starts at `first`, and that no other follows.
    pub fn last(layout: &LogLayout, first: u64) -> Self {
        Self {
            first,
            next: None,
            mirror: layout.mirror(first),
            store: layout.store(first),
        }
    }

    pub fn lacks_a_copy(&self) -> bool {
        !self.mirror.is_file() || !store::exists(&self.store)
    }

    /// The entries, from the mirror alone if that has them all.
    pub fn read(&self, head: Option<u64>) -> Result<Vec<LogEntry>> {
        let scan = mirror::read(&self.mirror)?;
        let seqs = scan.entries.iter().map(|entry| entry.record.seq);
        let end = self.first + scan.entries.len() as u64;
        let reaches_end = match self.next {
            Some(next) => end == next,
            None => head.is_some_and(|head| end > head),
        };
        if reaches_end && !scan.garbled && seqs.eq(self.first..end) {
            return Ok(self.whole_batches(scan.entries, head));
        }
        self.merge(scan.entries, head)
    }

    /// Checks both copies and changes neither. While a supervisor is appending, an unfinished
    /// end is no damage, and its store cannot be copied in one piece.
    pub fn examine(
        &self,
        layout: &LogLayout,
        head: Option<u64>,
        in_use: bool,
    ) -> Result<VolumeScan> {
        let scan = mirror::read(&self.mirror)?;
        let mirrored: Vec<u64> = scan.entries.iter().map(|entry| entry.record.seq).collect();
        let entries = self.merge(scan.entries, head)?;
        let seqs = entries.iter().map(|entry| entry.record.seq);
        let acknowledged = seqs.clone().filter(|seq| self.is_acknowledged(*seq, head));

        let (mirror_matches, stored) = if in_use && self.next.is_none() {
            (
                mirrored.starts_with(&acknowledged.collect::<Vec<_>>()),
                Some(entries.len()),
            )
        } else {
            let stored = self.count_stored(layout, &entries)?;
            (
                !scan.torn && seqs.eq(mirrored),
                stored.filter(|held| *held >= acknowledged.count()),
            )
        };
        Ok(VolumeScan {
            entries,
            mirror_is_whole: mirror_matches && !scan.garbled,
            stored,
        })
    }

    pub fn damage(&self, contents: &VolumeScan) -> Vec<PathBuf> {
        let copies = [
            (&self.mirror, contents.mirror_is_whole),
            (&self.store, contents.stored.is_some()),
        ];
        let damaged = copies.into_iter().filter(|(_, whole)| !whole);
        damaged.map(|(path, _)| path.clone()).collect()
    }

    /// The mirror is replaced first, by one rename, so a crash during a repair loses nothing.
    pub fn repair(&self, contents: &VolumeScan, quarantine: &Path) -> Result<()> {
        if !contents.mirror_is_whole || !self.mirror.exists() {
            keep_copy(&self.mirror, quarantine)?;
            mirror::rewrite(&self.mirror, &contents.entries)?;
        }
        if contents.stored.is_none() {
            store::move_to(
                &self.store,
                &quarantine.join(format!("{:012}.sled", self.first)),
            )?;
        }
        let missing = &contents.entries[contents.stored.unwrap_or(0)..];
        if !missing.is_empty() || !store::exists(&self.store) {
            SledStore::open(&self.store)?.append(missing)?;
        }
        Ok(())
    }

    /// The events of this volume that were recorded once, but are not among `entries`.
    pub fn gaps(&self, entries: &[LogEntry], head: Option<u64>) -> Vec<Gap> {
        let end = self.next.or(head.map(|head| head + 1));
        let mut expected = self.first;
        let mut gaps = Vec::new();
        for seq in entries.iter().map(|entry| entry.record.seq).chain(end) {
            if seq > expected {
                gaps.push(Gap {
                    first: expected,
                    last: seq - 1,
                });
            }
            expected = seq + 1;
        }
        gaps
    }

    fn count_stored(&self, layout: &LogLayout, entries: &[LogEntry]) -> Result<Option<usize>> {
        if !self.store.exists() {
            return Ok(Some(0));
        }
        store::count_held(&self.store, layout.scratch()?.path(), entries)
    }

    fn merge(&self, mirrored: Vec<LogEntry>, head: Option<u64>) -> Result<Vec<LogEntry>> {
        let mut entries: BTreeMap<u64, LogEntry> = mirrored
            .into_iter()
            .map(|entry| (entry.record.seq, entry))
            .collect();
        store::salvage(&self.store, |frame| {
            if let Vacant(slot) = entries.entry(frame.seq) {
                slot.insert(frame.decode()?);
            }
            Ok(())
        })?;
        let range = self.first..self.next.unwrap_or(u64::MAX);
        entries.retain(|seq, _| range.contains(seq));
        Ok(self.whole_batches(entries.into_values().collect(), head))
    }

    /// Drops the start of a batch whose writing a crash cut short.
    fn whole_batches(&self, mut entries: Vec<LogEntry>, head: Option<u64>) -> Vec<LogEntry> {
        let is_torn =
            |entry: &mut LogEntry| entry.more && !self.is_acknowledged(entry.record.seq, head);
        while entries.pop_if(is_torn).is_some() {}
        entries
    }

    fn is_acknowledged(&self, seq: u64, head: Option<u64>) -> bool {
        self.next.is_some() || head.is_some_and(|head| seq <= head)
    }
}

/// Keeps what a file holds now, for when it is replaced.
pub fn keep_copy(path: &Path, quarantine: &Path) -> Result<()> {
    if !path.exists() {
        return Ok(());
    }
    let Some(name) = path.file_name() else {
        return Ok(());
    };
    let kept = quarantine.join(name);
    files::create_parent(&kept)?;
    fs::hard_link(path, &kept)
        .or_else(|_| fs::copy(path, &kept).map(drop))
        .at(&kept)
}
