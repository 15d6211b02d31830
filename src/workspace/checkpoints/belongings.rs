//! What is the person's own in a folder, when a session is about to work there.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::history::History;
use super::{Checkpoint, Ledger, Objects};
use crate::workspace::repo::{self, Layout};

/// The person's uncommitted files and git history. The ignored files are theirs too, but not listed.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Belongings {
    /// The files that were staged, changed or untracked.
    uncommitted: BTreeSet<String>,
    /// The checkout's own, if it has one, and those nested in it.
    pub repositories: Vec<History>,
    /// The folders of installed packages, which no checkpoint holds.
    #[serde(default)]
    installed: Vec<String>,
}

impl Belongings {
    /// Without the repositories.
    pub fn files_in(root: &Path) -> Self {
        Self {
            uncommitted: repo::uncommitted(root).into_iter().flatten().collect(),
            ..Self::default()
        }
    }

    pub fn read(root: &Path, layout: &Layout) -> Self {
        let mut belongings = Self::files_in(root);
        let own = BString::default();
        let tops = repo::is_top(root)
            .then_some(&own)
            .into_iter()
            .chain(&layout.repositories);
        let has_changes = !belongings.uncommitted.is_empty();
        belongings.repositories = tops
            .filter_map(|top| History::read(root, top, has_changes))
            .collect();
        belongings.installed = layout
            .installed(root)
            .iter()
            .map(ToString::to_string)
            .collect();
        belongings
    }

    /// `None` in a worktree of ours.
    pub fn of(checkpoint: &Checkpoint, ledger: &Ledger, objects: &Objects) -> Option<Self> {
        if let Some(id) = &checkpoint.belongings {
            return serde_json::from_slice(&objects.blob(id)?).ok();
        }
        let is_listed =
            ledger.latest_run() == Some(checkpoint.run) && !ledger.uncommitted.is_empty();
        is_listed.then(|| Self {
            uncommitted: ledger.uncommitted.iter().cloned().collect(),
            ..Self::default()
        })
    }

    /// The folders of installed packages that are gone.
    pub fn uninstalled(&self, root: &Path) -> impl Iterator<Item = String> {
        let is_gone = |folder: &&String| !root.join(folder).exists();
        self.installed.iter().filter(is_gone).cloned()
    }

    pub fn is_uncommitted(&self, path: &BString) -> bool {
        self.uncommitted.contains(&*path.to_str_lossy())
    }
}
