//! The gates that ask whether the session itself has finished.

use chrono::TimeDelta;

use super::{prompts, replies};
use crate::model::gates::{Candidate, GateResult, Ruling, Shortfall};
use crate::model::judge::Situation;
use crate::model::plan::Todo;
use crate::model::{
    BackgroundTask, Call, Cause, Ending, Event, Goal, LastTurn, Purpose, Run, State, Status, text,
};

/// A session that says that it needs a task gets this many waits, unless it makes progress.
const MOST_WAITS: u32 = 4;
const LATEST_WAKE_UP: TimeDelta = TimeDelta::hours(2);

/// The turn ended with a reply, and the reply asks for no person.
pub fn turn(work: &Candidate) -> GateResult {
    match &work.last.end.ending {
        Ending::Replied(_) => open_question(work.last).map_or(Ruling::Pass, Ruling::AskPerson),
        Ending::Failed(_) | Ending::Interrupted | Ending::Cut => {
            Ruling::HandBack(Shortfall::Unfinished)
        }
    }
    .into()
}

/// The reply's `BLOCKED:` line, unless a person has been shown it.
pub fn open_question(last: &LastTurn) -> Option<Call> {
    match &last.end.ending {
        Ending::Replied(reply) if !last.referral.was_asked() => {
            let title = format!("blocked: {}", text::clip(replies::blocked(reply)?, 200));
            Some(Call::new(Cause::Question, title, reply))
        }
        _ => None,
    }
}

/// Nothing that the session left running, or has scheduled, is still worth waiting for.
pub fn background(work: &Candidate) -> GateResult {
    let waits = &work.run.background;
    let reply = work.run.reply();
    let is_needed = replies::waiting(reply).is_some();
    let is_awaited = |task: &&BackgroundTask| is_needed || !waits.named.contains(&task.id);
    let tasks = Vec::from_iter(work.seen.background.iter().filter(is_awaited));
    let (Some(first), ..MOST_WAITS) = (tasks.first(), work.run.counters.background_waits) else {
        return Ruling::Pass.into();
    };
    let since = waits.since.unwrap_or(work.now);
    let wake_ups = tasks.iter().filter_map(|task| task.wakes_at);
    let until = (wake_ups.filter(|at| *at <= since + LATEST_WAKE_UP))
        .map(|at| at + work.profile.wake_up_lag)
        .fold(
            since + work.state.config.automation.background_wait(),
            Ord::max,
        );
    if work.now >= until {
        let ids = tasks.iter().map(|task| task.id.clone()).collect();
        let words = prompts::still_running(&tasks);
        return Ruling::HandBack(Shortfall::Say(Purpose::Background, words))
            .after(Event::BackgroundNamed { ids });
    }
    let reason = format!("waiting for {}", text::clip(&first.description, 100));
    GateResult {
        events: Vec::from_iter(waits.since.is_none().then_some(Event::BackgroundAwaited)),
        ..Ruling::WaitUntil(until).labelled(Status::InProgress, reason)
    }
}

/// The session has not said twice that it cannot do the work. If it has, it is believed.
pub fn possible(work: &Candidate) -> GateResult {
    let call = obstacle(work.state, work.run).filter(|_| work.run.counters.admissions >= 2);
    call.map_or(Ruling::Pass, Ruling::AskPerson).into()
}

/// The reply's `NOT DONE:` line, as a call for a person. A loop is never asked for that line.
pub fn obstacle(state: &State, run: &Run) -> Option<Call> {
    let why = replies::not_done(run.reply()).filter(|_| matches!(state.goal, Goal::Plan { .. }))?;
    let title = format!("the session cannot do it: {}", text::clip(why, 200));
    Some(Call::new(Cause::Obstacle, title, run.reply()))
}

/// No todo is open.
pub fn todos(work: &Candidate) -> GateResult {
    match blocking_todos(work.state, work.run).next() {
        Some(_) => Ruling::HandBack(Shortfall::ForDecision(Situation::OpenTodos)),
        None => Ruling::Pass,
    }
    .into()
}

/// A loop starts in the middle of a conversation, and does not answer for the todos that it found.
pub fn blocking_todos<'a>(state: &'a State, run: &'a Run) -> impl Iterator<Item = &'a Todo> {
    let is_loop = matches!(state.goal, Goal::Loop(_));
    let is_inherited = |todo: &Todo| run.phase.inherited_todos.contains(&todo.digest());
    state
        .open_todos()
        .filter(move |todo| !(is_loop && is_inherited(todo)))
}

/// The session does not say itself that something is missing.
pub fn not_done(work: &Candidate) -> GateResult {
    match replies::not_done(work.run.reply()) {
        Some(_) => Ruling::HandBack(Shortfall::ForDecision(Situation::NotDone)),
        None => Ruling::Pass,
    }
    .into()
}
