//! The Messages API as the judge meets it. It refuses what the real one is documented to refuse.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::http::{Request, Response, Server};
use crate::support::merge;

pub const KEY: &str = "made-up-judge-key-0123";
/// What the `usage` of every [`message`] comes to at Haiku's prices.
pub const COST: f64 = 0.000_15;

/// A key of the whole organization, with which each request must name its workspace.
pub const WIDE_KEY: &str = "made-up-organization-key";
pub const WORKSPACE: &str = "wrkspc_01";
/// It refuses `effort`.
pub const OLD_MODEL: &str = "claude-haiku-4-5-20251001";

const MODELS: [&str; 4] = [
    "claude-haiku-5-5",
    "claude-sonnet-5-6",
    "claude-opus-5-6",
    OLD_MODEL,
];
const FIELDS: [&str; 5] = ["model", "max_tokens", "system", "messages", "output_config"];
const KEYWORDS: &str = "type properties required additionalProperties enum items description";

/// `respond` is given the number of good requests before this one.
pub fn serve(respond: impl Fn(usize) -> Response + Send + Sync + 'static) -> Server {
    let served = AtomicUsize::new(0);
    Server::start(move |request| {
        refusal(request).unwrap_or_else(|| respond(served.fetch_add(1, Ordering::Relaxed)))
    })
}

/// A confident `continue`, overlaid with `patch`.
pub fn verdict(patch: Value) -> Value {
    let mut verdict = json!({
        "action": "continue", "reasoning": "It is routine.", "command": "Yes, go on.",
        "skill": null, "confidence": 0.9, "estimatedImpact": "low",
    });
    merge(&mut verdict, patch);
    verdict
}

pub fn answer(patch: Value) -> Response {
    message(&verdict(patch).to_string(), "end_turn")
}

pub fn message(text: &str, stop_reason: &str) -> Response {
    let thinking = json!({"type": "thinking", "thinking": "", "signature": "c2ln"});
    let message = json!({
        "id": "msg_1", "type": "message", "role": "assistant", "model": MODELS[0],
        "content": [thinking, {"type": "text", "text": text}], "stop_reason": stop_reason,
        "usage": {
            "input_tokens": 1000, "output_tokens": 100,
            "cache_creation_input_tokens": null, "cache_read_input_tokens": null,
        },
    });
    Response::json(200, &message)
}

pub fn error(status: u16, message: &str) -> Response {
    let error = json!({"type": "api_error", "message": message});
    Response::json(status, &json!({"type": "error", "error": error}))
}

fn refusal(request: &Request) -> Option<Response> {
    let body = request.json();
    let is_count = request.path == "/v1/messages/count_tokens";
    if request.method != "POST" || !is_count && request.path != "/v1/messages" {
        return Some(error(404, "Not found"));
    }
    let key = request.header("x-api-key");
    if key != Some(KEY) && key != Some(WIDE_KEY) {
        return Some(error(401, "invalid x-api-key"));
    }
    if !MODELS.iter().any(|model| body["model"] == *model) {
        return Some(error(404, &format!("model: {}", body["model"])));
    }
    let mut fields = body.as_object()?.keys();
    let last = body["messages"].as_array().and_then(|all| all.last());
    let format = &body["output_config"]["format"];
    let version = request.header("anthropic-version");
    let rules = [
        ("anthropic-version", version == Some("2023-06-01")),
        (
            "workspace",
            key == Some(KEY) || request.header("anthropic-workspace-id") == Some(WORKSPACE),
        ),
        (
            "effort",
            body["model"] != OLD_MODEL || body["output_config"]["effort"].is_null(),
        ),
        ("field", fields.all(|field| FIELDS.contains(&&**field))),
        ("max_tokens", body["max_tokens"].is_u64() != is_count),
        ("prefill", last.is_some_and(|last| last["role"] == "user")),
        (
            "format",
            format.is_null() || format["type"] == "json_schema",
        ),
        (
            "schema",
            format.is_null() || is_supported(&format["schema"]),
        ),
    ];
    let (broken, _) = rules.iter().find(|(_, holds)| !holds)?;
    Some(error(400, &format!("invalid {broken}")))
}

fn is_supported(schema: &Value) -> bool {
    let is_known = |key: &String| KEYWORDS.split(' ').any(|known| known == key);
    let properties = schema["properties"].as_object().into_iter().flatten();
    schema
        .as_object()
        .is_some_and(|fields| fields.keys().all(is_known))
        && (schema["type"] != "object" || schema["additionalProperties"] == false)
        && properties.map(|(_, schema)| schema).all(is_supported)
}
