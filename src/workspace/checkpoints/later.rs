//! Tells what the person has changed since a checkpoint, which a restore leaves alone.

use std::collections::BTreeSet;

use bstr::BString;

use super::{Checkpoint, Ledger, Objects, Result};

impl Objects {
    /// The paths that changed after `since` while no session was at work: after a run, between two
    /// runs, or in their checkout between the turns of a session in a worktree.
    pub(super) fn changed_by_person(&self, ledger: &Ledger, since: &Checkpoint) -> Result<BTreeSet<BString>> {
        let is_later = |point: &&Checkpoint| point.id >= since.id && point.root == since.root;
        let later = Vec::from_iter(ledger.checkpoints.iter().filter(is_later));
        let mut paths = BTreeSet::new();
        for pair in later.windows(2).filter(|pair| pair[1].is_persons) {
            // Only the trees that differ are read, unless a mode has changed, which may be in any.
            let has_same_modes = pair[0].modes == pair[1].modes;
            let before = self.open_all(pair[0], has_same_modes.then_some(pair[1]))?;
            let after = self.open_all(pair[1], has_same_modes.then_some(pair[0]))?;
            paths.extend(before.differences(&after).into_iter().map(|change| change.path));
        }
        Ok(paths)
    }
}
