//! What the rules know of a run's checkpoints. The store has the rest.

use serde::{Deserialize, Serialize};

use super::command_line;

/// How many paths an event, or a command for a person, names.
pub const MOST_PATHS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub latest: u32,
    /// The best checkpoint, if the check did better there than on the latest.
    pub better: Option<u32>,
}

/// What the latest scans have shown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Saved {
    pub summary: Option<Summary>,
    /// The person's uncommitted files that the folder has lost, if a scan has looked.
    pub discarded: Option<Vec<String>>,
    pub warning: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::VariantNames)]
pub enum CheckpointEvent {
    CheckpointsChanged {
        summary: Summary,
    },
    /// All of the person's uncommitted files that are lost as of now.
    DiscardsChanged {
        paths: Vec<String>,
    },
    CheckpointWarned {
        warning: String,
    },
    /// `paths` are the first of those that it changed.
    Restored {
        checkpoint: u32,
        paths: Vec<String>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckpointState {
    pub summary: Option<Summary>,
    pub discarded: Vec<String>,
    /// The last one that the person was given.
    pub warning: Option<String>,
    /// A restore that the session has yet to be told of, with the paths that it changed.
    pub untold: Option<Vec<String>>,
}

impl CheckpointState {
    pub(super) fn apply(&mut self, event: &CheckpointEvent) {
        match event {
            CheckpointEvent::CheckpointsChanged { summary } => self.summary = Some(*summary),
            CheckpointEvent::DiscardsChanged { paths } => self.discarded.clone_from(paths),
            CheckpointEvent::CheckpointWarned { warning } => self.warning = Some(warning.clone()),
            CheckpointEvent::Restored { paths, .. } => {
                self.discarded.retain(|path| !paths.contains(path));
                let untold = self.untold.get_or_insert_default();
                untold.retain(|path| !paths.contains(path));
                untold.extend_from_slice(paths);
                untold.truncate(MOST_PATHS);
            }
        }
    }

    /// The command that brings the discarded files back, from any folder.
    pub fn rescue(&self, project: &str) -> Option<String> {
        let as_path = |path: &String| {
            if path.starts_with('-') {
                format!("./{path}")
            } else {
                path.clone()
            }
        };
        let paths = shell_words::join(self.discarded.iter().map(as_path));
        (!paths.is_empty()).then(|| format!("{} start {paths}", command_line("restore", project)))
    }
}
