//! What a local session's process, registry entry and transcript say, whatever drives it.

use std::path::PathBuf;

use super::Context;
use super::locate::locate;
use crate::agents::claude::ConfigDir;
use crate::agents::claude::registry::Entry;
use crate::agents::claude::tracker::{Awaits, Progress, Reading, Transcript};
use crate::agents::claude::transcript::{Digest, Reader, Turn};
use crate::model::project::looping::Calls;
use crate::model::{ConversationId, Failure, Goal, Observation, OwnWork, Process, Receipt};
use crate::platform::{process, run_bounded};

/// Four fifths of the smallest context window.
const LARGE_CONTEXT: u64 = 160_000;

/// A transcript's reader, kept from one observation to the next.
#[derive(Default)]
pub struct OpenTranscript(Option<((ConversationId, PathBuf), Reader)>);

#[derive(Default)]
pub struct Sources {
    /// It lacks the tracker's part until that has been given `reading`.
    pub seen: Observation,
    /// `None` for a session that is not on this machine.
    pub reading: Option<Reading>,
    /// The lead's process, if it runs.
    pub process: Option<Process>,
    pub entry: Option<Entry>,
    /// The refusal that the last turn's tool calls all met.
    pub outage: Option<Failure>,
    pub closed_by_person: bool,
    pub permission_mode: Option<String>,
    pub unreadable: Option<String>,
}

pub(super) async fn read_sources(context: &Context) -> Sources {
    let context = context.clone();
    let read = run_bounded(move || read_now(&context)).await;
    read.unwrap_or_else(|fault| Sources {
        unreadable: Some(format!("reading it failed: {fault}")),
        ..Sources::default()
    })
}

fn read_now(context: &Context) -> Sources {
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

    let open = &mut context.own.transcript().0;
    open.take_if(|(known, _)| *known != place);
    let prices = &context.settings.config.api.prices;
    let new = || {
        (
            place,
            Reader::new(config, &lead.conversation, prices.clone()),
        )
    };
    let (_, reader) = open.get_or_insert_with(new);
    let refreshed = reader.refresh().err();
    sources.unreadable = refreshed.map(|error| format!("its transcript cannot be read: {error}"));
    sources.seen.spend = reader.cost();
    sources.closed_by_person = process.is_none() && reader.closed_by_person();
    sources.read(context, reader.digest());
    sources.seen.moved = moved;
    sources
}

fn remember_env(context: &Context, process: Option<Process>) {
    if process.is_some()
        && context.launch().env_of != process
        && let Some(env) = process.and_then(process::environment)
    {
        context.launch().set_env(env, process);
    }
}

impl Sources {
    fn read(&mut self, context: &Context, digest: &Digest) {
        let marker = context.state.pending().map(|it| &it.instruction.marker);
        let seen = &mut self.seen;
        seen.receipt = marker.map_or(Receipt::Absent, |marker| digest.receipt(marker));
        seen.prompt.clone_from(&digest.last_human_prompt);
        seen.task.clone_from(&digest.first_human_prompt);
        seen.todos = digest.todos();
        seen.dropped_todos = digest.dropped_todos().into();
        seen.repeated_call = digest.repeated_call().map(String::from);
        seen.own_work =
            matches!(digest.calls, Calls::None | Calls::OnlyRead).then_some(OwnWork::None);
        if digest.context_tokens >= LARGE_CONTEXT {
            let thousands = LARGE_CONTEXT / 1000;
            seen.warnings
                .push(format!("the context is filling: over {thousands}k tokens"));
        }
        let refusal = context.own.lock().hooks.refusal.clone();
        seen.warnings.extend(refusal);
        seen.auto_continue = digest.auto_continue_armed;
        if matches!(context.state.goal, Goal::Loop(_)) {
            seen.calls = digest.calls.clone();
        }
        let is_unstarted =
            seen.receipt == Receipt::Recorded || marker.is_some() && digest.is_unstarted();
        let turn = match &digest.turn {
            Turn::None => Progress::None,
            Turn::Open { last_line } => Progress::Open {
                last_line: last_line.clone(),
                awaits: if is_unstarted {
                    Awaits::Start
                } else {
                    digest.awaits()
                },
            },
            Turn::Over(turn) => {
                self.outage = digest.outage(&turn.ending);
                Progress::Over(turn.clone())
            }
        };
        let streams = matches!(turn, Progress::Open { .. }) && !digest.tool_running();
        self.permission_mode.clone_from(&digest.permission_mode);
        self.reading = Some(Reading {
            status: self.entry.as_ref().map(Entry::status).unwrap_or_default(),
            bytes: self
                .process
                .filter(|_| streams)
                .and_then(process::bytes_received),
            transcript: Transcript {
                turn,
                life: digest.life,
                is_retrying: digest.is_retrying(),
                goal_active: digest.goal_active,
                command_queued: digest.command_queued(),
            },
            ..Reading::default()
        });
    }

    pub fn has_turn(&self) -> bool {
        (self.reading.as_ref()).is_some_and(|it| it.transcript.turn != Progress::None)
    }
}
