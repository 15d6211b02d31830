//! Extra usage: a subscription whose window is used up goes on, and its requests are paid for.
//!
//! Invariant: work pays for it only under a budget, or on a person's word. Any other waits for the
//! reset. A run waits by itself, and a task is held back by the queue, which knows its own budget.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::project::context::{Cx, Flow, GO_ON};
use crate::model::project::notice::NoticeKind;
use crate::model::{Event, Goal, Observation, Purpose, State, Status, Time, text};

const SCREEN_POLL: Duration = Duration::from_secs(20);

/// What a project knows of extra usage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExtraUsage {
    /// The last that its session has reported.
    period: Option<PaidPeriod>,
    allowed_at: Option<Time>,
}

/// From a session's first report of extra usage to the reset.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PaidPeriod {
    pub since: Time,
    pub until: Time,
}

impl ExtraUsage {
    pub(in crate::model) fn begin(&mut self, since: Time, until: Time) {
        self.period = Some(PaidPeriod { since, until });
    }

    pub(in crate::model) fn allow(&mut self, at: Time) {
        self.allowed_at = Some(at);
    }

    pub(in crate::model) fn under_way(&self, now: Time) -> Option<PaidPeriod> {
        self.period.filter(|period| period.until > now)
    }
}

impl State {
    /// Whether it has a budget of its own, or a person has resumed it since the period began.
    pub(in crate::model) fn may_pay_in(&self, period: PaidPeriod) -> bool {
        self.config.cost_thresholds.session_limit.is_some()
            || self.extra_usage.allowed_at >= Some(period.since)
    }

    /// The period that a run outside the queue waits out.
    pub(in crate::model) fn awaited_extra_usage(&self, now: Time) -> Option<PaidPeriod> {
        let period = self.extra_usage.under_way(now)?;
        (self.entry.is_none() && !self.may_pay_in(period)).then_some(period)
    }
}

/// A session in a terminal tells of extra usage on its screen alone, so a running turn is polled.
pub(super) fn watch_screen(cx: &mut Cx, seen: &Observation) {
    if seen.has_screen && is_watching(cx) {
        cx.wake_on_beat(SCREEN_POLL);
    }
}

/// A guarded session is the person's own, and tells them itself.
fn is_watching(cx: &Cx) -> bool {
    cx.state.extra_usage.under_way(cx.now).is_none() && cx.state.goal != Goal::Guard
}

/// Tells the person once for each period.
pub(super) fn note(cx: &mut Cx, until: Option<Time>) {
    let Some(until) = until.filter(|until| is_watching(cx) && *until > cx.now) else {
        return;
    };
    cx.record(Event::ExtraUsageBegan { until });
    let left = text::span(until - cx.now);
    let resume = cx.state.command_line("resume");
    let what_follows = match cx.state.config.cost_thresholds.session_limit {
        Some(budget) => format!(
            "The work goes on within its budget of {}.",
            text::dollars(budget)
        ),
        None if cx.state.entry.is_some() => format!(
            "Unless the queue has a budget, or you have resumed it, a task waits for the reset. \
             To pay and go on: {resume}"
        ),
        None => format!("The work has no budget, so it waits for that. To pay and go on: {resume}"),
    };
    cx.notify(
        NoticeKind::CostThreshold,
        "the subscription now pays for extra usage",
        format!("Its window is used up for another {left}. {what_follows}"),
    );
}

/// Stops the step until the reset. A person's own words do not wait.
pub(super) fn await_reset(cx: &mut Cx, purpose: Purpose) -> Flow {
    match cx.state.awaited_extra_usage(cx.now) {
        Some(period) if purpose != Purpose::Words => {
            let reason = "waiting for the reset, so as not to pay for extra usage";
            cx.show(Status::RateLimited, reason);
            cx.wait_until(period.until)
        }
        _ => GO_ON,
    }
}
