//! The headless protocol: one JSON object a line, each way. Lines here have no newline.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Permission, Ruling};
use crate::model::Time;
use crate::model::queue::Window;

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

pub fn user(text: &str) -> String {
    json!({"type": "user", "message": {"role": "user", "content": text}}).to_string()
}

pub fn interrupt(request_id: &str) -> String {
    let request = json!({"subtype": "interrupt"});
    json!({"type": "control_request", "request_id": request_id, "request": request}).to_string()
}

/// Answers [`Output::Permission`].
pub fn ruling(request_id: &str, request: &Permission, ruling: &Ruling) -> String {
    let decision = request.decision(ruling);
    let response = json!({"subtype": "success", "request_id": request_id, "response": decision});
    json!({"type": "control_response", "response": response}).to_string()
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    TurnBegan,
    Permission {
        request_id: String,
        request: Permission,
    },
    /// A permission request no longer needs an answer.
    Withdrawn {
        request_id: String,
    },
    /// The transcript tells how.
    TurnEnded,
    /// It follows each reply of the API to a subscription, and never one to a key.
    Usage(Vec<Window>),
    Other,
}

impl Output {
    pub fn parse(line: &str) -> Self {
        let known = serde_json::from_str(line).ok();
        match known.as_ref() {
            Some(line) => Self::known(line).unwrap_or(Self::Other),
            // It is a piece of a line that was too long to read whole. Within a string, quotes are escaped.
            None if line.contains(r#""type":"result""#) => Self::TurnEnded,
            None => Self::Other,
        }
    }

    fn known(line: &Value) -> Option<Self> {
        let text = |name: &str| line[name].as_str().map(String::from);
        Some(match line["type"].as_str()? {
            "system" if line["subtype"] == "init" => Self::TurnBegan,
            "control_request" if line["request"]["subtype"] == "can_use_tool" => Self::Permission {
                request_id: text("request_id")?,
                request: Permission::deserialize(&line["request"]).ok()?,
            },
            "control_cancel_request" => Self::Withdrawn {
                request_id: text("request_id")?,
            },
            "result" => Self::TurnEnded,
            "rate_limit_event" => {
                let windows = line["rate_limit_info"]["unifiedWindows"].as_object()?;
                Self::Usage(windows.values().filter_map(window).collect())
            }
            _ => return None,
        })
    }
}

fn window(reported: &Value) -> Option<Window> {
    Some(Window {
        used_percent: (reported["utilization"].as_f64()? * 100.0).round() as u32,
        resets_at: Time::from_timestamp_secs(reported["resetsAt"].as_i64()?)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::claude::fixture;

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
            .find_map(|line| match Output::parse(&line) {
                Output::Permission {
                    request_id,
                    request,
                } => Some((request_id, request)),
                _ => None,
            });
        let (id, request) = asked.unwrap();
        assert_eq!(request.tool_input["command"], "touch x");
        let refusal = ruling(&id, &request, &Ruling::Deny("Nobody is here.".into()));
        for line in [user("hi"), refusal, interrupt("i1")] {
            assert!(captured("in").contains(&line), "{line}");
        }
    }

    #[test]
    fn a_denied_interrupted_or_failed_turn_ends_like_any_other() {
        let lines = captured("out");
        let outputs = lines.iter().map(|line| Output::parse(line));
        let edges: Vec<_> = outputs
            .filter(|output| matches!(output, Output::TurnBegan | Output::TurnEnded))
            .collect();
        assert_eq!(edges.len(), 8);
        assert!(
            edges
                .chunks(2)
                .all(|turn| turn == [Output::TurnBegan, Output::TurnEnded])
        );
    }
}
