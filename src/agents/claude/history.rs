//! `history.jsonl`: what people have typed, in every session. Unlike a transcript, it shows `/exit`.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use chrono::DateTime;
use serde::Deserialize;

use super::ConfigDir;
use crate::model::Time;

const RECENT_BYTES: u64 = 1 << 20;
const EXIT_COMMANDS: [&str; 6] = ["/exit", "/quit", "exit", "quit", ":q", ":wq"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Typed {
    display: String,
    timestamp: i64,
    session_id: String,
}

/// When the session was told to exit, if that is the last thing typed in it.
pub fn exit_typed(config: &ConfigDir, session_id: &str) -> Option<Time> {
    let mut file = File::open(config.path().join("history.jsonl")).ok()?;
    let start = file.metadata().ok()?.len().saturating_sub(RECENT_BYTES);
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut recent = Vec::new();
    file.take(RECENT_BYTES).read_to_end(&mut recent).ok()?;
    let lines = recent.rsplit(|&byte| byte == b'\n');
    let mut entries = lines.filter_map(|line| super::lenient::parse::<Typed>(line).ok());
    let last = entries.find(|typed| typed.session_id == session_id)?;
    if !EXIT_COMMANDS.contains(&last.display.trim()) {
        return None;
    }
    DateTime::from_timestamp_millis(last.timestamp)
}
