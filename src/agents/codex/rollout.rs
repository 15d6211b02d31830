//! The file in which Codex keeps a thread, read as it grows.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use chrono::{DateTime, NaiveDate};
use ignore::WalkBuilder;
use serde_json::Value;

use super::flags::{APPROVAL, MODEL, Overrides, SANDBOX};
use super::price::{self, OwnPrices};
use super::{items_of, text_of};
use crate::agents::growing_file::GrowingFile;
use crate::model::queue::Window;
use crate::model::session::replies;
use crate::model::text::clip;
use crate::model::{
    ConversationId, Ending, Failure, FailureKind, MARKER_PREFIX, Time, TurnEnd, push_bounded,
};

const REMEMBERED_MARKERS: usize = 16;

/// One thread's file, and what it has told so far.
#[derive(Default)]
pub struct Rollout {
    pub id: ConversationId,
    file: Option<GrowingFile>,
    pub thread: Thread,
}

impl Rollout {
    pub fn new(id: ConversationId) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }

    pub fn in_file(id: ConversationId, file: &Path) -> Self {
        Self {
            file: Some(GrowingFile::new(file)),
            ..Self::new(id)
        }
    }

    /// A thread has no file until its first turn. It blocks.
    pub fn refresh(&mut self, config_dir: &Path, prices: &OwnPrices) -> io::Result<&Thread> {
        if !self.file.as_ref().is_some_and(GrowingFile::is_intact) {
            self.thread = Thread::default();
            self.file = find(config_dir, &self.id);
        }
        if let Some(file) = &mut self.file {
            file.read(|line| {
                let line = serde_json::from_str(line).unwrap_or_default();
                self.thread.apply(&line, &self.id, prices);
            })?;
        }
        Ok(&self.thread)
    }
}

fn find(config_dir: &Path, id: &str) -> Option<GrowingFile> {
    let ending = format!("-{id}.jsonl");
    let found = latest_first(config_dir).find(|file| file.to_string_lossy().ends_with(&ending))?;
    Some(GrowingFile::new(&found))
}

/// Every rollout. They and their folders are named by date.
fn latest_first(config_dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = WalkBuilder::new(config_dir.join("sessions"));
    walk.standard_filters(false)
        .sort_by_file_name(|one, other| other.cmp(one));
    (walk.build().flatten())
        .filter(|file| is_rollout(file.file_name()))
        .map(ignore::DirEntry::into_path)
}

/// Where the threads are that began on this local date.
pub fn folder_of(config_dir: &Path, date: NaiveDate) -> PathBuf {
    config_dir.join(date.format("sessions/%Y/%m/%d").to_string())
}

pub fn is_rollout(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    name.starts_with("rollout-") && name.ends_with(".jsonl")
}

/// What a rollout tells.
#[derive(Clone, Default)]
pub struct Thread {
    pub turn: Option<Turn>,
    /// Of our latest instructions.
    pub markers: VecDeque<String>,
    /// The id of the last prompt that a person typed.
    pub prompt: Option<String>,
    /// In US dollars.
    pub cost: f64,
    pub windows: Vec<Window>,
    /// When its last line was written.
    pub written_at: Time,
    /// The account has credits, which pay for requests once a window is used up.
    has_credits: bool,
    /// The model, sandbox and approval policy of the last turn.
    context: Value,
    service_tier: String,
    /// A turn has run out of context since the last reply.
    has_overflowed: bool,
}

/// A thread's latest turn.
#[derive(Clone, Default)]
pub struct Turn {
    pub id: String,
    pub ending: Option<Ending>,
    pub tools: u32,
    pub awaits_tool: bool,
    /// Codex compacts a full context before it takes the prompt in, and that may fail.
    pub has_prompt: bool,
}

impl Turn {
    /// Of a turn that no longer runs.
    pub fn end(&self) -> TurnEnd {
        TurnEnd {
            id: self.id.as_str().into(),
            ending: self.ending.clone().unwrap_or(Ending::Cut),
            tools: self.tools,
        }
    }
}

impl Thread {
    fn apply(&mut self, line: &Value, id: &str, prices: &OwnPrices) {
        let payload = &line["payload"];
        self.written_at = (text_of(&line["timestamp"]).parse()).unwrap_or(self.written_at);
        match (text_of(&line["type"]), text_of(&payload["type"])) {
            ("turn_context", _) => self.context = payload.clone(),
            // A subagent's file may begin with a copy of its parent's.
            ("token_usage_record", _) if payload["thread_id"] == id => {
                let model = text_of(&payload["model"]);
                self.cost += price::cost(&payload["usage"], model, &self.service_tier, prices);
            }
            ("event_msg", "thread_settings_applied") => {
                self.service_tier = text_of(&payload["thread_settings"]["service_tier"]).into();
            }
            ("event_msg", "token_count") => self.note_limits(&payload["rate_limits"]),
            ("event_msg", "task_started") => {
                self.turn = Some(Turn {
                    id: text_of(&payload["turn_id"]).into(),
                    ..Turn::default()
                });
            }
            ("event_msg", "item_completed") if payload["item"]["type"] == "UserMessage" => {
                self.note_prompt(&payload["item"]);
            }
            ("event_msg", "item_completed") if payload["thread_id"] == id => {
                self.cost += price::fee(&payload["item"]);
            }
            ("event_msg", "task_complete") => {
                let ending = self.ending(payload);
                self.end_turn(payload, ending);
            }
            ("event_msg", "turn_aborted") => self.end_turn(payload, Ending::Interrupted),
            ("response_item", kind) => {
                if let Some(turn) = &mut self.turn {
                    turn.awaits_tool = matches!(kind, "custom_tool_call" | "function_call");
                    turn.tools += u32::from(turn.awaits_tool);
                }
            }
            _ => {}
        }
    }

    fn note_prompt(&mut self, item: &Value) {
        match text_of(&item["client_id"]) {
            marker if marker.starts_with(MARKER_PREFIX) => {
                push_bounded(&mut self.markers, marker.into(), REMEMBERED_MARKERS);
            }
            _ => self.prompt = Some(text_of(&item["id"]).into()),
        }
        if let Some(turn) = &mut self.turn {
            turn.has_prompt = true;
        }
    }

    fn note_limits(&mut self, limits: &Value) {
        let window = |name| {
            Some(Window {
                used_percent: limits[name]["used_percent"].as_f64()? as u32,
                resets_at: DateTime::from_timestamp_secs(limits[name]["resets_at"].as_i64()?)?,
            })
        };
        self.windows = ["primary", "secondary"]
            .into_iter()
            .filter_map(window)
            .collect();
        self.has_credits = limits["credits"]["has_credits"] == true;
    }

    fn end_turn(&mut self, payload: &Value, ending: Ending) {
        if let Some(turn) = (self.turn.as_mut()).filter(|turn| payload["turn_id"] == turn.id) {
            turn.ending = Some(ending);
        }
    }

    fn ending(&mut self, payload: &Value) -> Ending {
        let error = &payload["error"];
        if error.is_null() {
            self.has_overflowed = false;
            return Ending::Replied(replies::shorten(text_of(&payload["last_agent_message"])));
        }
        let message = text_of(&error["message"]);
        let info = &error["codex_error_info"];
        let kind = self.failure_kind(info, message);
        self.has_overflowed |= info == "context_window_exceeded";
        Ending::Failed(Failure {
            kind,
            message: clip(message, 500),
        })
    }

    fn failure_kind(&self, info: &Value, message: &str) -> FailureKind {
        let details = info.as_object().and_then(|kinds| kinds.values().next());
        let status = details.and_then(|details| details["http_status_code"].as_u64());
        let says = |words| message.contains(words);
        match (text_of(info), status) {
            ("usage_limit_exceeded", _) if says("usage limit") => FailureKind::UsageLimit {
                resets_at: self.reset(),
            },
            ("usage_limit_exceeded" | "session_budget_exceeded", _) | (_, Some(402)) => {
                FailureKind::NoCredit
            }
            (code, _) if code.ends_with("spend_limit_exceeded") => FailureKind::NoCredit,
            ("unauthorized", _) | (_, Some(401 | 403)) => FailureKind::SignedOut,
            _ if says("refresh token") => FailureKind::SignedOut,
            ("model_not_found", _) => FailureKind::UnknownModel,
            // The turn after the first overflow compacts, and only if that fails is the thread lost.
            ("context_window_exceeded", _) if self.has_overflowed => FailureKind::ContextFull,
            _ if self.has_overflowed && says("compact task") => FailureKind::ContextFull,
            (
                "bad_request" | "cyber_policy" | "bio_policy" | "misalignment_policy_violation",
                _,
            )
            | (_, Some(400 | 404 | 422)) => FailureKind::Rejected,
            _ if says("invalid_request_error") => FailureKind::Rejected,
            _ => FailureKind::Passing,
        }
    }

    /// The error of a limit names no time, so it is that of the windows that are used up.
    fn reset(&self) -> Option<Time> {
        let spent = self
            .windows
            .iter()
            .filter(|window| window.used_percent >= 100);
        spent.map(|window| window.resets_at).max()
    }

    pub fn extra_usage_until(&self) -> Option<Time> {
        let ending = self.turn.as_ref()?.ending.as_ref();
        let is_served = !ending.is_some_and(Ending::is_limit);
        self.reset().filter(|_| self.has_credits && is_served)
    }

    /// The settings of its last turn. Codex forgets part of a sandbox when it resumes a thread, and
    /// the person's config may have changed since.
    pub fn settings(&self, with_sandbox: bool) -> Overrides {
        let sandbox = &self.context["sandbox_policy"];
        let mut settings = vec![
            (MODEL.to_owned(), self.context["model"].clone()),
            (APPROVAL.to_owned(), self.context["approval_policy"].clone()),
        ];
        if with_sandbox {
            settings.push((SANDBOX.into(), sandbox["type"].clone()));
            let roots = Value::from_iter(items_of(&sandbox["writable_roots"]).cloned());
            let switches = [
                "network_access",
                "exclude_slash_tmp",
                "exclude_tmpdir_env_var",
            ];
            let rules = switches.map(|key| (key, sandbox[key].clone())).into_iter();
            let rules = rules.chain(sandbox.is_object().then_some(("writable_roots", roots)));
            settings
                .extend(rules.map(|(key, rule)| (format!("sandbox_workspace_write.{key}"), rule)));
        }
        // The JSON of any other value is TOML too.
        settings.retain(|(_, value)| !value.is_null() && !value.is_object());
        Overrides(Vec::from_iter(
            (settings.into_iter()).map(|(key, value)| (key, value.to_string())),
        ))
    }
}
