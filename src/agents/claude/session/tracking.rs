//! Feeds a lead's tracker with its signals, a fresh reading and the time, and asks what follows.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use tokio::task::spawn_blocking;

use super::{Context, Sources};
use crate::agents::claude::commands;
use crate::agents::claude::tracker::{Picture, Reading, Signal, Tracker};
use crate::model::{Activity, Ending, Observation, Process};

/// Nothing announces a transcript's new line, and it trails a hook by a few milliseconds.
const QUICK_READINGS: u32 = 40;
const QUICK_PAUSE: Duration = Duration::from_millis(5);
const NO_HOOKS: &str = "the session's hooks never call; run `claude-watchdog install`, and look for disableAllHooks in its settings, or allowManagedHooksOnly or strictPluginOnlyCustomization in your organization's";

/// The sources, with an observation that lacks only what the folder shows. It never fails: what
/// cannot be read is `Activity::Unreadable`.
pub(super) async fn track(context: &Context) -> Sources {
    let mut sources = read(context).await;
    for _ in 0..QUICK_READINGS {
        let is_early = context.own.tracker().awaits_transcript(Utc::now());
        if sources.seen.activity != Activity::Settling || !is_early {
            break;
        }
        tokio::time::sleep(QUICK_PAUSE).await;
        sources = read(context).await;
    }
    sources
}

async fn read(context: &Context) -> Sources {
    let mut sources = context.transport().read().await;
    if let Some(reading) = sources.reading.clone() {
        let picture = match sources.process {
            Some(process) => picture_of_live(context, process, reading).await,
            None => picture_of_gone(context, &reading, sources.closed_by_person),
        };
        let mut seen = picture.complete(std::mem::take(&mut sources.seen));
        if let (Some(turn), Some(outage)) = (&mut seen.turn, sources.outage.take())
            && matches!(turn.ending, Ending::Replied(_))
        {
            turn.ending = Ending::Failed(outage);
        }
        add_warnings(context, &context.own.tracker(), &mut seen);
        sources.seen = seen;
    }
    if let Some(why) = sources.unreadable.take() {
        sources.seen.activity = Activity::Unreadable(why);
    }
    sources
}

/// Gives the tracker a signal, after those that were queued. A hook may have called while the
/// sources were being read, and the tracker must know of that when it weighs them.
fn tell(context: &Context, process: Option<Process>, signal: Signal) {
    let mut tracker = context.own.tracker();
    let now = Utc::now();
    let last = process.map(|process| (process, signal));
    for (of, signal) in context.own.take_signals().into_iter().chain(last) {
        tracker.apply(of, signal, now);
    }
}

async fn picture_of_live(context: &Context, process: Process, reading: Reading) -> Picture {
    tell(context, Some(process), Signal::Read(reading.into()));
    let threshold = context.state.config.automation.stall_threshold;
    let silence = TimeDelta::from_std(threshold / 2).unwrap_or_default();
    let wants_screen = context.own.tracker().wants_screen(Utc::now());
    let wants_probe = context.own.tracker().wants_probe(Utc::now(), silence);
    if wants_screen {
        let screen = context.transport().screen().await;
        tell(context, Some(process), Signal::Looked(screen));
    }
    if wants_probe && let Ok(family) = spawn_blocking(move || commands::family(process)).await {
        tell(context, Some(process), Signal::Probed(family));
    }
    context.own.tracker().picture(Utc::now())
}

fn picture_of_gone(context: &Context, reading: &Reading, typed_exit: bool) -> Picture {
    let process = context.lead.process();
    tell(context, process, Signal::Gone);
    let was_closed = process.is_some() && context.own.tracker().was_closed_by_person();
    Picture::gone(&reading.transcript.turn, typed_exit || was_closed)
}

fn add_warnings(context: &Context, tracker: &Tracker, seen: &mut Observation) {
    let state = &context.state;
    let meters = tracker.meters();
    // Meters are read during a turn, so with them we have seen one from its middle to its end.
    let saw_turn = meters.is_some()
        && seen.activity == Activity::AtRest
        && state.live_run().is_some_and(|run| run.turn.is_running());
    let was_deaf = state.warnings.iter().any(|warning| warning == NO_HOOKS);
    let is_deaf = !tracker.has_heard_hooks() && (was_deaf || saw_turn);
    seen.warnings.extend_from_slice(meters.unwrap_or_default());
    seen.warnings.extend(is_deaf.then(|| NO_HOOKS.into()));
}
