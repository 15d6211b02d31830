//! What people really type, and the states that their files are really in.

use serde_json::json;

use crate::support::{Sandbox, reply};

#[test]
fn text_may_begin_with_a_dash_and_a_mistyped_flag_is_still_caught() {
    let sandbox = Sandbox::with_agent(json!([reply("Done."), reply("Done."), "hang"]));
    let task = "- fix a\n- fix b";
    sandbox
        .run(&["run", task, "--name", "shop", "--", "--model", "opus"])
        .success();
    assert!(sandbox.agent_heard()[0].contains(task));
    sandbox.run(&["send", "shop", "-- and c"]).success();
    sandbox
        .run(&["run", "--verfy", "true"])
        .exits(2)
        .says("--verify");
}

#[test]
fn a_command_whose_backslash_became_a_tab_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.json",
        r#"{"projectName": "shop", "repoPath": ".", "verify": "scripts\test.bat"}"#,
    );
    sandbox
        .run(&["config", "check", "c.json"])
        .exits(2)
        .says("lost a backslash");
}

#[test]
fn a_renamed_repository_is_registered_anew() {
    let mut sandbox = Sandbox::new();
    sandbox.register("shop", json!({"repoPath": "."}));
    let moved = sandbox.home.join("store");
    std::fs::rename(&sandbox.project, &moved).unwrap();
    sandbox.project = moved;

    sandbox
        .run(&["reload", "shop"])
        .exits(2)
        .says("`claude-watchdog register shop` in its new folder");
    sandbox.run(&["register", "shop"]).success();

    assert_eq!(sandbox.status_of("shop")["folder"], json!(sandbox.project));
    sandbox.run(&["reload"]).success();
}

#[cfg(unix)]
#[test]
fn a_folders_escapes_never_reach_the_terminal() {
    let mut sandbox = Sandbox::new();
    sandbox.project = sandbox.repository("a\x1b]0;title\x07b");
    for command in [
        &["init", "--name", "shop"][..],
        &["register"],
        &["reload"],
        &["status"],
        &["uninstall"],
    ] {
        let shown = sandbox.run(command).success();
        assert!(
            !(shown.stdout + &shown.stderr).contains('\x1b'),
            "{command:?}"
        );
    }
}

#[test]
fn without_a_name_the_folders_latest_run_is_meant_but_never_forgotten() {
    let sandbox = Sandbox::with_agent(json!(vec![reply("Done."); 4]));
    for name in ["alpha", "omega"] {
        sandbox.run(&["run", "Work", "--name", name]).success();
    }
    sandbox.run(&["why"]).success().says("omega: done");
    let report = sandbox.run(&["report"]).success().stdout;
    assert!(report.find("omega").unwrap() < report.find("alpha").unwrap());
    sandbox.run(&["unregister"]).exits(2).says("alpha, omega");
}

#[test]
fn a_project_that_is_only_registered_does_not_stand_in_for_a_run() {
    let remove = json!({"run": ["git", "clean", "-f", "notes.txt"]});
    let steps = [remove, reply("Done."), reply("Done."), reply("Done.")];
    let sandbox = Sandbox::with_agent(json!(steps));
    sandbox.write("notes.txt", "mine");
    sandbox.run(&["run", "Work", "--name", "alpha"]);
    sandbox.register("idle", json!({}));
    sandbox.run(&["why"]).success().says("alpha: ");
    sandbox.run(&["restore", "start", "--lost"]).success();
    assert_eq!(sandbox.read("notes.txt"), "mine");
    sandbox.run(&["reload"]).success().says("idle");
    sandbox.run(&["pause"]).success().says("idle is paused");
}

#[test]
fn a_task_warns_of_edits_to_a_registered_config_until_that_is_reloaded() {
    let sandbox = Sandbox::with_agent(json!([]));
    sandbox.register("shop", json!({"verify": "true"}));
    sandbox.run(&["queue", "pause"]).success();
    let is_warned = || {
        let added = sandbox.run(&["queue", "add", "Work"]).success();
        added.stderr.contains("`claude-watchdog reload shop`")
    };
    assert!(!is_warned());
    sandbox.project_config("shop", json!({"verify": "false"}));
    assert!(is_warned());
    sandbox.run(&["reload", "shop"]).success();
    assert!(!is_warned());
}
