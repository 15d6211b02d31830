//! A loop has counted the turn as one that changed something, or as a clean one.

use super::ruling::{Candidate, Judgement, Ruling};
use crate::model::looping::{Calls, LoopEvent};
use crate::model::{Event, Goal, Request};

pub fn judge(work: &Candidate) -> Judgement {
    let (Goal::Loop(spec), None) = (&work.state.goal, &work.last.iteration) else {
        return Ruling::Pass.into();
    };
    let calls = &work.seen.calls;
    if let Some(verdict) = spec.verdict(&work.run.looping, calls, work.last.changed_files) {
        return Ruling::Pass.after(Event::Loop(LoopEvent::IterationEnded { verdict }));
    }
    let unclear = match calls {
        Calls::Unclear(calls) => calls.clone(),
        Calls::None | Calls::OnlyRead | Calls::TooMany | Calls::Edited => Vec::new(),
    };
    Judgement::from(Ruling::Need(Request::Classify(unclear))).with_effect("ask the classifier")
}
