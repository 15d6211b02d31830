//! The traces that Claude Code leaves: a registry entry, a transcript, and its stream on stdout.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, mem};

use anyhow::Context;
use chrono::{SecondsFormat, TimeDelta, Utc};
use serde_json::{Value, json};
use uuid::Uuid;

use super::VERSION;
use crate::agents::claude::{ConfigDir, registered};
use crate::platform::{self, process};

const MODEL: &str = "claude-sonnet-5-6";
const USUAL_OUTPUT_TOKENS: u64 = 200;

/// How the session is spoken to.
#[derive(Clone, Copy, PartialEq)]
pub enum Front {
    Stream,
    Terminal,
}

impl Front {
    fn entrypoint(self) -> &'static str {
        match self {
            Self::Stream => "sdk-cli",
            Self::Terminal => "cli",
        }
    }
}

/// A made-up session, which writes what a real one would.
pub struct ScriptedSession {
    front: Front,
    id: String,
    folder: PathBuf,
    entry_path: PathBuf,
    entry: Value,
    transcript: PathBuf,
    last_line: Option<String>,
    prompt_id: String,
    pub output_tokens: u64,
}

impl ScriptedSession {
    pub fn open(id: String, front: Front) -> anyhow::Result<Self> {
        // No default: a made-up session has no place in a person's real folder.
        let config = env::var_os("CLAUDE_CONFIG_DIR").map(ConfigDir::at);
        let config = config.context("the scripted agent needs a scratch CLAUDE_CONFIG_DIR")?;
        let folder = env::current_dir()?;
        let slug = folder.to_string_lossy();
        let slug = slug.replace(|sign: char| !sign.is_ascii_alphanumeric(), "-");
        let sessions = config.sessions();
        let transcripts = config.projects().join(slug);
        fs::create_dir_all(&sessions)?;
        fs::create_dir_all(&transcripts)?;
        let me = process::current().context("cannot identify this process")?;
        Ok(Self {
            entry_path: sessions.join(format!("{}.json", me.pid)),
            entry: json!({
                "pid": me.pid, "procStart": registered::proc_start(me), "sessionId": id, "cwd": folder,
                "startedAt": Utc::now().timestamp_millis(), "version": VERSION,
                "kind": "interactive", "entrypoint": front.entrypoint(),
            }),
            transcript: transcripts.join(format!("{id}.jsonl")),
            last_line: None,
            prompt_id: new_id(),
            output_tokens: USUAL_OUTPUT_TOKENS,
            folder,
            front,
            id,
        })
    }

    pub fn has_conversation(&self) -> bool {
        self.transcript.exists()
    }

    pub fn set_status(&self, status: &str) -> io::Result<()> {
        let now = Utc::now().timestamp_millis();
        let change = json!({"status": status, "updatedAt": now, "statusUpdatedAt": now});
        let mut entry = joined(self.entry.clone(), change);
        if status == "waiting" {
            entry["waitingFor"] = "permission prompt".into();
        }
        platform::write_atomically(&self.entry_path, entry.to_string())
    }

    pub fn enqueue(&self, text: &str) -> io::Result<()> {
        self.record(json!({"type": "queue-operation", "operation": "enqueue", "content": text}))
    }

    pub fn begin_turn(&mut self, text: &str) -> io::Result<()> {
        self.set_status("busy")?;
        self.prompt_id = new_id();
        self.record(json!({"type": "queue-operation", "operation": "dequeue"}))?;
        self.emit(
            json!({"type": "system", "subtype": "init", "cwd": self.folder, "model": MODEL}),
        )?;
        let origin =
            json!({"permissionMode": "default", "promptSource": "sdk", "turnOrigin": "sdk"});
        self.user(json!(text), origin)?;
        self.request()
    }

    /// Returns the call's id.
    pub fn call_tool(&mut self, name: &str, input: &Value) -> io::Result<String> {
        let id = format!("toolu_{}", Uuid::new_v4().simple());
        let call = json!({"type": "tool_use", "id": id, "name": name, "input": input});
        self.assistant(call, "tool_use")?;
        Ok(id)
    }

    pub fn tool_result(&mut self, id: &str, outcome: Result<String, String>) -> io::Result<()> {
        let failed = outcome.is_err();
        let (Ok(text) | Err(text)) = outcome;
        let result =
            json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed});
        self.user(json!([result]), json!({}))?;
        self.request()
    }

    pub fn reply(&mut self, text: &str) -> io::Result<()> {
        self.assistant(json!({"type": "text", "text": text}), "end_turn")?;
        self.end_turn(json!({"is_error": false, "terminal_reason": "completed", "result": text}))
    }

    pub fn fail(&mut self, status: u16) -> io::Result<()> {
        let (error, text) = match status {
            400 | 402 => ("billing_error", "Credit balance is too low".into()),
            401 | 403 => ("authentication_failed", "Please run /login".into()),
            404 => (
                "model_not_found",
                "There's an issue with the selected model".into(),
            ),
            413 => ("invalid_request", "Prompt is too long".into()),
            429 => ("rate_limit", "API Error: Request rejected (429)".into()),
            529 => ("server_error", "API Error: 529 Overloaded".into()),
            _ => ("server_error", format!("API Error: {status}")),
        };
        self.api_error(status, &text, json!({"error": error}))
    }

    pub fn hit_limit(&mut self, seconds: u32) -> io::Result<()> {
        let reset = Utc::now() + TimeDelta::seconds(seconds.into());
        let time = reset.format("%-I:%M%P");
        let text = format!("You've hit your 5-hour limit · resets {time} (UTC)");
        let quota = json!({"status": "rejected", "resetsAt": reset.timestamp(), "rateLimitType": "five_hour"});
        let details =
            json!({"error": "rate_limit", "apiError": "usage_limit_reached", "quotaLimits": quota});
        self.api_error(429, &text, details)
    }

    pub fn interrupted(&mut self) -> io::Result<()> {
        let note = json!([{"type": "text", "text": "[Request interrupted by user]"}]);
        self.user(note, json!({"rowSource": "harness"}))?;
        self.end_turn(json!({
            "subtype": "error_during_execution", "is_error": true,
            "terminal_reason": "aborted_streaming",
        }))
    }

    pub fn emit(&self, line: Value) -> io::Result<()> {
        if self.front == Front::Terminal {
            return Ok(());
        }
        let line = joined(line, json!({"session_id": self.id}));
        writeln!(io::stdout(), "{line}")
    }

    fn api_error(&mut self, status: u16, text: &str, details: Value) -> io::Result<()> {
        let message = json!({
            "id": new_id(), "role": "assistant", "model": "<synthetic>",
            "content": [{"type": "text", "text": text}], "stop_reason": "stop_sequence",
            "usage": {"input_tokens": 0, "output_tokens": 0},
        });
        let line = json!({
            "type": "assistant", "message": message,
            "isApiErrorMessage": true, "apiErrorStatus": status,
        });
        self.converse(joined(line, details))?;
        self.end_turn(json!({
            "is_error": true, "api_error_status": status,
            "terminal_reason": "api_error", "result": text,
        }))
    }

    fn end_turn(&self, outcome: Value) -> io::Result<()> {
        self.set_status("idle")?;
        self.emit(joined(
            json!({"type": "result", "subtype": "success"}),
            outcome,
        ))
    }

    fn request(&self) -> io::Result<()> {
        self.record(json!({"type": "api-request", "id": new_id(), "querySource": "sdk"}))
    }

    fn user(&mut self, content: Value, details: Value) -> io::Result<()> {
        let message = json!({"role": "user", "content": content});
        let line = json!({"type": "user", "promptId": self.prompt_id, "message": message});
        self.converse(joined(line, details))
    }

    fn assistant(&mut self, block: Value, stop_reason: &str) -> io::Result<()> {
        let output_tokens = mem::replace(&mut self.output_tokens, USUAL_OUTPUT_TOKENS);
        let message = json!({
            "id": format!("msg_{}", Uuid::new_v4().simple()), "role": "assistant", "model": MODEL,
            "content": [block], "stop_reason": stop_reason,
            "usage": {"input_tokens": 1000, "output_tokens": output_tokens},
        });
        self.converse(json!({"type": "assistant", "message": message, "madeBy": "model"}))
    }

    fn converse(&mut self, line: Value) -> io::Result<()> {
        let uuid = new_id();
        let place = json!({
            "parentUuid": self.last_line.replace(uuid.clone()), "uuid": uuid, "isSidechain": false,
            "entrypoint": self.front.entrypoint(), "cwd": self.folder, "version": VERSION,
        });
        self.record(joined(line.clone(), place))?;
        self.emit(line)
    }

    fn record(&self, line: Value) -> io::Result<()> {
        let now = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
        let line = joined(line, json!({"timestamp": now, "sessionId": self.id}));
        let mut options = OpenOptions::new();
        let mut file = options.append(true).create(true).open(&self.transcript)?;
        file.write_all(format!("{line}\n").as_bytes())
    }
}

impl Drop for ScriptedSession {
    fn drop(&mut self) {
        // A stale entry is harmless: its process is seen to be dead.
        let _ = fs::remove_file(&self.entry_path);
    }
}

pub fn new_id() -> String {
    Uuid::new_v4().to_string()
}

fn joined(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}
