//! The reviewer, if one was asked for, has had its rounds. What it still objects to is only noted.

use super::ruling::{Candidate, Judgement, Ruling, Shortfall};
use crate::model::audit::AuditEvent;
use crate::model::{Effect, Event, Purpose, Request, Status, prompts};

pub fn judge(work: &Candidate) -> Judgement {
    let (settings, review) = (&work.state.config.review, &work.run.phase.audit.review);
    let content = work.scan.content;
    if !settings.enabled || work.is_closing() {
        return Ruling::Pass.into();
    }
    if review.content != Some(content) {
        return Judgement::from(Ruling::Need(Request::Perform(Effect::Review(content))))
            .labelled(Status::InProgress, "the work is being reviewed")
            .with_effect("have the work reviewed");
    }
    let has_had_its_rounds =
        review.returned.len() >= settings.rounds as usize || review.returned.contains(&content);
    if review.objections.is_empty() || has_had_its_rounds {
        return Ruling::Pass.into();
    }
    let words = prompts::objections(&review.objections);
    Ruling::HandBack(Shortfall::Say(Purpose::Review, words))
        .after(Event::Audit(AuditEvent::ObjectionsReturned))
}
