//! A loop's gates, what it does with work that is handed back, and how it ends.

use super::{Calls, IterationVerdict, LoopEvent, LoopSpec};
use crate::model::gates::{Candidate, GateResult, Ruling, Shortfall};
use crate::model::judge::{Action, NoJudge};
use crate::model::project::context::{Cx, Flow, GO_ON};
use crate::model::project::{self, bounds, lifecycle};
use crate::model::proof::prompts;
use crate::model::session::{delivery, gates, replies};
use crate::model::{
    CANCELLED, Event, Goal, Observation, Purpose, Refusal, Request, Run, State, Status, text,
};

/// A loop is started before its first prompt is recorded. So the turn before that is left out:
/// counted as a clean iteration, it could end the loop before that had begun.
pub fn own_part(state: &State, mut seen: Observation) -> Observation {
    seen.turn.take_if(|turn| state.goal.began_after(&turn.id));
    seen
}

/// Without a clear no from the classifier, the turn counts as a change.
pub fn note_classification(cx: &mut Cx, answer: Result<bool, NoJudge>) -> Flow {
    let last = cx.run()?.turn.last();
    if last.is_some_and(|last| last.iteration.is_none()) {
        let verdict = match answer {
            Ok(false) => IterationVerdict::ClassifiedUnchanged,
            Ok(true) => IterationVerdict::ClassifiedChanged,
            Err(why) => IterationVerdict::Doubt(why.to_string()),
        };
        cx.record(LoopEvent::IterationEnded { verdict });
    }
    cx.request(Request::Observe);
    GO_ON
}

fn iterations(run: &Run) -> String {
    text::count(run.looping.iterations as usize, "iteration")
}

/// Every gate has passed.
pub fn finish(cx: &mut Cx) -> Flow {
    let verdict = lifecycle::reach_verdict(cx);
    let summary = format!("{verdict}, after {}", iterations(cx.run()?));
    lifecycle::complete(cx, Some(verdict), summary, None)
}

/// Feeds the prompt again, with whatever kept a settled loop from ending.
pub fn go_on(cx: &mut Cx, spec: &LoopSpec) -> Flow {
    let run = cx.run()?;
    let iterations = iterations(run);
    if spec.is_capped(&run.looping) {
        let summary = format!("stopped at its cap of {iterations}");
        return lifecycle::complete(cx, None, summary, None);
    }
    let has_settled = spec.has_settled(&run.looping);
    let prompt = spec.instruction(&run.looping);
    let (status, text) = match run.failure() {
        Some((command, output)) => {
            let failure = prompts::failed_check(run, command, output);
            (Status::Error, format!("{prompt}\n\n{failure}"))
        }
        None if let Some(missing) = replies::not_done(run.reply()) => (
            Status::WaitingForInput,
            format!("{prompt}\n\n{}", prompts::finish_the_rest(missing)),
        ),
        None if has_settled => {
            let todos = project::prompts::open_todos(gates::blocking_todos(&cx.state, run));
            (Status::HasTodos, format!("{prompt}\n\n{todos}"))
        }
        None => (Status::WaitingForInput, prompt),
    };
    // Clean turns on the way to settling are meant to change nothing. And a loop with a cap and no
    // end of its own was asked for that many turns, whatever they do.
    let is_confirming = !has_settled && run.looping.streak > 0;
    let is_counted_out = spec.exit_confirmations.is_none() && spec.max_iterations.is_some();
    if !is_confirming && !is_counted_out {
        enforce_progress(cx)?;
    }
    let reasoning = format!("the loop has not settled after {iterations}");
    cx.decide_by_rule(status, Action::Continue, reasoning);
    delivery::say(cx, Purpose::Loop, &text)
}

/// Others may change the folder, which would pass for progress. So turns that use no tool are
/// counted as well.
fn enforce_progress(cx: &mut Cx) -> Flow {
    let run = cx.run()?;
    let patience = cx.state.config.automation.max_turns_without_progress;
    let toolless = run.looping.toolless;
    if toolless > 0 && toolless.is_multiple_of(patience) && !run.turn.referral().is_resumed() {
        let detail = format!("None of them used a tool. The last reply:\n{}", run.reply());
        return cx.stop_for(bounds::no_progress(&cx.state, patience, detail));
    }
    bounds::enforce_progress(cx, "The loop has not settled.")
}

pub fn cancel(cx: &mut Cx) -> Result<(), Refusal> {
    let (Goal::Loop(_), Some(run)) = (&cx.state.goal, cx.state.live_run()) else {
        return Err(
            Refusal::unfit(format!("{} is no running loop", cx.state.name))
                .hint("`claude-watchdog status` lists the projects"),
        );
    };
    let summary = format!("{CANCELLED} after {}", iterations(run));
    cx.drop_pending("the loop is stopped");
    cx.set_status(Status::WaitingForInput, &summary);
    cx.record(Event::RunCompleted {
        verified: false,
        summary,
        cancelled: true,
    });
    Ok(())
}

/// A loop has counted the turn as one that changed something, or as a clean one.
pub fn iteration(work: &Candidate) -> GateResult {
    let (Goal::Loop(spec), None) = (&work.state.goal, &work.last.iteration) else {
        return Ruling::Pass.into();
    };
    let calls = &work.seen.calls;
    if let Some(verdict) = spec.verdict(&work.run.looping, calls, work.last.changed_files) {
        return Ruling::Pass.after(LoopEvent::IterationEnded { verdict });
    }
    let unclear = match calls {
        Calls::Unclear(calls) => calls.clone(),
        Calls::None | Calls::OnlyRead | Calls::TooMany | Calls::Edited => Vec::new(),
    };
    GateResult::from(Ruling::Need(Request::Classify(unclear))).with_effect("ask the classifier")
}

/// A loop has had its clean turns, under the prompt as that now stands.
pub fn settled(work: &Candidate) -> GateResult {
    let Goal::Loop(spec) = &work.state.goal else {
        return Ruling::Pass.into();
    };
    let looping = &work.run.looping;
    let unsettled = Ruling::HandBack(Shortfall::Unsettled);
    match &work.seen.watched_prompt {
        Some(prompt) if prompt != spec.current_prompt(looping) => {
            let prompt = prompt.clone();
            unsettled.after(LoopEvent::LoopPromptChanged { prompt })
        }
        _ if spec.has_settled(looping) => Ruling::Pass.into(),
        _ => unsettled.into(),
    }
}
