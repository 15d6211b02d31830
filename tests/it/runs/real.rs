//! Runs of the real Claude Code.

use std::time::Duration;

use serde_json::json;

use super::{CHECK, assert_story, run_task};
use crate::support::{Reply, Sandbox, holds_for, wait_until};

fn false_then_true_done() -> [Reply; 4] {
    [
        Reply::bash("touch draft"),
        Reply::text("Finished."),
        Reply::bash("touch done"),
        Reply::text("Now it is."),
    ]
}

#[test]
#[ignore = "needs Claude Code"]
fn a_headless_run_goes_from_a_failing_check_to_a_passing_one() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script(false_then_true_done());

    let outcome = run_task(&sandbox, &["--verify", CHECK]).success();

    outcome.says("check failed").says("done and verified");
    assert!(sandbox.api.calls()[2].news().contains("could not open"));
    let turn = ["InstructionPlanned", "InstructionReceived", "TurnEnded"];
    let story = [
        &["Registered", "RunStarted"][..],
        &turn,
        &["Checked", "Decided"],
        &turn,
        &["Checked", "RunCompleted"],
    ];
    assert_story(&sandbox, &story.concat());
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_run_at_a_terminal_needs_no_config_and_no_install() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script(false_then_true_done());
    let settings = sandbox.read(sandbox.claude_dir.join("settings.json"));

    let shell = sandbox.open_shell("work");
    shell.say(&format!("claude-watchdog run 'Make it' --verify '{CHECK}'"));

    let project = sandbox.wait_for_status("project-1", "Complete");
    assert_eq!(project["session"]["kind"], "terminal");
    assert!(sandbox.project.join("done").exists());
    assert_eq!(
        sandbox.read(sandbox.claude_dir.join("settings.json")),
        settings
    );
}

#[test]
#[ignore = "needs Claude Code"]
fn a_run_in_a_worktree_is_checked_there() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script(false_then_true_done());
    run_task(&sandbox, &["--worktree", "--verify", CHECK]).success();
    assert!(!sandbox.project.join("done").exists());
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn others_finish_during_a_slow_check_and_a_persons_escape_voids_it() {
    let sandbox = Sandbox::with_claude();
    sandbox.run(&["install"]).success();
    sandbox.start_supervisor();
    let check = "touch ../checking; until test -f ../go; do sleep 0.2; done; exit 1";
    sandbox.register("slow", json!({"verify": check, "audit": "off"}));
    let claude = sandbox.open_claude("work");
    let pid = claude.pid.to_string();
    sandbox.run(&["adopt", "slow", "--pid", &pid]).success();
    claude.say("Work");
    wait_until("the check runs", || sandbox.home.join("checking").exists());

    let others = ["a", "b", "c", "d"].map(|name| {
        let mut run = sandbox.command(&["run", "Work", "--headless", "--verify", "true"]);
        sandbox.start(run.current_dir(sandbox.repository(name)))
    });
    for other in others {
        other.wait().success();
    }
    claude.press(&["Escape"]);
    sandbox.wait_for_status("slow", "Paused");
    sandbox.write("../go", "");

    holds_for(Duration::from_secs(5), "it is not sent on", || {
        let calls = sandbox.api.calls().into_iter();
        calls
            .filter(|call| call.session_id == claude.session_id)
            .count()
            == 1
    });
}
