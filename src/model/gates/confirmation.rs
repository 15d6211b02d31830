//! Something speaks for the work being all that was asked: a todo list that was worked off, or a
//! turn that was asked to compare the two and changed nothing.

use super::ruling::{Candidate, Judgement, Ruling, Shortfall};
use crate::model::audit::Level;
use crate::model::decision::Situation;
use crate::model::{Call, Cause, Purpose};

/// A file that changes in every turn looks like progress, so the breaker would never trip.
const MOST_CONFIRMATIONS: u32 = 10;

pub fn judge(work: &Candidate) -> Judgement {
    let phase = &work.run.phase;
    let has_question = work
        .state
        .findings()
        .iter()
        .any(|it| it.level == Level::TestsChanged);
    let is_ticked =
        phase.todo_evidence.vouches(work.lead, &work.state.todos) || was_ticked_ahead(work);
    let is_vouched_for = is_ticked && !has_question;
    let is_confirmed = phase.confirmed.is_some() && phase.confirmed == work.run.turn.content_left();
    // A loop's clean turns are its confirmation.
    if is_vouched_for || is_confirmed || work.is_loop() || work.is_closing() {
        Ruling::Pass
    } else if phase.confirmations < MOST_CONFIRMATIONS {
        Ruling::HandBack(Shortfall::ForDecision(Situation::Unconfirmed))
    } else {
        let title = format!("asked {MOST_CONFIRMATIONS} times to confirm the work, and files changed each time");
        let detail = format!(
            "If a file changes in every turn, such as a log, have git ignore it. The last reply:\n{}",
            work.run.reply()
        );
        Ruling::AskPerson(Call::new(Cause::Unconfirmed, title, detail))
    }
    .into()
}

/// The first prompt of a plan's phase that came ticked asks what a confirmation would.
fn was_ticked_ahead(work: &Candidate) -> bool {
    let phase = &work.run.phase;
    !work.state.plan.todos(phase.index).is_empty()
        && phase.inherited_todos.is_empty()
        && work.run.asked == Some(Purpose::Opening)
        && !phase.has_changed()
}
