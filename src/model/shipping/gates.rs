//! The gates that ask git and GitHub.

use super::{PhaseFacts, ProvedWork};
use crate::model::gates::{Candidate, GateResult, Ruling};
use crate::model::{Cause, Status, shipping};

/// No protected path has changed since the phase began.
pub fn protected(work: &Candidate) -> GateResult {
    let config = work.state.git_config();
    let phase = &work.run.phase;
    let facts = PhaseFacts::new(&config, phase.index, work.now);
    let Some(step) = shipping::protect(&work.run.shipping, facts, work.scan.tree) else {
        return Ruling::Pass.into();
    };
    let title = "protected files were changed, or cannot be checked";
    GateResult::of_git(step, Cause::ProtectedPaths, title)
        .with_effect("inspect the protected paths")
}

/// The commit, if one is wanted, holds this tree, and has gone as far toward a merge as was asked.
pub fn commit(work: &Candidate) -> GateResult {
    let result = if work.state.commits_work() {
        ship(work)
    } else {
        Ruling::Pass.into()
    };
    // A task is not complete yet, and the landing gate says what it waits for.
    if work.state.entry.is_some() && result.ruling == Ruling::Pass {
        return result;
    }
    result
        .labelled(
            Status::PhaseComplete,
            work.state.phase_verdict().to_string(),
        )
        .with_effect(format!("complete {}", work.run.phase.name))
}

fn ship(work: &Candidate) -> GateResult {
    let Candidate { state, run, .. } = work;
    let proof = state.phase_proof();
    let proved_work = ProvedWork {
        tree: work.scan.tree,
        checks: &state.checks(),
        task: state.task(),
        todos: &state.todos,
        cost: (run.spend > 0.0).then_some(run.spend),
        reply: run.reply(),
        refused_commit: work.seen.refused_commit.as_deref(),
        summary: &run.phase.account.summary,
        verdict: state.phase_verdict(),
        shown_by: &proof.shown_by,
        findings: &proof.findings,
        is_approved: run.phase.approved.is_some(),
        terms: state.entry.as_ref().map(|entry| &entry.terms),
    };
    let facts = PhaseFacts::new(&state.config, run.phase.index, work.now);
    let step = shipping::close(&run.shipping, facts, proved_work);
    let title = "the work cannot be committed or published";
    GateResult::of_git(step, Cause::Git, title)
}
