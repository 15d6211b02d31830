//! What Claude Code tells a hook on stdin, and what a hook may answer on stdout.

use std::path::PathBuf;

use chrono::DateTime;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::query::{Form, Permission, Query};
use crate::agents::claude::lenient;
use crate::model::session::replies;
use crate::model::text::clip;
use crate::model::{self, Choice};

/// Claude Code cuts added context to a short preview at 10,000 characters.
const MAX_CONTEXT: usize = 9_000;

/// The fields that we use. It serializes to a payload that reads the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Payload {
    pub session_id: String,
    /// It follows the model's `cd`.
    #[serde(default)]
    pub cwd: PathBuf,
    /// Set on a subagent's events, which say nothing of the session's turn.
    pub agent_id: Option<String>,
    pub permission_mode: Option<String>,
    #[serde(flatten)]
    pub event: HookEvent,
}

/// Why a hook was called, with the fields that belong to that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "hook_event_name")]
pub enum HookEvent {
    SessionStart,
    SessionEnd {
        /// `clear`, `resume`, `prompt_input_exit` (the person's `/exit`) or `other`.
        #[serde(default)]
        reason: String,
    },
    /// It does not say who sent the prompt; the transcript does.
    UserPromptSubmit {
        #[serde(default)]
        prompt: String,
    },
    UserPromptExpansion {
        command_name: String,
        #[serde(default)]
        command_args: String,
    },
    Stop {
        #[serde(default)]
        background_tasks: Vec<ReportedTask>,
        #[serde(default, deserialize_with = "or_default")]
        session_crons: Vec<WakeUp>,
        #[serde(default, deserialize_with = "end_of_reply")]
        last_assistant_message: String,
    },
    PreToolUse {
        #[serde(default)]
        tool_input: ShellCall,
    },
    StopFailure,
    Interrupt {
        /// `user`, or `system` where no person pressed anything.
        #[serde(default)]
        source: String,
    },
    PermissionRequest(Permission),
    /// It comes before the dialog, which opens only if the hook says nothing.
    Elicitation(Form),
    /// Auto mode has refused a call, with no dialog.
    PermissionDenied {
        tool_name: String,
        #[serde(default, deserialize_with = "or_default")]
        reason: String,
    },
    #[serde(other)]
    Other,
}

/// A background task, as a Stop hook reports it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReportedTask {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    pub description: String,
}

/// A prompt that the session has scheduled for itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WakeUp {
    pub id: String,
    pub prompt: String,
    recurring: bool,
    /// In milliseconds since 1970.
    next_fire_at: Option<i64>,
}

/// Like `lenient::or_default`, which needs raw JSON and so cannot serve in a flattened enum.
fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    from: D,
) -> Result<T, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(from)?).unwrap_or_default())
}

/// Only this much of it travels to the supervisor.
fn end_of_reply<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    or_default(from).map(|reply: String| replies::shorten(&reply))
}

/// What a Stop hook says runs on, or will wake the session. A schedule that recurs never ends, so
/// it is nothing to wait for.
pub fn background(tasks: Vec<ReportedTask>, wake_ups: Vec<WakeUp>) -> Vec<model::BackgroundTask> {
    let running = tasks
        .into_iter()
        .filter(|task| matches!(&*task.status, "running" | "pending"));
    let running = running.map(|task| model::BackgroundTask {
        description: format!(
            "the background {}: {}",
            task.kind,
            clip(&task.description, 200)
        ),
        is_subagent: task.kind != "shell",
        id: task.id,
        wakes_at: None,
    });
    let single = wake_ups.into_iter().filter(|wake| !wake.recurring);
    let wake_ups = single.map(|wake| model::BackgroundTask {
        description: format!("the wake-up: {}", clip(&wake.prompt, 200)),
        is_subagent: false,
        id: wake.id,
        wakes_at: wake.next_fire_at.and_then(DateTime::from_timestamp_millis),
    });
    running.chain(wake_ups).collect()
}

/// The input of a shell tool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ShellCall {
    pub command: String,
}

impl Payload {
    pub fn parse(stdin: &[u8]) -> serde_json::Result<Self> {
        lenient::parse(stdin)
    }
}

/// Whether `text` reaches the model whole as added context.
pub fn fits_context(text: &str) -> bool {
    text.encode_utf16().count() <= MAX_CONTEXT
}

/// Answers Stop: the turn goes on with `text`. Context is preferred, since the person is shown a
/// block as a problem.
pub fn carry_on(text: &str) -> String {
    if fits_context(text) {
        json!({"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": text}})
            .to_string()
    } else {
        block(text)
    }
}

/// Answers any event with a line for the person. The model does not see it.
pub fn tell_person(text: &str) -> String {
    json!({"systemMessage": text}).to_string()
}

/// Answers PermissionRequest or Elicitation.
pub fn answer(query: &Query, choice: &Choice) -> String {
    let mut outcome = query.outcome(choice);
    let output = match query {
        Query::Permission(_) => json!({"hookEventName": "PermissionRequest", "decision": outcome}),
        Query::Form(_) => {
            outcome["hookEventName"] = "Elicitation".into();
            outcome
        }
    };
    json!({"hookSpecificOutput": output}).to_string()
}

/// At UserPromptExpansion only the person is shown `reason`. At Stop the turn goes on with it.
pub fn block(reason: &str) -> String {
    json!({"decision": "block", "reason": reason}).to_string()
}

/// Answers UserPromptExpansion: the command runs, with `context` for the model and a `notice` for
/// the person.
pub fn expand(context: &str, notice: &str) -> String {
    let output = json!({"hookEventName": "UserPromptExpansion", "additionalContext": context});
    json!({"systemMessage": notice, "hookSpecificOutput": output}).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::claude::fixture;

    fn events(name: &str) -> Vec<HookEvent> {
        let read = |line: &str| {
            let payload = Payload::parse(line.as_bytes()).unwrap();
            let sent = serde_json::to_vec(&payload).unwrap();
            assert_eq!(Payload::parse(&sent).unwrap(), payload);
            payload.event
        };
        let text = fixture(&format!("hooks/{name}.jsonl"));
        text.lines().map(read).collect()
    }

    #[test]
    fn every_captured_payload_is_read_and_survives_the_socket() {
        let seen = |name, wanted: fn(&HookEvent) -> bool| {
            assert!(events(name).iter().any(wanted), "{name}");
        };
        let failures = fixture("hooks/api-errors.jsonl");
        let billing = failures.lines().find(|line| line.contains("billing_error"));
        let billing = Payload::parse(billing.unwrap().as_bytes()).unwrap();
        assert_eq!(billing.event, HookEvent::StopFailure);
        seen(
            "inbox-permissions-questions",
            |event| matches!(event, HookEvent::PermissionRequest(p) if p.is_question()),
        );
        seen(
            "plugin-command",
            |event| matches!(event, HookEvent::UserPromptExpansion { command_args, .. } if command_args.contains("$(id)")),
        );
        seen("rewake-bypass-mode", |event| {
            matches!(event, HookEvent::UserPromptSubmit { .. })
        });
        seen("single-events", |event| *event == HookEvent::Other);
        seen(
            "stop-blocks-interrupts",
            |event| matches!(event, HookEvent::Interrupt { source } if source == "user"),
        );
        seen(
            "tasks-subagent-clear-resume",
            |event| matches!(event, HookEvent::Stop { background_tasks, .. } if !background_tasks.is_empty()),
        );
        seen("usage-limit", |event| {
            matches!(event, HookEvent::SessionStart)
        });
    }

    #[test]
    fn half_an_emoji_does_not_hide_a_stop() {
        let stop = r#"{"session_id": "s", "hook_event_name": "Stop",
                       "last_assistant_message": "done \ud83d"}"#;
        let event = Payload::parse(stop.as_bytes()).unwrap().event;
        assert!(
            matches!(event, HookEvent::Stop { last_assistant_message: text, .. } if text == "done �")
        );
    }

    #[test]
    fn a_task_that_has_yet_to_start_is_waited_for() {
        let task = |status: &str| ReportedTask {
            id: status.into(),
            status: status.into(),
            ..ReportedTask::default()
        };
        let tasks = ["pending", "running", "completed"].map(task);
        let waited_for = background(tasks.into(), vec![]).into_iter();
        assert!(waited_for.map(|task| task.id).eq(["pending", "running"]));
    }

    #[test]
    fn a_text_too_long_for_context_goes_as_a_block() {
        assert!(carry_on(&"é".repeat(MAX_CONTEXT)).contains("additionalContext"));
        assert!(carry_on(&"🦀".repeat(MAX_CONTEXT)).starts_with(r#"{"decision":"block""#));
    }
}
