//! The way into a phase: its baseline, its branch and its first prompt.

use super::context::{Cx, Flow, GO_ON};
use super::{audit, delivery, ruling};
use crate::model::gates::{self, Judgement};
use crate::model::transition::{self, Facts, GitStep, Next};
use crate::model::{
    Cause, Ending, Event, Goal, LeadKind, Observation, Purpose, Route, Run, Severity, Stage, State,
    Status, prompts,
};

/// Stops the step until the phase is under way.
pub fn open_phase(cx: &mut Cx, seen: &Observation) -> Flow {
    // A dry run leaves the phase for a live one to open, since git has a part in that.
    if matches!(cx.run()?.phase.stage, Stage::Unopened { .. }) && !cx.is_dry_run() {
        let note = prepare_git(cx)?;
        cx.record(Event::PhaseOpened { note });
    }
    match prompts::opening(&cx.state) {
        Some(opening) if wants_briefing(cx.run()?, seen) => {
            audit::await_baseline(cx)?;
            brief(cx, &opening)
        }
        _ => audit::take_baseline_aside(cx),
    }
}

/// A session that is adopted in the middle of a turn could change a protected path before it
/// first rests, so its baseline does not wait for that.
pub fn survey_early(cx: &mut Cx) -> Flow {
    let (run, config) = (cx.run()?, cx.state.git_config());
    let facts = Facts::new(&config, run.phase.index, cx.now);
    if is_protecting(&cx.state)
        && !cx.is_dry_run()
        && let Some(step) = transition::survey(&run.transition, facts)
    {
        follow_git(cx, step)?;
    }
    GO_ON
}

fn is_protecting(state: &State) -> bool {
    state.goal != Goal::Guard && !state.config.protected_paths.is_empty()
}

/// Gives what git has to add to the first prompt.
fn prepare_git(cx: &mut Cx) -> Flow<Option<String>> {
    if !cx.state.commits_work() && !is_protecting(&cx.state) {
        return Flow::Continue(None);
    }
    let (run, config) = (cx.run()?, cx.state.git_config());
    let step = transition::open(
        &run.transition,
        Facts::new(&config, run.phase.index, cx.now),
    );
    let Next::Opened { note, warning } = step.next else {
        follow_git(cx, step)?;
        return Flow::Break(());
    };
    if let Some(warning) = warning {
        cx.problem(Severity::Warning, warning);
    }
    Flow::Continue(note)
}

fn follow_git(cx: &mut Cx, step: GitStep) -> Flow {
    let title = "the repository cannot be prepared for the work";
    ruling::follow(cx, Judgement::of_git(step, Cause::Git, title))?;
    GO_ON
}

fn wants_briefing(run: &Run, seen: &Observation) -> bool {
    let last = run.turn.last();
    let has_task = run.invited || seen.turn.is_some();
    // A person's own turn is taken to its end, and its question is put, before we speak of phases.
    let has_failed = last.is_some_and(|last| matches!(last.end.ending, Ending::Failed(_)));
    let asks = seen.turn.is_some() && last.and_then(gates::open_question).is_some();
    let is_briefed = matches!(run.phase.stage, Stage::Briefed | Stage::Closing);
    !is_briefed && has_task && !asks && (run.invited || !has_failed)
}

fn brief(cx: &mut Cx, opening: &str) -> Flow {
    cx.stop_if_dry(&format!("send {opening}"))?;
    let (run, settings) = (cx.run()?, cx.state.phase_config());
    let wants_fresh = settings.is_some_and(|phase| phase.fresh_context) && !run.finished.is_empty();
    let route = if wants_fresh && !cx.state.lead_is(LeadKind::Web) {
        cx.fresh_route()
    } else {
        Route::AtRest
    };
    cx.show(Status::InProgress, &format!("opening {}", run.phase.name));
    cx.plan(Purpose::Opening, route, cx.now, opening);
    delivery::send(cx)
}
