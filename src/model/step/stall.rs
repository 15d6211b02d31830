//! A session that is at work, but shows no sign of life.

use std::time::Duration;

use chrono::{DurationRound, TimeDelta};

use super::context::{Cx, Flow, GO_ON};
use super::delivery;
use crate::model::config::duration::spell;
use crate::model::decision::Action;
use crate::model::notice::NoticeKind;
use crate::model::{
    BusyWith, Event, Goal, Purpose, Receipt, Route, Severity, Status, Time, Turn, prompts, text,
};

/// Byte counters tell only that something arrived between two observations. By default this is as
/// often as the sweep, which then has nothing to add.
const OBSERVATIONS_PER_THRESHOLD: u32 = 5;
const THRESHOLDS_FOR_A_TOOL: u32 = 3;

/// Interrupts a session that has stalled, and the second time restarts it. That stops the step.
pub fn treat(cx: &mut Cx, receipt: Receipt, on: BusyWith, quiet_since: Time) -> Flow {
    let threshold = cx.state.config.automation.stall_threshold;
    let is_streaming = on == BusyWith::Stream;
    let is_stalled = (is_streaming || on == BusyWith::Nothing) && cx.now >= quiet_since + threshold;
    if let (Some(pending), Some(route @ (Route::Interrupt | Route::Restart))) =
        (cx.state.pending(), cx.state.pending_route())
    {
        let is_interrupting = pending.is_out() && is_streaming && route == Route::Interrupt;
        if is_stalled || is_interrupting {
            return delivery::pursue(cx, receipt);
        }
        if !pending.is_out() && pending.instruction.purpose == Purpose::Unstick {
            cx.drop_pending("the session came back to life");
        }
    }
    if cx.state.goal == Goal::Guard {
        return GO_ON;
    }
    if is_stalled {
        return unstick(cx, on, cx.now - quiet_since);
    }
    cx.wake_at(next_multiple(
        cx.now,
        threshold / OBSERVATIONS_PER_THRESHOLD,
    ));
    match on {
        BusyWith::Stream | BusyWith::Nothing => cx.wake_at(quiet_since + threshold),
        BusyWith::Tool => report_long_work(cx, "a tool", quiet_since),
        BusyWith::Background => report_long_work(cx, "a background task", quiet_since),
    }
    GO_ON
}

/// Sessions are observed on the same beat, which costs far less than each on its own.
fn next_multiple(now: Time, period: Duration) -> Time {
    let latest = now + period;
    let period = TimeDelta::from_std(period).unwrap_or_default();
    latest.duration_trunc(period).unwrap_or(latest)
}

fn unstick(cx: &mut Cx, on: BusyWith, quiet: TimeDelta) -> Flow {
    // What was waiting for the turn to end goes with the interruption instead.
    let (purpose, text) = match cx.state.pending().filter(|pending| !pending.is_out()) {
        Some(waiting) => (
            waiting.instruction.purpose,
            waiting.instruction.text.clone(),
        ),
        None => (Purpose::Unstick, prompts::after_stall(&cx.state)),
    };
    // A person's words must reach the model as the user's, which an interruption cannot do.
    let may_interrupt = on == BusyWith::Stream && !purpose.is_a_persons();
    let (route, cure) = if cx.run()?.counters.stalls == 0 && may_interrupt {
        (Route::Interrupt, "interrupting")
    } else {
        (Route::Restart, "restarting")
    };
    let reason = format!("no sign of life for {}", text::span(quiet));
    cx.problem(Severity::Recoverable, &reason);
    cx.show(Status::Idle, &reason);
    cx.decide_by_rule(
        Status::Idle,
        Action::Investigate,
        format!("{reason}; {cure}"),
    );
    cx.plan(purpose, route, cx.now, &text);
    delivery::send(cx)
}

fn report_long_work(cx: &mut Cx, what: &str, since: Time) {
    let turn = cx.state.live_run().map(|run| &run.turn);
    if !matches!(
        turn,
        Some(Turn::Running {
            long_work_reported: false,
            ..
        })
    ) {
        return;
    }
    let long = cx.state.config.automation.stall_threshold * THRESHOLDS_FOR_A_TOOL;
    if cx.now < since + long {
        return cx.wake_at(since + long);
    }
    let title = format!("{what} has run for over {}", spell(long));
    cx.record(Event::LongWorkSeen);
    cx.problem(Severity::Warning, &title);
    let body = "It is left running. The run goes on when it ends.";
    cx.notify(NoticeKind::Error, title, body);
}
