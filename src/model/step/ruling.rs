//! Does what a gate, or git on the way into a phase, has ruled.

use super::context::{Cx, Flow};
use crate::model::gates::{Finding, Ruling, Shortfall};
use crate::model::{Cause, Severity};

/// Goes on if the finding is a pass, or has work to hand back. Anything else stops the step.
pub fn follow(cx: &mut Cx, finding: Finding) -> Flow<Option<Shortfall>> {
    if let Some(effect) = &finding.effect {
        cx.stop_if_dry(effect)?;
    }
    if let Some((status, reason)) = &finding.label {
        cx.show(*status, reason);
    }
    for event in finding.events {
        cx.record(event);
    }
    match finding.ruling {
        Ruling::Pass => return Flow::Continue(None),
        Ruling::HandBack(shortfall) => return Flow::Continue(Some(shortfall)),
        Ruling::Need(request) => cx.request(request),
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
