//! The bounds on a run (time, money, restarts, and turns without progress), and what measures them.
//!
//! Invariant: no hold that we end ourselves renews a bound, so a run that nobody watches must stop.

use std::collections::VecDeque;
use std::time::Duration;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::attempts;
use super::context::{Cx, Flow, GO_ON};
use crate::model::config::duration::spell;
use crate::model::proof::{CheckOutcome, CheckSummary};
use crate::model::session::gates;
use crate::model::{Call, Cause, OwnWork, Run, State, Time, push_bounded, text};

/// How many turns back a changed file still counts as known.
const REMEMBERED_TURNS: usize = 5;

/// Adds up the time worked, from event to event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    worked: Duration,
    running_since: Option<Time>,
}

impl Clock {
    pub fn worked(&self, now: Time) -> Duration {
        let running = self
            .running_since
            .and_then(|since| (now - since).to_std().ok());
        self.worked + running.unwrap_or_default()
    }

    pub fn is_running(&self) -> bool {
        self.running_since.is_some()
    }

    pub(super) fn tick(&mut self, at: Time, runs: bool) {
        self.worked = self.worked(at);
        self.running_since = runs.then_some(at);
    }

    pub(super) fn restart(&mut self) {
        self.worked = Duration::ZERO;
    }

    /// By how much `now` lies before the last event.
    pub(super) fn set_back_by(&self, now: Time) -> TimeDelta {
        self.running_since.map_or_else(TimeDelta::zero, |since| {
            (since - now).max(TimeDelta::zero())
        })
    }

    /// Leaves the time since the last event uncounted.
    pub(super) fn discard_interval(&mut self) {
        self.running_since = None;
    }
}

/// Until when the account's usage limit holds a run back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum UsageLimit {
    #[default]
    None,
    Until(Time),
    /// A turn has begun since the limit was hit, so a reply would prove it over.
    Tried(Time),
}

impl UsageLimit {
    pub fn until(self) -> Option<Time> {
        match self {
            Self::None => None,
            Self::Until(time) | Self::Tried(time) => Some(time),
        }
    }

    pub(super) fn note_turn(&mut self) {
        if let Self::Until(time) = *self {
            *self = Self::Tried(time);
        }
    }
}

/// Counts turns that change files and get nowhere: the same files again, and the same failure.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Circles {
    /// How many such turns have come in a row.
    pub count: u32,
    /// Digests of the paths that each of the last turns changed.
    files: VecDeque<Vec<u32>>,
    /// A digest of how the last check failed.
    failure: Option<u32>,
    /// The last turn brought nothing new, and the check has yet to run after it.
    awaits_check: bool,
}

impl Circles {
    pub const STEP_BACK_AT: u32 = 5;
    pub const PAUSE_AT: u32 = 10;

    pub(super) fn end_turn(&mut self, work: Option<&OwnWork>, completed_todo: bool) {
        let is_known = |file: &u32| self.files.iter().any(|turn| turn.contains(file));
        self.awaits_check = !completed_todo
            && match work {
                Some(OwnWork::None) => true,
                Some(OwnWork::Files(files)) => files.iter().all(is_known),
                None => false,
            };
        if !self.awaits_check {
            self.count = 0;
        }
        if let Some(OwnWork::Files(files)) = work {
            push_bounded(&mut self.files, files.clone(), REMEMBERED_TURNS);
        }
    }

    pub(in crate::model) fn note_check(&mut self, outcome: &CheckOutcome, summary: &CheckSummary) {
        let failure = match outcome {
            CheckOutcome::Failed { output, .. } => Some(signature(output, summary)),
            CheckOutcome::Passed | CheckOutcome::CannotStart { .. } => None,
        };
        let is_same = std::mem::replace(&mut self.failure, failure) == failure && failure.is_some();
        let goes_round = std::mem::take(&mut self.awaits_check);
        self.count = if is_same {
            self.count + u32::from(goes_round)
        } else {
            0
        };
    }
}

/// The failing tests, or else the output less its numbers, which hold times and addresses.
fn signature(output: &str, summary: &CheckSummary) -> u32 {
    let text = match summary.counts.filter(|counts| counts.failed > 0) {
        Some(counts) => {
            let mut names = summary.failing.clone();
            names.sort();
            format!("{} {names:?}", counts.failed)
        }
        None => {
            let words = output.split_whitespace();
            let steady = words.filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
            steady.collect()
        }
    };
    crc32fast::hash(text.as_bytes())
}

/// Whether that many more dollars would pass `sessionLimit`.
pub fn overspends(state: &State, run: &Run, more: f64) -> bool {
    let spent = run.spend + more - run.spend_allowed_from;
    let limit = state.config.cost_thresholds.session_limit;
    limit.is_some_and(|limit| spent > limit)
}

/// Calls a person once the time or the money is used up.
pub fn enforce_time_and_money(cx: &mut Cx) -> Flow {
    let run = cx.run()?;
    let longest = cx.state.config.automation.max_run_duration;
    let left = longest.saturating_sub(run.clock.worked(cx.now));
    if left.is_zero() {
        let title = format!("the run has taken {}, its maxRunDuration", spell(longest));
        let detail = "Resuming allows as long again.";
        return cx.stop_for(Call::new(Cause::TimeLimit, title, detail));
    }
    if overspends(&cx.state, run, 0.0) {
        let cost = text::dollars(run.spend);
        let title = format!("the session has cost {cost}, past its budget");
        let detail = "That is its --budget, or its sessionLimit. Resuming allows as much again.";
        return cx.stop_for(Call::new(Cause::Spending, title, detail));
    }
    if run.clock.is_running() {
        cx.wake_at(cx.now + left);
    }
    GO_ON
}

/// Calls a person if the lead may not be launched again.
pub fn enforce_restarts(cx: &mut Cx) -> Flow {
    let recovery = &cx.state.config.recovery;
    let restarts = cx.run()?.counters.restarts;
    if restarts > 0 && !recovery.auto_restart {
        let title = "the session needs a restart";
        let detail = "recovery.autoRestart is off.";
        return cx.stop_for(Call::new(Cause::Restart, title, detail));
    }
    if restarts > recovery.max_restart_attempts {
        let made = text::count(restarts as usize - 1, "restart");
        let problem = cx.state.problems.back();
        let last = problem.map_or("", |(_, _, message)| message);
        let title = match restarts {
            1 => "the session needs a restart, and maxRestartAttempts is 0".into(),
            _ => format!("{made} brought no progress"),
        };
        return cx.stop_for(Call::new(Cause::Restart, title, last));
    }
    GO_ON
}

/// The breaker: gives the attempt up when another turn is not worth paying for.
pub fn enforce_progress(cx: &mut Cx, situation: &str) -> Flow {
    let run = cx.run()?;
    let patience = cx.state.config.automation.max_turns_without_progress;
    let idle = match (run.counters.idle_turns, run.phase.circles.count) {
        (idle, _) if idle >= patience => idle,
        (_, circles) if circles >= patience.max(Circles::PAUSE_AT) => circles,
        _ => return GO_ON,
    };
    // Another attempt is for a session that is lost, and not for one that names an obstacle.
    if let Some(call) = gates::obstacle(&cx.state, run) {
        return cx.stop_for(call);
    }
    let output = run.failure().map(|(_, output)| format!("\n\n{output}"));
    let output = output.unwrap_or_default();
    let reply = run.reply();
    let detail = format!("{situation}{output}\n\nThe last reply:\n{reply}");
    let call = no_progress(&cx.state, idle, detail);
    attempts::give_up(cx, call)
}

pub fn no_progress(state: &State, turns: u32, mut detail: String) -> Call {
    let summary = state.live_run().and_then(|run| run.checkpoints.summary);
    if let Some(best) = summary.and_then(|summary| summary.better) {
        let restore = state.command_line("restore");
        detail = format!(
            "The check did better at checkpoint {best}. To go back to it: {restore} {best}\n\n{detail}"
        );
    }
    let title = format!("no progress in {}", text::count(turns as usize, "turn"));
    Call::new(Cause::NoProgress, title, detail)
}
