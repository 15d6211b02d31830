//! Observes a local session: reads its process, registry entry and transcript, gives that to its
//! tracker with the signals that have come, and asks what follows.

use std::path::PathBuf;

use chrono::{TimeDelta, Utc};

use super::ClaudeContext;
use super::lead::locate;
use crate::agents::claude::program::commands;
use crate::agents::claude::registry::RegistryEntry;
use crate::agents::claude::screen::Wording;
use crate::agents::claude::tracker::{
    Awaits, Picture, Signal, SourceReading, Tracker, Transcript, TurnProgress,
};
use crate::agents::claude::transcript::{Digest, TranscriptReader, TranscriptTurn};
use crate::agents::claude::{ConfigDir, Zone, limit};
use crate::agents::memory::lock;
use crate::agents::session::read_until_caught_up;
use crate::model::project::looping::Calls;
use crate::model::{
    Activity, ConversationId, Ending, Failure, Goal, Observation, OwnWork, Process, Receipt, Time,
};
use crate::platform::{process, run_bounded, spawn_blocking};

const NO_HOOKS: &str = "the session's hooks never call; run `claude-watchdog install`, and look for disableAllHooks in its settings, or allowManagedHooksOnly or strictPluginOnlyCustomization in your organization's";
/// The screen names the reset only for a moment. Without it, work is tried again after this long.
const UNKNOWN_RESET: TimeDelta = TimeDelta::hours(1);
/// Four fifths of the smallest context window.
const LARGE_CONTEXT: u64 = 160_000;

/// The sources, with an observation that lacks only what the folder shows. It never fails: what
/// cannot be read is `Activity::Unreadable`.
pub(super) async fn track(context: &ClaudeContext) -> Sources {
    let is_early = |sources: &Sources| {
        sources.seen.activity == Activity::Settling
            && context.own.tracker().awaits_transcript(Utc::now())
    };
    read_until_caught_up(|| read(context), is_early).await
}

async fn read(context: &ClaudeContext) -> Sources {
    let mut sources = context.transport().read().await;
    if let Some(reading) = sources.reading.clone() {
        let picture = match sources.process {
            Some(process) => picture_of_live(context, process, reading, &mut sources.seen).await,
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
fn tell(context: &ClaudeContext, process: Option<Process>, signal: Signal) {
    let mut tracker = context.own.tracker();
    let now = Utc::now();
    let mut memory = context.own.lock();
    for (of, queued) in std::mem::take(&mut memory.signals) {
        tracker.apply(memory.session_of(of), queued, now);
    }
    if let Some(process) = process {
        tracker.apply(process, signal, now);
    }
}

async fn picture_of_live(
    context: &ClaudeContext,
    process: Process,
    reading: SourceReading,
    seen: &mut Observation,
) -> Picture {
    // Until the model has answered, the screen shows how the subscription stood before the turn.
    let has_answer = matches!(
        reading.transcript.turn,
        TurnProgress::Open {
            awaits: Awaits::Output | Awaits::Shell | Awaits::Tool,
            ..
        }
    );
    tell(context, Some(process), Signal::Read(reading.into()));
    let threshold = context.state.config.automation.stall_threshold;
    let silence = TimeDelta::from_std(threshold / 2).unwrap_or_default();
    let wants_screen = context.own.tracker().wants_screen(Utc::now());
    let wants_probe = context.own.tracker().wants_probe(Utc::now(), silence);
    if wants_screen {
        let screen = context.transport().screen().await;
        if has_answer {
            seen.extra_usage_until = extra_usage_until(context, &screen.warnings);
        }
        tell(context, Some(process), Signal::Looked(screen));
    }
    if wants_probe && let Ok(family) = spawn_blocking(move || commands::family(process)).await {
        tell(context, Some(process), Signal::Probed(family));
    }
    context.own.tracker().picture(Utc::now())
}

fn extra_usage_until(context: &ClaudeContext, meters: &[String]) -> Option<Time> {
    let is_extra = |meter: &&String| context.wordings().matches(Wording::ExtraUsage, meter);
    let meter = meters.iter().find(is_extra)?;
    let now = Utc::now();
    Some(limit::reset_time(meter, now, &Zone::local()).unwrap_or(now + UNKNOWN_RESET))
}

fn picture_of_gone(context: &ClaudeContext, reading: &SourceReading, typed_exit: bool) -> Picture {
    let process = context.lead.process();
    tell(context, process, Signal::Gone);
    let was_closed = process.is_some() && context.own.tracker().was_closed_by_person();
    Picture::gone(&reading.transcript.turn, typed_exit || was_closed)
}

fn add_warnings(context: &ClaudeContext, tracker: &Tracker, seen: &mut Observation) {
    let state = &context.state;
    let meters = tracker.meters();
    // Meters are read only during a turn. If we have them and it is over, its Stop hook was due.
    let saw_turn = meters.is_some()
        && seen.activity == Activity::AtRest
        && state.live_run().is_some_and(|run| run.turn.is_running());
    // The log holds warnings only as text, so that is how this one outlives a restart of ours.
    let was_deaf = state.warnings.iter().any(|warning| warning == NO_HOOKS);
    let is_deaf = !tracker.has_heard_hooks() && (was_deaf || saw_turn);
    seen.warnings.extend_from_slice(meters.unwrap_or_default());
    seen.warnings.extend(is_deaf.then(|| NO_HOOKS.into()));
}

/// A transcript's reader, kept from one observation to the next.
pub type OpenTranscript = Option<((ConversationId, PathBuf), TranscriptReader)>;

/// All that one look at a session has gathered.
#[derive(Default)]
pub struct Sources {
    /// It lacks the tracker's part until that has been given `reading`.
    pub seen: Observation,
    /// `None` for a session that is not on this machine.
    pub reading: Option<SourceReading>,
    /// The lead's process, if it runs.
    pub process: Option<Process>,
    pub entry: Option<RegistryEntry>,
    /// The refusal that the last turn's tool calls all met.
    pub outage: Option<Failure>,
    pub closed_by_person: bool,
    pub permission_mode: Option<String>,
    pub unreadable: Option<String>,
}

pub(super) async fn read_sources(context: &ClaudeContext) -> Sources {
    let context = context.clone();
    let read = run_bounded(move || read_now(&context)).await;
    read.unwrap_or_else(|fault| Sources {
        unreadable: Some(format!("reading it failed: {fault}")),
        ..Sources::default()
    })
}

fn read_now(context: &ClaudeContext) -> Sources {
    let config = ConfigDir::at(&context.lead.config_dir);
    let (running, moved) = locate(context, &config);
    let (process, entry) = running.unzip();
    let mut sources = Sources {
        process,
        entry: entry.flatten(),
        ..Sources::default()
    };
    if let Some(process) = sources.entry.as_ref().and(process)
        && context.memory.process() != Some(process)
        && let Some(env) = process::environment(process)
    {
        context.memory.launch().set_env(env, Some(process));
    }
    let lead = moved.as_ref().map_or(&context.lead, |moved| &moved.to);
    // A session that changes folder takes its transcript along, so it is searched for anew.
    let place = (lead.conversation.clone(), lead.folder.clone());

    let open = &mut *lock(&context.own.transcript);
    open.take_if(|(known, _)| *known != place);
    let prices = &context.settings.config.api.prices;
    let new = || TranscriptReader::new(config, &lead.conversation, prices.clone());
    let (_, reader) = open.get_or_insert_with(|| (place, new()));
    let refreshed = reader.refresh().err();
    sources.unreadable = refreshed.map(|error| format!("its transcript cannot be read: {error}"));
    sources.seen.spend = reader.cost();
    sources.closed_by_person = process.is_none() && reader.closed_by_person();
    sources.read(context, reader.digest());
    sources.seen.moved = moved;
    sources
}

/// A session that is killed before its first turn may leave a transcript with no message. Claude
/// Code can neither resume that conversation nor begin it, until the file is out of the way.
pub(super) fn set_unbegun_transcript_aside(context: &ClaudeContext) {
    let open = lock(&context.own.transcript).take();
    if let Some(path) = open.as_ref().and_then(|(_, reader)| reader.path()) {
        // If it stays, the launch fails and says why.
        let _ = std::fs::rename(path, path.with_extension("unbegun"));
    }
}

impl Sources {
    fn read(&mut self, context: &ClaudeContext, digest: &Digest) {
        let marker = context
            .state
            .pending()
            .map(|pending| &pending.instruction.marker);
        let seen = &mut self.seen;
        seen.receipt = marker.map_or(Receipt::Absent, |marker| digest.receipt(marker));
        seen.prompt.clone_from(&digest.last_human_prompt);
        seen.task.clone_from(&digest.first_human_prompt);
        seen.todos = digest.todos.list();
        seen.dropped_todos.clone_from(&digest.todos.dropped);
        seen.refused_commit.clone_from(&digest.last_commit.refusal);
        seen.repeated_call = digest.repeats.repeated_call().map(String::from);
        seen.own_work =
            matches!(digest.calls, Calls::None | Calls::OnlyRead).then_some(OwnWork::None);
        if digest.context_tokens >= LARGE_CONTEXT {
            let thousands = LARGE_CONTEXT / 1000;
            seen.warnings
                .push(format!("the context is filling: over {thousands}k tokens"));
        }
        let refusal = context.own.lock().hooks.refusal.clone();
        let refusal = refusal.or_else(|| digest.unhooked_refusal.map(String::from));
        seen.warnings.extend(refusal);
        seen.auto_continue = digest.auto_continue_armed;
        if matches!(context.state.goal, Goal::Loop(_)) {
            seen.calls = digest.calls.clone();
        }
        let is_unstarted =
            seen.receipt == Receipt::Recorded || marker.is_some() && digest.is_unstarted();
        let turn = match &digest.turn {
            TranscriptTurn::None => TurnProgress::None,
            TranscriptTurn::Open { last_line } => TurnProgress::Open {
                last_line: last_line.clone(),
                awaits: if is_unstarted {
                    Awaits::Start
                } else {
                    digest.awaits()
                },
            },
            TranscriptTurn::Over(turn) => {
                let lacks_check =
                    (context.own.lock().pipe.as_ref()).is_some_and(|pipe| pipe.lacks_safety_check);
                self.outage = digest.outage(&turn.ending, lacks_check);
                TurnProgress::Over(turn.clone())
            }
        };
        let streams = matches!(turn, TurnProgress::Open { .. }) && !digest.tool_running();
        let streaming = self.process.filter(|_| streams);
        self.permission_mode.clone_from(&digest.permission_mode);
        self.reading = Some(SourceReading {
            status: self
                .entry
                .as_ref()
                .map(RegistryEntry::status)
                .unwrap_or_default(),
            bytes: streaming.and_then(process::bytes_received),
            transcript: Transcript {
                turn,
                life: digest.life,
                is_retrying: digest.is_retrying(),
                goal_active: digest.goal_active,
                command_queued: digest.command_queued(),
            },
            ..SourceReading::default()
        });
    }

    pub fn has_turn(&self) -> bool {
        (self.reading.as_ref()).is_some_and(|reading| reading.transcript.turn != TurnProgress::None)
    }
}
