//! The headless protocol: one JSON object a line, each way. Lines here have no newline.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Permission, Ruling};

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
    /// A turn begins.
    Init {
        session_id: String,
    },
    Permission {
        request_id: String,
        request: Permission,
    },
    /// A permission request no longer needs an answer.
    Withdrawn {
        request_id: String,
    },
    /// A turn is over; the transcript tells how. The cost is that of the whole process.
    Result {
        is_error: bool,
        total_cost_usd: f64,
    },
    Other,
}

impl Output {
    pub fn parse(line: &str) -> Self {
        let known = serde_json::from_str(line).ok();
        known.as_ref().and_then(Self::known).unwrap_or(Self::Other)
    }

    fn known(line: &Value) -> Option<Self> {
        let text = |name: &str| line[name].as_str().map(String::from);
        Some(match line["type"].as_str()? {
            "system" if line["subtype"] == "init" => Self::Init {
                session_id: text("session_id")?,
            },
            "control_request" if line["request"]["subtype"] == "can_use_tool" => Self::Permission {
                request_id: text("request_id")?,
                request: Permission::deserialize(&line["request"]).ok()?,
            },
            "control_cancel_request" => Self::Withdrawn {
                request_id: text("request_id")?,
            },
            "result" => Self::Result {
                is_error: line["is_error"] == true,
                total_cost_usd: line["total_cost_usd"].as_f64().unwrap_or_default(),
            },
            _ => return None,
        })
    }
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
    fn an_api_error_is_a_failed_result_although_its_subtype_says_success() {
        let failed = captured("out")
            .into_iter()
            .filter_map(|line| match Output::parse(&line) {
                Output::Result { is_error, .. } => Some(is_error),
                _ => None,
            });
        assert!(failed.eq([false, false, true, true]));
    }
}
