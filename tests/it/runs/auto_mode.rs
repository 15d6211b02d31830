//! The real Claude Code in auto mode, with and without the server's safety check.

use serde_json::json;

use super::run_task;
use crate::support::{Reply, Sandbox};

const FLAGS: [&str; 5] = [
    "--verify",
    "test -f done",
    "--",
    "--permission-mode",
    "auto",
];
const HEREDOC: &str = "cat > done <<'EOF'\nyes\nEOF";

#[test]
#[ignore = "needs Claude Code"]
fn a_headless_heredoc_runs_once_the_safety_check_has_passed_it() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script([Reply::bash(HEREDOC).found_safe()]);
    run_task(&sandbox, &FLAGS).success();
    assert_eq!(sandbox.read("done"), "yes\n");
    assert!(sandbox.events_of("Held").is_empty());
}

#[test]
#[ignore = "needs Claude Code"]
fn auto_mode_that_cannot_work_calls_a_person_after_one_turn() {
    for command in ["python3 -c 1", HEREDOC] {
        let sandbox = Sandbox::with_claude();
        sandbox.api.script([Reply::bash(command)]);
        run_task(&sandbox, &FLAGS)
            .exits(3)
            .says("another permission mode");
        assert_eq!(sandbox.events_of("TurnEnded").len(), 1);
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn an_unchecked_command_is_told_of_though_the_work_gets_done() {
    let sandbox = Sandbox::with_claude();
    let calls = [HEREDOC, "echo yes > done"];
    sandbox.api.script(calls.map(Reply::bash));
    run_task(&sandbox, &FLAGS)
        .success()
        .says("auto mode refused a shell command");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_task_whose_auto_mode_cannot_work_names_its_retry() {
    let sandbox = Sandbox::with_claude();
    let agent = json!({"args": ["--permission-mode", "auto"]});
    sandbox.global_config(json!({"agent": agent, "queue": {"budget": 20}}));
    sandbox.api.script([Reply::bash(HEREDOC)]);
    let add = [
        "queue",
        "add",
        "Work",
        "--name",
        "cart",
        "--verify",
        "test -f done",
    ];
    sandbox.run(&add).success();
    sandbox.wait_for_status("cart", "NeedsHuman");
    let why = sandbox.run(&["why", "cart"]).success();
    why.says("claude-watchdog queue retry cart -- --permission-mode acceptEdits");
}
