//! A session in a terminal, read through its registry entry, its hooks and its transcript.

mod hooks;
mod send;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use self::hooks::Escape;
pub use self::hooks::Hooks;
use super::sources::{LAG, Sources, read_sources};
use super::tmux::Pane;
use super::{LeadContext, Sent, Session, request};
use crate::claude::hook;
use crate::claude::registry::{self, Dialog};
use crate::claude::screen::Reading;
use crate::model::SendError;
use crate::model::{Activity, Choice, DialogId, Ending, Instruction, Observation, Time, TurnEnd};

/// A waiting hook calls a restarted supervisor within a second.
const HOOK_LAG: TimeDelta = TimeDelta::seconds(3);
/// With no screen to read, a start that takes this long is taken to be a dialog.
const START_TIMEOUT: TimeDelta = TimeDelta::seconds(20);
const METER_INTERVAL: TimeDelta = TimeDelta::minutes(1);
const QUICK_LOOKS: u32 = 30;
const QUICK_PAUSE: Duration = Duration::from_millis(5);

/// The warnings that the screen last showed, and when it was read.
#[derive(Default)]
pub struct Meters {
    read_at: Option<Time>,
    warnings: Vec<String>,
}

pub struct Terminal<'a>(pub &'a LeadContext);

impl Terminal<'_> {
    fn pane(&self) -> Option<Pane> {
        if self.0.lead.background {
            return None;
        }
        Pane::from_env(&*self.0.memory.env()?)
    }

    async fn screen(&self) -> Option<Reading> {
        self.pane()?.read(&self.0.settings.wordings).await.ok()
    }

    async fn read(&self) -> (Sources, Activity) {
        let was_held = self.0.memory.lock().hooks.stop.is_some();
        let mut sources = read_sources(self.0).await;
        let activity = match self.told_by_hooks(&mut sources, was_held) {
            Some(activity) => activity,
            None => self.told_by_registry(&mut sources).await,
        };
        (sources, activity)
    }

    fn told_by_hooks(&self, sources: &mut Sources, was_held: bool) -> Option<Activity> {
        let hooks = &mut self.0.memory.lock().hooks;
        if sources.process.is_none() {
            hooks.stop = None;
            let by_person = sources.closed_by_person
                || hooks.closed_by_person && hooks.of == self.0.lead.process();
            return Some(sources.gone(by_person));
        }
        if hooks.of.is_some() && hooks.of != sources.process {
            *hooks = Hooks::default();
        }
        let now = Utc::now();
        let is_waiting = matches!(sources.status(), Some(registry::Activity::Waiting(_)));
        // An answer in the terminal neither ends nor tells the hook.
        hooks.request.take_if(|open| {
            open.waiter.is_gone()
                || !is_waiting && (open.seen || now - open.waiter.since > HOOK_LAG)
        });
        if is_waiting && let Some(open) = &mut hooks.request {
            open.seen = true;
            return Some(request::dialog(
                instance(open.waiter.since),
                &open.permission,
            ));
        }
        if mark_escape(&mut hooks.escape, sources) {
            return (!is_waiting).then_some(Activity::AtRest);
        }
        self.told_by_stop(hooks, sources, was_held)
    }

    /// What a Stop hook that waits, or one that has just come or gone, says of the turn.
    fn told_by_stop(
        &self,
        hooks: &mut Hooks,
        sources: &Sources,
        was_held: bool,
    ) -> Option<Activity> {
        let now = Utc::now();
        // An active /goal has a Stop hook of its own, which goes first. So does a person's slash
        // command, which would wait for ever behind a turn that we keep going.
        let let_go = hooks.stop.take_if(|stop| {
            sources.goal_active
                || sources.command_queued
                || sources.seen.turn.is_none() && now - stop.waiter.since > HOOK_LAG
        });
        // The turn's last line may be written only once the command has left the queue.
        let has_just_ended =
            let_go.is_some() || sources.seen.turn.is_some() && sources.still_for < LAG;
        if sources.command_queued && has_just_ended {
            hooks.command_due_at = Some(now);
        }
        match &mut hooks.stop {
            Some(stop)
                if was_held
                    && (sources.has_new_turn(self.0)
                        || sources.seen.turn.is_some()
                            && (stop.seen || now - stop.waiter.since > LAG)) =>
            {
                stop.seen = true;
                Some(Activity::AtRest)
            }
            Some(_) => Some(Activity::Settling),
            // A command leaves the queue a moment before it runs.
            None if sources.seen.turn.is_some()
                && (sources.command_queued && sources.steady_for < LAG
                    || hooks.command_due_at.is_some_and(|at| now - at < HOOK_LAG)) =>
            {
                Some(Activity::Settling)
            }
            None if hooks.prompted_at.is_some_and(|at| now - at < LAG)
                && sources.open_turn.is_none() =>
            {
                Some(Activity::Settling)
            }
            // A turn that a hook has called over was not cut, however late its last line is.
            None if hooks.ended_at.is_some_and(|at| now - at < HOOK_LAG * 3)
                && sources.open_turn.is_some()
                && sources.status() == Some(registry::Activity::Idle) =>
            {
                Some(Activity::Settling)
            }
            None => None,
        }
    }

    async fn told_by_registry(&self, sources: &mut Sources) -> Activity {
        let replied = matches!(sources.ending(), Some(Ending::Replied(_)));
        match sources.status() {
            None | Some(registry::Activity::Starting) => self.starting(sources).await,
            Some(registry::Activity::Busy) if sources.seen.turn.is_none() => sources.working(),
            // Between a turn's last line and its hook, or a hook's answer and its first line.
            Some(registry::Activity::Busy) if self.is_between_turns(sources) => Activity::Settling,
            Some(registry::Activity::Busy) => sources.in_background(),
            Some(registry::Activity::Shell) if replied => sources.in_background(),
            Some(registry::Activity::Idle | registry::Activity::Shell) => sources.resting(self.0),
            Some(registry::Activity::Waiting(dialog)) => self.waiting(sources, dialog).await,
            Some(registry::Activity::Unknown) => {
                Activity::Unreadable("Claude Code reports a status that is new to us".into())
            }
        }
    }

    fn is_between_turns(&self, sources: &Sources) -> bool {
        sources.still_for.min(sources.steady_for) < LAG || self.answered_lately()
    }

    fn answered_lately(&self) -> bool {
        self.0
            .memory
            .lock()
            .hooks
            .answered_at
            .is_some_and(|at| Utc::now() - at < HOOK_LAG)
    }

    /// The dialogs that come before the registry entry: trust, an API key, bad settings.
    async fn starting(&self, sources: &Sources) -> Activity {
        if sources.steady_for < HOOK_LAG {
            return Activity::Settling;
        }
        match self.screen().await.and_then(|screen| screen.dialog) {
            None if sources.steady_for < START_TIMEOUT => Activity::Settling,
            text => own_dialog("Claude Code asks something before it starts", text),
        }
    }

    async fn waiting(&self, sources: &Sources, dialog: Dialog) -> Activity {
        let is_limited = sources.ending().is_some_and(Ending::is_limit);
        if dialog == Dialog::Other
            && is_limited
            && self.screen().await.is_none_or(|screen| screen.limit_menu)
        {
            return Activity::AtRest;
        }
        if sources.steady_for < HOOK_LAG || self.answered_lately() {
            return Activity::Settling;
        }
        own_dialog(
            "a dialog is open in the session's terminal",
            self.screen().await.and_then(|screen| screen.dialog),
        )
    }

    /// A capture costs a process, so it is taken rarely, and never while a hook waits. Meters move
    /// only with the transcript.
    async fn warnings(&self, sources: &Sources, activity: &Activity) -> Vec<String> {
        let now = Utc::now();
        let is_stale = self
            .0
            .memory
            .lock()
            .meters
            .read_at
            .is_none_or(|at| now - at > METER_INTERVAL.max(sources.still_for));
        if is_stale && matches!(activity, Activity::Working { .. }) && sources.steady_for > LAG {
            let warnings = self
                .screen()
                .await
                .map(|screen| screen.warnings)
                .unwrap_or_default();
            self.0.memory.lock().meters = Meters {
                read_at: Some(now),
                warnings,
            };
        }
        let memory = self.0.memory.lock();
        let saw_turn = self
            .0
            .state
            .live_run()
            .is_some_and(|run| run.turn.is_running())
            && *activity == Activity::AtRest;
        let was_deaf = self
            .0
            .state
            .warnings
            .iter()
            .any(|warning| warning == NO_HOOKS);
        let is_deaf =
            memory.hooks.of.is_none() && (was_deaf || saw_turn && memory.meters.read_at.is_some());
        memory
            .meters
            .warnings
            .iter()
            .cloned()
            .chain(is_deaf.then(|| NO_HOOKS.into()))
            .collect()
    }

    async fn observe(&self) -> Observation {
        let (mut sources, mut activity) = self.read().await;
        for _ in 0..QUICK_LOOKS {
            if activity != Activity::Settling || self.0.memory.lock().hooks.stop.is_none() {
                break;
            }
            tokio::time::sleep(QUICK_PAUSE).await;
            (sources, activity) = self.read().await;
        }
        let warnings = self.warnings(&sources, &activity).await;
        sources.seen.warnings.extend(warnings);
        sources.into_observation(activity)
    }

    async fn answer(&self, choice: &Choice) -> Result<(), String> {
        let (_, activity) = self.read().await;
        let hooks = &mut self.0.memory.lock().hooks;
        let open = hooks
            .request
            .take_if(|_| request::is_awaited(self.0, &activity))
            .ok_or("the dialog is no longer open")?;
        hooks.answered_at = Some(Utc::now());
        let said = open
            .waiter
            .say(hook::permission(&open.permission, &request::ruling(choice)));
        said.then_some(()).ok_or_else(|| "its hook has gone".into())
    }
}

const NO_HOOKS: &str = "the session's hooks never call; run `claude-watchdog install`, and look for disableAllHooks in its settings";

fn instance(since: Time) -> String {
    since.timestamp_micros().to_string()
}

fn own_dialog(title: &str, text: Option<String>) -> Activity {
    let id = DialogId {
        instance: "terminal".into(),
        request: None,
        wants_words: false,
    };
    Activity::Dialog {
        id,
        title: title.into(),
        text: text.unwrap_or_else(|| "Answer it in the session's terminal.".into()),
    }
}

/// Makes a turn whose Stop hook was cut read as interrupted, for as long as it is the last.
fn mark_escape(escape: &mut Escape, sources: &mut Sources) -> bool {
    let id = sources.seen.turn.as_ref().map(|turn| turn.id.clone());
    *escape = match (std::mem::take(escape), id) {
        (Escape::Pressed, Some(id)) => Escape::AfterTurn(id),
        (Escape::AfterTurn(cut), Some(id)) if cut == id => Escape::AfterTurn(id),
        _ => return false,
    };
    if let Some(turn) = sources
        .seen
        .turn
        .as_mut()
        .filter(|turn| turn.ending != Ending::Interrupted)
    {
        *turn = TurnEnd {
            id: format!("esc:{}", turn.id).into(),
            ending: Ending::Interrupted,
            tools: turn.tools,
        };
    }
    true
}

impl Session for Terminal<'_> {
    fn observe(&self) -> LocalBoxFuture<'_, Observation> {
        self.observe().boxed_local()
    }

    fn send<'a>(
        &'a self,
        instruction: &'a Instruction,
    ) -> LocalBoxFuture<'a, Result<Sent, SendError>> {
        self.send(instruction).boxed_local()
    }

    fn cut(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {
            if let Some((pane, process)) = self.pane().zip(self.0.lead.process())
                && let Err(error) = pane.interrupt(process, &self.0.settings.wordings).await
            {
                tracing::debug!("{}: the turn goes on: {error}", self.0.state.name);
            }
        })
    }

    fn work_folder(&self) -> LocalBoxFuture<'_, Result<PathBuf, String>> {
        async { Ok(self.0.lead.folder.clone()) }.boxed_local()
    }

    fn answer<'a>(&'a self, choice: &'a Choice) -> LocalBoxFuture<'a, Result<(), String>> {
        self.answer(choice).boxed_local()
    }
}
