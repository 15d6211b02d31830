//! What a queued task's own events change in its run.

use super::{CheckState, Run, Setting};
use crate::model::Content;
use crate::model::queue::TaskEvent;

impl Run {
    pub(super) fn apply_task(&mut self, event: &TaskEvent, setting: &Setting) {
        match event {
            TaskEvent::TaskAdmitted => self.cut_ordered_at = None,
            TaskEvent::WorktreeReady { protected } | TaskEvent::BaseMoved { protected } => {
                let trunk = setting.entry.and_then(|it| it.terms.trunk.clone());
                self.transition.move_base(protected, trunk);
                let judged = self.proofs.iter().flat_map(|it| &it.findings);
                self.phase.audit.move_base(judged);
            }
            // The files have changed for a known reason, so this is no tree that never settles.
            TaskEvent::LandingBranchMerged { .. } => {
                self.counters.rechecks = 0;
                self.turn.set_check(CheckState::Open);
            }
            _ => {}
        }
    }

    /// What the gates have accepted, if no turn has come since.
    pub fn proved_content(&self) -> Option<Content> {
        match self.turn.check()? {
            CheckState::Proved(pass) => Some(pass.scan().content),
            CheckState::Open | CheckState::Passed(_) | CheckState::Failed { .. } => None,
        }
    }
}
