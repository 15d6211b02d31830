//! Turns that must not run on: one that has stalled, that repeats a call, or that is past a bound.

use chrono::TimeDelta;

use super::{delivery, prompts};
use crate::model::config::duration::spell;
use crate::model::judge::Action;
use crate::model::project::attempts;
use crate::model::project::bounds;
use crate::model::project::context::{Cx, Flow, GO_ON, STOP};
use crate::model::project::notice::NoticeKind;
use crate::model::{
    BusyWith, Call, Cause, Effect, Event, Goal, Observation, Purpose, Receipt, Route, Run,
    Severity, State, Status, Time, Turn, text,
};

/// Byte counters tell only that something arrived between two observations, so a working session is
/// observed this often within `stallThreshold`. By default that is as often as the sweep.
const OBSERVATIONS_PER_THRESHOLD: u32 = 5;
const THRESHOLDS_FOR_A_TOOL: u32 = 3;
const SPENDING_POLL: TimeDelta = TimeDelta::seconds(5);
/// Outside tmux no key can be pressed, so after this long the process is ended. Its conversation
/// goes on at `resume`.
const GIVES_WAY_WITHIN: TimeDelta = TimeDelta::seconds(20);
/// Past `maxRunDuration`, a turn gets that time again divided by this.
const OVERTIME_DIVISOR: u32 = 10;

/// Interrupts a session that has stalled, and the second time restarts it. That stops the step.
pub fn treat_stall(cx: &mut Cx, receipt: Receipt, on: BusyWith, quiet_since: Time) -> Flow {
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
    cx.wake_on_beat(threshold / OBSERVATIONS_PER_THRESHOLD);
    match on {
        BusyWith::Stream | BusyWith::Nothing => cx.wake_at(quiet_since + threshold),
        BusyWith::Tool => report_long_work(cx, "a tool", quiet_since),
        BusyWith::Background => report_long_work(cx, "a background task", quiet_since),
    }
    GO_ON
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

/// Interrupts the turn and names the call, which stops the step. The second time it pauses.
pub fn treat_repeats(cx: &mut Cx, seen: &Observation) -> Flow {
    let pending = cx.state.pending_purpose();
    if matches!(pending, Some(Purpose::Repeat | Purpose::Attempt)) {
        return delivery::pursue(cx, seen.receipt);
    }
    let is_guard = cx.state.goal == Goal::Guard;
    let Some(call) = seen.repeated_call.as_ref().filter(|_| !is_guard) else {
        return GO_ON;
    };
    let reason = "the session repeats one call, with the same result";
    // An interruption would replace the instruction that waits for this turn, which may never end.
    if pending.is_some_and(Purpose::outlives_a_turn) {
        cx.call_person(Call::new(Cause::Repeating, reason, call));
        return GO_ON;
    }
    if cx.run()?.counters.repeats > 0 {
        // The step goes on, so that a turn which is now held is ended.
        let _ = attempts::give_up(cx, Call::new(Cause::Repeating, reason, call));
        return GO_ON;
    }
    cx.problem(Severity::Recoverable, format!("{reason}: {call}"));
    cx.decide_by_rule(
        Status::Idle,
        Action::Investigate,
        format!("{reason}; interrupting"),
    );
    cx.plan(
        Purpose::Repeat,
        Route::Interrupt,
        cx.now,
        &prompts::repeated(call),
    );
    delivery::send(cx)
}

/// Ends a turn that must not run on. A hold stops only our instructions, and a turn can spend
/// without end.
pub fn cut_turn_if_due(cx: &mut Cx) -> Flow {
    // Nothing announces what a turn spends, so it is polled wherever a limit applies.
    if cx.state.config.cost_thresholds.session_limit.is_some() || cx.state.entry.is_some() {
        cx.wake_in(SPENDING_POLL);
    }
    let run = cx.run()?;
    let ordered_at = match (run.cut_ordered_at, cut_due_at(&cx.state, run, cx.now)) {
        (Some(at), _) => at,
        (None, Some(due)) if due <= cx.now => {
            cx.stop_if_dry("end the turn")?;
            cx.record(Event::CutOrdered);
            cx.now
        }
        (None, due) => {
            due.into_iter().for_each(|due| cx.wake_at(due));
            return GO_ON;
        }
    };
    cx.stop_if_dry("end the turn")?;
    cx.show(Status::InProgress, "ending the turn");
    let process = cx.state.lead_process();
    cx.perform(match process {
        Some(process) if cx.now - ordered_at >= GIVES_WAY_WITHIN => Effect::EndProcess(process),
        _ => Effect::Cut,
    });
    STOP
}

fn cut_due_at(state: &State, run: &Run, now: Time) -> Option<Time> {
    // A person who has been told of extra usage, and then asks for a turn, means to pay for it.
    if let Some(period) = state.awaited_extra_usage(now)
        && run.prompted_at < Some(period.since)
        && run.asked != Some(Purpose::Words)
    {
        return Some(period.since);
    }
    let hold = state.hold()?;
    let is_persons_turn = run.prompted_at.is_some_and(|at| at > hold.since);
    match hold.cause {
        Cause::Spending | Cause::Repeating | Cause::Cancelling => Some(hold.since),
        _ if bounds::overspends(state, run, 0.0) && !is_persons_turn => Some(hold.since),
        Cause::TimeLimit => {
            Some(hold.since + state.config.automation.max_run_duration / OVERTIME_DIVISOR)
        }
        _ => None,
    }
}
