//! Walks the volumes to fold the log, find its damage and, given the lock, repair it.

use super::codec::LogEntry;
use super::error::Result;
use super::fold::Fold;
use super::layout::{LogLayout, WriteLock};
use super::report::{DamageReport, Gap};
use super::volume::{self, Volume};
use crate::model::ProjectName;

/// How much of the log a survey reads.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// What follows the snapshot, and further back only if a file has gone.
    Recent,
    Everything,
}

/// The log as a survey found it: its state, its damage, and the volume to append to.
pub struct LogSurvey {
    pub fold: Fold,
    pub report: DamageReport,
    pub last_volume: Volume,
    /// The snapshot on disk was folded under earlier rules.
    pub snapshot_is_outdated: bool,
}

pub fn survey(layout: &LogLayout, scope: Scope, lock: Option<&WriteLock>) -> Result<LogSurvey> {
    let snapshot = Fold::load(layout)?;
    let snapshot_is_garbled = snapshot.is_none() && Fold::is_garbled(layout)?;
    let snapshot = snapshot.unwrap_or_default();
    let snapshot_is_outdated = !snapshot.is_reproducible();
    let scope = if snapshot_is_outdated {
        Scope::Everything
    } else {
        scope
    };
    let mut walk = VolumeWalk::new(snapshot, scope);
    let head = layout
        .head()?
        .max(Some(walk.snapshot_seq).filter(|seq| *seq > 0));
    let in_use = lock.is_none() && layout.is_being_written();
    let quarantine = layout.quarantine();
    let mut report = DamageReport {
        repaired: lock.is_some(),
        ..DamageReport::default()
    };

    let volumes = Volume::all(layout)?;
    let settled = volumes
        .iter()
        .take_while(|volume| walk.may_skip(volume))
        .count();
    for volume in &volumes[settled..] {
        let contents = volume.examine(layout, head, in_use)?;
        report.damaged.extend(volume.damage(&contents));
        if lock.is_some() {
            volume.repair(&contents, &quarantine)?;
        }
        walk.note_gaps(volume.gaps(&contents.entries, head));
        contents.entries.iter().for_each(|entry| walk.apply(entry));
    }

    if walk.overrule_snapshot() || snapshot_is_garbled {
        report.damaged.push(layout.snapshot());
        if lock.is_some() {
            volume::keep_copy(&layout.snapshot(), &quarantine)?;
        }
    }
    report.set_aside = quarantine.exists().then_some(quarantine);
    report.gaps = walk.new_gaps();
    report.paused = walk.concerned_by(&report.gaps);

    // A lost event's number is never used again.
    walk.fold.seq = walk.fold.seq.max(head.unwrap_or(0));
    let last_volume = Volume::last(layout, volumes.last().map_or(1, |volume| volume.first));
    Ok(LogSurvey {
        fold: walk.fold,
        report,
        last_volume,
        snapshot_is_outdated,
    })
}

struct VolumeWalk {
    /// The snapshot, and what follows it.
    fold: Fold,
    snapshot_seq: u64,
    /// The same from the first event, when everything is read.
    afresh: Option<Fold>,
    gaps: Vec<Gap>,
    /// Projects, each with an event of theirs that is known to lie in a gap.
    bereft: Vec<(ProjectName, u64)>,
}

impl VolumeWalk {
    fn new(snapshot: Fold, scope: Scope) -> Self {
        Self {
            snapshot_seq: snapshot.seq,
            fold: snapshot,
            afresh: (scope == Scope::Everything).then(Fold::default),
            gaps: Vec::new(),
            bereft: Vec::new(),
        }
    }

    fn may_skip(&self, volume: &Volume) -> bool {
        let is_folded = volume
            .next
            .is_some_and(|next| next <= self.snapshot_seq + 1);
        self.afresh.is_none() && is_folded && !volume.lacks_a_copy()
    }

    fn note_gaps(&mut self, gaps: Vec<Gap>) {
        for gap in gaps {
            match self.gaps.last_mut() {
                Some(before) if before.last + 1 == gap.first => before.last = gap.last,
                _ => self.gaps.push(gap),
            }
        }
    }

    fn apply(&mut self, LogEntry { record, prior, .. }: &LogEntry) {
        self.fold.apply(record);
        if let Some(afresh) = &mut self.afresh {
            afresh.apply(record);
        }
        if let Some(project) = &record.project
            && self.gaps.iter().any(|gap| gap.contains(*prior))
        {
            self.bereft.push((project.clone(), *prior));
        }
    }

    /// Replaces the snapshot by the fold of the events, unless it covers events that are lost.
    /// Returns whether it is damaged, which it is if it differs although its rules are today's.
    fn overrule_snapshot(&mut self) -> bool {
        let Some(afresh) = self.afresh.take() else {
            return false;
        };
        let knows_more = self.gaps.iter().any(|gap| gap.first <= self.snapshot_seq);
        if !knows_more {
            let is_damaged = self.fold.is_reproducible() && afresh != self.fold;
            self.fold = afresh;
            return is_damaged;
        }
        if !self.fold.is_reproducible() {
            let is_bereft = |name: &ProjectName| self.bereft.iter().any(|(whose, _)| whose == name);
            self.fold.modernise(&afresh, is_bereft);
        }
        false
    }

    fn new_gaps(&self) -> Vec<Gap> {
        self.gaps
            .iter()
            .copied()
            .filter(|gap| !self.fold.knows_of(*gap))
            .collect()
    }

    /// The unfinished projects that may have lost events. One has not if its first event after a
    /// gap follows on from one before the gap, or if the snapshot covers the gap.
    fn concerned_by(&self, gaps: &[Gap]) -> Vec<ProjectName> {
        let concerns = |name: &ProjectName, gap: Gap| {
            let latest = self.fold.latest(name);
            gap.contains(latest)
                || (latest < gap.first && self.snapshot_seq < gap.last)
                || self
                    .bereft
                    .iter()
                    .any(|(whose, seq)| whose == name && gap.contains(*seq))
        };
        let projects = self.fold.world.projects.iter();
        projects
            .filter(|(name, state)| {
                !state.is_complete() && gaps.iter().any(|gap| concerns(name, *gap))
            })
            .map(|(name, _)| name.clone())
            .collect()
    }
}
