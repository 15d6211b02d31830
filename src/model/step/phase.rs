//! The beginning and end of a phase and of a run. Git's part in them is `transition`'s.

use chrono::TimeDelta;

use super::{Cx, Request, delivery};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::transition::{self, Facts, Next, Proof};
use crate::model::{
    Cause, Ending, Event, Goal, LeadKind, Observation, Process, Purpose, Route, Severity, State,
    Status, Tree, prompts,
};

/// How long a finished project that nobody registered is remembered.
const KEPT_FOR: TimeDelta = TimeDelta::days(30);

pub fn start_run(cx: &mut Cx, invited: bool) {
    let [a, b, ..] = cx.entropy();
    let index = cx
        .state
        .first_phase
        .min(cx.state.config.phases.len().saturating_sub(1));
    cx.record(Event::RunStarted {
        tag: format!("{a:02x}{b:02x}"),
        invited,
    });
    start_phase(cx, index);
}

fn start_phase(cx: &mut Cx, index: usize) {
    let name = cx
        .state
        .config
        .phases
        .get(index)
        .map_or("task", |phase| &phase.name)
        .to_owned();
    cx.record(Event::PhaseStarted { index, name });
    cx.request(Request::Observe);
}

/// A web session's repository is in the cloud, and a loop or guard leaves git alone.
fn uses_git(cx: &Cx) -> bool {
    let is_web = cx.lead_is(LeadKind::Web);
    matches!(cx.state.goal, Goal::Plan { .. }) && !is_web
}

fn facts(cx: &Cx) -> Facts<'_> {
    Facts {
        config: &cx.state.config,
        phase: cx.run().phase.index,
        now: cx.now,
    }
}

/// Whether the phase is under way. If not, works toward its first prompt.
pub fn is_open(cx: &mut Cx, seen: &Observation) -> bool {
    // A dry run leaves the phase for a live one to open, with git's part.
    if !cx.run().phase.opened && !cx.is_dry_run() {
        let opened = if uses_git(cx) {
            let step = transition::open(&cx.run().transition, facts(cx));
            follow(cx, step)
        } else {
            Some(Next::Opened {
                note: None,
                warning: None,
            })
        };
        let Some(Next::Opened { note, warning }) = opened else {
            return false;
        };
        if let Some(warning) = warning {
            cx.problem(Severity::Warning, warning);
        }
        cx.record(Event::PhaseOpened { note });
    }
    let run = cx.run();
    let has_task = run.invited || seen.turn.is_some();
    let died = run
        .last_turn
        .as_ref()
        .is_some_and(|turn| matches!(turn.ending, Ending::Failed(_)));
    if run.phase.briefed || !has_task || died && !run.invited {
        return true;
    }
    let Some(opening) = prompts::opening(&cx.state) else {
        return true;
    };
    if cx.withholds(|| format!("send {opening}")) {
        return false;
    }
    let (run, is_web) = (cx.run(), cx.lead_is(LeadKind::Web));
    let wants_fresh = cx
        .state
        .phase_config()
        .is_some_and(|phase| phase.fresh_context);
    let route = if wants_fresh && !is_web && !run.finished.is_empty() {
        cx.fresh_route()
    } else {
        Route::AtRest
    };
    cx.show(Status::InProgress, &format!("opening {}", run.phase.name));
    cx.plan(Purpose::Opening, route, cx.now, &opening);
    delivery::send(cx);
    false
}

/// Does what the transition asks. Gives back its answer if that is an ending.
fn follow(cx: &mut Cx, step: transition::GitStep) -> Option<Next> {
    step.events
        .into_iter()
        .for_each(|event| cx.record(Event::Transition(event)));
    match step.next {
        Next::Do(job) => cx.request(Request::Git(job)),
        Next::Tell(text) => cx.say(Purpose::Transition, &text),
        Next::WaitUntil(time) => cx.request(Request::WakeAt(time)),
        Next::CallPerson(reason) => {
            cx.problem(Severity::Critical, &reason);
            cx.call_person(
                Cause::Trouble,
                format!("{} cannot go on in git", cx.run().phase.name),
                reason,
            );
        }
        ending @ (Next::Opened { .. } | Next::Finished { .. }) => return Some(ending),
    }
    None
}

/// Whether the phase was accepted once already, so that only the check is asked again.
pub fn is_closing(cx: &Cx) -> bool {
    cx.run().transition.is_closing(cx.run().phase.index)
}

pub fn verdict(state: &State) -> &'static str {
    if state.checks().is_empty() {
        "done, not verified"
    } else {
        "done, and the check passes"
    }
}

/// The phase is proved done on this tree.
pub fn close(cx: &mut Cx, tree: Tree) {
    let needs_approval = cx
        .state
        .phase_config()
        .is_some_and(|phase| phase.requires_manual_approval);
    if needs_approval && !cx.run().phase.approved {
        let title = format!(
            "{} is {}; it needs approval",
            cx.run().phase.name,
            verdict(&cx.state)
        );
        return cx.call_person(Cause::Approval, title, cx.run().reply().to_owned());
    }
    cx.show(Status::PhaseComplete, verdict(&cx.state));
    let name = cx.run().phase.name.clone();
    if cx.withholds(|| format!("complete {name}")) {
        return;
    }
    if !uses_git(cx) {
        return finish(cx, String::new(), None);
    }
    let run = cx.run();
    let task = match &cx.state.goal {
        Goal::Plan { task } => task.as_deref(),
        Goal::Loop(_) | Goal::Guard => None,
    };
    let proof = Proof {
        tree,
        checks: &cx.state.checks(),
        task: task.or(run.task.as_deref()),
        todos: &cx.state.todos,
        cost: Some(run.spend).filter(|spend| *spend > 0.0),
        reply: run.reply(),
    };
    let step = transition::close(&run.transition, facts(cx), proof);
    if let Some(Next::Finished {
        summary,
        pull_request,
    }) = follow(cx, step)
    {
        finish(cx, summary, pull_request);
    }
}

fn finish(cx: &mut Cx, summary: String, pull_request: Option<String>) {
    let (index, name) = (cx.run().phase.index, cx.run().phase.name.clone());
    let verified = !cx.state.checks().is_empty();
    let notice = Notice::new(
        NoticeKind::PhaseComplete,
        format!("{name} is {}", verdict(&cx.state)),
        &summary,
    )
    .with_link(pull_request.clone());
    cx.record(Event::PhaseCompleted {
        name,
        summary,
        pull_request: pull_request.clone(),
    });
    if index + 1 < cx.state.config.phases.len() {
        cx.record(Event::Notified(notice));
        start_phase(cx, index + 1);
    } else {
        complete(cx, verified, verdict(&cx.state).into(), pull_request);
    }
}

pub fn complete(cx: &mut Cx, verified: bool, summary: String, link: Option<String>) {
    let notice =
        Notice::new(NoticeKind::ProjectComplete, &summary, cx.run().reply()).with_link(link);
    cx.record(Event::Notified(notice));
    cx.record(Event::StatusChanged {
        status: Status::PhaseComplete,
        reason: summary.clone(),
    });
    cx.record(Event::RunCompleted { verified, summary });
    tidy_up(cx);
}

/// After a run: ends our own headless session, and in time forgets an unregistered project.
pub fn tidy_up(cx: &mut Cx) {
    let Some(ended_at) = cx
        .state
        .run
        .as_ref()
        .and_then(|run| Some(run.ended.as_ref()?.at))
    else {
        return;
    };
    if let Some(process) = own_headless(&cx.state).filter(|_| !cx.is_dry_run()) {
        cx.request(Request::Dismiss(process));
    } else if cx.state.source.is_none() && cx.reached(ended_at + KEPT_FOR) {
        retire(cx, "it ended a month ago");
    }
}

pub fn retire(cx: &mut Cx, reason: &str) {
    cx.record(Event::Unregistered {
        reason: reason.into(),
    });
}

pub fn own_headless(state: &State) -> Option<Process> {
    state
        .lead
        .as_ref()
        .filter(|lead| lead.kind == LeadKind::Headless)?
        .process
}
