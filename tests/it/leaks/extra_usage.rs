//! A subscription that has begun to pay, as the real Claude Code reports it.

use serde_json::{Value, json};

use super::{notices, run};
use crate::support::{Reply, Sandbox, wait_until};

fn paying(command: &str) -> Sandbox {
    let mut sandbox = Sandbox::with_claude();
    sandbox.use_subscription();
    sandbox.api.script([Reply::bash(command).paid_extra()]);
    sandbox
}

#[track_caller]
fn assert_told_once(sandbox: &Sandbox, what_follows: &str) {
    wait_until("the notice comes", || {
        notices(sandbox).contains(what_follows)
    });
    assert_eq!(notices(sandbox).matches("pays for extra usage").count(), 1);
}

#[track_caller]
fn waits_until_resumed(sandbox: &Sandbox) {
    sandbox.wait_for_status("shop", "RateLimited");
    sandbox.api.script([Reply::bash("touch done").paid_extra()]);
    sandbox.run(&["resume", "shop"]).success();
    sandbox.wait_for_status("shop", "Complete");
    assert_told_once(sandbox, "claude-watchdog resume shop");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_run_without_a_budget_is_cut_and_waits_until_it_is_resumed() {
    let sandbox = paying("sleep 600");
    sandbox.spawn(&[
        "run",
        "Work",
        "--name",
        "shop",
        "--headless",
        "--verify",
        "test -f done",
    ]);
    waits_until_resumed(&sandbox);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn so_does_one_in_a_terminal() {
    // Other words take the place of these on the screen for a while, so the work goes on until then.
    let sandbox = paying("ls");
    sandbox.global_config(json!({"polling": {"intervalSeconds": 1}}));
    let more = Reply::bash("sleep 2; date +%s").paid_extra();
    sandbox.api.script([more.sticky()]);
    let pane = sandbox.open_shell("work");
    pane.say(
        "claude-watchdog run Work --name shop --verify 'test -f done' -- --permission-mode manual",
    );
    waits_until_resumed(&sandbox);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_run_with_a_budget_goes_on_and_the_person_is_told() {
    let sandbox = paying("touch done");
    run(&sandbox, &["--verify", "test -f done", "--budget", "5"]).success();
    assert_told_once(&sandbox, "within its budget of $5.00");
    assert_eq!(sandbox.events_of("CutOrdered"), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_queue_waits_but_for_a_task_that_is_resumed_until_it_has_a_budget() {
    let sandbox = paying("sleep 600");
    let waiting = || {
        let list = sandbox.run(&["queue", "list", "--json"]).stdout;
        list.matches("extra usage").count()
    };
    for name in ["cart", "till"] {
        sandbox
            .run(&["queue", "add", "Work", "--name", name])
            .success();
    }
    wait_until("both wait", || waiting() == 2);
    sandbox.run(&["resume", "till"]).success();
    assert_eq!(waiting(), 1);
    sandbox.run(&["queue", "set", "--budget", "5"]).success();
    assert_eq!(waiting(), 0);
}
