//! A scripted Messages API. It refuses what the real one refuses, and answers the rest in order.

mod reply;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Map, Value, json};

use super::http::{Request, Response, Server};
use super::wait_for;
pub use reply::Reply;

/// Offered even when every tool is switched off.
const IDLE_TOOLS: [&str; 2] = ["StructuredOutput", "DeferredToolPlaceholder"];

/// One request to the model.
#[derive(Clone, Debug)]
pub struct Call {
    pub at: Instant,
    pub session_id: String,
    pub body: Value,
}

impl Call {
    /// Whether `text` is anywhere in the conversation.
    pub fn mentions(&self, text: &str) -> bool {
        self.mentions_of(text) > 0
    }

    pub fn mentions_of(&self, text: &str) -> usize {
        let quoted = json!(text).to_string();
        let escaped = &quoted[1..quoted.len() - 1];
        self.body["messages"].to_string().matches(escaped).count()
    }

    /// What is new since the model last spoke, as JSON text.
    pub fn news(&self) -> String {
        let messages = self.body["messages"].as_array().unwrap();
        let news = messages.rsplit(|message| message["role"] == "assistant");
        json!(news.into_iter().next()).to_string()
    }
}

#[derive(Default)]
struct Script {
    replies: VecDeque<Reply>,
    repeating: Option<Reply>,
    cues: Vec<(&'static str, Reply)>,
    calls: Vec<Call>,
}

impl Script {
    fn answer(&mut self, call: Call) -> Option<Reply> {
        let cued = self.cues.iter().find(|(cue, _)| call.news().contains(cue));
        self.calls.push(call);
        if let Some((_, reply)) = cued {
            return Some(reply.clone());
        }
        let reply = self.replies.pop_front().or(self.repeating.take());
        self.repeating = reply.clone().filter(Reply::is_sticky);
        reply
    }
}

pub struct Api {
    server: Server,
    main: Arc<Mutex<Script>>,
    side: Arc<Mutex<Script>>,
}

impl Api {
    /// The only credential accepted, as a key or as a subscription's token.
    pub const KEY: &str = "made-up-credential";

    pub fn start() -> Self {
        let (main, side) = (Arc::default(), Arc::default());
        let scripts = (Arc::clone(&main), Arc::clone(&side));
        let server = Server::start(move |request| route(request, &scripts.0, &scripts.1));
        Self { server, main, side }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Appends replies for the working conversation. When they run out the model says "Done.".
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.main.lock().unwrap().replies.extend(replies);
    }

    /// Gives this reply, ahead of the script, whenever the model has just been told `cue`.
    pub fn on_cue(&self, cue: &'static str, reply: Reply) {
        self.main.lock().unwrap().cues.push((cue, reply));
    }

    /// Appends replies for requests that offer no working tools: titles, summaries, a judge.
    pub fn script_side(&self, replies: impl IntoIterator<Item = Reply>) {
        self.side.lock().unwrap().replies.extend(replies);
    }

    /// The working conversations' requests so far.
    pub fn calls(&self) -> Vec<Call> {
        self.main.lock().unwrap().calls.clone()
    }

    pub fn side_calls(&self) -> Vec<Call> {
        self.side.lock().unwrap().calls.clone()
    }

    pub fn call_count(&self) -> usize {
        self.main.lock().unwrap().calls.len()
    }

    /// Waits for the request at `index`, counted from 0.
    #[track_caller]
    pub fn wait_for_call(&self, index: usize) -> Call {
        wait_for(&format!("request {index} to the model"), || {
            self.main.lock().unwrap().calls.get(index).cloned()
        })
    }

    pub fn model_saw(&self, text: &str) -> bool {
        self.calls().iter().any(|call| call.mentions(text))
    }

    pub(super) fn summary(&self) -> String {
        let line = |(index, call): (usize, &Call)| {
            let news = call.news();
            let end = &news[news.ceil_char_boundary(news.len().saturating_sub(400))..];
            format!("{index} {:.8} ...{end}\n", call.session_id)
        };
        self.calls().iter().enumerate().map(line).collect()
    }
}

fn route(request: &Request, main: &Mutex<Script>, side: &Mutex<Script>) -> Response {
    let body = request.json();
    let reply = match (request.method.as_str(), request.path.as_str()) {
        ("HEAD", _) => return Response::new(200, ""),
        ("POST", "/v1/messages/count_tokens") => {
            return Response::json(200, &json!({"input_tokens": 100}));
        }
        ("POST", "/v1/messages") => {
            refusal(request, &body).unwrap_or_else(|| next_reply(request, &body, main, side))
        }
        _ => Reply::error(404, "Not found"),
    };
    reply.respond(&body)
}

fn refusal(request: &Request, body: &Value) -> Option<Reply> {
    let bearer = request.header("authorization");
    let token = bearer.and_then(|value| value.strip_prefix("Bearer "));
    if request.header("x-api-key").or(token) != Some(Api::KEY) {
        return Some(Reply::error(401, "invalid x-api-key"));
    }
    let version = request.header("anthropic-version");
    let required = [
        ("anthropic-version", version == Some("2023-06-01")),
        ("model", body["model"].is_string()),
        ("max_tokens", body["max_tokens"].is_u64()),
        ("messages", body["messages"][0]["role"].is_string()),
    ];
    let (missing, _) = required.iter().find(|(_, present)| !present)?;
    Some(Reply::error(400, &format!("{missing}: Field required")))
}

fn next_reply(
    request: &Request,
    body: &Value,
    main: &Mutex<Script>,
    side: &Mutex<Script>,
) -> Reply {
    let session_id = request.header("x-claude-code-session-id");
    let call = Call {
        at: request.at,
        session_id: session_id.unwrap_or_default().to_owned(),
        body: body.clone(),
    };
    let mut tools = body["tools"].as_array().into_iter().flatten();
    if tools.any(|tool| !IDLE_TOOLS.iter().any(|idle| tool["name"] == *idle)) {
        let scripted = main.lock().unwrap().answer(call);
        scripted.unwrap_or_else(|| Reply::text("Done."))
    } else {
        let scripted = side.lock().unwrap().answer(call);
        let schema = &body["output_config"]["format"]["schema"];
        scripted.unwrap_or_else(|| Reply::text(&example_of(schema).to_string()))
    }
}

/// The least that satisfies a JSON Schema, for side requests that no test cares about.
fn example_of(schema: &Value) -> Value {
    match schema["type"].as_str() {
        Some("object") => {
            let properties = schema["properties"].as_object().into_iter().flatten();
            let fields = properties.map(|(name, schema)| (name.clone(), example_of(schema)));
            fields.collect::<Map<_, _>>().into()
        }
        Some("array") => json!([]),
        Some("boolean") => json!(true),
        Some("number" | "integer") => json!(0),
        _ => json!("Test"),
    }
}
