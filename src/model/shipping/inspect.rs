//! Compares a tree with the phase's baseline, and has the session undo what it must not do.

use super::state::PhaseRecord;
use super::{
    ATTEMPTS, Comparison, GitJob, GitStep, Inspection, Next, PhaseFacts, Shipping, ShippingEvent,
    attempt, wording,
};
use crate::model::checkpoints::Tree;
use crate::model::text::quoted_list;

/// What must happen before this tree is known to leave the protected paths alone, if anything.
pub fn protect(state: &Shipping, facts: PhaseFacts, tree: Tree) -> Option<GitStep> {
    if facts.config.protected_paths.is_empty() {
        return None;
    }
    match current(state, facts, tree) {
        Err(step) => Some(*step),
        Ok((_, inspection)) if inspection.protected.is_empty() => None,
        Ok((record, inspection)) => {
            let paths = quoted_list(&inspection.protected);
            let problem = format!("Protected files were changed: {paths}.");
            Some(correct(record, problem, wording::RESTORE))
        }
    }
}

/// The inspection of this tree, or else the step toward one.
pub(super) fn current<'a>(
    state: &'a Shipping,
    facts: PhaseFacts,
    tree: Tree,
) -> Result<(&'a PhaseRecord, &'a Inspection), Box<GitStep>> {
    let Some(record) = state.record(facts.phase) else {
        return Err(attempt(state, facts, facts.survey()).into());
    };
    if let Some(inspection) = record.inspection.as_ref().filter(|seen| seen.tree == tree) {
        return Ok((record, inspection));
    }
    let baseline = &record.baseline;
    let checkout = baseline.checkout.as_ref();
    let job = GitJob::Inspect(Comparison {
        tree,
        since: checkout.and_then(|checkout| checkout.head.clone()),
        earlier_changes: state.earlier_changes.clone(),
        protected: baseline.protected.clone(),
    });
    Err(attempt(state, facts, job).into())
}

pub(super) fn correct(record: &PhaseRecord, problem: String, remedy: &str) -> GitStep {
    if record.corrections >= ATTEMPTS {
        return GitStep::halt(format!(
            "{problem} The session was told {ATTEMPTS} times and has not put it right."
        ));
    }
    let next = Next::Tell(format!("{problem} {remedy}"));
    GitStep::after(ShippingEvent::CorrectionRequested { problem }, next)
}
