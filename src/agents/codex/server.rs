//! `codex app-server`: JSON-RPC on its pipes, one object a line.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::process::ChildStdout;
use tokio::sync::mpsc;

use super::flags::Overrides;
use super::{settings, text_of};
use crate::agents::Launch;
use crate::agents::memory::lock;
use crate::agents::pipes::{Lines, Pipes};
use crate::model::text::clip;
use crate::model::{Env, Lead, Process, Refusal};

/// A thread starts only after the person's MCP servers have.
const CALL_TIMEOUT: Duration = Duration::from_secs(90);

/// How to start the lead's Codex, in its folder. Were it given that folder as a parameter, Codex
/// would mark it as trusted in the person's config.
pub fn launch(
    lead: &Lead,
    env: &Env,
    verb: &[&str],
    overrides: &Overrides,
) -> Result<Launch, Refusal> {
    let mut env = settings::launch_env(env);
    if settings::folder(&env).ok().as_ref() != Some(&lead.config_dir) {
        env.insert(
            "CODEX_HOME".into(),
            lead.config_dir.to_string_lossy().into(),
        );
    }
    let verb = verb.iter().map(ToString::to_string);
    Ok(Launch {
        agent: lead.agent,
        program: settings::program(&env)?,
        arguments: verb.chain(overrides.arguments()).collect(),
        folder: lead.folder.clone(),
        env,
        after: None,
    })
}

/// What we write to a Codex. Dropping it ends that Codex, even in a turn.
pub struct Input {
    lines: mpsc::Sender<String>,
    calls: u64,
    /// The last line on its stderr.
    complaint: Arc<Mutex<String>>,
}

impl Input {
    pub fn write(&self, message: &Value) -> Result<(), String> {
        let written = self.lines.try_send(message.to_string());
        written.map_err(|_| "it has stopped reading its input".into())
    }

    /// Gives the id that the response will bear, which begins with the method.
    pub fn request(&mut self, method: &str, params: Value) -> Result<String, String> {
        self.calls += 1;
        let id = format!("{method} {}", self.calls);
        self.write(&json!({"id": id, "method": method, "params": params}))?;
        Ok(id)
    }

    pub fn complaint(&self) -> String {
        lock(&self.complaint).clone()
    }
}

/// What a Codex writes to us.
pub struct Output(Lines<ChildStdout>);

impl Output {
    /// `None` once it has gone.
    pub async fn next(&mut self) -> Option<Value> {
        Some(serde_json::from_str(&self.0.next().await?).unwrap_or_default())
    }
}

/// A Codex that has been greeted, and is asked one thing at a time.
pub struct Server {
    pub process: Process,
    pub input: Input,
    pub output: Output,
}

impl Server {
    pub async fn start(how: &Launch) -> Result<Self, String> {
        let Pipes {
            process,
            stdin,
            stdout,
            mut stderr,
        } = Pipes::spawn(how)?;
        let complaint = Arc::<Mutex<String>>::default();
        let latest = Arc::clone(&complaint);
        tokio::spawn(async move {
            while let Some(line) = stderr.next().await {
                if !line.trim().is_empty() {
                    *lock(&latest) = clip(&line, 300);
                }
            }
        });
        let mut server = Self {
            process,
            input: Input {
                lines: stdin,
                calls: 0,
                complaint,
            },
            output: Output(stdout),
        };
        let client = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
        server
            .call("initialize", json!({"clientInfo": client}))
            .await?;
        server.input.write(&json!({"method": "initialized"}))?;
        Ok(server)
    }

    /// Whatever else it says meanwhile is dropped.
    pub async fn call(&mut self, method: &str, params: Value) -> Result<Value, String> {
        let id = self.input.request(method, params)?;
        let response = async {
            loop {
                match self.output.next().await {
                    Some(message) if message["id"] != id => {}
                    response => return response,
                }
            }
        };
        match tokio::time::timeout(CALL_TIMEOUT, response).await {
            Ok(Some(mut response)) if response["error"].is_null() => Ok(response["result"].take()),
            Ok(Some(response)) => Err(clip(text_of(&response["error"]["message"]), 300)),
            Ok(None) => Err(format!("Codex exited: {}", self.input.complaint())),
            Err(_) => Err(format!(
                "Codex did not answer {method} within {CALL_TIMEOUT:?}"
            )),
        }
    }

    /// Its settings as they apply in its folder.
    pub async fn config(&mut self, lead: &Lead) -> Result<Value, String> {
        let mut read = self
            .call("config/read", json!({"cwd": lead.folder}))
            .await?;
        Ok(read["config"].take())
    }
}

pub fn text_input(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}
