//! What a loop does at each stop.

use super::{Cx, Request, phase, review};
use crate::model::decision::Action;
use crate::model::looping::{Calls, IterationVerdict, LoopEvent, LoopSpec};
use crate::model::{Cause, Event, Goal, Observation, Purpose, State, Status, prompts, text};

/// A loop is started before its first prompt is recorded. The turn before that is no iteration:
/// judged, it could end the loop before it had begun.
pub fn own_part(state: &State, mut seen: Observation) -> Observation {
    if let Goal::Loop(spec) = &state.goal
        && let Some(line) = &spec.earlier_line
    {
        seen.turn.take_if(|turn| turn.id.ends_with(line));
    }
    seen
}

pub fn review(cx: &mut Cx, seen: &Observation) {
    let Goal::Loop(spec) = cx.state.goal.clone() else {
        return;
    };
    if !cx.run().turn_judged {
        match (
            spec.verdict(&seen.calls, cx.run().tree_unchanged),
            &seen.calls,
        ) {
            (Some(verdict), _) => cx.record(Event::Loop(LoopEvent::IterationEnded { verdict })),
            (None, Calls::Unclear(calls)) if !cx.withholds(|| "ask the classifier".into()) => {
                return cx.request(Request::Classify(calls.clone()));
            }
            (None, _) => return,
        }
    }
    let current = spec.current_prompt(&cx.run().looping);
    if let Some(prompt) = seen
        .watched_prompt
        .clone()
        .filter(|prompt| prompt != current)
    {
        cx.record(Event::Loop(LoopEvent::LoopPromptChanged { prompt }));
    }
    go_on(cx, &spec);
}

pub fn classified(cx: &mut Cx, changed: bool) {
    if !cx.run().turn_judged {
        let verdict = if changed {
            IterationVerdict::ClassifiedChanged
        } else {
            IterationVerdict::ClassifiedUnchanged
        };
        cx.record(Event::Loop(LoopEvent::IterationEnded { verdict }));
    }
    cx.request(Request::Observe);
}

fn go_on(cx: &mut Cx, spec: &LoopSpec) {
    let has_settled = spec.has_settled(&cx.run().looping);
    if has_settled && !review::has_check(cx) {
        return;
    }
    let iterations = text::count(cx.run().looping.iterations as usize, "iteration");
    let failure = cx
        .run()
        .failure()
        .map(|(command, output)| prompts::failed_check(command, output));
    if has_settled && failure.is_none() {
        let summary = format!("{}, after {iterations}", phase::verdict(&cx.state));
        return phase::complete(cx, !cx.state.checks().is_empty(), summary, None);
    }
    if spec.is_capped(&cx.run().looping) {
        return phase::complete(
            cx,
            false,
            format!("stopped at its cap of {iterations}"),
            None,
        );
    }
    // Clean turns are confirmations, and a plain count of turns was asked for as such.
    let is_confirming = !has_settled && cx.run().looping.streak > 0;
    let is_counted_out = spec.exit_confirmations.is_none() && spec.max_iterations.is_some();
    if !is_confirming && !is_counted_out && !makes_progress(cx) {
        return;
    }
    let prompt = spec.instruction(&cx.run().looping);
    let (status, text) = match failure {
        Some(failure) => (Status::Error, format!("{prompt}\n\n{failure}")),
        None => (Status::WaitingForInput, prompt),
    };
    cx.decide_by_rule(
        status,
        Action::Continue,
        format!("the loop has not settled after {iterations}"),
    );
    cx.say(Purpose::Loop, &text);
}

/// In a shared folder the tree moves without this session, so mere talk is counted apart.
fn makes_progress(cx: &mut Cx) -> bool {
    let patience = cx.state.config.automation.max_turns_without_progress;
    let toolless = cx.run().looping.toolless;
    if toolless > 0 && toolless.is_multiple_of(patience) && !cx.run().waved_on {
        let title = format!("no progress in {}", text::count(patience as usize, "turn"));
        let detail = format!(
            "None of them used a tool. The last reply:\n{}",
            cx.run().reply()
        );
        cx.call_person(Cause::Trouble, title, detail);
    }
    review::makes_progress(cx, "The loop has not settled.")
}

pub fn stop(cx: &mut Cx) -> Result<(), String> {
    if !matches!(cx.state.goal, Goal::Loop(_)) || cx.state.live_run().is_none() {
        return Err(format!(
            "{} is no running loop; `claude-watchdog status` lists the projects",
            cx.state.name
        ));
    }
    let summary = format!(
        "cancelled after {}",
        text::count(cx.run().looping.iterations as usize, "iteration")
    );
    cx.record(Event::StatusChanged {
        status: Status::WaitingForInput,
        reason: summary.clone(),
    });
    cx.record(Event::RunCompleted {
        verified: false,
        summary,
    });
    Ok(())
}
