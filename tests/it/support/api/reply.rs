//! One scripted answer, and how it goes over the wire.

use std::io;
use std::thread::sleep;
use std::time::Duration;

use chrono::Utc;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::support::http::{Chunks, Response};
use crate::support::merge;

#[derive(Clone, Debug)]
pub struct Reply {
    content: Content,
    delay: Duration,
    pace: Pace,
    sticky: bool,
    used_percent: Option<u32>,
    is_extra_usage: bool,
    is_found_safe: bool,
    usage: Value,
}

#[derive(Clone, Debug)]
enum Content {
    Text(String),
    Tool { name: String, input: Value },
    Error { status: u16, message: String },
    UsageLimit { resets_in: u32 },
}

/// What happens after a stream's first words.
#[derive(Clone, Copy, Debug)]
enum Pace {
    Slow { seconds: u32 },
    Hang,
}

impl Reply {
    fn new(content: Content) -> Self {
        Self {
            content,
            delay: Duration::ZERO,
            pace: Pace::Slow { seconds: 0 },
            sticky: false,
            used_percent: None,
            is_extra_usage: false,
            is_found_safe: false,
            usage: json!({"input_tokens": 1000, "output_tokens": 50}),
        }
    }

    /// Words that end the turn.
    pub fn text(text: &str) -> Self {
        Self::new(Content::Text(text.to_owned()))
    }

    pub fn tool(name: &str, input: Value) -> Self {
        let name = name.to_owned();
        Self::new(Content::Tool { name, input })
    }

    pub fn bash(command: &str) -> Self {
        Self::tool("Bash", json!({"command": command}))
    }

    pub fn add_todo(subject: &str) -> Self {
        let input = json!({"subject": subject, "description": subject});
        Self::tool("TaskCreate", input)
    }

    /// Todos count from 1.
    pub fn complete_todo(number: u32) -> Self {
        let input = json!({"taskId": number.to_string(), "status": "completed"});
        Self::tool("TaskUpdate", input)
    }

    pub fn error(status: u16, message: &str) -> Self {
        let message = message.to_owned();
        Self::new(Content::Error { status, message })
    }

    /// A subscription's five-hour limit, which resets that many seconds after it is hit.
    pub fn usage_limit(resets_in: u32) -> Self {
        Self::new(Content::UsageLimit { resets_in })
    }

    /// A stream that starts, then stays open and silent.
    pub fn hang() -> Self {
        let pace = Pace::Hang;
        Self {
            pace,
            ..Self::text("Let me")
        }
    }

    /// Stays in mid-stream for `seconds`, with a ping each second.
    pub fn slow(self, seconds: u32) -> Self {
        let pace = Pace::Slow { seconds };
        Self { pace, ..self }
    }

    /// Sends nothing, not even headers, for `seconds`.
    pub fn delayed(self, seconds: u64) -> Self {
        let delay = Duration::from_secs(seconds);
        Self { delay, ..self }
    }

    /// Says that this much of a subscription's weekly window is used.
    pub fn at_usage(self, percent: u32) -> Self {
        Self {
            used_percent: Some(percent),
            ..self
        }
    }

    /// Says that a subscription's five hours are used up, and that this request was paid for.
    pub fn paid_extra(mut self) -> Self {
        self.is_extra_usage = true;
        self
    }

    /// Lays these fields over its `usage`.
    pub fn using(mut self, usage: Value) -> Self {
        merge(&mut self.usage, usage);
        self
    }

    /// The server's safety check for auto mode passes the call. Otherwise it does not run.
    pub fn found_safe(mut self) -> Self {
        self.is_found_safe = true;
        self
    }

    /// Repeats until another reply is scripted.
    pub fn sticky(self) -> Self {
        let sticky = true;
        Self { sticky, ..self }
    }

    pub(super) fn is_sticky(&self) -> bool {
        self.sticky
    }

    pub(super) fn respond(self, request: &Value) -> Response {
        if self.is_extra_usage {
            let reset = (Utc::now().timestamp() + 9000).to_string();
            let headers = [
                ("status", "rejected"),
                ("reset", &reset),
                ("representative-claim", "five_hour"),
                ("overage-status", "allowed"),
                ("overage-in-use", "true"),
            ];
            return with_usage(self.plain_response(request), &headers);
        }
        let Some(percent) = self.used_percent else {
            return self.plain_response(request);
        };
        let (reset, used) = (Utc::now().timestamp() + 86_400, f64::from(percent) / 100.0);
        let headers = [
            ("status", "allowed"),
            ("7d-reset", &reset.to_string()),
            ("7d-utilization", &used.to_string()),
        ];
        with_usage(self.plain_response(request), &headers)
    }

    fn plain_response(self, request: &Value) -> Response {
        sleep(self.delay);
        let (block, stop_reason) = match self.content {
            Content::Error { status, message } => return error(status, &message),
            Content::UsageLimit { resets_in } => return usage_limit(resets_in),
            Content::Text(text) => (json!({"type": "text", "text": text}), "end_turn"),
            Content::Tool { name, input } => {
                let id = format!("toolu_{}", Uuid::new_v4().simple());
                let block = json!({"type": "tool_use", "id": id, "name": name, "input": input});
                (block, "tool_use")
            }
        };
        let mut message = json!({
            "id": format!("msg_{}", Uuid::new_v4().simple()),
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [block],
            "stop_reason": stop_reason,
            "stop_sequence": null,
            "usage": self.usage,
        });
        if self.is_found_safe {
            let id = message["content"][0]["id"].as_str().unwrap();
            let calls = json!({id: {"type": "evaluated", "outcome": "not_flagged"}});
            let status = json!({"type": "available", "tool_uses": calls});
            message["safeguard_results"] =
                json!([{"type": "dangerous_tool_use", "status": status}]);
        }
        if request["stream"] == true {
            Response::stream(move |chunks| stream(message, self.pace, chunks))
                .header("content-type", "text/event-stream")
        } else {
            Response::json(200, &message)
        }
    }
}

fn error(status: u16, message: &str) -> Response {
    let kind = match status {
        400 => "invalid_request_error",
        401 => "authentication_error",
        403 => "permission_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        _ => "api_error",
    };
    let body = json!({"type": "error", "error": {"type": kind, "message": message}});
    Response::json(status, &body)
}

fn usage_limit(resets_in: u32) -> Response {
    let reset = (Utc::now().timestamp() + i64::from(resets_in)).to_string();
    let headers = [
        ("status", "rejected"),
        ("reset", &reset),
        ("representative-claim", "five_hour"),
        ("5h-status", "rejected"),
        ("5h-reset", &reset),
        ("5h-utilization", "1.0"),
        ("overage-status", "rejected"),
        ("overage-disabled-reason", "org_level_disabled"),
    ];
    let refusal = error(429, "This request would exceed your account's rate limit.");
    with_usage(refusal, &headers)
}

fn with_usage(response: Response, headers: &[(&str, &str)]) -> Response {
    headers.iter().fold(response, |response, (name, value)| {
        response.header(&format!("anthropic-ratelimit-unified-{name}"), value)
    })
}

fn stream(mut message: Value, pace: Pace, chunks: &mut Chunks<'_>) -> io::Result<()> {
    let mut block = std::mem::replace(&mut message["content"], json!([]))[0].take();
    let mut ending = json!({
        "delta": {"stop_reason": message["stop_reason"].take(), "stop_sequence": null},
        "usage": {"output_tokens": message["usage"]["output_tokens"]},
    });
    if let Some(results) = message.as_object_mut().unwrap().remove("safeguard_results") {
        ending["delta"]["safeguard_results"] = results;
    }
    let delta = if block["type"] == "text" {
        json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))})
    } else {
        let input = std::mem::replace(&mut block["input"], json!({}));
        json!({"type": "input_json_delta", "partial_json": input.to_string()})
    };
    event(chunks, "message_start", json!({"message": message}))?;
    let start = json!({"index": 0, "content_block": block});
    event(chunks, "content_block_start", start)?;
    let delta = json!({"index": 0, "delta": delta});
    event(chunks, "content_block_delta", delta)?;
    let Pace::Slow { seconds } = pace else {
        return chunks.hang();
    };
    for _ in 0..seconds {
        sleep(Duration::from_secs(1));
        event(chunks, "ping", json!({}))?;
    }
    event(chunks, "content_block_stop", json!({"index": 0}))?;
    event(chunks, "message_delta", ending)?;
    event(chunks, "message_stop", json!({}))
}

fn event(chunks: &mut Chunks<'_>, kind: &str, mut data: Value) -> io::Result<()> {
    data["type"] = kind.into();
    chunks.send(&format!("event: {kind}\ndata: {data}\n\n"))
}
