//! Mishaps of a run that the scripted agent can play.

use std::fs;

use serde_json::json;

use super::{CHECK, run_task, write};
use crate::support::{Job, Sandbox, kill, reply, shell, wait_until};

fn start(sandbox: &Sandbox, name: &str) -> Job {
    let run = sandbox.spawn(&["run", "Do it", "--headless", "--name", name]);
    sandbox.wait_for_status(name, "InProgress");
    wait_until("it has its task", || !sandbox.agent_heard().is_empty());
    run
}

#[test]
fn our_own_output_in_the_folder_is_no_work() {
    let turns = [
        write("done"),
        reply("Done."),
        shell("true >/dev/null"),
        reply("All there."),
    ];
    let commit = [
        shell("git add done; git commit -qm Done"),
        reply("Committed."),
    ];
    let sandbox = Sandbox::with_agent(turns.into_iter().chain(commit).collect());
    sandbox.sh("claude-watchdog run Work --headless --commit >nohup.out 2>&1");
    assert_eq!(sandbox.agent_heard().len(), 3);
}

#[test]
fn notes_that_grow_while_the_check_fails_the_same_way_are_no_progress() {
    let turn = |_| [shell("echo x >>notes"), reply("Noted.")];
    let sandbox = Sandbox::with_agent((0..30).flat_map(turn).collect());
    run_task(&sandbox, &["--verify", CHECK])
        .exits(3)
        .says("no progress in 10 turns");
}

#[test]
fn a_question_is_found_at_the_end_of_a_reply_of_20_mb() {
    let log = "  at connect (src/db.js:12:7)\n".repeat(700_000);
    let text = format!("It fails:\n```\n{log}```\nBLOCKED: I need the password");
    let sandbox = Sandbox::with_agent(json!([reply(&text)]));
    run_task(&sandbox, &[])
        .exits(3)
        .says("blocked: I need the password");
}

#[test]
fn a_cancelled_run_ends_its_turn_and_is_not_called_done() {
    let sandbox = Sandbox::with_agent(json!(["hang"]));
    let run = start(&sandbox, "shop");
    sandbox
        .run(&["cancel", "shop"])
        .success()
        .says("is cancelled.");
    run.wait().exits(1).says("cancelled");
    for view in [&["status"][..], &["report", "shop", "--format", "text"]] {
        let shown = sandbox.run(view).success().says("cancelled").stdout;
        assert!(!shown.contains("done"), "{shown}");
    }
    wait_until("its session has ended", || {
        sandbox.status_of("shop")["session"]["pid"].is_null()
    });
    sandbox
        .run(&["cancel", "shop"])
        .exits(1)
        .says("nothing to cancel");
}

#[test]
fn pause_now_ends_the_turn_and_resume_takes_it_up() {
    let sandbox = Sandbox::with_agent(json!(["hang", write("done"), reply("Done.")]));
    let run = start(&sandbox, "shop");
    sandbox.run(&["pause", "shop", "--now"]).success();
    sandbox.wait_for_event("TurnEnded");
    sandbox.settle("shop");
    assert_eq!(sandbox.agent_heard().len(), 1);
    sandbox.run(&["resume", "shop"]).success();
    run.wait().success();
}

#[test]
fn a_restore_can_follow_pause_now_at_once() {
    let sandbox = Sandbox::with_agent(json!([write("stray"), "hang"]));
    let _run = start(&sandbox, "shop");
    let stray = sandbox.project.join("stray");
    wait_until("it has written", || stray.exists());
    sandbox.wait_for_event("TurnBegan");
    sandbox
        .run(&["pause", "shop", "--now"])
        .says("has been ended");
    sandbox.run(&["restore", "shop", "start"]).success();
    assert!(!stray.exists());
}

#[test]
fn deny_after_declines_a_request_and_the_work_goes_on() {
    let sandbox =
        Sandbox::with_agent(json!([{"ask": "rm -r build"}, write("done"), reply("Done.")]));
    run_task(&sandbox, &["--deny-after", "1s"])
        .success()
        .says("declined after 1s");
    assert!(sandbox.agent_heard()[1].contains("Nobody answered in time"));
}

#[test]
fn a_paused_run_does_not_go_on_beside_another_in_its_checkout() {
    let sandbox = Sandbox::with_agent(json!([reply("BLOCKED: which port?"), {"await": "go"}]));
    sandbox
        .run(&["run", "Do it", "--headless", "--name", "first"])
        .exits(3);
    let _second = start(&sandbox, "second");
    for command in [
        &["approve", "first"][..],
        &["resume", "first"],
        &["send", "first", "80"],
    ] {
        sandbox
            .run(command)
            .exits(1)
            .says("second is at work in the same checkout");
    }
}

#[test]
fn a_restart_waits_for_a_program_that_is_missing() {
    let mut sandbox = Sandbox::with_agent(json!(["hang", write("done"), reply("Done.")]));
    let program = sandbox.root.join("agent");
    let install = || std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_claude-watchdog"), &program);
    install().unwrap();
    sandbox.set_env("WATCHDOG_CLAUDE_BIN", &program);
    sandbox.project_config("shop", json!({}));
    let run = start(&sandbox, "shop");
    fs::remove_file(&program).unwrap();
    let session = sandbox.status_of("shop")["session"]["pid"]
        .as_u64()
        .unwrap();
    kill(session.try_into().unwrap());
    wait_until("three tries have failed", || {
        sandbox.events_of("InstructionFailed").len() >= 3
    });
    install().unwrap();
    run.wait().success();
}

#[cfg(target_os = "linux")]
#[test]
fn a_finished_headless_run_leaves_no_pipe_open() {
    let sandbox = Sandbox::with_agent(json!([]));
    let supervisor = sandbox.start_supervisor();
    let pipes = || {
        let open = fs::read_dir(format!("/proc/{}/fd", supervisor.pid())).unwrap();
        let targets = open.flatten().flat_map(|it| fs::read_link(it.path()));
        targets
            .filter(|it| it.to_string_lossy().starts_with("pipe:"))
            .count()
    };
    let before = pipes();
    run_task(&sandbox, &[]).success();
    wait_until("its pipes are closed", || pipes() == before);
}

#[test]
fn the_banner_names_no_desktop_where_nothing_shows_notifications() {
    let sandbox = Sandbox::with_agent(json!([]));
    sandbox.global_config(json!({"notifications": {"desktop": true}}));
    let outcome = run_task(&sandbox, &[]).success();
    assert_eq!(
        outcome.stdout.contains("desktop"),
        cfg!(target_os = "macos")
    );
}
