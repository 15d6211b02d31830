//! Ends a turn that must not run on. A hold stops only our instructions, and a turn can spend
//! without end.

use chrono::TimeDelta;

use super::bounds;
use super::context::{Cx, Flow, GO_ON, STOP};
use crate::model::{Cause, Effect, Event, Lead, Run, State, Status, Time};

const SPENDING_POLL: TimeDelta = TimeDelta::seconds(5);
/// Outside tmux no key can be pressed, so after this long the process is ended. Its conversation
/// goes on at `resume`.
const GIVES_WAY_WITHIN: TimeDelta = TimeDelta::seconds(20);
/// Past `maxRunDuration`, a turn gets that time again divided by this.
const OVERTIME_DIVISOR: u32 = 10;

pub fn cut_turn_if_due(cx: &mut Cx) -> Flow {
    // Nothing announces what a turn spends.
    if cx.state.config.cost_thresholds.session_limit.is_some() || cx.state.entry.is_some() {
        cx.wake_in(SPENDING_POLL);
    }
    let run = cx.run()?;
    let ordered_at = match (run.cut_ordered_at, due(&cx.state, run)) {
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
    let process = cx.state.lead.as_ref().and_then(Lead::process);
    cx.perform(match process {
        Some(process) if cx.now - ordered_at >= GIVES_WAY_WITHIN => Effect::EndProcess(process),
        _ => Effect::Cut,
    });
    STOP
}

fn due(state: &State, run: &Run) -> Option<Time> {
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
