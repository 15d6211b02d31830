//! The built-in scripted agent, standing in for a headless Claude Code.

use serde_json::Value;

use super::sandbox::WATCHDOG;
use super::{Sandbox, json_lines};

impl Sandbox {
    /// Sessions launched from now on play `steps`. `src/demo/agent/script.rs` lists the kinds.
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
