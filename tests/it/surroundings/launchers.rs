//! Something stands between the process that we start and Claude Code.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use claude_watchdog::platform::process;
use serde_json::json;

use crate::gauntlet::{CHECK, PROJECT, TASK, last_steps, long_thought};
use crate::support::{Reply, Sandbox, kill, reply, shell, wait_for, wait_until};

/// A wrapper that stays while `command` runs, and counts its own starts.
fn wrap(sandbox: &mut Sandbox, command: &str) {
    let script = format!("#!/bin/sh\necho \"$*\" >>\"$HOME/starts\"\n{command} \"$@\"\nexit $?\n");
    let wrapper = sandbox.write(sandbox.bin.join("wrapper"), script);
    fs::set_permissions(&wrapper, Permissions::from_mode(0o755)).unwrap();
    sandbox.set_env("WATCHDOG_CLAUDE_BIN", wrapper);
}

fn launches(sandbox: &Sandbox) -> usize {
    sandbox.read("../starts").matches("--settings").count()
}

/// Returns the session's pid once that is the lead's.
fn followed_session(sandbox: &Sandbox) -> u32 {
    wait_for("the lead is a registered session", || {
        let pid = sandbox.status_of(PROJECT)["session"]["pid"].take();
        let is_registered = sandbox.sessions().iter().any(|entry| entry["pid"] == pid);
        is_registered.then(|| pid.as_u64().unwrap().try_into().unwrap())
    })
}

#[test]
fn a_headless_session_under_a_wrapper_is_the_lead_and_keeps_its_pipes() {
    let mut sandbox = Sandbox::with_agent(json!([
        {"await": "../go"}, {"ask": "rm -r data"}, reply("Half."), shell("touch done"),
    ]));
    wrap(&mut sandbox, "claude-watchdog scripted-agent --");
    sandbox.spawn(&[
        "run",
        TASK,
        "--headless",
        "--name",
        PROJECT,
        "--verify",
        CHECK,
    ]);
    followed_session(&sandbox);
    sandbox.write("../go", "");
    sandbox.wait_for_status(PROJECT, "PausedForHuman");
    sandbox.run(&["approve", PROJECT]).success();
    sandbox.wait_for_status(PROJECT, "Complete");
    assert_eq!(launches(&sandbox), 1);
    assert_eq!(sandbox.agent_heard()[1], "allowed");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_terminal_session_under_a_wrapper_is_kept_and_restarts_through_it() {
    let mut sandbox = Sandbox::with_claude();
    wrap(&mut sandbox, "claude --disallowedTools=Write");
    let first = [Reply::text("Half."), long_thought()];
    sandbox.api.script(first.into_iter().chain(last_steps()));
    let shell = sandbox.open_shell("work");
    shell.say(&format!(
        "claude-watchdog run '{TASK}' --name {PROJECT} --verify '{CHECK}'"
    ));
    sandbox.api.wait_for_call(1);
    let session = followed_session(&sandbox);
    sandbox.settle(PROJECT);
    assert_eq!(launches(&sandbox), 1);

    kill(session);
    sandbox.wait_for_status(PROJECT, "Complete");
    assert_eq!(launches(&sandbox), 2);
    let restarted = sandbox.api.wait_for_call(2);
    let tools = restarted.body["tools"].as_array().unwrap();
    assert!(tools.iter().all(|tool| tool["name"] != "Write"));
}

/// Runs a task from a terminal that, as far as `run` can tell, is outside tmux, and whose own
/// tmux has this config.
fn run_with_tmux_config(sandbox: &Sandbox, config: &str) -> String {
    sandbox.api.script(last_steps());
    sandbox.write("../.tmux.conf", config);
    let own_server = sandbox.write(sandbox.root.join("own/.keep"), "");
    let own_server = own_server.parent().unwrap().display();
    let shell = sandbox.open_shell("work");
    shell.say(&format!(
        "env -u TMUX -u TMUX_PANE TERM_PROGRAM=outer TMUX_TMPDIR={own_server} \
         claude-watchdog run '{TASK}' --name {PROJECT} --verify '{CHECK}' 2>../complaints"
    ));
    let project = sandbox.wait_for_status(PROJECT, "Complete");
    assert_eq!(project["session"]["kind"], "terminal");
    let lead = process::identify(followed_session(sandbox)).unwrap();
    process::environment(lead).unwrap()["TERM_PROGRAM"].clone()
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_tmux_that_destroys_unattached_sessions_keeps_ours() {
    let sandbox = Sandbox::with_claude();
    let terminal = run_with_tmux_config(&sandbox, "set -g destroy-unattached on\n");
    assert_eq!(terminal, "tmux");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_tmux_that_exits_unattached_is_not_used() {
    let sandbox = Sandbox::with_claude();
    let terminal = run_with_tmux_config(&sandbox, "set -s exit-unattached on\n");
    assert_eq!(terminal, "outer");
    wait_until("the person is told why", || {
        sandbox.read("../complaints").contains("exit-unattached")
    });
}
