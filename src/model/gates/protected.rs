//! No protected path has changed since the phase began.

use super::ruling::{Candidate, Judgement, Ruling};
use crate::model::Cause;
use crate::model::transition::{self, Facts};

pub fn judge(work: &Candidate) -> Judgement {
    let (config, phase) = (work.state.git_config(), &work.run.phase);
    let facts = Facts::new(&config, phase.index, work.now);
    let Some(step) = transition::protect(&work.run.transition, facts, work.scan.tree) else {
        return Ruling::Pass.into();
    };
    let title = "protected files were changed, or cannot be checked";
    Judgement::of_git(step, Cause::ProtectedPaths, title).with_effect("inspect the protected paths")
}
