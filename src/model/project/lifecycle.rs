//! The start and the end of a phase, a run and a project, and the ending of processes that are
//! left.

use chrono::TimeDelta;

use super::context::{Cx, Flow, GO_ON, STOP};
use super::notice::{Notice, NoticeKind};
use super::prompts;
use crate::model::gates::{self, GateResult};
use crate::model::proof::{Verdict, checking};
use crate::model::queue::{QueueEntry, TaskJob, task};
use crate::model::session::{self, delivery};
use crate::model::shipping::{self, GitStep, Next, PhaseFacts};
use crate::model::{
    CANCELLED, Cause, Effect, Ended, Ending, Event, Goal, LeadKind, Observation, Process, Purpose,
    Request, Route, Run, RunState, Severity, Stage, State, Status, Time, text,
};

/// How long a finished project that nobody registered is remembered.
pub(in crate::model) const KEPT_FOR: TimeDelta = TimeDelta::days(30);

pub fn start_run(cx: &mut Cx, invited: bool) {
    let [a, b, ..] = cx.entropy();
    let index = match cx.state.run {
        RunState::Unstarted { first_phase } => first_phase,
        RunState::Live(_) | RunState::Ended(_) => 0,
    };
    let last = cx.state.config.phases.len().saturating_sub(1);
    cx.record(Event::RunStarted {
        tag: format!("{a:02x}{b:02x}"),
        invited,
    });
    start_phase(cx, cx.state.next_phase(index).unwrap_or(last));
}

fn start_phase(cx: &mut Cx, index: usize) {
    let settings = cx.state.config.phases.get(index);
    let name = settings.map_or("task", |phase| &phase.name).to_owned();
    cx.record(Event::PhaseStarted { index, name });
    cx.request(Request::Observe);
}

/// Every gate has passed.
pub fn finish_phase(cx: &mut Cx) -> Flow {
    let run = cx.run()?;
    let index = run.phase.index;
    let name = run.phase.name.clone();
    let (summary, pull_request) = run.shipping.result(index).unwrap_or_default();
    let summary = summary.to_owned();
    let account = Some(run.phase.account.clone());
    let pull_request = pull_request.map(String::from);
    let title = format!("{name} is {}", cx.state.phase_verdict());
    let body = format!(
        "{summary}\n\n{}",
        cx.state.summary_for_person(&cx.state.phase_proof())
    );
    let notice = Notice::new(NoticeKind::PhaseComplete, title, body.trim());
    let verdict = reach_verdict(cx);
    cx.record(Event::PhaseCompleted {
        name,
        summary,
        pull_request: pull_request.clone(),
        account,
    });
    let Some(next) = cx.state.next_phase(index + 1) else {
        return complete(cx, Some(verdict), verdict.to_string(), pull_request);
    };
    tell_of_success(cx, notice.with_link(pull_request));
    start_phase(cx, next);
    STOP
}

/// The queue tells of all its tasks in one notice, when it comes to rest.
fn tell_of_success(cx: &mut Cx, notice: Notice) {
    if cx.state.entry.is_none() {
        cx.record(Event::Notified(notice));
    }
}

/// Records the verdict on the run so far, with the phase's findings.
pub fn reach_verdict(cx: &mut Cx) -> Verdict {
    let (verdict, event) = cx.state.verdict_reached();
    cx.record(event);
    verdict
}

/// A run that is stopped short of being done has no verdict.
pub fn complete(
    cx: &mut Cx,
    verdict: Option<Verdict>,
    summary: String,
    link: Option<String>,
) -> Flow {
    let proof = cx.state.proof_of_run(verdict);
    let body = format!(
        "{}{}",
        left_for_person(&cx.state),
        cx.state.summary_for_person(&proof)
    );
    let notice = Notice::new(NoticeKind::ProjectComplete, &summary, body);
    let verified = verdict == Some(Verdict::Verified);
    tell_of_success(cx, notice.with_link(link));
    cx.set_status(Status::PhaseComplete, &summary);
    cx.record(Event::RunCompleted {
        verified,
        summary,
        cancelled: false,
    });
    tidy_up(cx)
}

/// Ends a run that a person has cancelled, now that no turn is running.
pub fn finish_cancelling(cx: &mut Cx) -> Flow {
    if !cx.state.is_held_for(&Cause::Cancelling) {
        return GO_ON;
    }
    cx.set_status(Status::WaitingForInput, CANCELLED);
    cx.record(Event::RunCompleted {
        verified: false,
        summary: CANCELLED.into(),
        cancelled: true,
    });
    tidy_up(cx)
}

fn left_for_person(state: &State) -> String {
    let lines = text::bullets(state.plan.for_person());
    if lines.is_empty() {
        lines
    } else {
        format!("The plan leaves these to you:\n{lines}\n")
    }
}

/// After a run: ends our own sessions, and in time forgets a project that nobody registered.
pub fn tidy_up(cx: &mut Cx) -> Flow {
    let Some(ended_at) = cx.state.ended().map(|ended| ended.at) else {
        return STOP;
    };
    let ours = (cx.state.leftovers.first().copied()).or_else(|| own_headless(&cx.state));
    match ours {
        Some(process) if !cx.is_dry_run() => cx.perform(Effect::EndProcess(process)),
        _ if cx.state.has_spent_processes && !cx.is_dry_run() => {
            cx.perform(Effect::Task(TaskJob::EndProcesses));
        }
        _ if cx.state.source.is_none() => {
            task::remove_worktree(cx)?;
            cx.wait_until(ended_at + KEPT_FOR)?;
            retire(cx, "it ended a month ago")?;
        }
        _ => {}
    }
    STOP
}

/// Whether `tidy_up` has nothing to do for it, so that only a command can concern it.
pub fn is_tidy(state: &State, now: Time) -> bool {
    let is_remembered = |ended: &Ended| state.source.is_some() || now < ended.at + KEPT_FOR;
    state.ended().is_some_and(is_remembered)
        && state.leftovers.is_empty()
        && !state.has_spent_processes
        && own_headless(state).is_none()
        && !state
            .entry
            .as_ref()
            .is_some_and(QueueEntry::has_spent_worktree)
}

pub fn retire(cx: &mut Cx, reason: &str) -> Flow {
    cx.record(Event::Unregistered {
        reason: reason.into(),
    });
    STOP
}

/// A process that we started stays on record until it has ended, so a crash cannot leave two
/// copies.
pub fn end_leftover(cx: &mut Cx) {
    if let Some(&process) = cx.state.leftovers.first() {
        cx.perform(Effect::EndProcess(process));
    }
}

pub fn own_headless(state: &State) -> Option<Process> {
    let is_headless = state.lead_is(LeadKind::Headless);
    state.lead_process().filter(|_| is_headless)
}

/// Stops the step until the phase is under way.
pub fn open_phase(cx: &mut Cx, seen: &Observation) -> Flow {
    // A dry run leaves the phase for a live one to open, since git has a part in that.
    if matches!(cx.run()?.phase.stage, Stage::Unopened { .. }) && !cx.is_dry_run() {
        let note = prepare_git(cx)?;
        cx.record(Event::PhaseOpened { note });
    }
    match prompts::opening(&cx.state) {
        Some(opening) if wants_briefing(cx.run()?, seen) => {
            checking::await_baseline(cx)?;
            brief(cx, &opening)
        }
        _ => checking::take_baseline_aside(cx),
    }
}

/// A session that is adopted in the middle of a turn could change a protected path before it
/// first rests, so its baseline does not wait for that.
pub fn survey_early(cx: &mut Cx) -> Flow {
    let run = cx.run()?;
    let config = cx.state.git_config();
    let facts = PhaseFacts::new(&config, run.phase.index, cx.now);
    if is_protecting(&cx.state)
        && !cx.is_dry_run()
        && let Some(step) = shipping::survey(&run.shipping, facts)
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
    let run = cx.run()?;
    let config = cx.state.git_config();
    let step = shipping::open(
        &run.shipping,
        PhaseFacts::new(&config, run.phase.index, cx.now),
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
    gates::follow(cx, GateResult::of_git(step, Cause::Git, title))?;
    GO_ON
}

fn wants_briefing(run: &Run, seen: &Observation) -> bool {
    let last = run.turn.last();
    let has_task = run.invited || seen.turn.is_some();
    // A person's own turn is taken to its end, and its question is put, before we speak of phases.
    let has_failed = last.is_some_and(|last| matches!(last.end.ending, Ending::Failed(_)));
    let asks = seen.turn.is_some() && last.and_then(session::gates::open_question).is_some();
    let is_briefed = matches!(run.phase.stage, Stage::Briefed | Stage::Closing);
    !is_briefed && has_task && !asks && (run.invited || !has_failed)
}

fn brief(cx: &mut Cx, opening: &str) -> Flow {
    cx.stop_if_dry(&format!("send {opening}"))?;
    let run = cx.run()?;
    let settings = cx.state.phase_config();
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
