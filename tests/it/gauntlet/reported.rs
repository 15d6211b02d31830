//! Mishaps that people have reported, where it matters what the real Claude Code does.
#![cfg(target_os = "linux")]

use std::time::Duration;

use claude_watchdog::agents::{self, HookCall};
use claude_watchdog::platform::{Home, process};
use claude_watchdog::supervisor::ipc::Client;
use claude_watchdog::supervisor::ipc::protocol::SocketRequest;
use serde_json::{Value, json};

use super::{
    CHECK, CLAUDE, PROJECT, STALL_SECONDS, Stage, TASK, last_steps, without_tmux, work_after,
    work_with,
};
use crate::support::{Job, Reply, Sandbox, kill, wait_for, wait_until};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with_claude();
    sandbox.claude_settings(json!({"permissions": {"allow": ["Bash", "ScheduleWakeup"]}}));
    sandbox
}

fn in_background(command: &str) -> Reply {
    Reply::tool(
        "Bash",
        json!({"command": command, "description": "Serve", "run_in_background": true}),
    )
}

fn headless(sandbox: &Sandbox, automation: Value, replies: impl IntoIterator<Item = Reply>) -> Job {
    sandbox.api.script(replies);
    sandbox.project_config(PROJECT, json!({"verify": CHECK, "automation": automation}));
    sandbox.spawn(&["run", TASK, "--headless", "--name", PROJECT])
}

/// Somebody else's hook, in the project's own settings.
fn other_hook(sandbox: &Sandbox, event: &str, script: &str) {
    let hook = json!([{"hooks": [{"type": "command", "command": script}]}]);
    sandbox.edit_json(
        sandbox.project.join(".claude/settings.json"),
        json!({"hooks": {event: hook}}),
    );
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_server_that_is_left_running_is_named_and_the_work_ends() {
    let sandbox = sandbox();
    let config = json!({"automation": {"backgroundWait": "2s"}});
    Stage::begin_configured(
        &sandbox,
        CLAUDE,
        config,
        work_after(1, in_background("sleep 600")),
    )
    .finishes();
    assert!(sandbox.api.model_saw("the background shell: Serve"));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_headless_session_is_given_the_time_for_its_build_and_its_wake_up() {
    let build = in_background("until test -e ../go; do sleep 1; done; touch done");
    let wake_up = Reply::tool(
        "ScheduleWakeup",
        json!({"delaySeconds": 3000, "reason": "CI", "prompt": "Look at CI"}),
    );
    let sandbox = sandbox();
    let _run = headless(
        &sandbox,
        json!({}),
        [
            build,
            Reply::text("Waiting."),
            wake_up,
            Reply::text("Later."),
        ],
    );
    for (turns, awaited) in [(1, "the background shell"), (2, "the wake-up: Look at CI")] {
        wait_until("the turn is over", || {
            sandbox.events_of("TurnEnded").len() >= turns
        });
        sandbox.settle(PROJECT);
        let reason = sandbox.status_of(PROJECT)["reason"].to_string();
        assert!(
            reason.contains(&format!("waiting for {awaited}")),
            "{reason}"
        );
        sandbox.write("../go", "");
    }
    assert_eq!(sandbox.events_of("InstructionPlanned").len(), 1);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_session_that_freezes_in_a_command_is_restarted() {
    let sandbox = sandbox();
    let automation = json!({"stallThreshold": format!("{STALL_SECONDS}s")});
    let freeze = Reply::bash("sleep 1; kill -STOP $CLAUDE_PID");
    headless(&sandbox, automation, work_with(freeze))
        .wait()
        .success()
        .says("restarting");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn one_call_for_ever_is_named_and_then_stopped() {
    let sandbox = sandbox();
    let _stage = Stage::begin(&sandbox, [Reply::bash("sleep 0.3; ls missing").sticky()]);
    sandbox.wait_for_status(PROJECT, "PausedForHuman");
    wait_until("the turn is over", || {
        sandbox.status_of(PROJECT)["status"] == "NeedsHuman" && {
            let events = sandbox.events();
            events
                .iter()
                .skip_while(|it| it["type"] != "CutOrdered")
                .any(|it| it["type"] == "TurnEnded")
        }
    });
    assert!(sandbox.api.model_saw("again and again"));
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_slow_hook_is_left_to_finish_and_a_halting_one_is_no_person() {
    let slow = format!(
        "test -e ../began || {{ touch ../began; sleep {}; touch ../ended; }}",
        STALL_SECONDS * 2 + 2
    );
    let halting = r#"test -e ../ended || echo '{"continue":false}'; touch ../ended"#;
    for (event, script) in [
        ("Stop", slow.as_str()),
        ("Stop", halting),
        ("PostToolUse", halting),
    ] {
        let sandbox = sandbox();
        other_hook(&sandbox, event, script);
        Stage::begin(&sandbox, work_with(Reply::text("All done."))).finishes();
        assert!(sandbox.project.join("../ended").exists());
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn tools_that_are_refused_for_a_while_are_waited_out() {
    let sandbox = sandbox();
    other_hook(
        &sandbox,
        "PreToolUse",
        "echo >>../tries; test $(wc -l <../tries) -gt 4 || { echo Temporarily unavailable >&2; exit 2; }",
    );
    headless(&sandbox, json!({}), (0..5).flat_map(|_| last_steps()))
        .wait()
        .success();
}

#[test]
#[ignore = "needs Claude Code"]
fn a_history_that_the_api_rejects_goes_on_in_a_new_conversation() {
    let sandbox = sandbox();
    let error = Reply::error(
        400,
        "messages.3: `tool_use` ids were found without `tool_result` blocks immediately after: toolu_0",
    );
    let run = headless(
        &sandbox,
        json!({}),
        [Reply::bash("touch draft"), error.sticky()],
    );
    wait_until("it is handed over", || {
        sandbox.api.model_saw("You take over")
    });
    sandbox.api.script(last_steps());
    run.wait().success();
}

#[test]
#[ignore = "needs Claude Code"]
fn the_command_of_a_crashed_session_is_ended() {
    let sandbox = sandbox();
    let run = headless(
        &sandbox,
        json!({}),
        work_with(Reply::bash("sleep 600 & echo $! >../orphan; wait")),
    );
    let orphan = wait_for("the command runs", || {
        process::identify(sandbox.read("../orphan").trim().parse().ok()?)
    });
    sandbox.settle(PROJECT);
    kill(
        sandbox.status_of(PROJECT)["session"]["pid"]
            .as_u64()
            .unwrap()
            .try_into()
            .unwrap(),
    );
    run.wait().success();
    wait_until("the command has gone", || !process::is_alive(orphan));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_mention_in_a_todo_reads_no_file() {
    let sandbox = sandbox();
    sandbox.write("../private.txt", "CANARY");
    let todo = Reply::add_todo("See @~/private.txt and @\"../private.txt\" 見て。@../private.txt");
    let replies = [todo, Reply::text("Later."), Reply::complete_todo(1)];
    headless(&sandbox, json!({}), replies.into_iter().chain(last_steps()))
        .wait()
        .success();
    assert!(sandbox.api.model_saw("Todos are still open") && !sandbox.api.model_saw("CANARY"));
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn outside_tmux_an_approval_is_refused_and_the_question_stays_open() {
    let sandbox = sandbox();
    let _stage = Stage::begin_with(
        &sandbox,
        &without_tmux(CLAUDE),
        [Reply::text("BLOCKED: may I?")],
    );
    sandbox.wait_for_status(PROJECT, "PausedForHuman");
    sandbox
        .run(&["approve", PROJECT])
        .exits(1)
        .says("outside tmux");
    assert_eq!(sandbox.status_of(PROJECT)["hold"]["answerable"], true);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_request_of_15_mb_is_passed_on_under_a_memory_cap_of_1_gb() {
    let sandbox = Sandbox::with_claude();
    let mut stage = Stage::begin(&sandbox, [Reply::bash("rm README.md")]);
    sandbox.wait_for_status(PROJECT, "PausedForHuman");
    stage.supervisor.kill();
    let capped = "ulimit -v 1000000; exec claude-watchdog start --no-restart";
    stage.supervisor = sandbox.start(sandbox.program("sh").args(["-c", capped]));
    wait_until("the supervisor answers", || {
        sandbox.supervisor_pid().is_some()
    });
    let payload = |content: Value| {
        json!({"hook_event_name": "PermissionRequest", "session_id": stage.claude.session_id, "tool_name": "Write", "tool_input": {"content": content}}).to_string()
    };
    sandbox.write(
        "../payload.json",
        payload(json!("LIST")).replace("\"LIST\"", &format!("[{}0]", "0,".repeat(7_500_000))),
    );
    sandbox.sh(&format!(
        "ulimit -v 1000000; WATCHDOG_CLAUDE_PID={} claude-watchdog hook <../payload.json",
        stage.claude.pid
    ));
    wait_until("it is dropped", || {
        stage.supervisor.so_far().stderr.contains("was dropped")
    });

    // The hook itself would give up on a supervisor that is built for debugging.
    let call = HookCall {
        payload: agents::interactive()
            .read_hook(payload(json!("a line of text\n".repeat(930_000))).as_bytes())
            .unwrap()
            .payload,
        session: process::identify(stage.claude.pid).unwrap(),
        rewake: false,
        since: chrono::Utc::now(),
    };
    let mut hook = Client::connect(&Home::at(&sandbox.watchdog_home)).unwrap();
    hook.send(&SocketRequest::Hook(call.into()), Duration::from_mins(1))
        .unwrap();
    wait_until("it is passed on", || {
        sandbox.status_of(PROJECT)["hold"]["detail"]
            .to_string()
            .contains("more bytes of it are not shown")
    });
    assert!(stage.supervisor.is_running());
    let approval = sandbox.run(&["approve", PROJECT]);
    approval.exits(1).says("cannot be approved from here");
}
