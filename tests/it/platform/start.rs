use std::path::Path;

use claude_watchdog::platform::process;
use rustix::process::Signal;
use serde_json::json;

use super::{signal, supervisor};
use crate::support::{Sandbox, kill, wait_for, wait_until};

#[test]
fn a_second_start_is_refused_and_stop_ends_the_first() {
    let sandbox = Sandbox::new();
    sandbox.run(&["stop"]).success().says("not running");
    let start = sandbox.spawn(&["start"]);
    let first = supervisor(&sandbox, 1);

    for again in [
        &["start"][..],
        &["start", "--no-restart"],
        &["start", "--background"],
    ] {
        sandbox
            .run(again)
            .exits(1)
            .says(&format!("already running (pid {})", first.pid));
    }

    sandbox.run(&["stop"]).success().says("Stopped");
    assert!(!process::is_alive(first));
    start.wait().success();
    assert_eq!(sandbox.events_of("SupervisorStarted").len(), 1);
    assert_eq!(sandbox.events_of("SupervisorStopped").len(), 1);
}

#[test]
fn each_shutdown_signal_ends_it_cleanly() {
    let sandbox = Sandbox::new();
    let cases = [
        (&["start"][..], Signal::TERM),
        (&["start"], Signal::INT),
        (&["start", "--no-restart"], Signal::TERM),
        (&["start", "--no-restart"], Signal::INT),
    ];
    for (nth, (args, which)) in (1..).zip(cases) {
        let start = sandbox.spawn(args);
        let running = supervisor(&sandbox, nth);
        wait_until("it answers", || {
            sandbox.supervisor_pid() == Some(running.pid)
        });

        signal(start.pid(), which);

        start.wait().success();
        assert!(!process::is_alive(running));
        assert_eq!(sandbox.events_of("SupervisorStopped").len(), nth);
    }
}

#[test]
fn a_crashed_supervisor_is_replaced_ever_more_slowly_until_stop() {
    let sandbox = Sandbox::new();
    let start = sandbox.spawn(&["start", "--dry-run"]);
    for (nth, delay) in [(1, "in 1s"), (2, "in 2s"), (3, "in 4s")] {
        kill(supervisor(&sandbox, nth).pid);
        wait_until("the crash is noticed", || {
            start.so_far().stderr.contains(delay)
        });
    }
    let starts = sandbox.events_of("SupervisorStarted");
    assert!(
        starts
            .iter()
            .all(|started| started["data"]["dryRun"] == true)
    );

    sandbox.run(&["start"]).exits(1).says("already running");
    sandbox.run(&["stop"]).success().says("Stopped");

    start.wait().success();
    assert_eq!(sandbox.supervisor_pid(), None);
}

#[test]
fn a_frozen_supervisor_is_replaced_even_if_it_has_only_answered_others() {
    let sandbox = Sandbox::new();
    let start = sandbox.spawn(&["start"]);
    let restarter = process::identify(start.pid()).unwrap();
    // The restarter gets no time between the supervisor's birth and its freezing.
    let frozen = wait_for("a supervisor is born", || {
        process::children(restarter).pop()
    });
    signal(restarter.pid, Signal::STOP);
    wait_until("it answers", || {
        sandbox.supervisor_pid() == Some(frozen.pid)
    });

    signal(frozen.pid, Signal::STOP);
    signal(restarter.pid, Signal::CONT);

    wait_until("it is killed", || !process::is_alive(frozen));
    assert_ne!(supervisor(&sandbox, 2), frozen);
    sandbox.run(&["stop"]).success();
    start.wait().success().says("stopped answering");
}

#[test]
fn a_bad_config_is_reported_once_and_not_retried() {
    let sandbox = Sandbox::new();
    sandbox.global_config(json!({"keepAwake": "sometimes"}));

    let outcome = sandbox.run(&["start"]).exits(2);
    assert_eq!(outcome.stderr.matches("keepAwake").count(), 1, "{outcome}");
    sandbox
        .run(&["start", "--background"])
        .exits(1)
        .says("keepAwake");
}

#[test]
fn in_the_background_it_inherits_no_session_and_its_home_may_be_anywhere() {
    let mut sandbox = Sandbox::new();
    let relative = "a long way from the root/".repeat(6);
    let home = sandbox.project.join(&relative);
    sandbox
        .set_env("WATCHDOG_HOME", relative)
        .set_env("CLAUDECODE", "1")
        .set_env("TMUX_PANE", "%1");

    sandbox
        .run(&["start", "--background", "--env", "COLOUR=a=b"])
        .success();

    let running = supervisor(&sandbox, 1);
    assert_eq!(sandbox.supervisor_pid(), Some(running.pid));
    let env = process::environment(running).unwrap();
    let is_a_sessions = |name: &&String| {
        ["CLAUDE", "ANTHROPIC", "TMUX"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
    };
    assert!(
        env.keys()
            .filter(is_a_sessions)
            .eq(["CLAUDE_CONFIG_DIR", "TMUX_TMPDIR"])
    );
    assert_eq!(Path::new(&env["WATCHDOG_HOME"]), home);
    assert_eq!(env["COLOUR"], "a=b");
    // The sandbox ends only the supervisor of its usual home.
    sandbox.run(&["stop"]).success();
}
