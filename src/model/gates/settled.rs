//! A loop has had its clean turns, under the prompt as that now stands.

use super::ruling::{Candidate, Judgement, Ruling, Shortfall};
use crate::model::looping::LoopEvent;
use crate::model::{Event, Goal};

pub fn judge(work: &Candidate) -> Judgement {
    let Goal::Loop(spec) = &work.state.goal else {
        return Ruling::Pass.into();
    };
    let (looping, unsettled) = (&work.run.looping, Ruling::HandBack(Shortfall::Unsettled));
    match &work.seen.watched_prompt {
        Some(prompt) if prompt != spec.current_prompt(looping) => {
            let prompt = prompt.clone();
            unsettled.after(Event::Loop(LoopEvent::LoopPromptChanged { prompt }))
        }
        _ if spec.has_settled(looping) => Ruling::Pass.into(),
        _ => unsettled.into(),
    }
}
