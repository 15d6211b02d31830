//! Has a case decided, follows the decision, and asks a person where a phase wants that.

use super::{Action, Case, CaseEvidence, Decision, Situation};
use crate::model::gates::{Candidate, GateResult, Ruling, Shortfall};
use crate::model::project::context::{Cx, Flow, STOP};
use crate::model::project::{bounds, prompts};
use crate::model::proof::Verdict;
use crate::model::session::{delivery, replies};
use crate::model::{Call, Cause, CheckState, Event, Purpose, Referral, Request, Run, State, text};

pub fn reason(state: &State, run: &Run, situation: Situation) -> String {
    match situation {
        Situation::OpenTodos => format!("{} open", text::count(state.open_todos().count(), "todo")),
        Situation::CheckFailed => {
            let (command, _) = run.failure().unwrap_or_default();
            let failures = run.failures().map(|count| format!(", with {count} failed"));
            format!("the check fails{}: {command}", failures.unwrap_or_default())
        }
        Situation::NotDone => format!(
            "the session says that it is not done: {}",
            replies::not_done(run.reply()).unwrap_or_default()
        ),
        Situation::Unconfirmed => "completion is not confirmed yet".into(),
        Situation::Complete(_) => state.phase_verdict().to_string(),
    }
}

pub fn case(state: &State, run: &Run, situation: Situation) -> Case {
    let recent = state.decisions.iter().map(|(_, decision)| decision.clone());
    let check_end = run.last_check().map(|check| check.summary.end.clone());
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
        evidence: CaseEvidence {
            changed_nothing: state.run_verdict() == Verdict::NothingChanged,
            changed_files: run.phase.audit.changed_files().into(),
            findings: state.findings(),
            check_end: check_end.unwrap_or_default(),
            summary: run.phase.account.summary.clone(),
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
        Situation::NotDone | Situation::Complete(_) => Purpose::Continue,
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
    let phase = cx.state.phase_config();
    let own = phase.and_then(|phase| phase.auto_progress);
    let goes_by_itself = own.unwrap_or(cx.state.config.automation.auto_progress);
    if !goes_by_itself && !run.turn.referral().is_resumed() {
        let title = format!("{reason}, and autoProgress is off");
        cx.hold(Call::new(Cause::Question, title, run.reply()));
        return STOP;
    }
    delivery::say(cx, purpose, &prompts::nudge(&cx.state, purpose, decision))
}

/// The rules, or the judge where the case turns on prose, accept the work.
pub fn decision(work: &Candidate) -> GateResult {
    let tree = work.scan.tree;
    let content = work.scan.content;
    match work.check {
        CheckState::Proved(pass) if pass.scan().content == content => Ruling::Pass.into(),
        _ if work.is_loop() => Ruling::Pass.into(),
        _ if work.is_closing() => Ruling::Pass.after(Event::PhaseProved {
            tree,
            content: Some(content),
        }),
        _ => Ruling::HandBack(Shortfall::ForDecision(Situation::Complete(work.scan))).into(),
    }
}

/// A person has approved the work, if the phase asks for that.
pub fn approval(work: &Candidate) -> GateResult {
    let settings = work.state.phase_config();
    let is_required = settings.is_some_and(|phase| phase.requires_manual_approval);
    let phase = &work.run.phase;
    // Mending approved work for a commit hook, CI or a reviewer needs no second approval.
    let covers_it = |content| work.is_closing() || Some(content) == work.run.turn.content_left();
    if !is_required || work.is_loop() || phase.approved.is_some_and(covers_it) {
        return Ruling::Pass.into();
    }
    let title = format!(
        "{} is {}; it needs approval",
        phase.name,
        work.state.phase_verdict()
    );
    Ruling::AskPerson(Call::new(
        Cause::Approval,
        title,
        work.state.summary_for_person(&work.state.phase_proof()),
    ))
    .into()
}
