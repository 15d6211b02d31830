//! Keeps checkpoints within reach after a name is used again, or a folder has moved.

use std::collections::HashMap;
use std::path::Path;

use super::{Checkpoint, Paths, Point, Result, Scope, Store, Why};
use crate::platform::identity_of;

impl Store {
    /// Finds the checkpoint for a restore. After a name was used again, `start` also stands for the
    /// starts of the earlier runs: for each that has lost something, or for the last that has a path.
    pub fn targets(&self, point: Point, paths: &Paths) -> Result<Vec<Checkpoint>> {
        let ledger = self.ledger()?;
        let found = ledger.find(point)?;
        let starts = ledger
            .checkpoints
            .iter()
            .rev()
            .filter(|other| other.why == Why::Start);
        let targets = match point {
            Point::Start if paths.scope == Scope::Losses => {
                Vec::from_iter(starts.filter(|start| start.lost.is_some()))
            }
            Point::Start if !paths.named.is_empty() => {
                let objects = self.objects(&ledger)?;
                let has_paths = |start: &Checkpoint| {
                    let files = objects.open_all(start, None);
                    files.is_ok_and(|files| paths.resolve(&start.root, [&files, &files]).is_ok())
                };
                let mut earlier =
                    starts.filter(|start| start.id == found.id || start.lost.is_some());
                Vec::from_iter(earlier.find(|start| has_paths(start)))
            }
            _ => Vec::new(),
        };
        let targets = if targets.is_empty() {
            vec![found]
        } else {
            targets
        };
        Ok(targets.into_iter().cloned().collect())
    }

    /// If checkpoints were taken of `folder` or one above it under another path, they move with it.
    pub fn follow_move(&self, folder: &Path) -> Result<()> {
        let places = Vec::from_iter(
            folder
                .ancestors()
                .filter_map(|place| Some((identity_of(place)?, place))),
        );
        let new_root = |point: &Checkpoint| {
            let (_, place) = places.iter().find(|(id, _)| Some(*id) == point.root_id)?;
            (*place != point.root && identity_of(&point.root) != point.root_id)
                .then(|| (point.root.clone(), *place))
        };
        let moves: HashMap<_, _> = self
            .ledger()?
            .checkpoints
            .iter()
            .filter_map(new_root)
            .collect();
        if !moves.is_empty() {
            self.amend(|ledger| {
                for point in &mut ledger.checkpoints {
                    point.root = moves
                        .get(&point.root)
                        .copied()
                        .unwrap_or(&point.root)
                        .into();
                }
            })?;
        }
        Ok(())
    }
}
