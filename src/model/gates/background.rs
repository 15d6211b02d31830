//! Nothing that the session left running, or has scheduled, is still worth waiting for.

use chrono::TimeDelta;

use super::ruling::{Candidate, Judgement, Ruling, Shortfall};
use crate::model::{BackgroundTask, Event, Purpose, Status, prompts, text};

/// A session that says that it needs a task gets this many waits, unless it makes progress.
const MOST_WAITS: u32 = 4;
const LATEST_WAKE_UP: TimeDelta = TimeDelta::hours(2);
/// Claude Code fires a wake-up a little after its time.
const WAKE_UP_LAG: TimeDelta = TimeDelta::minutes(2);

pub fn judge(work: &Candidate) -> Judgement {
    let (waits, reply) = (&work.run.background, work.run.reply());
    let is_needed = prompts::waiting(reply).is_some();
    let is_awaited = |task: &&BackgroundTask| is_needed || !waits.named.contains(&task.id);
    let tasks = Vec::from_iter(work.seen.background.iter().filter(is_awaited));
    let (Some(first), ..MOST_WAITS) = (tasks.first(), work.run.counters.background_waits) else {
        return Ruling::Pass.into();
    };
    let since = waits.since.unwrap_or(work.now);
    let wake_ups = tasks.iter().filter_map(|task| task.wakes_at);
    let until = (wake_ups.filter(|at| *at <= since + LATEST_WAKE_UP))
        .map(|at| at + WAKE_UP_LAG)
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
    Judgement {
        events: Vec::from_iter(waits.since.is_none().then_some(Event::BackgroundAwaited)),
        ..Judgement::from(Ruling::WaitUntil(until)).labelled(Status::InProgress, reason)
    }
}
