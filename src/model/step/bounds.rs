//! The bounds on a run: time, money, restarts, and turns without progress.

use super::context::{Cx, Flow, GO_ON};
use crate::model::config::duration::spell;
use crate::model::{Call, Cause, Circles, Run, State, command_line, text};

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
        let title = format!("the session has cost {cost}, past its sessionLimit");
        let detail = "Resuming allows as much again.";
        return cx.stop_for(Call::new(Cause::Spending, title, detail));
    }
    if run.clock.is_running() {
        cx.wake_at(cx.now + left);
    }
    GO_ON
}

/// Calls a person if the lead may not be launched again.
pub fn enforce_restarts(cx: &mut Cx) -> Flow {
    let (recovery, restarts) = (&cx.state.config.recovery, cx.run()?.counters.restarts);
    if restarts > 0 && !recovery.auto_restart {
        let (title, detail) = (
            "the session needs a restart",
            "recovery.autoRestart is off.",
        );
        return cx.stop_for(Call::new(Cause::Restart, title, detail));
    }
    if restarts > recovery.max_restart_attempts {
        let made = text::count(restarts as usize - 1, "restart");
        let last = cx
            .state
            .problems
            .back()
            .map_or("", |(_, _, message)| message);
        let title = match restarts {
            1 => "the session needs a restart, and maxRestartAttempts is 0".into(),
            _ => format!("{made} brought no progress"),
        };
        return cx.stop_for(Call::new(Cause::Restart, title, last));
    }
    GO_ON
}

/// The breaker: calls a person when another turn is not worth paying for.
pub fn enforce_progress(cx: &mut Cx, situation: &str) -> Flow {
    let run = cx.run()?;
    let patience = cx.state.config.automation.max_turns_without_progress;
    let idle = match (run.counters.idle_turns, run.phase.circles.count) {
        (idle, _) if idle >= patience => idle,
        (_, circles) if circles >= patience.max(Circles::PAUSE_AT) => circles,
        _ => return GO_ON,
    };
    let output = run.failure().map(|(_, output)| format!("\n\n{output}"));
    let (output, reply) = (output.unwrap_or_default(), run.reply());
    let detail = format!("{situation}{output}\n\nThe last reply:\n{reply}");
    cx.stop_for(no_progress(&cx.state, idle, detail))
}

pub fn no_progress(state: &State, turns: u32, mut detail: String) -> Call {
    if let Some(best) = state
        .live_run()
        .and_then(|run| run.checkpoints.summary?.better)
    {
        let restore = command_line("restore", &state.name);
        detail = format!(
            "The check did better at checkpoint {best}. To go back to it: {restore} {best}\n\n{detail}"
        );
    }
    let title = format!("no progress in {}", text::count(turns as usize, "turn"));
    Call::new(Cause::NoProgress, title, detail)
}
