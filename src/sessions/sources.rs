//! What a local session's process, registry entry and transcript say, whatever drives it.

use std::path::PathBuf;

use chrono::{TimeDelta, Utc};

use super::LeadContext;
use super::locate::locate;
use crate::claude::registry::{self, Entry};
use crate::claude::transcript::{Digest, Reader, Turn};
use crate::claude::{ConfigDir, limit};
use crate::model::{
    Activity, BusyWith, ConversationId, Ending, Failure, FailureKind, Goal, Observation, Process,
    Receipt, Time, TurnEnd,
};
use crate::platform::process;

/// How long the registry, the transcript and the hooks may disagree.
pub const LAG: TimeDelta = TimeDelta::milliseconds(1500);

/// How long a turn that we saw begin may take to show in the transcript.
const SLOW_LAG: TimeDelta = TimeDelta::seconds(5);
/// A request's line may be written late, so two in a row prove no retry.
const ATTEMPTS_OF_A_RETRY: u32 = 3;
/// Claude Code's longest wait between two of its own retries.
const LONGEST_RETRY_WAIT: TimeDelta = TimeDelta::seconds(40);

/// Four fifths of the smallest context window.
const LARGE_CONTEXT: u64 = 160_000;

/// What is carried from one observation to the next.
#[derive(Default)]
pub struct SourceHistory {
    reader: Option<((ConversationId, PathBuf), Reader)>,
    lines: Since<(Option<Process>, u64)>,
    bytes: Since<Option<u64>>,
    status: Since<(Option<Process>, Option<registry::Activity>)>,
}

/// When a value was first seen to be what it is.
#[derive(Default)]
struct Since<T>(Option<(T, Time)>);

impl<T: PartialEq> Since<T> {
    fn see(&mut self, value: T, now: Time) -> Time {
        self.0.take_if(|(old, _)| *old != value);
        self.0.get_or_insert((value, now)).1
    }
}

#[derive(Default)]
pub struct Sources {
    /// All but the activity, which is the session kind's to tell.
    pub seen: Observation,
    /// The lead's process, if it runs.
    pub process: Option<Process>,
    pub entry: Option<Entry>,
    /// The last line of a turn that is not over.
    pub open_turn: Option<String>,
    pub tool_running: bool,
    pub goal_active: bool,
    pub command_queued: bool,
    pub closed_by_person: bool,
    pub permission_mode: Option<String>,
    pub quiet_since: Time,
    /// How long the registry has shown its present status.
    pub steady_for: TimeDelta,
    /// How long the transcript has stood still.
    pub still_for: TimeDelta,
    pub unreadable: Option<String>,
}

pub async fn read_sources(context: &LeadContext) -> Sources {
    let context = context.clone();
    let read = tokio::task::spawn_blocking(move || read_now(&context)).await;
    read.unwrap_or_else(|fault| Sources {
        unreadable: Some(format!("reading it failed: {fault}")),
        ..Sources::default()
    })
}

fn read_now(context: &LeadContext) -> Sources {
    let config = ConfigDir::at(&context.lead.config_dir);
    let (running, moved) = locate(context, &config);
    let (process, entry) = running.unzip();
    let mut sources = Sources {
        process,
        entry: entry.flatten(),
        ..Sources::default()
    };
    remember_env(context, sources.entry.as_ref().and(process));
    let lead = moved.as_ref().map_or(&context.lead, |moved| &moved.to);
    // A session that changes folder takes its transcript along, so it is searched for anew.
    let place = (lead.conversation.clone(), lead.folder.clone());

    let mut history = context.memory.history();
    history.reader.take_if(|(known, _)| *known != place);
    let prices = &context.settings.config.api.prices;
    let (_, reader) = history.reader.get_or_insert_with(|| {
        (
            place,
            Reader::new(config, &lead.conversation, prices.clone()),
        )
    });
    sources.unreadable = reader
        .refresh()
        .err()
        .map(|error| format!("its transcript cannot be read: {error}"));
    sources.seen.spend = reader.cost();
    sources.closed_by_person = process.is_none() && reader.closed_by_person();
    sources.read(context, reader.digest());
    let life = reader.digest().life;
    let is_retrying = reader.digest().attempts >= ATTEMPTS_OF_A_RETRY;
    sources.seen.moved = moved;

    let now = Utc::now();
    let streams = sources.open_turn.is_some() && !sources.tool_running;
    let written_at = history.lines.see((process, life), now);
    let received = if streams {
        process.and_then(process::bytes_received)
    } else {
        None
    };
    let received_at = history.bytes.see(received, now);
    let changed_at = history.status.see((process, sources.status()), now);
    let awake_since = context.memory.lock().awake_since.unwrap_or_default();
    sources.quiet_since = written_at.max(received_at).max(changed_at).max(awake_since);
    if is_retrying {
        sources.quiet_since = sources.quiet_since.max(written_at + LONGEST_RETRY_WAIT);
    }
    sources.still_for = now - written_at;
    sources.steady_for = now - changed_at;
    sources
}

fn remember_env(context: &LeadContext, process: Option<Process>) {
    if process.is_some()
        && context.memory.lock().env_of != process
        && let Some(env) = process.and_then(process::environment)
    {
        context.memory.lock().set_env(env, process);
    }
}

impl Sources {
    fn read(&mut self, context: &LeadContext, digest: &Digest) {
        match &digest.turn {
            Turn::None => {}
            Turn::Open { last_line } => self.open_turn = Some(last_line.clone()),
            Turn::Over(turn) => self.seen.turn = Some(with_reset_time(turn.clone())),
        }
        let marker = context
            .state
            .pending()
            .map(|pending| &pending.instruction.marker);
        self.seen.receipt = marker.map_or(Receipt::Absent, |marker| digest.receipt(marker));
        self.seen.prompt.clone_from(&digest.last_human_prompt);
        self.seen.task.clone_from(&digest.first_human_prompt);
        self.seen.todos = digest.todos();
        if digest.context_tokens >= LARGE_CONTEXT {
            self.seen.warnings.push(format!(
                "the context is filling: over {}k tokens",
                LARGE_CONTEXT / 1000
            ));
        }
        self.seen.auto_continue = digest.auto_continue_armed;
        if matches!(context.state.goal, Goal::Loop(_)) {
            self.seen.calls = digest.calls.clone();
        }
        self.permission_mode.clone_from(&digest.permission_mode);
        self.command_queued = digest.command_queued();
        self.tool_running = digest.tool_running();
        self.goal_active = digest.goal_active;
    }

    pub fn status(&self) -> Option<registry::Activity> {
        self.entry.as_ref().map(Entry::activity)
    }

    pub fn ending(&self) -> Option<&Ending> {
        self.seen.turn.as_ref().map(|turn| &turn.ending)
    }

    pub fn has_turn(&self) -> bool {
        self.seen.turn.is_some() || self.open_turn.is_some()
    }

    pub fn working(&self) -> Activity {
        let on = if self.tool_running {
            BusyWith::Tool
        } else {
            BusyWith::Stream
        };
        Activity::Working {
            on,
            quiet_since: self.quiet_since,
        }
    }

    pub fn in_background(&self) -> Activity {
        Activity::Working {
            on: BusyWith::Background,
            quiet_since: self.quiet_since,
        }
    }

    /// For a session that says it rests. A turn still open after a moment was cut.
    pub fn resting(&mut self, context: &LeadContext) -> Activity {
        let calm_for = self.still_for.min(self.steady_for);
        let was_working = context
            .state
            .live_run()
            .is_some_and(|run| run.turn.is_running());
        let patience = match self.open_turn {
            Some(_) => LAG,
            None if was_working && !self.has_new_turn(context) => SLOW_LAG,
            None => TimeDelta::zero(),
        };
        if calm_for < patience {
            return Activity::Settling;
        }
        // A whole turn may have passed between two looks, and be missing from the transcript yet.
        self.seen.is_provisional = self.steady_for < LAG;
        self.cut_open_turn();
        Activity::AtRest
    }

    pub fn gone(&mut self, by_person: bool) -> Activity {
        self.cut_open_turn();
        Activity::Gone { by_person }
    }

    /// An instruction that no request followed opens a turn in the transcript only.
    fn cut_open_turn(&mut self) {
        if self.seen.receipt != Receipt::Recorded
            && let Some(line) = &self.open_turn
        {
            self.seen.turn = Some(TurnEnd {
                id: format!("cut:{line}").into(),
                ending: Ending::Cut,
                tools: 0,
            });
        }
    }

    /// Whether the transcript ends with a turn that the project has not recorded.
    pub fn has_new_turn(&self, context: &LeadContext) -> bool {
        let known = context
            .state
            .live_run()
            .and_then(|run| run.turn.last().map(|last| &last.end));
        self.seen
            .turn
            .as_ref()
            .is_some_and(|turn| known.is_none_or(|known| known.id != turn.id))
    }

    /// Whether the session has had no turn or prompt that the project has not seen.
    pub fn agrees_with(&self, context: &LeadContext) -> bool {
        let Some(run) = context.state.live_run() else {
            return false;
        };
        !self.has_new_turn(context)
            && (self.seen.prompt.is_none() || self.seen.prompt == run.last_prompt)
            && self.seen.moved.is_none()
    }

    pub fn into_observation(self, activity: Activity) -> Observation {
        Observation {
            activity: self.unreadable.map_or(activity, Activity::Unreadable),
            ..self.seen
        }
    }
}

/// Older versions give a limit's reset only in words.
fn with_reset_time(mut turn: TurnEnd) -> TurnEnd {
    if let Ending::Failed(Failure {
        kind: FailureKind::UsageLimit {
            resets_at: reset @ None,
        },
        message,
    }) = &mut turn.ending
    {
        *reset = limit::reset_time(message, Utc::now(), limit::local_zone());
    }
    turn
}
