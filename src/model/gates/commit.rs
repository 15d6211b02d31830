//! The commit, if one is wanted, holds this tree, and has gone as far toward a merge as was asked.

use super::ruling::{Candidate, Finding, Ruling, verdict};
use crate::model::transition::{self, Facts, Proof};
use crate::model::{Cause, Status};

pub fn judge(work: &Candidate) -> Finding {
    let finding = if work.state.lands_work() {
        land(work)
    } else {
        Ruling::Pass.into()
    };
    finding
        .labelled(Status::PhaseComplete, verdict(work.state))
        .with_effect(format!("complete {}", work.run.phase.name))
}

fn land(work: &Candidate) -> Finding {
    let Candidate { state, run, .. } = work;
    let proof = Proof {
        tree: work.scan.tree,
        checks: &state.checks(),
        task: state.task(),
        todos: &state.todos,
        cost: (run.spend > 0.0).then_some(run.spend),
        reply: run.reply(),
    };
    let facts = Facts::new(&state.config, run.phase.index, work.now);
    let step = transition::close(&run.transition, facts, proof);
    let title = format!("{} cannot go on in git", run.phase.name);
    Finding::of_git(step, Cause::Git, title)
}
