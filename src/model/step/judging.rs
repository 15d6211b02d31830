//! From a finished turn to what comes next: the gates, the decision, the instruction.

use super::context::{Cx, Flow, GO_ON, STOP};
use super::{audit, bounds, delivery, lifecycle, looping, recovery, ruling};
use crate::model::audit::{CheckSummary, Verdict};
use crate::model::decision::{Action, Case, Decision, Evidence, Situation};
use crate::model::gates::{Candidate, GATES, Shortfall};
use crate::model::{
    CHECK_FAILS, Call, Cause, CheckOutcome, Event, Goal, Observation, Purpose, Referral, Request,
    Run, Scan, State, prompts, text,
};

/// Takes the work through the gates, as far as it gets.
pub fn pass_gates(cx: &mut Cx, seen: &Observation) -> Flow {
    // A guard judges no work, and retires at the first reply.
    if cx.state.goal == Goal::Guard {
        return recovery::resume_turn(cx);
    }
    for gate in GATES {
        // The observation was made for an earlier state, which needed no scan.
        let Some(work) = Candidate::new(&cx.state, seen, cx.now) else {
            cx.request(Request::Observe);
            return STOP;
        };
        let judgement = gate(&work);
        if let Some(shortfall) = ruling::follow(cx, judgement)? {
            return hand_back(cx, shortfall);
        }
    }
    match cx.state.goal {
        Goal::Loop(_) => looping::finish(cx),
        Goal::Plan { .. } | Goal::Guard => lifecycle::finish_phase(cx),
    }
}

fn hand_back(cx: &mut Cx, shortfall: Shortfall) -> Flow {
    match (shortfall, cx.state.goal.clone()) {
        (Shortfall::Unfinished, _) => recovery::resume_turn(cx),
        (Shortfall::Say(purpose, text), _) => delivery::say(cx, purpose, &text),
        (Shortfall::Unsettled | Shortfall::ForDecision(_), Goal::Loop(spec)) => {
            looping::go_on(cx, &spec)
        }
        (Shortfall::ForDecision(situation), _) => {
            let run = cx.run()?;
            let (case, reason) = (
                case(&cx.state, run, situation),
                reason(&cx.state, run, situation),
            );
            cx.show(situation.status(), &reason);
            cx.request(Request::Decide(Box::new(case)));
            STOP
        }
        (Shortfall::Unsettled, Goal::Plan { .. } | Goal::Guard) => STOP,
    }
}

pub fn note_check(
    cx: &mut Cx,
    outcome: CheckOutcome,
    summary: CheckSummary,
    scan: Option<Scan>,
) -> Flow {
    cx.record(Event::Checked {
        outcome: outcome.clone(),
        tree: scan.map(|scan| scan.tree),
        content: scan.map(|scan| scan.content),
        summary: Some(summary),
    });
    cx.request(Request::Observe);
    if let CheckOutcome::CannotStart { command, reason } = outcome {
        cx.stop_for_fault(audit::cannot_start(&cx.state, &command, &reason))?;
    }
    GO_ON
}

fn reason(state: &State, run: &Run, situation: Situation) -> String {
    match situation {
        Situation::OpenTodos => format!("{} open", text::count(state.open_todos().count(), "todo")),
        Situation::CheckFailed => {
            let (command, _) = run.failure().unwrap_or_default();
            let failures = run.failures().map(|it| format!(", with {it} failed"));
            format!("{CHECK_FAILS}{}: {command}", failures.unwrap_or_default())
        }
        Situation::Admitted => format!(
            "the session says that it is not done: {}",
            prompts::not_done(run.reply()).unwrap_or_default()
        ),
        Situation::Unconfirmed => "completion is not confirmed yet".into(),
        Situation::Complete(_) => state.phase_verdict().to_string(),
    }
}

fn case(state: &State, run: &Run, situation: Situation) -> Case {
    let recent = state.decisions.iter().map(|(_, decision)| decision.clone());
    Case {
        project: state.name.clone(),
        config: state.config.0.clone(),
        phase: state.phase_config().cloned(),
        task: state.task().map(String::from),
        situation,
        todos: state.todos.clone(),
        failure: run.failure().map(|(_, output)| output.into()),
        reply: run.reply().into(),
        recent: recent.collect(),
        evidence: Evidence {
            changed_nothing: state.run_verdict() == Verdict::NothingChanged,
            changed_files: run.phase.audit.changed_files().into(),
            findings: state.findings(),
            check_end: run
                .phase
                .audit
                .last_check
                .as_ref()
                .map(|it| it.summary.end.clone())
                .unwrap_or_default(),
            summary: run.phase.summary.clone(),
        },
    }
}

pub fn follow_decision(cx: &mut Cx, situation: Situation, decision: Decision) -> Flow {
    let run = cx.run()?;
    if cx.is_held() || run.pending.is_some() || run.turn.is_running() {
        return STOP;
    }
    // A person who was asked about this turn has said to go on, so they are not asked again.
    let is_waived = run.turn.referral() == Referral::Waived;
    let evidence = run.failure().map_or(run.reply(), |(_, output)| output);
    let call = Call::new(Cause::Question, &decision.reasoning, evidence);
    cx.decide(situation.status(), decision.clone());
    match (decision.action, situation) {
        (Action::Pause, _) if !is_waived => cx.hold(call),
        (Action::CommitAndNext | Action::Pause, Situation::Complete(scan)) => {
            cx.record(Event::PhaseProved {
                tree: scan.tree,
                content: Some(scan.content),
            });
            cx.request(Request::Observe);
        }
        _ => nudge(cx, situation, &decision)?,
    }
    STOP
}

fn nudge(cx: &mut Cx, situation: Situation, decision: &Decision) -> Flow {
    let purpose = match situation {
        Situation::OpenTodos => Purpose::NextTodo,
        Situation::CheckFailed => Purpose::Fix,
        Situation::Unconfirmed => Purpose::Confirm,
        Situation::Admitted | Situation::Complete(_) => Purpose::Continue,
    };
    let reason = match situation {
        Situation::Complete(_) => "the judge finds the work unfinished".into(),
        _ => reason(&cx.state, cx.run()?, situation),
    };
    // Work that needed no change at all still gets its one chance to be confirmed.
    let is_first_confirmation = purpose == Purpose::Confirm && cx.run()?.asked != Some(purpose);
    if !is_first_confirmation {
        bounds::enforce_progress(cx, &reason)?;
    }
    let run = cx.run()?;
    let own = cx.state.phase_config().and_then(|it| it.auto_progress);
    let goes_by_itself = own.unwrap_or(cx.state.config.automation.auto_progress);
    if !goes_by_itself && !run.turn.referral().is_resumed() {
        let title = format!("{reason}, and autoProgress is off");
        cx.hold(Call::new(Cause::Question, title, run.reply()));
        return STOP;
    }
    delivery::say(cx, purpose, &prompts::nudge(&cx.state, purpose, decision))
}
