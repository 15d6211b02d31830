//! A turn that makes the same tool call, with the same result, again and again.

use super::context::{Cx, Flow, GO_ON};
use super::delivery;
use crate::model::decision::Action;
use crate::model::{Call, Cause, Goal, Observation, Purpose, Route, Severity, Status, prompts};

/// Interrupts the turn and names the call, which stops the step. The second time it pauses.
pub fn treat(cx: &mut Cx, seen: &Observation) -> Flow {
    let pending = cx.state.pending().map(|it| it.instruction.purpose);
    if pending == Some(Purpose::Repeat) {
        return delivery::pursue(cx, seen.receipt);
    }
    let Some(call) = seen
        .repeated_call
        .as_ref()
        .filter(|_| cx.state.goal != Goal::Guard)
    else {
        return GO_ON;
    };
    let reason = "the session repeats one call, with the same result";
    // What waits for this turn to end must not be replaced, and would wait for ever.
    if cx.run()?.counters.repeats > 0 || pending.is_some_and(Purpose::outlives_a_turn) {
        cx.call_person(Call::new(Cause::Repeating, reason, call));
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
