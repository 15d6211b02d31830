//! What a check of the log found, and what was done about it.

use crate::model::{ProjectName, command_line};
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Events that neither copy holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub first: u64,
    pub last: u64,
}

impl Gap {
    pub(super) fn contains(self, seq: u64) -> bool {
        (self.first..=self.last).contains(&seq)
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { first, last } if first == last => write!(f, "event {first} is")?,
            Self { first, last } => write!(f, "events {first} to {last} are")?,
        }
        f.write_str(" missing from both copies of the log")
    }
}

/// What a check of the log found, and what a repair did about it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DamageReport {
    /// Copies and snapshots that were damaged or missing.
    pub damaged: Vec<PathBuf>,
    /// Gaps for which no `EventsLost` is recorded yet.
    pub gaps: Vec<Gap>,
    /// Unfinished projects that may have had events in those gaps.
    pub paused: Vec<ProjectName>,
    /// False after a mere check.
    pub repaired: bool,
    /// The folder that now holds the damaged files.
    pub set_aside: Option<PathBuf>,
}

impl DamageReport {
    pub fn is_clean(&self) -> bool {
        self.damaged.is_empty() && self.gaps.is_empty()
    }

    /// A sentence for each finding.
    pub fn lines(&self) -> Vec<String> {
        let (damage, pause) = if self.repaired {
            ("was damaged or missing, and has been rebuilt", "is paused")
        } else {
            ("is damaged or missing", "will be paused")
        };
        let damaged = self
            .damaged
            .iter()
            .map(|path| format!("{} {damage}", path.display()));
        let set_aside = self.set_aside.iter();
        let paused = self.paused.iter().map(|name| {
            format!(
                "{name} may have lost events and {pause}; \
                 check its work, then run `{}`",
                command_line("resume", name, None)
            )
        });
        damaged
            .chain(
                set_aside
                    .map(|folder| format!("the damaged files are kept in {}", folder.display())),
            )
            .chain(self.gaps.iter().map(Gap::to_string))
            .chain(paused)
            .collect()
    }
}
