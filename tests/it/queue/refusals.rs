//! Bad input to the queue.

use super::work;
use crate::support::Sandbox;

#[test]
fn bad_input_is_refused_with_its_cause_and_adds_nothing() {
    let sandbox = Sandbox::for_queue();
    sandbox.queue("pause").success();
    sandbox.add_plain("a", &[]);
    let cases = [
        ("add", 2, "nothing to add"),
        ("add Work --after b", 2, "no task has that name"),
        ("add Work --name b --after b", 2, "circular"),
        ("add Work --name a", 1, "named a already"),
        ("add Work --at noonish", 2, "expected a time"),
        ("add Work --issue 3", 2, "cannot be used with"),
        ("set", 2, "--parallel"),
        ("set --parallel 0", 2, "1..=64"),
        ("set --budget 0", 2, "above zero"),
        ("set --reserve 100", 2, "0 to 99"),
    ];
    for (words, code, cause) in cases {
        sandbox.queue(words).exits(code).says(cause);
    }
    sandbox
        .run(&["run", "--name", "a"])
        .exits(1)
        .says("task of the queue");
    sandbox.sh("mkdir ../plain; git init -q ../empty");
    for (folder, cause) in [("plain", "no git repository"), ("empty", "first commit")] {
        let mut add = sandbox.command(&["queue", "add", "Work"]);
        sandbox
            .finish(add.current_dir(sandbox.home.join(folder)))
            .exits(2)
            .says(cause);
    }
    assert_eq!(sandbox.order_of("TaskQueued"), "a");
}

#[test]
fn a_missing_git_identity_is_told_at_once() {
    let sandbox = Sandbox::for_queue();
    sandbox.write("../.gitconfig", "[user]\nuseConfigOnly = true\n");
    sandbox.queue("pause").success();
    sandbox.add_plain("a", &[]).says("no identity");
}

#[test]
fn a_task_cannot_change_the_queue() {
    let sandbox = Sandbox::for_queue();
    let tries =
        "claude-watchdog queue set --budget 99 2>~/said; claude-watchdog queue add More 2>>~/said
        claude-watchdog queue pause --on 127.0.0.1 2>>~/said; touch a";
    sandbox.add("a", work(tries), &[]);
    sandbox.queue("wait").success();
    assert_eq!(
        sandbox
            .read("../said")
            .matches("cannot change the queue")
            .count(),
        3
    );
}
