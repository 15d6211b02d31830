//! Doing only so much: the guard, a dry run, a shared limit and a long tool.

use std::time::Duration;

use serde_json::json;

use crate::gauntlet::{CHECK, CLAUDE, GRACE, PROJECT, Stage, TASK, last_steps, server_error};
use crate::support::{Reply, Sandbox, holds_for, wait_until};

/// A tool call that runs until the project has a file named `go`.
fn long_tool(sandbox: &Sandbox) -> Reply {
    sandbox.claude_settings(json!({"permissions": {"allow": ["Bash"]}}));
    Reply::bash("until test -f go; do sleep 1; done; touch survived")
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn the_guard_retries_an_error_and_does_nothing_more() {
    let sandbox = Sandbox::with_claude();
    sandbox.run(&["install"]).success();
    sandbox.start_supervisor();
    sandbox.run(&["guard", "on"]).success();
    let api = &sandbox.api;
    api.script([
        Reply::add_todo("Left open"),
        server_error(),
        Reply::text("Enough."),
    ]);
    let claude = sandbox.open_claude("work");
    claude.say(TASK);
    assert!(api.wait_for_call(2).news().contains("[wd:"));
    claude.wait_for("Enough.");
    sandbox.wait_for_event("Unregistered");

    sandbox.run(&["guard", "off"]).success();
    api.script([server_error()]);
    claude.say("Once more");
    api.wait_for_call(3);
    holds_for(GRACE, "no nudge, and no retry once it is off", || {
        api.call_count() == 4
    });
    assert_eq!(sandbox.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_dry_run_decides_but_neither_sends_nor_checks() {
    let sandbox = Sandbox::with_claude();
    sandbox.run(&["install"]).success();
    sandbox.spawn(&["start", "--no-restart", "--dry-run"]);
    wait_until("the supervisor answers", || {
        sandbox.supervisor_pid().is_some()
    });
    sandbox.register(PROJECT, json!({"verify": "touch checked"}));
    sandbox.api.script([server_error()]);
    let claude = sandbox.open_claude("work");
    sandbox.run(&["adopt", PROJECT]).success();
    claude.say(TASK);
    let withheld = |what: &str| {
        json!(sandbox.events_of("Withheld"))
            .to_string()
            .contains(what)
    };
    wait_until("the retry is withheld", || withheld("send"));

    claude.say("Go on");
    wait_until("the check is withheld", || withheld("check"));
    assert_eq!(sandbox.api.call_count(), 2);
    assert!(!sandbox.project.join("checked").exists());
    assert!(sandbox.events_of("InstructionAttempted").is_empty());
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn one_limit_holds_every_session_of_the_account_and_they_wake_apart() {
    let mut sandbox = Sandbox::with_claude();
    sandbox.use_subscription();
    sandbox.claude_settings(json!({"autoContinueAtUsageLimit": false}));
    let api = &sandbox.api;
    let resets_in = 20;
    let folder = sandbox.repository("other");
    sandbox.trust(&folder);
    let _working = Stage::begin(&sandbox, [long_tool(&sandbox)]);
    let other = sandbox.open_claude_with("other", &format!("cd ../other && {CLAUDE}"));
    sandbox.register("other", json!({"repoPath": folder, "verify": CHECK}));
    sandbox.run(&["adopt", "other"]).success();
    api.script([
        Reply::usage_limit(resets_in),
        server_error(),
        Reply::hang().sticky(),
    ]);
    other.say(TASK);
    sandbox.wait_for_status("other", "RateLimited");
    sandbox.write("go", "");

    let [limit, first, second] = [1, 3, 4].map(|index| api.wait_for_call(index));
    assert!(first.at - limit.at >= Duration::from_secs(u64::from(resets_in) - 1));
    assert_ne!(first.session_id, second.session_id);
    assert!(second.at - first.at >= Duration::from_secs(1));
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_tool_that_outlasts_three_thresholds_is_reported_and_left_running() {
    let sandbox = Sandbox::with_claude();
    let stage = Stage::begin(&sandbox, [long_tool(&sandbox)]);
    sandbox.api.script(last_steps());
    let told = || sandbox.read(sandbox.watchdog_home.join("notifications.log"));
    wait_until("the tool is reported", || told().contains("a tool has run"));
    assert_eq!(sandbox.api.call_count(), 1);

    sandbox.write("go", "");
    stage.finishes();
    assert!(sandbox.project.join("survived").exists());
    assert_eq!(sandbox.events_of("LongWorkSeen").len(), 1);
}
