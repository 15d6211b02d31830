//! API errors, usage limits and crashes.

use std::time::Duration;

use super::{delivery, prompts};
use crate::model::judge::Action;
use crate::model::project::context::{Cx, Flow, GO_ON};
use crate::model::project::notice::NoticeKind;
use crate::model::project::{self, bounds, lifecycle};
use crate::model::{
    Call, Cause, Ending, Event, Exit, Failure, FailureKind, Goal, Purpose, Route, Run, Severity,
    Status, Time, text,
};

const LONGEST_BACKOFF: Duration = Duration::from_mins(10);
/// A limit that names no reset is probed this often at first, and hourly in the end.
const FIRST_PROBE: Duration = Duration::from_mins(15);
const LONGEST_PROBE: Duration = Duration::from_hours(1);
const FAILURES_WORTH_A_NOTICE: u32 = 5;
/// A turn that runs to the output limit costs the most that one can, so few are retried.
const MOST_OUTPUT_LIMITS: u32 = 3;
/// With the default back-off, about half an hour.
const MOST_REFUSED_TURNS: u32 = 10;
const LIMIT_WORTH_A_NOTICE: Duration = Duration::from_hours(6);

/// Reacts, once, to a turn that died of an API error.
pub fn note_failure(cx: &mut Cx, failure: &Failure, auto_continue: bool) -> Flow {
    let counters = cx.run()?.counters;
    let signed_out = format!("{} is signed out", cx.profile().name);
    let incurable = match failure.kind {
        FailureKind::SignedOut => Some(signed_out.as_str()),
        FailureKind::NoCredit => Some("the account has no credit"),
        FailureKind::UnknownModel => Some("the model is unknown"),
        FailureKind::AutoModeUnavailable => Some("auto mode does not work in this session"),
        FailureKind::Rejected => Some("the API refuses the request"),
        FailureKind::ContextFull if cx.state.goal == Goal::Guard => Some("the context is full"),
        FailureKind::BrokenHistory if cx.state.goal == Goal::Guard => {
            Some("the API rejects the conversation")
        }
        FailureKind::OutputLimit if counters.output_limits >= MOST_OUTPUT_LIMITS => {
            Some("turn after turn runs to the output limit")
        }
        FailureKind::ToolsRefused if counters.failed_turns >= MOST_REFUSED_TURNS => {
            Some("every tool call is still refused")
        }
        FailureKind::Passing
        | FailureKind::UsageLimit { .. }
        | FailureKind::ContextFull
        | FailureKind::BrokenHistory
        | FailureKind::OutputLimit
        | FailureKind::ToolsRefused => None,
    };
    if let Some(title) = incurable {
        let advice = (failure.kind == FailureKind::AutoModeUnavailable).then(|| another_mode(cx));
        let detail = project::prompts::paragraphs([Some(failure.message.clone()), advice]);
        return cx.stop_for_fault(Call::new(Cause::Api, title, detail));
    }
    cx.problem(Severity::Recoverable, &failure.message);
    if let FailureKind::UsageLimit { resets_at } = failure.kind {
        let until = limit_end(cx, cx.run()?, resets_at, auto_continue);
        tell_of_long_limit(cx, resets_at, &failure.message)?;
        cx.record(Event::Limited { until });
        if (cx.profile().limits_every_model)(&failure.message) {
            cx.share_limit(until);
        }
        cx.show(Status::RateLimited, &failure.message);
    } else if counters.failed_turns == FAILURES_WORTH_A_NOTICE {
        let title = "API errors go on; still retrying";
        cx.notify(NoticeKind::Error, title, &failure.message);
    }
    GO_ON
}

/// How a person gets the work going without auto mode.
fn another_mode(cx: &Cx) -> String {
    let flags = cx.profile().editing_flags;
    let how = if cx.state.entry.is_some() {
        format!("{} -- {flags}", cx.state.command_line("queue retry"))
    } else {
        format!("`attach` and press Shift+Tab, or `cancel` and start anew with `-- {flags}`.")
    };
    format!("Choose another permission mode, with rules that allow its commands:\n{how}")
}

/// Tells a person once of a long wait, since they may rather change account or plan.
fn tell_of_long_limit(cx: &mut Cx, resets_at: Option<Time>, message: &str) -> Flow {
    let known = cx.run()?.limit.until();
    let title = match resets_at {
        None if known.is_none() || cx.run()?.counters.failed_turns == 1 => {
            "a usage limit gives no reset time; trying again from time to time".into()
        }
        Some(reset) if reset > cx.now + LIMIT_WORTH_A_NOTICE && known < Some(reset) => {
            format!("a usage limit lasts for {}", text::span(reset - cx.now))
        }
        _ => return GO_ON,
    };
    let resume = cx.state.command_line("resume");
    cx.notify(
        NoticeKind::Error,
        title,
        format!("{message}\n\nTo go on sooner, once it is lifted: {resume}"),
    );
    GO_ON
}

fn limit_end(cx: &Cx, run: &Run, resets_at: Option<Time>, auto_continue: bool) -> Time {
    let failures = run.counters.failed_turns;
    let mut grace = cx.state.config.recovery.limit_grace;
    if auto_continue {
        grace += cx.profile().auto_continue;
    }
    match resets_at {
        // A limit that outlives its stated reset must not be hammered.
        Some(reset) if reset <= cx.now && failures > 1 => {
            (reset + grace).max(cx.now + backoff(cx, run))
        }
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
fn backoff(cx: &Cx, run: &Run) -> Duration {
    let first = cx.state.config.recovery.retry_delay;
    let full = doubled(first, run.counters.failed_turns, LONGEST_BACKOFF);
    full.mul_f64(1.0 - 0.2 * f64::from(cx.entropy()[0]) / 255.0)
}

/// Takes up the last turn, which did not reach a reply.
pub fn resume_turn(cx: &mut Cx) -> Flow {
    match cx.run()?.turn.last().map(|last| last.end.ending.clone()) {
        Some(Ending::Failed(failure)) => retry(cx, &failure),
        Some(Ending::Interrupted | Ending::Cut) => {
            let reasoning = "the last turn was cut short";
            bounds::enforce_progress(cx, "Its turns stop midway, as when a hook halts them.")?;
            cx.decide_by_rule(cx.state.status, Action::Continue, reasoning);
            delivery::say(cx, Purpose::AfterCut, &prompts::after_cut(&cx.state))
        }
        Some(Ending::Replied(_)) | None => GO_ON,
    }
}

/// An error that no retry cures holds the project, so by now a person has dealt with it.
fn retry(cx: &mut Cx, failure: &Failure) -> Flow {
    let run = cx.run()?;
    let (status, purpose, due) = match failure.kind {
        FailureKind::UsageLimit { .. } => (Status::RateLimited, Purpose::AfterLimit, cx.now),
        FailureKind::ContextFull | FailureKind::BrokenHistory if cx.state.goal != Goal::Guard => {
            (Status::Error, Purpose::Handover, cx.now)
        }
        _ if run.turn.referral().is_resumed() => (Status::Error, Purpose::Retry, cx.now),
        _ => (Status::Error, Purpose::Retry, cx.now + backoff(cx, run)),
    };
    let wait = text::span(due.max(run.limit.until().unwrap_or(due)) - cx.now);
    let (reasoning, route, text) = match purpose {
        Purpose::Handover => (
            match failure.kind {
                FailureKind::ContextFull => "the context is full; going on in a new conversation",
                _ => "the API rejects the conversation; going on in a new one",
            }
            .into(),
            cx.fresh_route(),
            project::prompts::handover(&cx.state),
        ),
        Purpose::AfterLimit => (
            format!("usage limit; going on in {wait}"),
            Route::AtRest,
            prompts::after_limit(&cx.state),
        ),
        _ => (
            format!("API error; retrying in {wait}"),
            Route::AtRest,
            prompts::after_error(&cx.state, failure.kind),
        ),
    };
    cx.show(status, &failure.message);
    cx.decide_by_rule(status, Action::Continue, reasoning);
    cx.plan(purpose, route, due, &text);
    delivery::send(cx)
}

/// Reacts, once, to the end of the lead's process.
pub fn note_exit(cx: &mut Cx, exit: Exit) -> Flow {
    let process = cx.state.lead_process();
    cx.record(Event::LeadExited { exit });
    // The commands of a session that is killed run on without it.
    if let (Exit::Crashed | Exit::AtRest, Some(process)) = (exit, process)
        && cx.state.goal != Goal::Guard
        && !cx.is_dry_run()
    {
        cx.record(Event::LeftoverNoted { process });
        lifecycle::end_leftover(cx);
    }
    match exit {
        Exit::ByUs => {}
        _ if cx.state.goal == Goal::Guard => lifecycle::retire(cx, "the session ended")?,
        Exit::AtRest => {}
        Exit::ByPerson => {
            cx.drop_pending("a person closed the session");
            cx.hold(Call::new(Cause::Person, "closed by a person", ""));
        }
        Exit::Crashed => {
            let message = "the session died in the middle of a turn";
            cx.problem(Severity::Recoverable, message);
            cx.show(Status::Exited, "the session died");
        }
    }
    GO_ON
}
