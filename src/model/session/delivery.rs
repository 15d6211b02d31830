//! Gets the pending instruction to the model exactly once.
//!
//! Invariant: `InstructionAttempted` is durable before anything is sent, and an attempt is
//! repeated only when the transcript lacks its marker and no copy can still arrive.

use chrono::TimeDelta;

use super::{extra_usage, mentions, prompts};
use crate::model::project::context::{Cx, Flow, GO_ON, STOP};
use crate::model::project::notice::NoticeKind;
use crate::model::project::{self, bounds};
use crate::model::{
    Call, Cause, Channel, Delivery, Effect, Event, Exit, Instruction, Lead, LeadKind, Marker,
    Pending, Process, Purpose, Receipt, Request, Route, SendError, Severity, Status, Time,
};

const TRIES: u32 = 3;
/// The tries at an obstacle that may pass. Together they take about ten minutes.
const PATIENT_TRIES: u32 = 24;
/// A send is put off when the session has moved on. After this many in a row, that is a failure.
const MOST_DEFERRALS: u32 = 20;
/// How long a marker may take to show in the transcript.
const SHOWS_WITHIN: TimeDelta = TimeDelta::seconds(10);
/// How long a resting session may leave a queued message unread.
pub const READ_WITHIN: TimeDelta = TimeDelta::seconds(30);
const OBSERVE_AGAIN: TimeDelta = TimeDelta::milliseconds(500);

/// Plans an instruction for a session that is at rest now, and sends it.
pub fn say(cx: &mut Cx, purpose: Purpose, text: &str) -> Flow {
    cx.plan(purpose, Route::AtRest, cx.now, text);
    send(cx)
}

/// Takes the pending instruction one step further.
pub fn pursue(cx: &mut Cx, receipt: Receipt) -> Flow {
    let Some(pending) = cx.state.pending().cloned() else {
        return GO_ON;
    };
    let marker = pending.instruction.marker.clone();
    let (at, channel) = match pending.delivery {
        Delivery::Unsent if receipt == Receipt::Recorded => return wake(cx, &pending),
        Delivery::Unsent => return send(cx),
        Delivery::InDoubt { at } => (at, None),
        Delivery::Sent { at, channel } => (at, Some(channel)),
    };
    let is_web = cx.state.lead_is(LeadKind::Web);
    let may_arrive = receipt == Receipt::Queued || channel.map_or(is_web, Channel::queues);
    let patience = if may_arrive {
        READ_WITHIN
    } else {
        SHOWS_WITHIN
    };
    let is_first_loss = pending.lost_in.is_none();
    let waited = (cx.now - at).abs();
    if waited < patience {
        cx.wake_in(OBSERVE_AGAIN.max(waited / 2));
        STOP
    } else if receipt == Receipt::Recorded {
        wake(cx, &pending)
    } else if !may_arrive {
        fail(
            cx,
            marker,
            "it never showed in the transcript".into(),
            TRIES,
        )
    } else if is_web {
        cx.drop_pending("it never showed on the page");
        let title = "a message never showed on the page";
        let message = pending.instruction.message();
        cx.stop_for(Call::new(Cause::Unreachable, title, message))
    } else if channel == Some(Channel::Inbox) && receipt == Receipt::Absent && is_first_loss {
        // An inbox that takes a message notes that in the transcript at once.
        fail(cx, marker, "its inbox dropped it".into(), PATIENT_TRIES)
    } else {
        reroute(cx, marker, "the session left it unread".into())
    }
}

/// The instruction is in the conversation already, so only a turn is missing.
fn wake(cx: &mut Cx, pending: &Pending) -> Flow {
    let instruction = &pending.instruction;
    cx.drop_pending("it is in the conversation, but no turn followed");
    say(cx, instruction.purpose, &prompts::wake(&instruction.marker))
}

/// Sends the pending instruction if its time has come and nothing forbids it.
pub fn send(cx: &mut Cx) -> Flow {
    let (Some(pending), Some(lead)) = (cx.state.pending(), cx.state.lead.clone()) else {
        return STOP;
    };
    let defuse = |text: &str| mentions::defuse(text, &cx.state, cx.profile().mention_sign);
    let text = &pending.instruction.text;
    let text = match pending.instruction.purpose {
        Purpose::Words => text.clone(),
        _ => defuse(text),
    };
    let note =
        project::prompts::restore_note(cx.run()?).map(|note| format!("\n\n{}", defuse(&note)));
    let instruction = Instruction {
        route: pending.route_to(lead.process()),
        text: text + &note.unwrap_or_default(),
        ..pending.instruction.clone()
    };
    let due = cx.run()?.due(&instruction);
    if due > instruction.due && due > cx.now && instruction.purpose != Purpose::AfterLimit {
        let reason = "another session of this account hit its usage limit";
        cx.show(Status::RateLimited, reason);
    }
    if cx.state.is_held_back() || cx.state.lacks_admission() {
        return STOP;
    }
    cx.wait_until(due)?;
    extra_usage::await_reset(cx, instruction.purpose)?;
    bounds::enforce_time_and_money(cx)?;
    cx.stop_if_dry(&format!("send {}", instruction.message()))?;
    if instruction.route.ends_the_process() || lead.is_down() {
        prepare_launch(cx, lead, &instruction.route)?;
    }
    cx.record(Event::InstructionAttempted {
        marker: instruction.marker.clone(),
    });
    cx.perform(Effect::Send(instruction));
    STOP
}

/// Stops the step until the old process has gone and a new one may start.
fn prepare_launch(cx: &mut Cx, lead: Lead, route: &Route) -> Flow {
    bounds::enforce_restarts(cx)?;
    if let Some(process) = lead.process() {
        cx.perform(Effect::EndProcess(process));
        return STOP;
    }
    if let Some(time) = earliest_restart(cx, &lead) {
        cx.wait_until(time)?;
    }
    if let Route::Fresh(conversation) = route
        && *conversation != lead.conversation
        && lead.is_down()
    {
        let conversation = conversation.clone();
        cx.record(Event::LeadChanged {
            lead: Lead {
                conversation,
                ..lead
            },
            reason: "a new conversation".into(),
        });
    }
    GO_ON
}

fn earliest_restart(cx: &Cx, lead: &Lead) -> Option<Time> {
    let crashed_at = lead.crashed_at()?;
    let own = crashed_at + cx.state.config.recovery.restart_delay;
    Some(if lead.background {
        own.max(crashed_at + cx.profile().background_restart)
    } else {
        own
    })
}

pub fn note_sent(
    cx: &mut Cx,
    marker: Marker,
    result: Result<Channel, SendError>,
    launched: Option<Box<Lead>>,
) -> Flow {
    if let Some(lead) = launched {
        note_launch(cx, *lead);
    }
    let pending = cx.state.pending();
    let is_wary = pending.is_some_and(|pending| pending.deferrals >= MOST_DEFERRALS);
    let is_current = pending.is_some_and(|pending| pending.instruction.marker == marker);
    match result {
        Ok(channel) => cx.record(Event::InstructionSent { marker, channel }),
        Err(error) if !is_current => {
            let reason = error.to_string();
            cx.record(Event::InstructionFailed { marker, reason });
        }
        Err(error @ SendError::Overtaken) if is_wary => fail(cx, marker, error.to_string(), TRIES)?,
        Err(SendError::Overtaken) => cx.record(Event::InstructionDeferred { marker }),
        Err(SendError::Failed(reason)) => fail(cx, marker, reason, TRIES)?,
        Err(SendError::Blocked(reason)) => fail(cx, marker, reason, PATIENT_TRIES)?,
        Err(SendError::NeedsRestart(reason)) => reroute(cx, marker, reason)?,
        Err(SendError::NeedsPerson(reason)) => {
            cx.record(Event::InstructionFailed {
                marker,
                reason: reason.clone(),
            });
            give_up(cx, reason)?;
        }
    }
    cx.wake_in(OBSERVE_AGAIN);
    GO_ON
}

fn note_launch(cx: &mut Cx, lead: Lead) {
    let had_crashed = cx.state.lead.as_ref().and_then(Lead::crashed_at).is_some();
    let run = cx.state.live_run();
    let is_restart = had_crashed || run.is_some_and(|run| run.counters.restarts > 0);
    let reason = if is_restart { "restarted" } else { "launched" }.into();
    cx.record(Event::LeadChanged { lead, reason });
    if is_restart {
        cx.notify(NoticeKind::Recovery, "the session was restarted", "");
    }
}

fn fail(cx: &mut Cx, marker: Marker, reason: String, tries: u32) -> Flow {
    cx.record(Event::InstructionFailed {
        marker,
        reason: reason.clone(),
    });
    if (cx.state.pending()).is_some_and(|pending| pending.failures >= tries) {
        return give_up(cx, format!("{tries} tries failed. The last: {reason}"));
    }
    cx.request(Request::Observe);
    STOP
}

fn give_up(cx: &mut Cx, reason: String) -> Flow {
    // A person's words would be stale by the time that anyone resumes.
    if cx
        .state
        .pending_purpose()
        .is_some_and(Purpose::is_a_persons)
    {
        cx.drop_pending(&reason);
    }
    let title = "the session cannot be reached";
    cx.stop_for_fault(Call::new(Cause::Unreachable, title, reason))
}

fn reroute(cx: &mut Cx, marker: Marker, reason: String) -> Flow {
    cx.record(Event::InstructionRerouted { marker, reason });
    cx.request(Request::Observe);
    STOP
}

pub fn note_ended(cx: &mut Cx, process: Process, result: Result<(), String>) -> Flow {
    // After a failure the process is a person's to end, so it is cleared either way.
    if cx.state.leftovers.contains(&process) {
        cx.record(Event::LeftoverCleared { process });
    }
    match result {
        Err(reason) if cx.state.is_complete() => cx.problem(Severity::Warning, reason),
        Err(reason) => give_up(cx, reason)?,
        Ok(()) => {
            // The lead of a run that is over is not observed, so nothing else would show its exit.
            let was_lead = cx.state.lead_process() == Some(process);
            if was_lead && cx.state.is_complete() {
                cx.record(Event::LeadExited { exit: Exit::ByUs });
            }
            cx.request(Request::Observe);
        }
    }
    GO_ON
}
