//! API errors, usage limits, crashes and stalls, and the bounds on recovering from them.

use std::time::Duration;

use chrono::{DurationRound, TimeDelta};

use super::{Cx, Request, delivery, phase};
use crate::model::config::duration::spell;
use crate::model::decision::Action;
use crate::model::notice::NoticeKind;
use crate::model::{
    Cause, Event, Exit, Failure, FailureKind, Goal, Observation, Purpose, Route, Severity, Status,
    Time, Work, prompts, text,
};

const LONGEST_BACKOFF: Duration = Duration::from_mins(10);
/// A limit that names no reset is probed this often at first, and hourly in the end.
const FIRST_PROBE: Duration = Duration::from_mins(15);
const LONGEST_PROBE: Duration = Duration::from_hours(1);
/// Claude Code continues by itself 50 to 90 s after a reset.
const AUTO_CONTINUE: Duration = Duration::from_mins(2);
const FAILURES_WORTH_A_NOTICE: u32 = 5;
/// Byte counters tell only that something arrived between two looks. By default this is as often
/// as the sweep, which then has nothing to add.
const LOOKS_PER_THRESHOLD: u32 = 5;
const SPENDING_LOOK: TimeDelta = TimeDelta::seconds(5);
const THRESHOLDS_FOR_A_TOOL: u32 = 3;

/// Reacts, once, to a turn that died of an API error.
pub fn failed(cx: &mut Cx, failure: &Failure, auto_continue: bool) {
    let incurable = match failure.kind {
        FailureKind::SignedOut => Some("Claude Code is signed out"),
        FailureKind::NoCredit => Some("the account has no credit"),
        FailureKind::UnknownModel => Some("the model is unknown"),
        FailureKind::Rejected => Some("the API refuses the request"),
        FailureKind::ContextFull if cx.state.goal == Goal::Guard => Some("the context is full"),
        FailureKind::Passing | FailureKind::UsageLimit { .. } | FailureKind::ContextFull => None,
    };
    if let Some(title) = incurable {
        cx.problem(Severity::Critical, &failure.message);
        return cx.call_person(Cause::Trouble, title, &failure.message);
    }
    cx.problem(Severity::Recoverable, &failure.message);
    if let FailureKind::UsageLimit { resets_at } = failure.kind {
        let until = limit_end(cx, resets_at, auto_continue);
        cx.record(Event::Limited { until });
        cx.request(Request::ShareLimit(until));
        cx.show(Status::RateLimited, &failure.message);
    } else if cx.run().counters.failed_turns == FAILURES_WORTH_A_NOTICE {
        cx.notify(
            NoticeKind::Error,
            "API errors go on; still retrying",
            &failure.message,
        );
    }
}

fn limit_end(cx: &Cx, resets_at: Option<Time>, auto_continue: bool) -> Time {
    let failures = cx.run().counters.failed_turns;
    let recovery = &cx.state.config.recovery;
    let grace = recovery.limit_grace
        + if auto_continue {
            AUTO_CONTINUE
        } else {
            Duration::ZERO
        };
    match resets_at {
        // A limit that outlives its stated reset must not be hammered.
        Some(reset) if reset <= cx.now && failures > 1 => (reset + grace).max(cx.now + backoff(cx)),
        Some(reset) => reset + grace,
        None => cx.now + doubled(FIRST_PROBE, failures, LONGEST_PROBE),
    }
}

fn doubled(first: Duration, failures: u32, longest: Duration) -> Duration {
    first
        .saturating_mul(1 << failures.saturating_sub(1).min(20))
        .min(longest.max(first))
}

/// Up to a fifth shorter, so that sessions which failed together do not retry together.
fn backoff(cx: &Cx) -> Duration {
    let full = doubled(
        cx.state.config.recovery.retry_delay,
        cx.run().counters.failed_turns,
        LONGEST_BACKOFF,
    );
    full.mul_f64(1.0 - 0.2 * f64::from(cx.entropy()[0]) / 255.0)
}

/// Plans the way on from a failed turn. A person has cured whatever needed one.
pub fn retry(cx: &mut Cx, failure: &Failure) {
    let (status, purpose, due) = match failure.kind {
        FailureKind::UsageLimit { .. } => (Status::RateLimited, Purpose::AfterLimit, cx.now),
        FailureKind::ContextFull if cx.state.goal != Goal::Guard => {
            (Status::Error, Purpose::Handover, cx.now)
        }
        _ if cx.run().waved_on => (Status::Error, Purpose::Retry, cx.now),
        _ => (Status::Error, Purpose::Retry, cx.now + backoff(cx)),
    };
    let wait = text::span(due.max(cx.run().limited_until.unwrap_or(due)) - cx.now);
    let (reasoning, route, text) = match purpose {
        Purpose::Handover => (
            "the context is full; going on in a new conversation".into(),
            cx.fresh_route(),
            prompts::handover(&cx.state),
        ),
        Purpose::AfterLimit => (
            format!("usage limit; going on in {wait}"),
            Route::AtRest,
            prompts::after_limit(&cx.state),
        ),
        _ => (
            format!("API error; retrying in {wait}"),
            Route::AtRest,
            prompts::after_error(&cx.state),
        ),
    };
    cx.show(status, &failure.message);
    cx.decide_by_rule(status, Action::Continue, reasoning);
    cx.plan(purpose, route, due, &text);
    delivery::send(cx);
}

/// Reacts, once, to the end of the lead's process.
pub fn exited(cx: &mut Cx, exit: Exit) {
    match exit {
        Exit::ByUs => {}
        _ if cx.state.goal == Goal::Guard => phase::retire(cx, "the session ended"),
        Exit::AtRest => {}
        Exit::ByPerson => {
            cx.drop_pending("a person closed the session");
            cx.hold(Cause::Person, "closed by a person", "");
        }
        Exit::Crashed => {
            cx.problem(
                Severity::Recoverable,
                "the session died in the middle of a turn",
            );
            cx.show(Status::Exited, "the session died");
        }
    }
}

/// Whether the lead may be launched again. If not, calls a person.
pub fn may_restart(cx: &mut Cx) -> bool {
    let recovery = &cx.state.config.recovery;
    let restarts = cx.run().counters.restarts;
    if restarts > 0 && !recovery.auto_restart {
        cx.call_person(
            Cause::Trouble,
            "the session needs a restart",
            "recovery.autoRestart is off.",
        );
    } else if restarts > recovery.max_restart_attempts {
        let title = format!(
            "{} brought no progress",
            text::count(restarts as usize - 1, "restart")
        );
        let last = cx
            .state
            .problems
            .back()
            .map(|(_, _, message)| message.clone());
        cx.call_person(Cause::Trouble, title, last.unwrap_or_default());
    }
    !cx.is_held()
}

/// Whether that many more dollars would pass `sessionLimit`.
pub fn overspends(cx: &Cx, more: f64) -> bool {
    let spent = cx.run().spend + more - cx.run().spend_allowed_from;
    cx.state
        .config
        .cost_thresholds
        .session_limit
        .is_some_and(|limit| spent > limit)
}

/// One turn can spend without end, and nothing announces what it spends.
pub fn mind_spending(cx: &mut Cx) {
    let cause = cx.state.hold.as_ref().map(|hold| &hold.cause);
    // A turn that outlasts `maxRunDuration` goes on under that hold.
    if cause == Some(&Cause::Spending) || cause == Some(&Cause::Trouble) && overspends(cx, 0.0) {
        if !cx.withholds(|| "end the turn".into()) {
            cx.request(Request::Cut);
        }
    } else if cx.state.config.cost_thresholds.session_limit.is_some() {
        cx.wake_in(SPENDING_LOOK);
    }
}

/// Whether time and money are left. If not, calls a person.
pub fn within_bounds(cx: &mut Cx) -> bool {
    let longest = cx.state.config.automation.max_run_duration;
    let left = longest.saturating_sub(cx.run().worked(cx.now));
    if left.is_zero() {
        let title = format!("the run has taken {}, its maxRunDuration", spell(longest));
        cx.call_person(Cause::Trouble, title, "Resuming allows as long again.");
    } else if overspends(cx, 0.0) {
        let title = format!(
            "the session has cost {}, past its sessionLimit",
            text::dollars(cx.run().spend)
        );
        cx.call_person(Cause::Spending, title, "Resuming allows as much again.");
    } else if cx.run().clock_runs() {
        cx.request(Request::WakeAt(cx.now + left));
    }
    !cx.is_held()
}

/// Whether a working session has stalled. If so, interrupts it; the second time, restarts it.
pub fn treats_stall(cx: &mut Cx, seen: &Observation, on: Work, quiet_since: Time) -> bool {
    let threshold = cx.state.config.automation.stall_threshold;
    let is_stalled = on == Work::Stream && cx.now >= quiet_since + threshold;
    match cx
        .state
        .pending()
        .filter(|pending| matches!(pending.instruction.route, Route::Interrupt | Route::Restart))
    {
        Some(pending)
            if is_stalled
                || pending.is_out()
                    && on == Work::Stream
                    && pending.instruction.route == Route::Interrupt =>
        {
            delivery::pursue(cx, seen.receipt);
            return true;
        }
        Some(pending) if !pending.is_out() && pending.instruction.purpose == Purpose::Unstick => {
            cx.drop_pending("the session came back to life")
        }
        _ => {}
    }
    if cx.state.goal == Goal::Guard {
        return false;
    }
    if !is_stalled {
        let look = next_multiple(cx.now, threshold / LOOKS_PER_THRESHOLD);
        let stall = (on == Work::Stream).then_some(quiet_since + threshold);
        cx.request(Request::WakeAt(stall.map_or(look, |at| at.min(look))));
        report_long_work(cx, on, quiet_since + threshold * THRESHOLDS_FOR_A_TOOL);
        return false;
    }
    unstick(cx, cx.now - quiet_since);
    true
}

/// Sessions are looked at on the same beat, which costs far less than each on its own.
fn next_multiple(now: Time, period: Duration) -> Time {
    let latest = now + period;
    let period = TimeDelta::from_std(period).unwrap_or_default();
    latest.duration_trunc(period).unwrap_or(latest)
}

fn unstick(cx: &mut Cx, quiet: TimeDelta) {
    // What was waiting for the turn to end goes with the interruption instead.
    let (purpose, text) = match cx.state.pending().filter(|pending| !pending.is_out()) {
        Some(waiting) => (
            waiting.instruction.purpose,
            waiting.instruction.text.clone(),
        ),
        None => (Purpose::Unstick, prompts::after_stall(&cx.state)),
    };
    // An interruption cannot speak as the user.
    let (route, cure) = if cx.run().counters.stalls == 0 && purpose != Purpose::Words {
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
    delivery::send(cx);
}

fn report_long_work(cx: &mut Cx, on: Work, overdue_at: Time) {
    let what = match on {
        Work::Stream => return,
        Work::Tool => "a tool",
        Work::Background => "a background task",
    };
    let is_reported = cx.run().long_work_reported;
    if !is_reported && cx.reached(overdue_at) {
        let long = spell(cx.state.config.automation.stall_threshold * THRESHOLDS_FOR_A_TOOL);
        let title = format!("{what} has run for over {long}");
        cx.record(Event::LongWorkSeen);
        cx.problem(Severity::Warning, &title);
        cx.notify(
            NoticeKind::Error,
            title,
            "It is left running. The run goes on when it ends.",
        );
    }
}
