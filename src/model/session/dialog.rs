//! Carries a dialog's question to a person, and their answer back.
//!
//! Invariant: we never approve anything ourselves, and an answer goes only to the dialog that
//! was shown.

use chrono::TimeDelta;

use super::prompts;
use crate::model::config::duration::spell;
use crate::model::project::context::{Cx, Flow, GO_ON};
use crate::model::project::notice::NoticeKind;
use crate::model::queue::task;
use crate::model::{
    Activity, Answer, Call, Cause, Choice, DialogId, Effect, Event, Goal, Hold, HoldState,
    LeadKind, Pending, Purpose, Release, Route, Severity, State, Status,
};

const CLOSING: TimeDelta = TimeDelta::milliseconds(300);
const OBSERVE_AGAIN: TimeDelta = TimeDelta::seconds(5);

impl State {
    /// Whether an answer may go to this dialog: it is the one shown, or one granted beforehand.
    pub fn awaits_answer_to(&self, dialog: &DialogId) -> bool {
        match self.hold() {
            Some(hold) => hold.dialog() == Some(dialog),
            None => self.has_granted(dialog),
        }
    }

    fn has_granted(&self, dialog: &DialogId) -> bool {
        dialog.request.is_some() && (self.live_run()).is_some_and(|run| run.grant == dialog.request)
    }
}

/// Declines a request that has waited for `denyAfter`.
pub fn deny_if_unanswered(cx: &mut Cx) {
    let (HoldState::Held(hold), Some(patience)) =
        (&cx.state.hold, cx.state.config.automation.deny_after)
    else {
        return;
    };
    if !hold.is_request() || cx.is_dry_run() {
        return;
    }
    let due = hold.since + patience;
    if cx.now < due {
        return cx.wake_at(due);
    }
    let title = format!(
        "declined after {} with no answer: {}",
        spell(patience),
        hold.title
    );
    cx.notify(NoticeKind::Error, &title, hold.detail.clone());
    cx.problem(Severity::Warning, title);
    cx.record(Event::Declined);
}

/// Ends a hold whose dialog has closed, or whose session can be read again.
pub fn end_stale_hold(cx: &mut Cx, activity: &Activity) {
    let Some(hold) = cx.state.hold().cloned() else {
        return;
    };
    let is_headless = cx.state.lead_is(LeadKind::Headless);
    let by = match (&hold.cause, activity) {
        (_, Activity::Settling | Activity::Unreadable(_)) => return,
        (Cause::Unreadable, _) => Release::Itself,
        (Cause::Dialog(shown), Activity::Dialog { id, .. }) if shown == id => return,
        (Cause::Dialog(_), _) if cx.state.hold.given_answer() == Some(&Answer::Sent) => {
            cx.state.hold.release_by_answer()
        }
        (Cause::Dialog(shown), _) if shown.request.is_some() && is_headless => {
            return answer_late(cx, activity, &hold);
        }
        (Cause::Dialog(_), Activity::Gone { .. }) => Release::Itself,
        // A crash can lose the record that our refusal went, so the close proves no person's
        // answer.
        (Cause::Dialog(_), _) if cx.state.hold.is_declined() => Release::Unanswered,
        (Cause::Dialog(_), _) => Release::Terminal,
        _ => return,
    };
    cx.release(by);
}

/// A headless session's request dies with its pipe, but the question stays open. The answer
/// then goes as an instruction.
fn answer_late(cx: &mut Cx, activity: &Activity, hold: &Hold) {
    let Some(Answer::Given(choice)) = cx.state.hold.given_answer().cloned() else {
        return;
    };
    if matches!(activity, Activity::Working { .. }) {
        return;
    }
    let by = cx.state.hold.release_by_answer();
    cx.release(by);
    let purpose = if by.is_by_person() {
        Purpose::Answer
    } else {
        Purpose::Continue
    };
    let text = prompts::late_answer(&choice, &hold.detail);
    cx.plan(purpose, Route::AtRest, cx.now, &text);
    if choice == Choice::Approve
        && let Some(request) = hold.dialog().and_then(|dialog| dialog.request.clone())
    {
        cx.record(Event::Granted { request });
    }
}

pub fn attend(cx: &mut Cx, id: &DialogId, title: &str, text: &str) -> Flow {
    // A guard leaves dialogs to their owner, unless one keeps its message from being read. Only a
    // hold stops the time that the session has for that.
    let is_in_the_way = cx.state.is_in_dialog() || cx.state.pending().is_some_and(Pending::is_out);
    if cx.state.goal == Goal::Guard && !is_in_the_way {
        cx.show(Status::NeedsHuman, title);
        return GO_ON;
    }
    if !cx.is_held() && cx.state.has_granted(id) {
        return answer(cx, Choice::Approve);
    }
    cx.call_person(Call::new(Cause::Dialog(id.clone()), title, text));
    deny_if_unanswered(cx);
    match cx.state.hold.given_answer().cloned() {
        Some(Answer::Sent) => cx.wake_in(CLOSING),
        Some(Answer::Given(choice)) => answer(cx, choice)?,
        // Nothing announces the end of a dialog that comes before the session registers.
        None if id.request.is_none() => cx.wake_in(OBSERVE_AGAIN),
        None => {}
    }
    GO_ON
}

fn answer(cx: &mut Cx, choice: Choice) -> Flow {
    task::await_admission(cx)?;
    cx.stop_if_dry("answer the dialog")?;
    cx.perform(Effect::Answer(choice));
    GO_ON
}

pub fn note_answer_sent(cx: &mut Cx, result: Result<(), String>) -> Flow {
    match result {
        Ok(()) => cx.record(Event::AnswerSent),
        Err(reason) => cx.problem(
            Severity::Recoverable,
            format!("the answer did not go: {reason}"),
        ),
    }
    cx.wake_in(CLOSING);
    GO_ON
}
