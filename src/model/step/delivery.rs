//! Gets the pending instruction to the model exactly once.
//!
//! Invariant: `InstructionAttempted` is durable before anything is sent, and an attempt is
//! repeated only when the transcript lacks its marker and no copy can still arrive.

use chrono::TimeDelta;

use super::{Cx, Request, SendError, phase, recovery};
use crate::model::notice::NoticeKind;
use crate::model::{
    Cause, Channel, Delivery, Event, Exit, Lead, LeadKind, Pending, Purpose, Receipt, Route,
    Severity, Status, Time, prompts,
};

const TRIES: u32 = 3;
/// How long a marker may take to show in the transcript.
const SHOWS_WITHIN: TimeDelta = TimeDelta::seconds(10);
/// How long a resting session may leave a queued message unread.
const READ_WITHIN: TimeDelta = TimeDelta::seconds(30);
const LOOK_AGAIN: TimeDelta = TimeDelta::milliseconds(500);
/// Claude Code's own daemon takes 11 s to bring a background session back.
const BACKGROUND_RESTART: TimeDelta = TimeDelta::seconds(20);

/// Takes the pending instruction one step further.
pub fn pursue(cx: &mut Cx, receipt: Receipt) {
    let Some(pending) = cx.state.pending().cloned() else {
        return;
    };
    let marker = pending.instruction.marker.clone();
    let (at, channel) = match pending.delivery {
        Delivery::Unsent if receipt == Receipt::Recorded => return wake(cx, &pending),
        Delivery::Unsent => return send(cx),
        Delivery::InDoubt { at } => (at, None),
        Delivery::Sent { at, channel } => (at, Some(channel)),
    };
    let is_web = cx.lead_is(LeadKind::Web);
    let may_arrive = receipt == Receipt::Queued || channel.map_or(is_web, Channel::queues);
    let waited = (cx.now - at).abs();
    if waited
        < if may_arrive {
            READ_WITHIN
        } else {
            SHOWS_WITHIN
        }
    {
        return cx.wake_in(LOOK_AGAIN.max(waited / 2));
    }
    if receipt == Receipt::Recorded {
        wake(cx, &pending);
    } else if !may_arrive {
        fail(cx, marker, "it never showed in the transcript".into());
    } else if is_web {
        cx.drop_pending("it never showed on the page");
        cx.call_person(
            Cause::Trouble,
            "a message never showed on the page",
            pending.instruction.message(),
        );
    } else {
        reroute(cx, marker, "the session left it unread".into());
    }
}

/// The instruction is in the conversation already, so only a turn is missing.
fn wake(cx: &mut Cx, pending: &Pending) {
    let instruction = &pending.instruction;
    cx.drop_pending("it is in the conversation, but no turn followed");
    cx.plan(
        instruction.purpose,
        Route::AtRest,
        cx.now,
        &prompts::wake(&instruction.marker),
    );
    send(cx);
}

/// Sends the pending instruction if its time has come and nothing forbids it.
pub fn send(cx: &mut Cx) {
    let (Some(pending), Some(lead)) = (cx.state.pending().cloned(), cx.state.lead.clone()) else {
        return;
    };
    let instruction = pending.instruction;
    let due = cx.run().due(&instruction);
    if due > instruction.due && due > cx.now && instruction.purpose != Purpose::AfterLimit {
        cx.show(
            Status::RateLimited,
            "another session of this account hit its usage limit",
        );
    }
    if !cx.may_act() || !cx.reached(due) || !recovery::within_bounds(cx) {
        return;
    }
    if cx.withholds(|| format!("send {}", instruction.message())) {
        return;
    }
    let needs_launch = matches!(instruction.route, Route::Restart | Route::Fresh(_));
    if (needs_launch || lead.is_down()) && !recovery::may_restart(cx) {
        return;
    }
    if let Some(process) = lead.process.filter(|_| needs_launch) {
        return cx.request(Request::Dismiss(process));
    }
    if lead.is_down() && !cx.reached(launch_time(cx, &lead)) {
        return;
    }
    if let Route::Fresh(conversation) = &instruction.route
        && *conversation != lead.conversation
        && lead.is_down()
    {
        let lead = Lead {
            conversation: conversation.clone(),
            ..lead
        };
        cx.record(Event::LeadChanged {
            lead,
            reason: "a new conversation".into(),
        });
    }
    cx.record(Event::InstructionAttempted {
        marker: instruction.marker.clone(),
    });
    cx.request(Request::Send(instruction));
}

fn launch_time(cx: &Cx, lead: &Lead) -> Time {
    let Some(crashed_at) = cx.run().crashed_at else {
        return cx.now;
    };
    let own = crashed_at + cx.state.config.recovery.restart_delay;
    if lead.background {
        own.max(crashed_at + BACKGROUND_RESTART)
    } else {
        own
    }
}

pub fn sent(
    cx: &mut Cx,
    marker: String,
    result: Result<Channel, SendError>,
    lead: Option<Box<Lead>>,
) {
    if cx.state.run.is_none() {
        return;
    }
    if let Some(lead) = lead {
        let is_restart = cx.run().crashed_at.is_some() || cx.run().counters.restarts > 0;
        let reason = if is_restart { "restarted" } else { "launched" }.into();
        cx.record(Event::LeadChanged {
            lead: *lead,
            reason,
        });
        if is_restart {
            cx.notify(NoticeKind::Recovery, "the session was restarted", "");
        }
    }
    let is_current = cx
        .state
        .pending()
        .is_some_and(|pending| pending.instruction.marker == marker);
    match result {
        Ok(channel) => {
            cx.record(Event::InstructionSent { marker, channel });
            cx.wake_in(LOOK_AGAIN);
        }
        Err(error) if !is_current => cx.record(Event::InstructionFailed {
            marker,
            reason: error.to_string(),
        }),
        Err(SendError::Overtaken) => {
            cx.record(Event::InstructionDeferred { marker });
            cx.wake_in(LOOK_AGAIN);
        }
        Err(SendError::Failed(reason)) => fail(cx, marker, reason),
        Err(SendError::NeedsRestart(reason)) => reroute(cx, marker, reason),
        Err(SendError::NeedsPerson(reason)) => {
            cx.record(Event::InstructionFailed {
                marker,
                reason: reason.clone(),
            });
            give_up(cx, reason);
        }
    }
}

fn fail(cx: &mut Cx, marker: String, reason: String) {
    cx.record(Event::InstructionFailed {
        marker,
        reason: reason.clone(),
    });
    if cx
        .state
        .pending()
        .is_some_and(|pending| pending.failures >= TRIES)
    {
        give_up(cx, format!("{TRIES} tries failed. The last: {reason}"));
    } else {
        cx.request(Request::Observe);
    }
}

fn give_up(cx: &mut Cx, reason: String) {
    // A person's words would be stale by the time that anyone resumes.
    if cx
        .state
        .pending()
        .is_some_and(|pending| pending.instruction.purpose == Purpose::Words)
    {
        cx.drop_pending(&reason);
    }
    cx.problem(Severity::Critical, &reason);
    cx.call_person(Cause::Trouble, "the session cannot be reached", reason);
}

fn reroute(cx: &mut Cx, marker: String, reason: String) {
    cx.record(Event::InstructionRerouted { marker, reason });
    cx.request(Request::Observe);
}

pub fn dismissed(cx: &mut Cx, result: Result<(), String>) {
    match result {
        Ok(()) if cx.state.is_complete() && phase::own_headless(&cx.state).is_some() => {
            cx.record(Event::LeadExited { exit: Exit::ByUs });
            phase::tidy_up(cx);
        }
        Ok(()) => cx.request(Request::Observe),
        Err(reason) if cx.state.live_run().is_some() => give_up(cx, reason),
        Err(reason) => cx.problem(Severity::Warning, reason),
    }
}
