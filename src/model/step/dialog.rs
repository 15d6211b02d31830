//! Carries a dialog's question to a person, and their answer back.
//!
//! Invariant: we never answer a dialog ourselves, and an answer goes only to the dialog that
//! was shown.

use chrono::TimeDelta;

use super::{Cx, Request};
use crate::model::{
    Activity, Cause, DialogId, Event, Goal, LeadKind, Purpose, Release, Route, Severity, Status,
    Verdict, prompts,
};

const CLOSING: TimeDelta = TimeDelta::milliseconds(300);
const LOOK_AGAIN: TimeDelta = TimeDelta::seconds(5);

/// Ends a hold whose dialog has closed, or whose session can be read again.
pub fn end_stale_hold(cx: &mut Cx, activity: &Activity) {
    let Some(hold) = cx.state.hold.clone() else {
        return;
    };
    let by = match (&hold.cause, activity) {
        (_, Activity::Settling | Activity::Unreadable(_)) => return,
        (Cause::Unreadable, _) => Release::Itself,
        (Cause::Dialog(shown), Activity::Dialog { id, .. }) if shown == id => return,
        (Cause::Dialog(_), _) if cx.state.answer.as_ref().is_some_and(|answer| answer.sent) => {
            Release::Answer
        }
        (Cause::Dialog(shown), _) if shown.request.is_some() && cx.lead_is(LeadKind::Headless) => {
            return answer_late(cx, activity, &hold.detail);
        }
        (Cause::Dialog(_), Activity::Gone { .. }) => Release::Itself,
        (Cause::Dialog(_), _) => Release::Terminal,
        _ => return,
    };
    cx.record(Event::Released { by });
}

/// A headless session's request dies with its pipe, but the question stays open. The answer
/// then goes as an instruction.
fn answer_late(cx: &mut Cx, activity: &Activity, request: &str) {
    let Some(answer) = cx
        .state
        .answer
        .clone()
        .filter(|_| !matches!(activity, Activity::Working { .. }))
    else {
        return;
    };
    let shown = cx
        .state
        .hold
        .as_ref()
        .and_then(|hold| hold.dialog()?.request.clone());
    cx.record(Event::Released {
        by: Release::Answer,
    });
    cx.plan(
        Purpose::Answer,
        Route::AtRest,
        cx.now,
        &prompts::late_answer(&answer.verdict, request),
    );
    if let Some(request) = shown.filter(|_| answer.verdict == Verdict::Approve) {
        cx.record(Event::Granted { request });
    }
}

pub fn open(cx: &mut Cx, id: &DialogId, title: &str, text: &str) {
    if cx.state.goal == Goal::Guard {
        return cx.show(Status::NeedsHuman, title);
    }
    if !cx.is_held() && id.request.is_some() && cx.run().grant == id.request {
        return answer(cx, Verdict::Approve);
    }
    cx.call_person(Cause::Dialog(id.clone()), title, text);
    match cx.state.answer.clone() {
        Some(given) if given.sent => cx.wake_in(CLOSING),
        Some(given) => answer(cx, given.verdict),
        // Nothing announces the end of a dialog that comes before the session registers.
        None if id.request.is_none() => cx.wake_in(LOOK_AGAIN),
        None => {}
    }
}

fn answer(cx: &mut Cx, verdict: Verdict) {
    if !cx.withholds(|| "answer the dialog".into()) {
        cx.request(Request::Answer(verdict));
    }
}

pub fn answer_sent(cx: &mut Cx, result: Result<(), String>) {
    match result {
        Ok(()) => cx.record(Event::AnswerSent),
        Err(reason) => cx.problem(
            Severity::Recoverable,
            format!("the answer did not go: {reason}"),
        ),
    }
    cx.wake_in(CLOSING);
}
