//! Prompts that come from a subagent or an MCP server.

use serde_json::json;

use crate::gauntlet::{CHECK, CLAUDE, PROJECT, Stage, TASK, last_steps};
use crate::support::{Reply, Sandbox, wait_until};

/// Claude Code's flags for the server in `mcp_server.sh`.
fn with_server(sandbox: &Sandbox) -> [String; 2] {
    let server = sandbox.write("../server.sh", include_str!("mcp_server.sh"));
    let shop = json!({"command": "sh", "args": [server], "alwaysLoad": true});
    let config = sandbox.edit_json("../mcp.json", json!({"mcpServers": {"shop": shop}}));
    let config = format!("--mcp-config={}", config.display());
    [config, "--allowedTools=mcp__shop".into()]
}

fn deploy_twice() -> impl Iterator<Item = Reply> {
    std::iter::repeat_n(Reply::tool("mcp__shop__deploy", json!({})), 2).chain(last_steps())
}

fn answer_one_form_and_decline_the_next(sandbox: &Sandbox) {
    let hold = sandbox.wait_for_status(PROJECT, "PausedForHuman")["hold"].take();
    assert!(hold["detail"].to_string().contains("Where to?"), "{hold}");
    sandbox.run(&["approve", PROJECT]).exits(1).says("target");
    sandbox.run(&["send", PROJECT, "staging"]).success();
    assert!(
        sandbox
            .api
            .wait_for_call(1)
            .news()
            .contains("target:staging")
    );

    wait_until("it asks again", || sandbox.events_of("Held").len() == 2);
    sandbox.run(&["deny", PROJECT]).success();
    assert!(sandbox.api.wait_for_call(2).news().contains("decline"));
    sandbox.wait_for_status(PROJECT, "Complete");
}

#[test]
#[ignore = "needs Claude Code"]
fn an_mcp_servers_form_is_answered_or_declined_in_a_headless_session() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script(deploy_twice());
    let mut run = sandbox.command(&["run", TASK, "--headless", "--name", PROJECT]);
    sandbox.start(
        run.args(["--verify", CHECK, "--"])
            .args(with_server(&sandbox)),
    );
    answer_one_form_and_decline_the_next(&sandbox);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn an_mcp_servers_form_is_answered_or_declined_in_a_terminal_session() {
    let sandbox = Sandbox::with_claude();
    let command = format!("{CLAUDE} {}", with_server(&sandbox).join(" "));
    let _stage = Stage::begin_with(&sandbox, &command, deploy_twice());
    answer_one_form_and_decline_the_next(&sandbox);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_subagents_request_is_approved_from_outside() {
    let mut sandbox = Sandbox::with_claude();
    sandbox.set_env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    let helper =
        json!({"description": "Tidy", "prompt": "Tidy up.", "subagent_type": "general-purpose"});
    let tidying = [
        Reply::tool("Agent", helper),
        Reply::bash("rm README.md"),
        Reply::text("Tidied."),
    ];
    let stage = Stage::begin(&sandbox, tidying.into_iter().chain(last_steps()));
    sandbox.wait_for_status(PROJECT, "PausedForHuman");
    stage.wait_for_hook("PermissionRequest");
    assert!(sandbox.hooks("PermissionRequest")[0]["agent_id"].is_string());
    sandbox.run(&["approve", PROJECT]).success();
    stage.finishes();
    assert!(!sandbox.project.join("README.md").exists());
}
