//! The commit, if one is wanted, holds this tree, and has gone as far toward a merge as was asked.

use super::ruling::{Candidate, Judgement, Ruling};
use crate::model::transition::{self, Facts, ProvedWork};
use crate::model::{Cause, Status};

pub fn judge(work: &Candidate) -> Judgement {
    let judgement = if work.state.commits_work() {
        commit(work)
    } else {
        Ruling::Pass.into()
    };
    // A task is not complete yet, and the landing gate says what it waits for.
    if work.state.entry.is_some() && judgement.ruling == Ruling::Pass {
        return judgement;
    }
    judgement
        .labelled(
            Status::PhaseComplete,
            work.state.phase_verdict().to_string(),
        )
        .with_effect(format!("complete {}", work.run.phase.name))
}

fn commit(work: &Candidate) -> Judgement {
    let Candidate { state, run, .. } = work;
    let proved_work = ProvedWork {
        tree: work.scan.tree,
        checks: &state.checks(),
        task: state.task(),
        todos: &state.todos,
        cost: (run.spend > 0.0).then_some(run.spend),
        reply: run.reply(),
        summary: &run.phase.summary,
        verdict: state.phase_verdict(),
        findings: &state.findings(),
        is_approved: run.phase.approved.is_some(),
        terms: state.entry.as_ref().map(|it| &it.terms),
    };
    let facts = Facts::new(&state.config, run.phase.index, work.now);
    let step = transition::close(&run.transition, facts, proved_work);
    let title = "the work cannot be committed or published";
    Judgement::of_git(step, Cause::Git, title)
}
