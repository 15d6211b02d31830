//! Records what an observation shows, and hands it to the rules that it concerns.

use chrono::TimeDelta;

use super::{Cx, Request, delivery, dialog, phase, recovery, review};
use crate::model::{
    Activity, Cause, Channel, Delivery, Ending, Event, Exit, Goal, LeadKind, Observation, Purpose,
    Receipt, Release, Route, Status, Time, Work, prompts, text,
};

const SETTLE: TimeDelta = TimeDelta::milliseconds(300);
const SECOND_LOOK: TimeDelta = TimeDelta::seconds(2);
const UNREADABLE_FOR: TimeDelta = TimeDelta::seconds(15);
/// Within a turn, spending is recorded in steps of this many dollars.
const SPEND_STEP: f64 = 0.25;
const TASK_COLUMNS: usize = 8000;

pub fn observed(cx: &mut Cx, seen: &Observation) {
    follow_lead(cx, seen);
    note_receipt(cx, seen.receipt);
    note_prompt(cx, seen);
    if cx.state.live_run().is_none() {
        return;
    }
    if seen.is_provisional {
        cx.wake_in(SECOND_LOOK);
    }
    note_work(cx, seen);
    dialog::end_stale_hold(cx, &seen.activity);
    match &seen.activity {
        Activity::Settling => cx.wake_in(SETTLE),
        Activity::Unreadable(why) => unreadable(cx, why),
        Activity::Dialog { id, title, text } => dialog::open(cx, id, title, text),
        Activity::Working { on, quiet_since } => working(cx, seen, *on, *quiet_since),
        Activity::AtRest => at_rest(cx, seen),
        Activity::Gone { by_person } => {
            gone(cx, seen, *by_person);
            at_rest(cx, seen);
        }
    }
}

fn follow_lead(cx: &mut Cx, seen: &Observation) {
    let (Some(moved), Some(old)) = (&seen.moved, &cx.state.lead) else {
        return;
    };
    // A launch may pick its own conversation, and takes its prompt there.
    let went_along = seen.receipt != Receipt::Absent
        || cx.state.pending().is_some_and(|pending| {
            matches!(
                pending.delivery,
                Delivery::Sent {
                    channel: Channel::Launch,
                    ..
                }
            )
        });
    if old.process.is_some() && old.process != moved.to.process {
        cx.record(Event::LeadExited { exit: Exit::AtRest });
    } else if old.conversation != moved.to.conversation && !went_along {
        cx.drop_pending("it was meant for the conversation before");
    }
    cx.record(Event::LeadChanged {
        lead: moved.to.clone(),
        reason: moved.reason.into(),
    });
    if let Some(ours) = moved.leaves.filter(|_| !cx.is_dry_run()) {
        cx.request(Request::Dismiss(ours));
    }
}

fn note_receipt(cx: &mut Cx, receipt: Receipt) {
    if let Some(pending) = cx.state.pending().filter(|_| receipt == Receipt::Received) {
        let marker = pending.instruction.marker.clone();
        cx.record(Event::InstructionReceived { marker });
    }
}

fn note_prompt(cx: &mut Cx, seen: &Observation) {
    let Some(id) = seen
        .prompt
        .clone()
        .filter(|id| cx.run().last_prompt.as_ref() != Some(id))
    else {
        return;
    };
    if cx.state.goal == Goal::Guard && cx.run().last_turn.is_some() {
        return phase::retire(cx, "a person took over");
    }
    let task = seen.task.as_deref().filter(|_| cx.run().task.is_none());
    let task = task.map(|task| text::clip(task, TASK_COLUMNS));
    cx.record(Event::PersonPrompted { id, task });
    drop_superseded(cx, "a person's prompt came first");
    // The transcript trails, so this may be the prompt that led to a dialog. Its closing tells.
    if cx
        .state
        .hold
        .as_ref()
        .is_none_or(|hold| hold.dialog().is_none())
    {
        cx.release_unless_paused(Release::Prompt);
    }
}

fn note_work(cx: &mut Cx, seen: &Observation) {
    if let Some(tree) = seen.tree.filter(|_| cx.run().phase.seen.is_empty()) {
        cx.record(Event::TreeFirstSeen { tree });
    }
    if matches!(seen.activity, Activity::Settling | Activity::Unreadable(_)) {
        return;
    }
    if seen.todos != cx.state.todos {
        cx.record(Event::TodosChanged {
            todos: seen.todos.clone(),
        });
    }
    if seen.warnings != cx.state.warnings {
        cx.record(Event::WarningsChanged {
            warnings: seen.warnings.clone(),
        });
    }
    let more = seen.spend - cx.state.conversation_spend;
    let is_working = matches!(seen.activity, Activity::Working { .. });
    if more > 1e-9 && (!is_working || more >= SPEND_STEP || recovery::overspends(cx, more)) {
        cx.record(Event::Spent {
            conversation: seen.spend,
            more,
        });
    }
}

/// Drops an unsent instruction that answered a turn which is no longer the last.
fn drop_superseded(cx: &mut Cx, reason: &str) {
    if cx
        .state
        .pending()
        .is_some_and(|pending| !pending.is_out() && !pending.instruction.purpose.outlives_a_turn())
    {
        cx.drop_pending(reason);
    }
}

fn unreadable(cx: &mut Cx, why: &str) {
    cx.show(Status::Unknown, why);
    if !cx.is_held() && cx.now - cx.state.status_since >= UNREADABLE_FOR {
        cx.call_person(Cause::Unreadable, "the session cannot be read", why);
    }
    cx.wake_in(if cx.is_held() {
        UNREADABLE_FOR * 2
    } else {
        UNREADABLE_FOR / 3
    });
}

fn working(cx: &mut Cx, seen: &Observation, on: Work, quiet_since: Time) {
    if !cx.run().working {
        cx.record(Event::TurnBegan);
        drop_superseded(cx, "the session went on by itself");
    }
    if cx.may_act()
        && recovery::within_bounds(cx)
        && recovery::treats_stall(cx, seen, on, quiet_since)
    {
        return;
    }
    recovery::mind_spending(cx);
    cx.show(
        Status::InProgress,
        if on == Work::Background {
            "working in the background"
        } else {
            "working"
        },
    );
}

fn gone(cx: &mut Cx, seen: &Observation, by_person: bool) {
    if cx.state.lead.as_ref().is_none_or(|lead| lead.is_down()) {
        return;
    }
    let pending = cx.state.pending();
    let was_cut = seen
        .turn
        .as_ref()
        .is_some_and(|turn| turn.ending == Ending::Cut);
    let exit = match pending {
        _ if by_person => Exit::ByPerson,
        Some(pending) if pending.is_out() => Exit::Crashed,
        Some(pending) if matches!(pending.instruction.route, Route::Restart | Route::Fresh(_)) => {
            Exit::ByUs
        }
        _ if was_cut => Exit::Crashed,
        _ => Exit::AtRest,
    };
    cx.record(Event::LeadExited { exit });
    recovery::exited(cx, exit);
}

fn at_rest(cx: &mut Cx, seen: &Observation) {
    if cx.state.live_run().is_none() {
        return;
    }
    note_turn_end(cx, seen);
    if cx.state.live_run().is_none() {
        return;
    }
    if cx.is_held() {
        return show_held(cx);
    }
    if cx.state.pending().is_some() {
        return delivery::pursue(cx, seen.receipt);
    }
    if !phase::is_open(cx, seen) {
        return;
    }
    match &seen.turn {
        Some(_) if cx.run().last_turn.is_some() => review::turn(cx, seen),
        Some(_) => cx.request(Request::Observe),
        // After `/clear` or a move to the background, only a person's `resume` says to go on.
        None if cx.run().waved_on && cx.run().last_turn.is_some() => {
            cx.say(Purpose::Continue, &prompts::handover(&cx.state));
        }
        None if matches!(seen.activity, Activity::Gone { .. }) => {
            cx.show(Status::Exited, "the session ended before it had a task")
        }
        None => cx.show(Status::WaitingForInput, "waiting to be given a task"),
    }
}

/// Records the end of a turn, and reacts to it once, whatever happens after.
fn note_turn_end(cx: &mut Cx, seen: &Observation) {
    let (Some(turn), Some(tree)) = (&seen.turn, seen.tree) else {
        return;
    };
    let run = cx.run();
    if !run.is_news(turn) {
        return;
    }
    let is_new = run.last_turn.as_ref().is_none_or(|last| last.id != turn.id);
    cx.record(Event::TurnEnded {
        turn: turn.clone(),
        tree,
    });
    if !is_new {
        return;
    }
    match &turn.ending {
        Ending::Replied(reply) => {
            drop_superseded(cx, "the session went on by itself");
            review::replied(cx, reply);
        }
        Ending::Failed(failure) => {
            drop_superseded(cx, "the session went on by itself");
            recovery::failed(cx, failure, seen.auto_continue);
        }
        // Nobody can press Esc in a headless session: it was its pipe that closed.
        Ending::Interrupted | Ending::Cut
            if cx.run().disturbed || is_being_replaced(cx) || cx.lead_is(LeadKind::Headless) => {}
        Ending::Interrupted | Ending::Cut if cx.state.goal == Goal::Guard => {
            phase::retire(cx, "a person took over")
        }
        Ending::Interrupted | Ending::Cut => {
            drop_superseded(cx, "a person interrupted");
            cx.hold(
                Cause::Person,
                "interrupted by a person",
                "Their next prompt ends the pause too.",
            );
        }
    }
}

/// A session that we end while it is held in our hook reads, for a moment, as interrupted.
fn is_being_replaced(cx: &Cx) -> bool {
    cx.state.pending().is_some_and(|pending| {
        matches!(pending.instruction.route, Route::Restart | Route::Fresh(_))
            && cx.run().due(&pending.instruction) <= cx.now
    })
}

fn show_held(cx: &mut Cx) {
    let Some(title) = cx.state.hold.as_ref().map(|hold| hold.title.clone()) else {
        return;
    };
    let status = match &cx.state.lead {
        Some(lead) if lead.is_down() => Status::Exited,
        _ if cx.state.open_todos().next().is_some() => Status::HasTodos,
        _ => Status::WaitingForInput,
    };
    cx.show(status, &title);
}
