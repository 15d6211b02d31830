//! Does what a gate, or git on the way into a phase, has ruled.

use super::context::{Cx, Flow};
use super::task;
use crate::model::gates::{Judgement, Ruling, Shortfall};
use crate::model::{Cause, Effect, Request, Severity};

/// Goes on if the judgement is a pass, or has work to hand back. Anything else stops the step.
pub fn follow(cx: &mut Cx, judgement: Judgement) -> Flow<Option<Shortfall>> {
    if let Some(effect) = &judgement.effect {
        cx.stop_if_dry(effect)?;
    }
    if let Some((status, reason)) = &judgement.label {
        cx.show(*status, reason);
    }
    for event in judgement.events {
        cx.record(event);
    }
    match judgement.ruling {
        Ruling::Pass => return Flow::Continue(None),
        Ruling::HandBack(shortfall) => return Flow::Continue(Some(shortfall)),
        Ruling::Need(Request::Perform(Effect::Task(job))) => task::attempt(cx, job)?,
        Ruling::Need(request) => cx.request(request),
        Ruling::Wait => {}
        Ruling::WaitUntil(time) => cx.wake_at(time),
        Ruling::AskPerson(call) => {
            if matches!(call.cause, Cause::Git | Cause::ProtectedPaths) {
                cx.problem(Severity::Critical, &call.detail);
            }
            cx.call_person(call);
        }
    }
    Flow::Break(())
}
