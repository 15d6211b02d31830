//! The built-in scripted agent, standing in for a headless Claude Code.

use serde_json::{Value, json};

use super::sandbox::WATCHDOG;
use super::{Sandbox, json_lines};

/// A step that runs these shell commands.
pub fn shell(commands: &str) -> Value {
    json!({"run": ["sh", "-c", commands]})
}

/// A step that ends the turn with these words.
pub fn reply(text: &str) -> Value {
    json!({"reply": text})
}

impl Sandbox {
    pub fn with_agent(steps: Value) -> Self {
        let mut sandbox = Self::new();
        sandbox.script_agent(steps);
        sandbox
    }

    /// Sessions launched from now on play `steps`. `src/agents/scripted/script.rs` lists the kinds.
    pub fn script_agent(&mut self, steps: Value) {
        for progress in ["script.json.played", "script.json.heard"] {
            self.write(self.root.join(progress), "");
        }
        let script = self.write(self.root.join("script.json"), steps.to_string());
        self.set_env("WATCHDOG_CLAUDE_BIN", WATCHDOG)
            .set_env("WATCHDOG_DEMO_SCRIPT", script);
    }

    /// Each prompt that the agent has taken up, and each answer to a request for permission.
    pub fn agent_heard(&self) -> Vec<String> {
        let lines = json_lines(&self.read(self.root.join("script.json.heard")));
        let text = |line: &Value| line.as_str().unwrap().to_owned();
        lines.iter().map(text).collect()
    }
}
