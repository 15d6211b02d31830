//! A person has approved the work, if the phase asks for that.

use super::ruling::{Candidate, Judgement, Ruling};
use crate::model::{Call, Cause};

pub fn judge(work: &Candidate) -> Judgement {
    let settings = work.state.phase_config();
    let is_required = settings.is_some_and(|phase| phase.requires_manual_approval);
    let phase = &work.run.phase;
    // Mending approved work for a commit hook, CI or a reviewer needs no second approval.
    let covers_it = |content| work.is_closing() || Some(content) == work.run.turn.content_left();
    if !is_required || work.is_loop() || phase.approved.is_some_and(covers_it) {
        return Ruling::Pass.into();
    }
    let title = format!(
        "{} is {}; it needs approval",
        phase.name,
        work.state.phase_verdict()
    );
    Ruling::AskPerson(Call::new(
        Cause::Approval,
        title,
        work.state.account(&work.state.findings()),
    ))
    .into()
}
