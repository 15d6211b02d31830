//! The one function that decides: from a state and an input to events and requests.
//!
//! Invariant: it is level-triggered. Whatever is owed follows from the state and a fresh
//! observation, so a request that is lost, to a crash or to a newer epoch, is simply made again.

use super::context::{Cx, Flow, GO_ON};
pub use super::lifecycle::is_tidy;
use super::{attempts, command, lifecycle, looping};
use crate::model::judge::deciding;
use crate::model::proof::checking;
use crate::model::queue::task;
use crate::model::session::{delivery, dialog, observe};
use crate::model::text::secrets::{self, Secrets};
use crate::model::{
    Event, Input, Profiles, ProjectName, Refusal, Request, Severity, State, Time, checkpoints,
    no_such_project,
};

/// Whether effects are performed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Live,
    /// Decide and record, but perform nothing.
    DryRun,
}

/// What a step takes from its surroundings.
#[derive(Clone, Copy)]
pub struct Conditions<'a> {
    pub now: Time,
    pub mode: Mode,
    pub secrets: &'a Secrets,
    pub profiles: Profiles,
}

/// What a step has decided. Record `events` as one batch, and only then do the rest.
#[derive(Debug, Default, PartialEq)]
pub struct Step {
    pub events: Vec<Event>,
    pub requests: Vec<Request>,
    /// Observe again no later than this.
    pub wake_at: Option<Time>,
    /// The other sessions of the lead's account are to wait until then too.
    pub shared_limit: Option<Time>,
    /// For the person whose command this was.
    pub warning: Option<String>,
}

/// `state` is `None` for a project that is not registered.
pub fn step(
    name: &ProjectName,
    state: Option<&State>,
    mut input: Input,
    conditions: Conditions,
) -> Result<Step, Refusal> {
    if let Input::Command(command) = &input {
        command::refuse_secret_in_check(command)?;
    }
    let warning = secrets::withhold(&mut input, name, state, conditions.secrets);
    let mut cx = match (state, input) {
        (None, Input::Command(command)) => command::register(name, command, conditions)?,
        (None, _) => return Err(no_such_project(name)),
        (Some(state), input) => {
            let mut cx = Cx::new(state.clone(), conditions);
            match input {
                Input::Command(command) => command::obey(&mut cx, command)?,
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
    if let Input::Audit(event) = &input {
        checking::note_cost(cx, event);
    }
    match input {
        Input::Sent {
            marker,
            result,
            lead,
        } => delivery::note_sent(cx, marker, result, lead),
        Input::ProcessEnded {
            process,
            result,
            last,
        } => {
            if let Some(seen) = last {
                observe::note_nested_spend(cx, &seen);
                checkpoints::note(cx, &seen.saved);
            }
            delivery::note_ended(cx, process, result)
        }
        Input::Task(outcome) => task::note(cx, outcome),
        _ if cx.state.live_run().is_none() => lifecycle::tidy_up(cx),
        Input::Observed(seen) => {
            task::carry_on(cx)?;
            if seen.is_worktree_lost {
                return task::remake_worktree(cx);
            }
            let seen = looping::own_part(&cx.state, *seen);
            observe::react(cx, &seen)
        }
        Input::Checked {
            outcome,
            summary,
            scan,
        } => checking::note_check(cx, outcome, summary, scan),
        Input::Audit(event) => checking::note(cx, event),
        Input::Decided {
            situation,
            decision,
        } => deciding::follow_decision(cx, situation, decision),
        Input::Classified(answer) => looping::note_classification(cx, answer),
        Input::Rewound(result) => attempts::note_rewind(cx, result),
        Input::AnswerSent(result) => dialog::note_answer_sent(cx, result),
        Input::Git(outcome) => {
            cx.record(Event::Shipping(outcome));
            cx.request(Request::Observe);
            GO_ON
        }
        // `step` obeys commands itself, since they can be refused.
        Input::Command(_) => GO_ON,
    }
}
