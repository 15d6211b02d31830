//! The log folded up to some event, and its snapshot on disk.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::error::Result;
use super::layout::LogLayout;
use super::report::Gap;
use super::snapshot1::OldWorld;
use super::{codec, files};
use crate::model::{Event, ProjectName, Record, World};

/// Rises whenever the same events come to fold into another state.
const RULES: u32 = 13;

/// The state after the event `seq`. It is saved as the snapshot, so that a start need not read all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fold<W = Arc<World>> {
    pub seq: u64,
    pub world: W,
    /// Each living project's last event.
    latest: BTreeMap<ProjectName, u64>,
    /// The gaps that have been dealt with.
    lost: Vec<Gap>,
    /// The rules under which its first event was folded.
    #[serde(default)]
    rules: u32,
}

impl Default for Fold {
    fn default() -> Self {
        Self {
            seq: 0,
            world: Arc::default(),
            latest: BTreeMap::new(),
            lost: Vec::new(),
            rules: RULES,
        }
    }
}

impl Fold {
    /// The snapshot, if there is one that is intact and that this version can read.
    pub fn load(layout: &LogLayout) -> Result<Option<Self>> {
        let bytes = files::read_what_remains(&layout.snapshot())?;
        let convert = |old: Fold<OldWorld>| Self {
            seq: old.seq,
            world: Arc::new(old.world.into()),
            latest: old.latest,
            lost: old.lost,
            rules: old.rules,
        };
        Ok(codec::unseal(&bytes).or_else(|| codec::unseal(&bytes).map(convert)))
    }

    /// Whether the snapshot fails its checksum. An intact one from another version is no damage.
    pub fn is_garbled(layout: &LogLayout) -> Result<bool> {
        let bytes = files::read_what_remains(&layout.snapshot())?;
        Ok(layout.snapshot().exists() && !codec::is_sealed(bytes.trim_ascii_end()))
    }

    pub fn save(&self, layout: &LogLayout) -> Result<()> {
        files::replace(&layout.snapshot(), &codec::seal(self)?)
    }

    /// Ignores a record that is folded in already.
    pub fn apply(&mut self, record: &Record) {
        if record.seq <= self.seq {
            return;
        }
        self.seq = record.seq;
        Arc::make_mut(&mut self.world).apply(record);
        match (&record.project, &record.event) {
            (Some(name), _) if self.world.projects.contains_key(name) => {
                self.latest.insert(name.clone(), record.seq);
            }
            (Some(name), _) => {
                self.latest.remove(name);
            }
            (None, &Event::EventsLost { first, last }) => self.lost.push(Gap { first, last }),
            (None, _) => {}
        }
    }

    /// Whether folding its events afresh must give the same.
    pub fn is_reproducible(&self) -> bool {
        self.rules == RULES
    }

    /// Brings a fold under earlier rules up to date. `afresh` folds the events that are left by
    /// today's rules, so each project that has lost no event takes its state from that.
    pub fn modernise(&mut self, afresh: &Self, has_lost_events: impl Fn(&ProjectName) -> bool) {
        let World {
            projects, queue, ..
        } = Arc::make_mut(&mut self.world);
        queue.landed.clone_from(&afresh.world.queue.landed);
        for (name, state) in &afresh.world.projects {
            if self.latest.get(name) == afresh.latest.get(name) && !has_lost_events(name) {
                projects.insert(name.clone(), state.clone());
            }
        }
        self.rules = RULES;
    }

    pub fn latest(&self, project: &str) -> u64 {
        self.latest.get(project).copied().unwrap_or(0)
    }

    pub fn knows_of(&self, gap: Gap) -> bool {
        self.lost
            .iter()
            .any(|known| known.contains(gap.first) && known.contains(gap.last))
    }
}
