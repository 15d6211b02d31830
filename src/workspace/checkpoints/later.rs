//! Tells who has changed what since a checkpoint: the person, whose work a restore leaves alone, or a
//! restore, which can be undone.

use std::collections::BTreeSet;

use bstr::BString;

use super::{Checkpoint, Ledger, Objects, Result, Why};

impl Objects {
    /// The paths that changed after `since` while no session was at work: after a run, between two
    /// runs, or in their checkout between the turns of a session in a worktree.
    pub(super) fn changed_by_person(
        &self,
        ledger: &Ledger,
        since: &Checkpoint,
    ) -> Result<BTreeSet<BString>> {
        self.changed_before(ledger, since, |point| point.is_persons)
    }

    pub(super) fn changed_by_restores(
        &self,
        ledger: &Ledger,
        since: &Checkpoint,
    ) -> Result<BTreeSet<BString>> {
        self.changed_before(ledger, since, |point| {
            point.why == Why::Restore && !point.is_persons
        })
    }

    /// The paths in which each chosen checkpoint after `since` differs from the one before it.
    fn changed_before(
        &self,
        ledger: &Ledger,
        since: &Checkpoint,
        is_chosen: fn(&Checkpoint) -> bool,
    ) -> Result<BTreeSet<BString>> {
        let is_later = |point: &&Checkpoint| point.id >= since.id && point.root == since.root;
        let later = Vec::from_iter(ledger.checkpoints.iter().filter(is_later));
        let mut paths = BTreeSet::new();
        for pair in later.windows(2).filter(|pair| is_chosen(pair[1])) {
            paths.append(&mut self.changed_between(pair[0], pair[1])?);
        }
        Ok(paths)
    }

    /// Ignored files and modes count too.
    pub(super) fn changed_between(
        &self,
        first: &Checkpoint,
        last: &Checkpoint,
    ) -> Result<BTreeSet<BString>> {
        // Only the trees that differ are read, unless a mode has changed, which may be in any.
        let has_same_modes = first.modes == last.modes;
        let before = self.open_all(first, has_same_modes.then_some(last))?;
        let after = self.open_all(last, has_same_modes.then_some(first))?;
        Ok(before
            .differences(&after)
            .into_iter()
            .map(|change| change.path)
            .collect())
    }
}
