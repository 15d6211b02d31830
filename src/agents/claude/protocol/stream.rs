//! The headless protocol: one JSON object a line, each way. Lines here have no newline.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::query::{Form, Permission, Query};
use crate::agents::claude::lenient;
use crate::agents::claude::price::ModelTotal;
use crate::model::queue::Window;
use crate::model::{Choice, Time};

/// The flags that make Claude Code speak it, and ask us about permissions.
pub const FLAGS: [&str; 8] = [
    "--print",
    "--input-format",
    "stream-json",
    "--output-format",
    "stream-json",
    "--verbose",
    "--permission-prompt-tool",
    "stdio",
];

/// The windows that every model draws on. Any other is an allowance of particular models.
const SHARED_WINDOWS: [&str; 2] = ["five_hour", "seven_day"];

pub fn user(text: &str) -> String {
    json!({"type": "user", "message": {"role": "user", "content": text}}).to_string()
}

pub fn interrupt(request_id: &str) -> String {
    let request = json!({"subtype": "interrupt"});
    json!({"type": "control_request", "request_id": request_id, "request": request}).to_string()
}

/// Answers [`StreamLine::Asked`].
pub fn answer(request_id: &str, query: &Query, choice: &Choice) -> String {
    let outcome = query.outcome(choice);
    let response = json!({"subtype": "success", "request_id": request_id, "response": outcome});
    json!({"type": "control_response", "response": response}).to_string()
}

/// Answers a request that nobody can be asked.
pub fn failure(request_id: &str, why: &str) -> String {
    let response = json!({"subtype": "error", "request_id": request_id, "error": why});
    json!({"type": "control_response", "response": response}).to_string()
}

/// A query that a headless session has made on its pipe.
#[derive(Clone, Debug, PartialEq)]
pub struct PipeRequest {
    pub id: String,
    pub query: Query,
    /// A subagent may work on in the background, and ask, after the turn has ended.
    pub is_subagents: bool,
}

/// Claude Code's own count of a conversation's requests. It has some that no transcript shows.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Totals {
    pub session_id: String,
    #[serde(rename = "modelUsage")]
    pub by_model: BTreeMap<String, ModelTotal>,
}

/// How a subscription stands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subscription {
    pub windows: Vec<Window>,
    /// Until when its requests are paid for, because a window is used up.
    pub extra_usage_until: Option<Time>,
}

/// What a line of a headless session's output means to us.
#[derive(Clone, Debug, PartialEq)]
pub enum StreamLine {
    TurnBegan,
    Asked(Box<PipeRequest>),
    /// The session waits for an answer to a request that we cannot read.
    Unsupported {
        request_id: String,
    },
    /// A request no longer needs an answer.
    Withdrawn {
        request_id: String,
    },
    /// The transcript tells how.
    TurnEnded(Totals),
    /// It follows each reply of the API to a subscription, and never one to a key.
    Usage(Subscription),
    /// Auto mode's check is out of reach for good. The transcript does not keep this.
    NoSafetyCheck,
    Other,
}

impl StreamLine {
    pub fn parse(line: &str) -> Self {
        let known = lenient::parse(line).ok();
        match known.as_ref() {
            Some(line) => Self::known(line).unwrap_or(Self::Other),
            // It is a piece of a line that was too long to read whole. Within a string, quotes are escaped.
            None if line.contains(r#""type":"result""#) => Self::TurnEnded(Totals::default()),
            None => Self::Other,
        }
    }

    fn known(line: &Value) -> Option<Self> {
        let text = |name: &str| line[name].as_str().map(String::from);
        Some(match line["type"].as_str()? {
            "system" if line["subtype"] == "init" => Self::TurnBegan,
            "system" if line["tag"] == "auto_mode_no_server_check" => Self::NoSafetyCheck,
            "control_request" => Self::request(text("request_id")?, &line["request"]),
            "control_cancel_request" => Self::Withdrawn {
                request_id: text("request_id")?,
            },
            "result" => Self::TurnEnded(Totals::deserialize(line).unwrap_or_default()),
            "rate_limit_event" => {
                let info = &line["rate_limit_info"];
                let windows = SHARED_WINDOWS.map(|name| window(&info["unifiedWindows"][name]));
                Self::Usage(Subscription {
                    windows: windows.into_iter().flatten().collect(),
                    extra_usage_until: reset(info).filter(|_| info["isUsingOverage"] == true),
                })
            }
            _ => return None,
        })
    }

    fn request(id: String, request: &Value) -> Self {
        let query = match request["subtype"].as_str() {
            Some("can_use_tool") => Permission::deserialize(request).map(Query::Permission).ok(),
            Some("elicitation") => Form::deserialize(request).map(Query::Form).ok(),
            // It goes to every client, and one that cannot show it must leave it to the others.
            Some("request_user_dialog") => return Self::Other,
            _ => None,
        };
        let Some(query) = query else {
            return Self::Unsupported { request_id: id };
        };
        Self::Asked(Box::new(PipeRequest {
            id,
            query,
            is_subagents: request["agent_id"].is_string(),
        }))
    }
}

fn window(reported: &Value) -> Option<Window> {
    Some(Window {
        used_percent: (reported["utilization"].as_f64()? * 100.0).round() as u32,
        resets_at: reset(reported)?,
    })
}

fn reset(reported: &Value) -> Option<Time> {
    Time::from_timestamp_secs(reported["resetsAt"].as_i64()?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::claude::fixture;

    fn captured(direction: &str) -> Vec<String> {
        let text = fixture("stream.jsonl");
        let lines = text.lines().map(|line| line.parse::<Value>().unwrap());
        let ours = lines.filter(|line| line["dir"] == direction);
        ours.map(|line| line["msg"].to_string()).collect()
    }

    #[test]
    fn we_write_what_the_real_program_accepted() {
        let asked = captured("out")
            .into_iter()
            .find_map(|line| match StreamLine::parse(&line) {
                StreamLine::Asked(request) => Some(request),
                _ => None,
            });
        let PipeRequest { id, query, .. } = *asked.unwrap();
        assert!(query.describe().contains("command: touch x"));
        let refusal = answer(&id, &query, &Choice::Deny(Some("Nobody is here.".into())));
        for line in [user("hi"), refusal, interrupt("i1")] {
            assert!(captured("in").contains(&line), "{line}");
        }
    }

    #[test]
    fn one_models_allowance_is_no_window_of_the_account() {
        let used = |share: f64| json!({"utilization": share, "resetsAt": 1});
        let windows = json!({
            "five_hour": used(0.1), "seven_day": used(0.3), "seven_day_overage_included": used(0.95),
        });
        let line =
            json!({"type": "rate_limit_event", "rate_limit_info": {"unifiedWindows": windows}});
        let StreamLine::Usage(subscription) = StreamLine::parse(&line.to_string()) else {
            panic!("it is no report of usage");
        };
        let percents = subscription
            .windows
            .iter()
            .map(|window| window.used_percent);
        assert!(percents.eq([10, 30]) && subscription.extra_usage_until.is_none());
    }

    #[test]
    fn half_an_emoji_does_not_hide_a_request() {
        let line = r#"{"type": "control_request", "request_id": "1", "request": {"subtype":
            "can_use_tool", "tool_name": "Bash", "input": {"command": "echo \ud83d"}}}"#;
        assert_eq!(
            StreamLine::parse(line),
            StreamLine::parse(&line.replace(r"\ud83d", "�"))
        );
        assert_ne!(StreamLine::parse(line), StreamLine::Other);
    }

    #[test]
    fn a_denied_interrupted_or_failed_turn_ends_like_any_other() {
        let lines = captured("out");
        let outputs = lines.iter().map(|line| StreamLine::parse(line));
        let edges: Vec<_> = outputs
            .filter(|output| matches!(output, StreamLine::TurnBegan | StreamLine::TurnEnded(_)))
            .collect();
        assert_eq!(edges.len(), 8);
        assert!(
            edges
                .chunks(2)
                .all(|turn| matches!(turn, [StreamLine::TurnBegan, StreamLine::TurnEnded(_)]))
        );
    }
}
