//! What a supervisor leaves behind when it ends, and what the next one makes of it.

use std::time::Duration;

use claude_watchdog::platform::process;
use serde_json::json;

use super::with_history;
use crate::support::{Job, Sandbox, holds_for, wait_for, wait_until};

/// A supervisor with one headless run under way, and no `run` left to start another supervisor.
fn begin(sandbox: &Sandbox, flags: &[&str]) -> Job {
    let supervisor = sandbox.start_supervisor();
    let run = sandbox.spawn(&[&["run", "Do it.", "--name", "shop", "--headless"], flags].concat());
    sandbox.wait_for_event("InstructionSent");
    run.kill();
    supervisor
}

#[test]
fn a_headless_turn_that_is_cut_by_our_death_goes_on_without_a_person() {
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(json!([{"todos": ["one"]}, "hang", {"tick": 1}, {"reply": "Done."}]));
    let supervisor = begin(&sandbox, &[]);
    sandbox.wait_for_event("TodosChanged");
    supervisor.kill();

    sandbox.start_supervisor();
    let settled = || Some(sandbox.status_of("shop")).filter(|it| it["state"] != "Active");
    assert_eq!(wait_for("the run ends", settled)["state"], "Complete");
}

#[cfg(unix)]
#[test]
fn a_headless_session_that_outlives_us_is_resumed_only_once_it_has_exited() {
    let work = "touch busy; while [ -e busy ]; do sleep 0.1; done";
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(json!([
        {"todos": ["one", "two"]}, {"tick": 1}, {"run": ["sh", "-c", work]}, {"reply": "One is done."},
        {"tick": 2}, {"reply": "Both are done."},
    ]));
    let supervisor = begin(&sandbox, &[]);
    let pid = || sandbox.status_of("shop")["session"]["pid"].as_u64();
    let first = wait_for("the session has a process", pid);
    let survivor = process::identify(first.try_into().unwrap()).unwrap();
    let busy = sandbox.project.join("busy");
    wait_until("it is at work", || busy.exists());
    supervisor.kill();

    sandbox.start_supervisor();
    holds_for(
        Duration::from_secs(2),
        "the survivor is left to work",
        || process::is_alive(survivor) && pid() == Some(first) && sandbox.agent_heard().len() == 1,
    );
    std::fs::remove_file(busy).unwrap();
    sandbox.wait_for_status("shop", "Complete");
    assert!(!process::is_alive(survivor));
    let heard = sandbox.agent_heard();
    let tasks = heard.iter().filter(|prompt| prompt.contains("Do it."));
    assert_eq!(tasks.count(), 1, "{heard:#?}");
    assert!(heard.last().unwrap().contains("two"), "{heard:#?}");
}

#[cfg(unix)]
#[test]
fn a_check_that_outlives_us_is_ended_and_run_again() {
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(json!([{"todos": ["one"]}, {"tick": 1}, {"reply": "Done."}]));
    let verify = "test ! -e ~/began && touch ~/began || test -e ~/pid || { sleep 600 & echo $! > ~/pid; wait; }";
    let supervisor = begin(&sandbox, &["--verify", verify]);
    let pid = wait_for("the check runs", || {
        sandbox.read(sandbox.home.join("pid")).trim().parse().ok()
    });
    let survivor = process::identify(pid).unwrap();
    supervisor.kill();

    sandbox.start_supervisor();
    wait_until("the old check has ended", || !process::is_alive(survivor));
    sandbox.wait_for_status("shop", "Complete");
    assert_eq!(sandbox.events_of("Checked").len(), 1);
}

#[cfg(unix)]
#[test]
fn each_way_of_stopping_is_clean() {
    use rustix::process::Signal;

    let sandbox = with_history();
    for signal in [Some(Signal::INT), Some(Signal::TERM), None] {
        let supervisor = sandbox.start_supervisor();
        match signal {
            Some(signal) => crate::support::signal(supervisor.pid(), signal),
            None => drop(sandbox.run(&["stop"]).success()),
        }
        supervisor.wait().success();
        let last = sandbox.events().pop().unwrap();
        assert_eq!(last["type"], "SupervisorStopped");
        let snapshot = sandbox.read(sandbox.watchdog_home.join("events.snapshot"));
        assert!(snapshot.starts_with(&format!("{{\"seq\":{},", last["seq"])));
        sandbox.run(&["replay", "--check"]).success();
    }
}

#[test]
fn replay_does_not_write_beside_a_supervisor() {
    let sandbox = with_history();
    sandbox.start_supervisor();
    sandbox
        .run(&["replay"])
        .exits(1)
        .says("claude-watchdog stop");
}

#[test]
fn the_time_after_a_crash_shows_as_not_watched() {
    let sandbox = Sandbox::with_agent(json!([{"await": "never"}]));
    sandbox.global_config(json!({"polling": {"intervalSeconds": 1}}));
    let supervisor = sandbox.start_supervisor();
    sandbox.spawn(&["run", "Work", "--name", "shop", "--headless"]);
    let seconds = |doing: &str| -> u32 {
        let csv = sandbox.run(&["report", "shop", "--format", "csv"]).stdout;
        let rows = csv.lines().map(|row| Vec::from_iter(row.split(',')));
        let spans = rows.filter(|row| row[1] == "time" && row[2] == doing);
        spans.map(|row| row[5].parse::<u32>().unwrap()).sum()
    };
    // The turn is silent, so it is no event that shows how long it was watched.
    wait_until("it has worked a while", || seconds("working") >= 6);
    supervisor.kill();
    wait_until("the gap shows", || seconds("not watched") >= 2);
    sandbox.start_supervisor();
    assert!(seconds("not watched") >= 2 && seconds("working") >= 4);
}
