//! Follows a session's transcript, and those of its subagents, as they grow.
//!
//! Invariant: the digest depends on the files' contents alone. A reader made after our own crash
//! reaches the same digest as the one that followed them line by line.

mod digest;
mod failure;
mod inputs;
mod line;
mod meter;
mod results;
#[cfg(test)]
mod tests;
mod todos;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use chrono::DateTime;
use serde::Deserialize;

pub use self::digest::{Digest, TranscriptTurn};
pub use self::failure::status_may_pass;
use self::line::TranscriptLine;
use self::meter::Meter;
pub use self::meter::cost_of_stream;
use super::{ConfigDir, lenient};
use crate::agents::growing_file::GrowingFile;
use crate::model::Time;
use crate::model::config::ModelPrice;

/// How deep subagents' files may lie below their folder.
const SUBAGENT_DEPTH: u32 = 3;
/// In the subagents' folder. It has the requests that are no part of a turn, such as a compaction's.
const MODEL_CALLS: &str = "model-calls/calls.jsonl.record";
const RECENT_BYTES: u64 = 1 << 20;
const EXIT_COMMANDS: [&str; 6] = ["/exit", "/quit", "exit", "quit", ":q", ":wq"];

/// `api.prices` from the global config.
pub type Prices = BTreeMap<String, ModelPrice>;

impl Digest {
    /// Reads a conversation once, from its start.
    pub fn of(config_dir: &Path, session_id: &str) -> io::Result<Self> {
        let mut reader =
            TranscriptReader::new(ConfigDir::at(config_dir), session_id, Prices::new());
        reader.refresh()?;
        Ok(reader.digest)
    }
}

/// Follows one conversation's files, and reads only what has been added to them.
pub struct TranscriptReader {
    config: ConfigDir,
    session_id: String,
    prices: Prices,
    since: Option<Time>,
    main: Option<TranscriptFile>,
    model_calls: Option<TranscriptFile>,
    subagents: BTreeMap<PathBuf, TranscriptFile>,
    digest: Digest,
}

impl TranscriptReader {
    pub fn new(config: ConfigDir, session_id: &str, prices: Prices) -> Self {
        Self {
            config,
            session_id: session_id.into(),
            prices,
            since: None,
            main: None,
            model_calls: None,
            subagents: BTreeMap::new(),
            digest: Digest::default(),
        }
    }

    /// Leaves what the conversation cost before then out of `cost`.
    #[must_use]
    pub fn counting_from(self, since: Option<Time>) -> Self {
        Self { since, ..self }
    }

    /// Reads what has been added. A session has no file before its first prompt.
    pub fn refresh(&mut self) -> io::Result<()> {
        let Some(path) = self.locate() else {
            return Ok(());
        };
        if self.path() != Some(&*path) || self.main.iter().any(|main| !main.tail.is_intact()) {
            self.main = None;
            self.model_calls = None;
            self.subagents.clear();
            self.digest = Digest::default();
        }
        let digest = &mut self.digest;
        let open = |file: &PathBuf| TranscriptFile {
            tail: GrowingFile::new(file),
            meter: Meter::since(self.since),
        };
        let main = self.main.get_or_insert_with(|| open(&path));
        main.read(&self.prices, |line| digest.read(line))?;
        let folder = path.with_extension("").join("subagents");
        let calls = (self.model_calls).get_or_insert_with(|| open(&folder.join(MODEL_CALLS)));
        calls.read(&self.prices, |_| {})?;
        for file in transcripts_in(&folder, SUBAGENT_DEPTH) {
            let source = self.subagents.entry(file).or_insert_with_key(open);
            source.read(&self.prices, |line| digest.read_subagent(line))?;
        }
        Ok(())
    }

    pub fn digest(&self) -> &Digest {
        &self.digest
    }

    pub fn path(&self) -> Option<&Path> {
        self.main.as_ref().map(|main| main.tail.path())
    }

    /// US dollars for every request so far, those of subagents and compactions included.
    pub fn cost(&self) -> f64 {
        let own = self.main.iter().chain(&self.model_calls);
        let sources = own.chain(self.subagents.values());
        sources.fold(0.0, |sum, source| sum + source.meter.cost())
    }

    /// Whether a person typed `/exit` after the last prompt. Leaving by Ctrl-C or Ctrl-D leaves
    /// no trace but the SessionEnd hook.
    pub fn closed_by_person(&self) -> bool {
        exit_typed(&self.config, &self.session_id) > self.digest.recorded_at
    }

    /// The file moves to another project's folder when the session enters a worktree.
    fn locate(&self) -> Option<PathBuf> {
        if let Some(known) = self.path().filter(|known| known.exists()) {
            return Some(known.into());
        }
        let name = format!("{}.jsonl", self.session_id);
        let folders = fs::read_dir(self.config.projects()).ok()?.flatten();
        let dated = |file: PathBuf| Some((file.metadata().ok()?.modified().ok()?, file));
        let copies = folders.filter_map(|folder| dated(folder.path().join(&name)));
        copies.max().map(|(_, file)| file)
    }
}

/// One file, and what the requests in it cost.
struct TranscriptFile {
    tail: GrowingFile,
    meter: Meter,
}

impl TranscriptFile {
    fn read(&mut self, prices: &Prices, mut each: impl FnMut(&TranscriptLine)) -> io::Result<()> {
        self.tail.read(|text| {
            if let Ok(line) = serde_json::from_str::<TranscriptLine>(&lenient::mended(text)) {
                self.meter.read(&line, prices);
                each(&line);
            }
        })
    }
}

fn transcripts_in(folder: &Path, depth: u32) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if path.extension() == Some("jsonl".as_ref()) {
            files.push(path);
        } else if depth > 0 && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files.extend(transcripts_in(&path, depth - 1));
        }
    }
    files.sort();
    files
}

/// A line of `history.jsonl`, which holds what people type. Unlike a transcript, it shows `/exit`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HistoryLine {
    display: String,
    timestamp: i64,
    session_id: String,
}

/// When the session was told to exit, if that is the last thing typed in it.
fn exit_typed(config: &ConfigDir, session_id: &str) -> Option<Time> {
    let mut file = File::open(config.path().join("history.jsonl")).ok()?;
    let start = file.metadata().ok()?.len().saturating_sub(RECENT_BYTES);
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut recent = Vec::new();
    file.take(RECENT_BYTES).read_to_end(&mut recent).ok()?;
    let lines = recent.rsplit(|&byte| byte == b'\n');
    let mut entries = lines.filter_map(|line| lenient::parse::<HistoryLine>(line).ok());
    let last = entries.find(|typed| typed.session_id == session_id)?;
    if !EXIT_COMMANDS.contains(&last.display.trim()) {
        return None;
    }
    DateTime::from_timestamp_millis(last.timestamp)
}
