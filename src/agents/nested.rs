//! What is spent for a lead outside its conversation: by the sessions that its commands start, as a
//! script's `claude -p` or `codex exec` does, and by a review that we did not see end.
//!
//! Invariant: a session is counted only on a record that ties it to the lead, and that needs no
//! supervisor. A Claude Code gets a note in our home, from our hook. A Codex writes our mark into
//! its own rollout. A review has a file beside the notes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::claude::{self, ConfigDir, TranscriptReader};
use super::judge::{self, Reviewer};
use super::memory::lock;
use super::{LeadContext, codex};
use crate::model::proof::Finding;
use crate::model::text::digest;
use crate::model::{
    ConversationId, Env, Lead, Observation, Process, ProjectName, State, Time, World,
};
use crate::platform::{Home, process, run_bounded, write_atomically};

/// One of these is set for each command of either agent.
const COMMAND_VARIABLES: [&str; 2] = ["CLAUDE_PID", "CODEX_THREAD_ID"];
/// The state remembers twice as many sessions, so none is forgotten before its note is removed.
const FILES_AT_ONCE: usize = 50;
/// A review that has written nothing for this long is over.
const REVIEW_SILENCE: Duration = Duration::from_mins(15);

/// A Claude Code session that a lead's command may have started.
#[derive(Serialize, Deserialize)]
pub struct NestedSession {
    pub process: Process,
    pub config_dir: PathBuf,
    pub conversation: ConversationId,
}

/// A file that stays until its session has ended and all its cost is in the log.
#[derive(Serialize, Deserialize)]
struct Note {
    /// A project's name may be used again.
    registered_at: Time,
    session: NestedSession,
}

fn notes_of(home: &Home, project: &str) -> PathBuf {
    home.join("projects").join(project).join("nested")
}

/// All of these block.
impl NestedSession {
    /// Whether any agent's command has started it. That is cheaper to ask than whose it is.
    pub fn is_from_a_command(&self) -> bool {
        let env = process::environment(self.process).unwrap_or_default();
        COMMAND_VARIABLES.iter().any(|name| env.contains_key(*name))
    }

    /// Notes it for the project whose lead has started it, if there is one, and gives that.
    pub fn note(self, home: &Home, world: &World) -> io::Result<Option<ProjectName>> {
        let Some(state) = self.starter(world) else {
            return Ok(None);
        };
        let folder = notes_of(home, &state.name);
        let file = folder.join(format!("{}.note", digest(&self.conversation)));
        let note = Note {
            registered_at: state.registered_at,
            session: self,
        };
        fs::create_dir_all(folder)?;
        write_atomically(&file, serde_json::to_vec(&note)?)?;
        Ok(Some(state.name.clone()))
    }

    /// At whatever depth. A lead may have started us, so the search ends at our own process.
    fn starter<'a>(&self, world: &'a World) -> Option<&'a State> {
        let projects = || world.projects.values();
        let mut leads = projects().filter_map(|state| state.driven_lead());
        if leads.any(|lead| {
            lead.conversation == self.conversation || lead.process() == Some(self.process)
        }) {
            return None;
        }
        let has_started = |state: &State, member| {
            let lead = state.lead.as_ref().and_then(Lead::process);
            lead.is_some_and(|lead| super::of(state.agent()).has_started(lead, member))
        };
        let nearest = (process::lineage(self.process).into_iter())
            .take_while(|member| member.pid != std::process::id())
            .find_map(|member| projects().find(|state| has_started(state, member)))?;
        nearest.live_run().and(Some(nearest))
    }
}

/// What is kept from one observation to the next.
#[derive(Default)]
pub(super) struct NestedMemory {
    /// Locked on a blocking thread for as long as the files take to read.
    readers: Mutex<NestedReaders>,
    /// The record of the review that we are waiting for, which reports its own cost.
    review: Mutex<Weak<PathBuf>>,
}

#[derive(Default)]
struct NestedReaders {
    /// By their notes.
    transcripts: BTreeMap<PathBuf, TranscriptReader>,
    threads: codex::MarkedThreads,
}

impl NestedMemory {
    /// All that it frees can be read again. A reading that is under way is not waited for.
    pub(super) fn clear(&self) {
        if let Ok(mut readers) = self.readers.try_lock() {
            *readers = NestedReaders::default();
        }
    }
}

impl LeadContext {
    /// What the review objects to, or why it could not say, and its cost in US dollars. If it is cut
    /// short, its record stays, and an observation counts that.
    pub async fn have_reviewed(
        &self,
        review: &Reviewer<'_>,
    ) -> (Result<Vec<Finding>, judge::Error>, f64) {
        let folder = notes_of(&self.settings.home, &self.state.name);
        let record = Arc::new(folder.join(format!("review-{}.record", Uuid::new_v4())));
        *lock(&self.memory.nested.review) = Arc::downgrade(&record);
        // If there is no folder, the review says why.
        let _ = tokio::fs::create_dir_all(folder).await;
        let outcome = review.ask(&self.settings.config.api, &record).await;
        let _ = tokio::fs::remove_file(&*record).await;
        outcome
    }

    /// What the lead's commands need in their variables, so that the sessions which they start leave
    /// a record for us. `env` is the lead's. It blocks.
    pub(super) fn marks(&self, env: &Env) -> Env {
        let theirs = self.command_env(env);
        let plugin = claude::offer_hook(self, env, &theirs);
        let mark = (codex::MARK_VARIABLE.into(), self.mark());
        plugin.into_iter().chain([mark]).collect()
    }

    /// Codex sends it to its API as the client's name, so it tells nothing of the project.
    fn mark(&self) -> String {
        let place = notes_of(&self.settings.home, &self.state.name);
        format!("claude-watchdog-{}", digest(&place.to_string_lossy()))
    }

    /// Adds each one's whole cost so far.
    pub async fn add_nested_spend(&self, seen: &mut Observation) {
        let context = self.clone();
        let read = run_bounded(move || lock(&context.memory.nested.readers).read(&context));
        let (costs, has_uncounted) = read.await.unwrap_or_default();
        seen.nested_sessions.extend(costs);
        seen.has_uncounted_session = has_uncounted;
    }
}

impl NestedReaders {
    /// Also says whether a session has ended without a transcript.
    fn read(&mut self, context: &LeadContext) -> (Vec<(ConversationId, f64)>, bool) {
        let state = &context.state;
        let prices = &context.settings.config.api.prices;
        let (mut costs, mut has_uncounted) = (Vec::new(), false);
        let mut earlier = std::mem::take(&mut self.transcripts);
        for file in files(context) {
            if file.extension() == Some("record".as_ref()) {
                costs.extend(lost_review(context, &file));
                continue;
            }
            let text = fs::read(&file).unwrap_or_default();
            let Ok(Note {
                registered_at,
                session,
            }) = serde_json::from_slice(&text)
            else {
                continue;
            };
            // Asked first, so that the transcript of a process that has gone is read whole.
            let has_ended = !process::is_alive(session.process);
            let mut reader = earlier.remove(&file).unwrap_or_else(|| {
                let config = ConfigDir::at(&session.config_dir);
                // It may have resumed a conversation of the person's.
                TranscriptReader::new(config, &session.conversation, prices.clone())
                    .counting_from(Some(state.registered_at))
            });
            let is_read = reader.refresh().is_ok() && reader.path().is_some();
            let is_in_log = is_counted(state, &session.conversation, reader.cost())
                && (is_read || state.has_uncounted_session);
            if registered_at != state.registered_at || has_ended && is_in_log {
                let _ = fs::remove_file(file);
                continue;
            }
            has_uncounted |= has_ended && !is_read;
            costs.push((session.conversation, reader.cost()));
            self.transcripts.insert(file, reader);
        }
        let mark = context.mark();
        let cost = self.threads.cost(context, &mark);
        costs.extend((cost > 0.0).then(|| (mark.into(), cost)));
        (costs, has_uncounted)
    }
}

/// The notes and records, without one that is being put in place.
fn files(context: &LeadContext) -> Vec<PathBuf> {
    let entries = fs::read_dir(notes_of(&context.settings.home, &context.state.name));
    let files = (entries.into_iter().flatten().flatten()).map(|entry| entry.path());
    let is_in_place = |file: &PathBuf| {
        file.extension()
            .is_some_and(|kind| kind == "note" || kind == "record")
    };
    files.filter(is_in_place).take(FILES_AT_ONCE).collect()
}

fn lost_review(context: &LeadContext, record: &Path) -> Option<(ConversationId, f64)> {
    let awaited = lock(&context.memory.nested.review).upgrade();
    if awaited.is_some_and(|awaited| *awaited == record) {
        return None;
    }
    let written_at = record.metadata().ok()?.modified().ok()?;
    let name = record.file_stem()?.to_str()?.into();
    let cost = judge::cost_of_record(record, &context.settings.config.api);
    let is_over = written_at
        .elapsed()
        .is_ok_and(|silence| silence > REVIEW_SILENCE);
    let is_of_a_namesake = Time::from(written_at) < context.state.registered_at;
    if is_of_a_namesake || is_over && is_counted(&context.state, &name, cost) {
        let _ = fs::remove_file(record);
        return None;
    }
    Some((name, cost))
}

fn is_counted(state: &State, session: &ConversationId, cost: f64) -> bool {
    (state.nested_sessions.iter()).any(|(id, counted)| id == session && counted + 1e-9 >= cost)
}
