//! Bad input gets a clear error, and nothing is lost.

use serde_json::json;

use super::{agent, restore, run_task};
use crate::support::{Sandbox, reply, shell, wait_until};

#[test]
fn an_unknown_checkpoint_project_or_path_changes_nothing() {
    let sandbox = agent(&["touch done"]);
    run_task(&sandbox, &[]).success();
    for (words, cause) in [
        (&["restore", "shop", "99"][..], "no checkpoint 99"),
        (&["restore", "shop", "strat"], "start, best or latest"),
        (&["restore", "shop"], "start, best or latest"),
        (&["restore", "shpo", "start"], "no project is named shpo"),
        (&["restore", "best"], "has a check's result"),
        (
            &["restore", "start", "done", "nothing"],
            "holds \"nothing\"",
        ),
        (&["restore", "start", "../.gitconfig"], "is outside"),
        (&["diff", "--to", "99"], "no checkpoint 99"),
    ] {
        sandbox.run(words).exits(2).says(cause);
    }
    assert!(sandbox.project.join("done").exists());
}

#[test]
fn a_restore_is_refused_during_a_turn_and_from_inside_the_session() {
    let from_inside =
        "touch draft; claude-watchdog restore shop start 2>../refusal; touch ../tried";
    let sandbox =
        Sandbox::with_agent(json!([shell(from_inside), {"await": "../go"}, reply("Done.")]));
    let run = sandbox.spawn(&["run", "Work", "--headless", "--name", "shop"]);
    wait_until("the agent has tried", || {
        sandbox.home.join("tried").exists()
    });
    assert!(
        sandbox
            .read("../refusal")
            .contains("a session cannot change")
    );
    restore(&sandbox, &["start"])
        .exits(1)
        .says("in the middle of a turn");
    sandbox.write("../go", "");
    run.wait().success();
    assert!(sandbox.project.join("draft").exists());
}

#[test]
fn nothing_is_read_or_written_through_a_link_that_leads_out() {
    let sandbox = agent(&["rm -r docs; ln -s ../outside docs"]);
    sandbox.sh("mkdir docs ../outside; echo ours >docs/a; echo theirs >../outside/a; git add .; git commit -qm Docs");
    run_task(&sandbox, &[]).success();
    assert!(!sandbox.run(&["diff"]).success().stdout.contains("theirs"));
    restore(&sandbox, &["start", "docs/a"]).success();
    assert_eq!(
        sandbox.sh("test ! -L docs; cat docs/a ../outside/a"),
        "ours\ntheirs\n"
    );
}

#[test]
fn an_ignored_file_in_the_way_stops_the_restore_before_it_begins() {
    let sandbox = agent(&["rm out; mkdir out; echo dear >out/a.log; echo Changed >README.md"]);
    sandbox.sh("echo file >out; echo '*.log' >.gitignore; git add .; git commit -qm Out");
    run_task(&sandbox, &[]).success();
    restore(&sandbox, &["start"])
        .exits(1)
        .says("\"out/a.log\" is in the way");
    assert_eq!(sandbox.sh("cat README.md out/a.log"), "Changed\ndear\n");
}

#[test]
fn a_restore_that_is_killed_halfway_can_be_run_again() {
    let sandbox = agent(&["rm -r many"]);
    sandbox.sh("mkdir many; cd many; for n in $(seq 3000); do echo $n >$n; done; git add .; git commit -qm Many");
    run_task(&sandbox, &["--verify", "test -d many"]).exits(3);
    let first = sandbox.spawn(&["restore", "shop", "start"]);
    while !sandbox.project.join("many/1").exists() {
        let has_failed = first.so_far().code.is_some_and(|code| code != 0);
        assert!(!has_failed, "{}", first.so_far());
    }
    first.kill();
    restore(&sandbox, &["start"]).success();
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}
