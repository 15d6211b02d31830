//! A scripted Responses API, as Codex uses it. It refuses what the real one refuses.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use uuid::Uuid;

use super::http::{Request, Response, Server};
use super::{Api, wait_for};

/// One response of the model. It costs a cent at the rates of `gpt-6.3-astra`.
#[derive(Clone)]
pub enum Step {
    /// Words that end the turn.
    Say(String),
    /// The same, after this many seconds in which only the stream shows life.
    Think(u32),
    /// The same, with word that this much of the five-hour window is used.
    AtUsage(u32),
    /// JavaScript that calls tools, which is how the model calls most of them.
    Script(String),
    /// A tool that is offered directly.
    Tool(&'static str, Value),
    Error(u16, &'static str),
    /// The five-hour window is used up for this many seconds.
    Limit(i64),
    Hang,
}

impl Step {
    pub fn say(text: &str) -> Self {
        Self::Say(text.into())
    }

    pub fn call(tool: &str, input: Value) -> Self {
        Self::Script(format!("text(await tools.{tool}({input}))"))
    }

    pub fn shell(command: &str) -> Self {
        Self::call(
            "exec_command",
            json!({"cmd": command, "yield_time_ms": 30_000}),
        )
    }

    /// A command that asks to leave the sandbox.
    pub fn escalated(command: &str) -> Self {
        let input = json!({"cmd": command, "sandbox_permissions": "require_escalated", "justification": "It must"});
        Self::call("exec_command", input)
    }

    fn respond(self) -> Response {
        let id = Uuid::new_v4().simple().to_string();
        let message = |text: &str| {
            let content = json!([{"type": "output_text", "text": text}]);
            json!({"type": "message", "id": format!("msg_{id}"), "role": "assistant", "phase": "final_answer", "content": content})
        };
        match self {
            Self::Say(text) => stream(Some(message(&text)), 0),
            Self::Think(seconds) => stream(Some(message("Done.")), seconds),
            Self::AtUsage(percent) => {
                with_window(stream(Some(message("Done.")), 0), percent, 10_000)
            }
            Self::Script(input) => stream(
                Some(
                    json!({"type": "custom_tool_call", "call_id": id, "namespace": "functions", "name": "exec", "input": input}),
                ),
                0,
            ),
            Self::Tool(name, input) => stream(
                Some(
                    json!({"type": "function_call", "call_id": id, "namespace": "functions", "name": name, "arguments": input.to_string()}),
                ),
                0,
            ),
            Self::Error(status, code) => Response::json(
                status,
                &json!({"error": {"type": code, "code": code, "message": "Scripted"}}),
            ),
            Self::Limit(seconds) => with_window(
                Self::Error(429, "usage_limit_reached").respond(),
                100,
                seconds,
            ),
            Self::Hang => stream(None, 0),
        }
    }
}

fn with_window(response: Response, percent: u32, resets_in: i64) -> Response {
    response
        .header("x-codex-primary-used-percent", percent)
        .header("x-codex-primary-window-minutes", 300)
        .header(
            "x-codex-primary-reset-at",
            chrono::Utc::now().timestamp() + resets_in,
        )
}

fn stream(item: Option<Value>, seconds: u32) -> Response {
    let body = Response::stream(move |chunks| {
        let id = Uuid::new_v4().to_string();
        let event = |event: Value| format!("data: {event}\n\n");
        chunks.send(&event(
            json!({"type": "response.created", "response": {"id": id}}),
        ))?;
        let Some(item) = item else {
            return chunks.hang();
        };
        for _ in 0..seconds * 4 {
            std::thread::sleep(Duration::from_millis(250));
            chunks.send(&event(
                json!({"type": "response.in_progress", "response": {"id": id}}),
            ))?;
        }
        chunks.send(&event(
            json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        ))?;
        let usage = json!({"input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050});
        chunks.send(&event(
            json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
        ))
    });
    body.header("content-type", "text/event-stream")
}

/// One request to the model.
#[derive(Clone)]
pub struct Prompt {
    pub at: Instant,
    pub thread: String,
    /// The whole conversation, as JSON text.
    pub input: String,
}

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    prompts: Vec<Prompt>,
}

pub struct Responses {
    server: Server,
    script: Arc<Mutex<Script>>,
}

impl Responses {
    /// When the steps run out, the model says "Done.". A request to compact takes a step too.
    pub fn start(steps: impl IntoIterator<Item = Step>) -> Self {
        let script = Arc::<Mutex<Script>>::default();
        let shared = Arc::clone(&script);
        let server = Server::start(move |request| match request.path.as_str() {
            "/v1/alpha/search" => Response::json(200, &json!({"output": "Nothing was found."})),
            _ => next_step(request, &shared).respond(),
        });
        let responses = Self { server, script };
        responses.script(steps);
        responses
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn script(&self, steps: impl IntoIterator<Item = Step>) {
        self.script.lock().unwrap().steps.extend(steps);
    }

    pub fn prompts(&self) -> Vec<Prompt> {
        self.script.lock().unwrap().prompts.clone()
    }

    /// Waits for the request at `index`, counted from 0.
    #[track_caller]
    pub fn wait_for_prompt(&self, index: usize) -> Prompt {
        wait_for(&format!("request {index} to Codex's model"), || {
            self.script.lock().unwrap().prompts.get(index).cloned()
        })
    }

    pub fn saw(&self, text: &str) -> bool {
        self.prompts()
            .iter()
            .any(|prompt| prompt.input.contains(text))
    }

    pub fn threads(&self) -> usize {
        let mut prompts = self.prompts();
        prompts.dedup_by_key(|prompt| prompt.thread.clone());
        prompts.len()
    }
}

fn next_step(request: &Request, script: &Mutex<Script>) -> Step {
    let body = request.json();
    if (request.method.as_str(), request.path.as_str()) != ("POST", "/v1/responses") {
        return Step::Error(404, "not_found");
    }
    if request.header("authorization") != Some(&format!("Bearer {}", Api::KEY)) {
        return Step::Error(401, "invalid_api_key");
    }
    if !body["model"].is_string() || !body["input"].is_array() {
        return Step::Error(400, "invalid_request_error");
    }
    // A terminal has the thread given a title.
    let about = request.header("x-codex-turn-metadata").unwrap_or("{}");
    let source = serde_json::from_str::<Value>(about).unwrap()["thread_source"].take();
    if !source.is_null() && source != "user" && source != "subagent" {
        return Step::say("A title");
    }
    let mut script = script.lock().unwrap();
    script.prompts.push(Prompt {
        at: request.at,
        thread: request.header("thread-id").unwrap_or_default().into(),
        input: body["input"].to_string(),
    });
    (script.steps.pop_front()).unwrap_or_else(|| Step::say("Done."))
}
