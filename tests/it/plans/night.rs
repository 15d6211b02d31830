//! A run of a plan, with the scripted agent.

use crate::support::{Outcome, Sandbox, reply, shell};

/// Lets a turn say `tick WORDS` to tick the boxes of `$PLAN` that hold those words.
const TICK: &str = r#"tick() { sed -i.bak "/$1/s/\[ \]/[x]/" "$PLAN"; rm "$PLAN.bak"; }"#;

/// A plan that is not committed, and an agent that runs some shell commands in each turn.
pub struct Night {
    pub sandbox: Sandbox,
    file: &'static str,
}

impl Night {
    pub fn new(file: &'static str, plan: &str, turns: &[&str]) -> Self {
        let turn = |commands: &&str| {
            let script = format!("set -e; PLAN={file}; {TICK}; {commands}");
            [shell(&script), reply("It is in.")]
        };
        let sandbox = Sandbox::with_agent(turns.iter().flat_map(turn).collect());
        sandbox.write(file, plan);
        Self { sandbox, file }
    }

    #[track_caller]
    pub fn run(&self, flags: &[&str]) -> Outcome {
        let run = ["run", "--headless", "--name", "shop", "--plan", self.file];
        self.sandbox.run(&[&run, flags].concat())
    }

    pub fn heard(&self) -> Vec<String> {
        self.sandbox.agent_heard()
    }

    /// Each as `level kind`.
    pub fn findings(&self) -> Vec<String> {
        let status = self.sandbox.status_of("shop");
        let findings = status["proof"]["findings"].as_array().into_iter().flatten();
        let line =
            |finding: &serde_json::Value| format!("{} {}", finding["level"], finding["kind"]);
        findings
            .filter(|finding| finding["kind"] != "noCheck")
            .map(|finding| line(finding).replace('"', ""))
            .collect()
    }
}
