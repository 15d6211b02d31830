//! From a finished turn to what comes next: the check, the decision, the instruction.

use super::{Cx, Request, looping, phase, recovery};
use crate::model::decision::{Action, Case, Decision};
use crate::model::{
    Cause, CheckOutcome, Ending, Event, Goal, Observation, Purpose, Severity, Status, Tree,
    prompts, text,
};

/// A tree that never settles is not checked for ever.
const RECHECKS: u32 = 3;

/// Reacts, once, to a reply.
pub fn replied(cx: &mut Cx, reply: &str) {
    if cx.state.goal == Goal::Guard {
        return phase::retire(cx, "the session has recovered");
    }
    if cx.state.pending().is_none() {
        passes_on_question(cx, reply);
    }
}

/// Whether the reply is `BLOCKED:`, and no person has been shown it yet. If so, calls one.
fn passes_on_question(cx: &mut Cx, reply: &str) -> bool {
    let why = prompts::blocked(reply).filter(|_| !cx.run().turn_queried);
    if let Some(why) = why {
        let title = format!("blocked: {}", text::clip(why, 200));
        cx.call_person(Cause::Question, title, reply);
    }
    why.is_some()
}

/// The session is at rest after its last turn, and nothing is on its way to it.
pub fn turn(cx: &mut Cx, seen: &Observation) {
    let Some(turn) = cx.run().last_turn.clone() else {
        return;
    };
    // The turn may have ended during a pause.
    if matches!(&turn.ending, Ending::Replied(reply) if passes_on_question(cx, reply)) {
        return;
    }
    match (&turn.ending, &cx.state.goal) {
        (Ending::Failed(failure), _) => recovery::retry(cx, failure),
        (Ending::Interrupted | Ending::Cut, _) => {
            cx.decide_by_rule(
                cx.state.status,
                Action::Continue,
                "the last turn was cut short",
            );
            cx.say(Purpose::AfterCut, &prompts::after_cut(&cx.state));
        }
        (Ending::Replied(_), Goal::Guard) => phase::retire(cx, "the session has recovered"),
        (Ending::Replied(_), Goal::Loop(_)) => looping::review(cx, seen),
        (Ending::Replied(_), Goal::Plan { .. }) => reply(cx, seen.tree),
    }
}

fn reply(cx: &mut Cx, tree_now: Option<Tree>) {
    let has_changed = cx
        .run()
        .phase
        .proved
        .zip(tree_now)
        .is_some_and(|(proved, now)| proved != now);
    if has_changed && cx.run().counters.rechecks < RECHECKS {
        cx.record(Event::CheckVoided);
    }
    if let Some(tree) = cx.run().phase.proved {
        return phase::close(cx, tree);
    }
    if cx.state.open_todos().next().is_none() && !has_check(cx) {
        return;
    }
    let (status, reason) = assess(cx);
    if let Some((CheckOutcome::Passed, tree)) = cx.run().check.clone()
        && status == Status::PhaseComplete
        && phase::is_closing(cx)
    {
        cx.record(Event::PhaseProved { tree });
        return phase::close(cx, tree);
    }
    cx.show(status, &reason);
    let case = case(cx, status);
    cx.request(Request::Decide(Box::new(case)));
}

/// Whether the last turn has been checked. If not, has it checked.
pub fn has_check(cx: &mut Cx) -> bool {
    let checks = cx.state.checks().join(" && ");
    if cx.run().check.is_some() {
        return true;
    }
    if checks.is_empty() {
        cx.request(Request::Check);
    } else if !cx.withholds(|| format!("run {checks}")) {
        cx.show(Status::InProgress, &format!("checking: {checks}"));
        cx.request(Request::Check);
    }
    false
}

pub fn checked(cx: &mut Cx, outcome: CheckOutcome, tree: Tree) {
    cx.record(Event::Checked {
        outcome: outcome.clone(),
        tree,
    });
    if let CheckOutcome::CannotStart { command, reason } = outcome {
        cx.problem(Severity::Critical, &reason);
        cx.call_person(
            Cause::Trouble,
            format!("the check cannot start: {command}"),
            reason,
        );
    }
    cx.request(Request::Observe);
}

fn assess(cx: &Cx) -> (Status, String) {
    let open = cx.state.open_todos().count();
    match &cx.run().check {
        _ if open > 0 => (
            Status::HasTodos,
            format!("{} open", text::count(open, "todo")),
        ),
        Some((CheckOutcome::Failed { command, .. }, _)) => {
            (Status::Error, format!("the check fails: {command}"))
        }
        Some((CheckOutcome::Passed, _)) if cx.run().phase.vouched || phase::is_closing(cx) => {
            (Status::PhaseComplete, phase::verdict(&cx.state).into())
        }
        _ => (
            Status::WaitingForInput,
            "completion is not confirmed yet".into(),
        ),
    }
}

fn case(cx: &Cx, status: Status) -> Case {
    let state = &cx.state;
    Case {
        project: state.name.clone(),
        config: state.config.0.clone(),
        phase: state.phase_config().cloned(),
        task: prompts::task(state).or_else(|| cx.run().task.clone()),
        status,
        todos: state.todos.clone(),
        failure: cx.run().failure().map(|(_, output)| output.into()),
        reply: cx.run().reply().into(),
        recent: state
            .decisions
            .iter()
            .map(|(_, decision)| decision.clone())
            .collect(),
    }
}

pub fn decided(cx: &mut Cx, decision: Decision) {
    if cx.is_held() || cx.state.pending().is_some() || cx.run().working {
        return;
    }
    let (status, reason) = assess(cx);
    cx.decide(status, decision.clone());
    // The end of a mere pause answers no question.
    let waved_on = cx.run().waved_on && cx.run().turn_queried;
    let accepts =
        decision.action == Action::CommitAndNext || decision.action == Action::Pause && waved_on;
    match cx.run().check.clone() {
        Some((CheckOutcome::Passed, tree)) if accepts && status == Status::PhaseComplete => {
            cx.record(Event::PhaseProved { tree });
            cx.request(Request::Observe);
        }
        _ if decision.action == Action::Pause && !waved_on => {
            let evidence = cx
                .run()
                .failure()
                .map_or(cx.run().reply(), |(_, output)| output)
                .to_owned();
            cx.hold(Cause::Question, decision.reasoning, evidence);
        }
        _ => nudge(cx, status, &reason, &decision),
    }
}

fn nudge(cx: &mut Cx, status: Status, reason: &str, decision: &Decision) {
    let purpose = match status {
        Status::HasTodos => Purpose::NextTodo,
        Status::Error => Purpose::Fix,
        Status::WaitingForInput => Purpose::Confirm,
        _ => Purpose::Continue,
    };
    let is_first_confirmation =
        purpose == Purpose::Confirm && cx.run().asked != Some(Purpose::Confirm);
    if !is_first_confirmation && !makes_progress(cx, reason) {
        return;
    }
    let own = cx
        .state
        .phase_config()
        .and_then(|phase| phase.auto_progress);
    if !own.unwrap_or(cx.state.config.automation.auto_progress) && !cx.run().waved_on {
        let title = format!("{reason}, and autoProgress is off");
        return cx.hold(Cause::Question, title, cx.run().reply().to_owned());
    }
    cx.say(purpose, &prompts::nudge(&cx.state, purpose, decision));
}

/// The breaker. Whether another turn is worth paying for; if not, calls a person.
pub fn makes_progress(cx: &mut Cx, situation: &str) -> bool {
    let idle = cx.run().counters.idle_turns;
    if idle >= cx.state.config.automation.max_turns_without_progress {
        let title = format!("no progress in {}", text::count(idle as usize, "turn"));
        let output = cx
            .run()
            .failure()
            .map_or(String::new(), |(_, output)| format!("\n\n{output}"));
        let detail = format!(
            "{situation}{output}\n\nThe last reply:\n{}",
            cx.run().reply()
        );
        cx.call_person(Cause::Trouble, title, detail);
    }
    !cx.is_held()
}
