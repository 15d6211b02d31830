//! A worktree is whole or it is not there, and no lock outlasts its git.

use std::fs;
use std::time::Duration;

use serde_json::json;

use super::{BRANCH, gate, kill_with_children, work};
use crate::support::{Sandbox, holds_for, reply, shell};

/// Git runs `commands` whenever it checks out a `.bin` file.
fn with_filter(sandbox: &Sandbox, commands: &str) {
    sandbox.write("../smudge", format!("{commands}\ncat\n"));
    sandbox.sh(
        "echo '*.bin filter=own' >.gitattributes; echo x >m.bin; touch z; git add .; git commit -qm Files
        git config filter.own.smudge 'sh -e ~/smudge'; git config filter.own.clean cat
        git config filter.own.required true",
    );
}

#[test]
fn a_checkout_or_a_set_up_that_is_cut_short_is_made_again() {
    let sandbox = Sandbox::for_queue();
    with_filter(&sandbox, &gate("checkout"));
    let set_up = format!("touch half; {}; rm half", gate("set-up"));
    sandbox.project_config(
        "shop",
        json!({"worktree": {"setup": format!("test ! -e half || exit; {set_up}")}}),
    );
    let mut supervisor = sandbox.start_supervisor();
    sandbox.add("a", work("ls >~/seen; touch a"), &[]);
    for stage in ["checkout", "set-up"] {
        sandbox.wait_at_gate(stage);
        kill_with_children(&supervisor);
        sandbox.open_gate(stage);
        supervisor = sandbox.start_supervisor();
    }
    sandbox.queue("wait").success();
    assert_eq!(sandbox.read("../seen"), "README.md\nm.bin\nz\n");
    assert_eq!(sandbox.landed_files(), ".gitattributes README.md a m.bin z");
    assert_eq!(sandbox.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_checkout_that_fails_is_told_and_leaves_nothing() {
    let sandbox = Sandbox::for_queue();
    sandbox.git_hook("post-checkout", "cat ~/cure");
    let refused = sandbox.run(&["run", "Work", "--worktree"]).exits(1);
    refused.says("cure").says("post-checkout hook");
    assert_eq!(sandbox.git(&["branch"]), "* main");

    sandbox.add_plain("a", &[]);
    sandbox.queue("wait").exits(3);
    sandbox
        .run(&["status", "--json"])
        .says("post-checkout hook");
    assert_eq!(sandbox.git(&["worktree", "list"]).lines().count(), 1);
    assert!(sandbox.agent_heard().is_empty() && sandbox.heard_by("a").is_empty());

    sandbox.write("../cure", "");
    sandbox.run(&["resume", "a"]).success();
    sandbox.queue("wait").success();
}

#[test]
fn a_landing_that_is_cut_short_takes_back_no_other_tasks_files() {
    let sandbox = Sandbox::for_queue();
    with_filter(
        &sandbox,
        &format!("if test -e ~/armed; then {}; fi", gate("landing")),
    );
    let supervisor = sandbox.start_supervisor();
    sandbox.queue("set --parallel 2").success();
    let second = format!("{}; touch second ~/armed", gate("second"));
    sandbox.add("second", work(&second), &["--verify", "true"]);
    sandbox.wait_at_gate("second");
    sandbox.add(
        "first",
        work("echo more >>README.md; echo y >m.bin; touch first"),
        &[],
    );
    sandbox.wait_for_task("first", "Landed");
    sandbox.wait_for_event("WorktreeRemoved");
    sandbox.open_gate("second");
    sandbox.wait_at_gate("landing");
    kill_with_children(&supervisor);
    assert!(sandbox.git_locks().contains("index.lock"));
    sandbox.open_gate("landing");
    sandbox.start_supervisor();
    sandbox.queue("wait").success();
    let changes = sandbox.git(&["diff", "--name-status", "main", BRANCH]);
    assert_eq!(changes, "M\tREADME.md\nA\tfirst\nM\tm.bin\nA\tsecond");
}

#[test]
fn a_worktree_that_vanishes_comes_back_with_its_work_its_set_up_and_its_start() {
    let sandbox = Sandbox::for_queue();
    sandbox.sh("printf 'port\\n.env\\n' >.gitignore; git add .; git commit -qm Ignore");
    sandbox.project_config(
        "shop",
        json!({"worktree": {"setup": "echo $WATCHDOG_PORT >port"}}),
    );
    let before = shell(
        "touch committed; git add .; git commit -qm Half; echo draft >draft; echo KEY=1 >.env",
    );
    let steps = [&[before, reply("BLOCKED: oak?")][..], &work("touch a")].concat();
    let check = "test -f a && grep draft draft && grep -x $WATCHDOG_PORT port";
    sandbox.add("a", steps, &["--verify", check]);
    sandbox.queue("wait").exits(3);
    let worktree = sandbox.worktree_of("a");
    // This commit is newer than any checkpoint.
    sandbox.sh(&format!(
        "cd {}; touch late; git add late; git commit -qm Late",
        worktree.display()
    ));
    fs::remove_dir_all(worktree).unwrap();
    // This one takes the slot that has come free.
    sandbox.add("b", [reply("BLOCKED: pine?")], &[]);
    sandbox.wait_for_task("b", "NeedsPerson");

    sandbox.run(&["send", "a", "Oak"]).success();
    sandbox.wait_for_task("a", "Landed");
    assert_eq!(
        sandbox.landed_files(),
        ".gitignore README.md a committed draft late"
    );
    assert_eq!(sandbox.order_of("SlotChanged"), "a");
    sandbox
        .run(&["diff", "a", "--stat"])
        .says("4 files changed");
    // The ignored file came back with the worktree, and outlasts it.
    sandbox.wait_for_event("WorktreeRemoved");
    assert_eq!(
        sandbox.sh("cat \"$WATCHDOG_HOME\"/kept/a-*/.env"),
        "KEY=1\n"
    );
    // The supervisor looks there each minute, and when it starts.
    sandbox.run(&["stop"]).success();
    sandbox.start_supervisor();
    let folder = sandbox.sh("ls -d \"$WATCHDOG_HOME\"/kept/a-*");
    crate::support::wait_until("the person is told where it is", || {
        let notices = sandbox.read(sandbox.watchdog_home.join("notifications.log"));
        notices.contains(folder.trim())
    });
}

#[test]
fn the_work_of_a_task_is_within_reach_after_it_has_landed_and_been_dropped() {
    let sandbox = Sandbox::for_queue();
    sandbox.sh("echo port >.gitignore; git add .; git commit -qm Ignore");
    sandbox.project_config("shop", json!({"worktree": {"setup": "echo 1 >port"}}));
    sandbox.add_plain("a", &[]);
    sandbox.wait_for_event("WorktreeRemoved");
    assert!(!sandbox.watchdog_home.join("kept").exists());
    sandbox.queue("drop a").success();
    sandbox.run(&["diff", "a", "--stat"]).says("added    a");
    sandbox
        .run(&["restore", "a", "latest"])
        .exits(1)
        .says("--branch NEW");
    sandbox
        .run(&["restore", "a", "latest", "--branch", "rescue"])
        .success();
    assert_eq!(sandbox.git(&["diff", "--name-only", "main", "rescue"]), "a");
    sandbox
        .run(&["restore", "a", "latest", "--to", "../copy"])
        .success();
    assert_eq!(sandbox.sh("ls ../copy"), "README.md\na\nport\n");
}

#[test]
fn a_run_gets_its_worktree_back_and_what_was_left_of_it_is_kept() {
    let sandbox = Sandbox::with_agent(json!([
        shell("touch kept"),
        reply("Half."),
        shell("touch unsaved; rm .git README.md"),
        reply("Oops."),
        shell("touch done"),
    ]));
    let check = "test -f kept -a -f README.md -a -f done && git status";
    sandbox
        .run(&[
            "run",
            "Work",
            "--name",
            "shop",
            "--worktree",
            "--verify",
            check,
        ])
        .success();
    sandbox
        .run(&["events", "dump"])
        .says("what was left of it is in");
    let kept = format!("ls {}.remains-*", sandbox.worktree_of("shop").display());
    assert_eq!(sandbox.sh(&kept), "kept\nunsaved\n");
}

#[test]
fn a_task_whose_worktree_cannot_be_made_again_gives_up_its_place_in_the_middle_of_a_turn() {
    let sandbox = Sandbox::for_queue();
    let set_up = "test ! -e ~/broken || test ${PWD##*/} != a";
    sandbox.project_config("shop", json!({"worktree": {"setup": set_up}}));
    let vanish = shell("touch ~/broken; git worktree remove --force $PWD");
    sandbox.add("a", [vanish, reply("Gone.")], &[]);
    sandbox.add_plain("b", &[]);
    sandbox.queue("wait").exits(3);
    sandbox.assert_task("a", "NeedsPerson", "worktree.setup failed");
    sandbox.assert_task("b", "Landed", "");
    assert_eq!(sandbox.heard_by("a").lines().count(), 1);
}

#[test]
fn a_task_lands_from_another_branch_or_none_whatever_signatures_a_merge_needs() {
    let sandbox = Sandbox::for_queue();
    sandbox.git(&["config", "merge.verifySignatures", "true"]);
    sandbox.queue("set --parallel 2").success();
    for (name, leave) in [("a", "-c feature"), ("b", "--detach")] {
        let commands = format!("{}; git switch {leave}; touch {name}", gate(name));
        sandbox.add(name, work(&commands), &[]);
        sandbox.wait_at_gate(name);
    }
    sandbox.open_gate("a");
    sandbox.open_gate("b");
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md a b");
}

#[test]
fn a_branch_named_watchdog_is_told_of_at_once_and_stops_no_other_landing_branch() {
    let sandbox = Sandbox::for_queue();
    sandbox.git(&["branch", "watchdog"]);
    let refused = sandbox.queue("add Work").exits(2);
    refused.says("git branch -m watchdog");
    sandbox.project_config("shop", json!({"queue": {"branch": "night"}}));
    sandbox.add_plain("a", &[]);
    sandbox.queue("wait").success();
    assert_eq!(sandbox.git(&["rev-list", "--count", "main..night"]), "1");
}

#[test]
fn a_stale_lock_of_the_tasks_own_is_cleared_and_the_repositorys_is_named() {
    let sandbox = Sandbox::for_queue();
    let leave = "touch a; touch -t 202001010000 $(git rev-parse --git-dir)/index.lock
        touch $(git rev-parse --git-common-dir)/refs/heads/watchdog/queue.lock";
    let steps = [shell(leave), reply("Finished."), reply("It is all there.")];
    sandbox.add(
        "a",
        [&steps[..], &work("true")].concat(),
        &["--verify", "test -f a"],
    );
    sandbox.queue("wait").exits(3);
    assert_eq!(sandbox.git_locks(), ".git/refs/heads/watchdog/queue.lock\n");
    sandbox
        .run(&["status", "--json"])
        .says("queue.lock. If no git is running, delete that file");
}

#[test]
fn a_lock_whose_git_still_runs_is_left_alone() {
    let sandbox = Sandbox::for_queue();
    let steps = [shell("echo more >>README.md"), reply("BLOCKED: oak?")];
    sandbox.add("a", steps, &[]);
    sandbox.queue("wait").exits(3);
    let mut commit = sandbox.program("git");
    commit
        .args(["commit", "-a"])
        .current_dir(sandbox.worktree_of("a"));
    let editor = format!("{}; echo Mine >", gate("editor"));
    let commit = sandbox.start(commit.env("GIT_EDITOR", editor));
    sandbox.wait_at_gate("editor");
    sandbox.run(&["send", "a", "Oak"]).success();
    sandbox.wait_for_event("CommitRequested");
    sandbox.open_gate("editor");
    commit.wait().success();
}

#[test]
fn a_stop_lets_git_finish() {
    let sandbox = Sandbox::for_queue();
    let is_deletion = "test $1 = prepared && grep -q ' 0\\{40\\} refs/heads/watchdog/a'";
    sandbox.git_hook(
        "reference-transaction",
        &format!("if {is_deletion}; then {}; fi", gate("git")),
    );
    sandbox.add_plain("a", &[]);
    sandbox.wait_at_gate("git");
    let stop = sandbox.spawn(&["stop"]);
    holds_for(Duration::from_secs(1), "the stop waits", || {
        stop.is_running()
    });
    sandbox.open_gate("git");
    stop.wait().success();
    assert_eq!(sandbox.git_locks(), "");
    assert_eq!(sandbox.git(&["branch", "--list", "watchdog/a"]), "");
}
