//! Makes a branch of a checkpoint in the person's repository.

use super::{Checkpoint, Error, Result, Store};
use crate::workspace::repo::{self, BranchSource};

impl Store {
    /// One commit on the checkpoint's HEAD. No file, and nothing staged, is touched.
    pub fn branch(&self, checkpoint: &Checkpoint, name: &str, message: &str) -> Result<()> {
        let objects = self.objects(&self.ledger()?)?;
        let snapshot = objects.open(checkpoint)?;
        let copy = tempfile::tempdir_in(self.path()).map_err(Error::at(self.path()))?;
        snapshot.extract(copy.path())?;
        let left_out = snapshot
            .files
            .iter()
            .filter(|(_, entry)| entry.is_left_out());
        let source = BranchSource {
            files: copy.path(),
            parent: checkpoint.head.as_deref(),
            unchanged: left_out.map(|(path, _)| path.clone()).collect(),
            message,
        };
        Ok(repo::make_branch(&checkpoint.root, name, &source)?)
    }
}
