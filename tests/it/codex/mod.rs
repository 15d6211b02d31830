//! The real Codex, alone and in turn with Claude Code.

mod fallback;
mod mishaps;
mod night;
mod refusals;
mod work;

use claude_watchdog::platform::process;
use serde_json::{Value, json};

use crate::support::{Job, Responses, Sandbox, Step, kill, wait_for};

const TASK: &str = "Make the file named done";
const CONFIG: &str = "../.codex/config.toml";

/// A machine that has Codex and no Claude Code, with `patch` in its project's config.
fn with_codex(patch: Value, steps: impl IntoIterator<Item = Step>) -> (Sandbox, Responses) {
    let mut sandbox = Sandbox::new();
    let model = sandbox.add_codex(steps);
    let config = sandbox.project_config(
        "shop",
        json!({"verify": "test -f done", "agent": {"name": "codex"}}),
    );
    sandbox.edit_json(config, patch);
    (sandbox, model)
}

fn run(sandbox: &Sandbox, flags: &[&str]) -> Job {
    sandbox.spawn(&[&["run", TASK, "--name", "job"], flags].concat())
}

fn finish() -> Step {
    Step::shell("touch done")
}

/// Kills Codex itself, and not npm's launcher.
fn kill_codex(sandbox: &Sandbox) {
    let pid = wait_for("the session has a process", || {
        sandbox.status_of("job")["session"]["pid"].as_u64()
    });
    let launcher = process::identify(pid.try_into().unwrap());
    let family = launcher.map(process::children).unwrap_or_default();
    family.into_iter().for_each(|member| kill(member.pid));
}

fn wait_for_hold(sandbox: &Sandbox, detail: &str) {
    wait_for(&format!("a person is asked about {detail}"), || {
        let hold = sandbox.status_of("job")["hold"].to_string();
        hold.contains(detail).then_some(())
    });
}
