//! The one function that decides: from a state and an input to events and requests.
//!
//! Invariant: it is level-triggered. Whatever is owed follows from the state and a fresh
//! observation, so a request that is lost, to a crash or to a newer epoch, is simply made again.
//!
//! A function here that takes `&mut Cx` acts, and is named for what it does. One that only answers
//! a question takes the state.

mod audit;
mod bounds;
mod checkpoints;
mod commands;
mod context;
mod cutting;
mod delivery;
mod dialog;
mod judging;
mod lifecycle;
mod looping;
mod observe;
mod opening;
mod people;
mod plan;
mod recovery;
mod repeats;
mod ruling;
mod stall;
mod task;

use self::context::{Cx, Flow, GO_ON};
pub use self::context::{Mode, Step};
pub use self::lifecycle::is_tidy;
use super::secrets::{self, Secrets};
use super::{Event, Input, ProjectName, Refusal, Request, Severity, State, Time, no_such_project};

/// What a step takes from its surroundings.
#[derive(Clone, Copy)]
pub struct Conditions<'a> {
    pub now: Time,
    pub mode: Mode,
    pub secrets: &'a Secrets,
}

/// `state` is `None` for a project that is not registered.
pub fn step(
    name: &ProjectName,
    state: Option<&State>,
    mut input: Input,
    conditions: Conditions,
) -> Result<Step, Refusal> {
    let Conditions { now, mode, secrets } = conditions;
    if let Input::Command(command) = &input {
        commands::refuse_secret_in_check(command)?;
    }
    let warning = secrets::withhold(&mut input, name, state, secrets);
    let mut cx = match (state, input) {
        (None, Input::Command(command)) => commands::register(name, command, now, mode)?,
        (None, _) => return Err(no_such_project(name)),
        (Some(state), input) => {
            let mut cx = Cx::new(state.clone(), now, mode);
            match input {
                Input::Command(command) => commands::obey(&mut cx, command)?,
                // Whether the rules ran to their end or stopped early makes no difference here.
                input => _ = react(&mut cx, input),
            }
            task::withdraw_if_idle(&mut cx);
            cx
        }
    };
    if let Some(warning) = &warning {
        cx.problem(Severity::Warning, warning);
    }
    Ok(Step {
        warning,
        ..cx.finish()
    })
}

fn react(cx: &mut Cx, input: Input) -> Flow {
    match input {
        Input::Sent {
            marker,
            result,
            lead,
        } => delivery::note_sent(cx, marker, result, lead),
        Input::ProcessEnded { process, result } => delivery::note_ended(cx, process, result),
        Input::Task(outcome) => task::note(cx, outcome),
        _ if cx.state.live_run().is_none() => lifecycle::tidy_up(cx),
        Input::Observed(seen) => {
            task::carry_on(cx)?;
            let seen = looping::own_part(&cx.state, *seen);
            observe::react(cx, &seen)
        }
        Input::Checked {
            outcome,
            summary,
            scan,
        } => judging::note_check(cx, outcome, summary, scan),
        Input::Audit(event) => audit::note(cx, event),
        Input::Decided {
            situation,
            decision,
        } => judging::follow_decision(cx, situation, decision),
        Input::Classified(answer) => looping::note_classification(cx, answer),
        Input::AnswerSent(result) => dialog::note_answer_sent(cx, result),
        Input::Git(outcome) => {
            cx.record(Event::Transition(outcome));
            cx.request(Request::Observe);
            GO_ON
        }
        // `step` obeys commands itself, since they can be refused.
        Input::Command(_) => GO_ON,
    }
}
