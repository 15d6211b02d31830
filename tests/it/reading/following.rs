//! Following a lead wherever a person takes it, on the real Claude Code.

use claude_watchdog::platform::process;

use super::lead_pid;
use crate::gauntlet::{
    CHECK, CLAUDE, PROJECT, Stage, TASK, last_steps, long_thought, server_error, work_with,
};
use crate::support::{Reply, Sandbox, kill, wait_until};

/// A lead at rest that the watchdog leaves alone until the person's next prompt.
fn interrupted(sandbox: &Sandbox) -> Stage<'_> {
    let stage = Stage::begin(sandbox, [long_thought()]);
    stage.claude.wait_for("Weighing the options");
    stage.claude.press(&["Escape"]);
    sandbox.wait_for_event("Held");
    sandbox.api.script([server_error()]);
    sandbox.api.script(last_steps());
    stage
}

fn wait_for_new_conversation(stage: &Stage) {
    wait_until("the lead has a new conversation", || {
        stage.sandbox.status_of(PROJECT)["session"]["id"] != stage.claude.session_id
    });
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_lead_is_followed_through_clear() {
    let sandbox = Sandbox::with_claude();
    let stage = interrupted(&sandbox);
    stage.claude.say("/clear");
    wait_for_new_conversation(&stage);
    stage.claude.say(TASK);
    stage.finishes();
    assert_eq!(lead_pid(&sandbox), stage.claude.pid);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_lead_is_followed_into_the_background() {
    let sandbox = Sandbox::with_claude();
    let stage = interrupted(&sandbox);
    stage.claude.press(&["Left"]);
    wait_for_new_conversation(&stage);
    sandbox.run(&["resume", PROJECT]).success();
    stage.finishes();

    assert_ne!(lead_pid(&sandbox), stage.claude.pid);
    assert_ne!(
        sandbox.api.wait_for_call(2).session_id,
        stage.claude.session_id
    );
    assert!(process::identify(stage.claude.pid).is_some());
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn our_copy_yields_to_a_person_who_resumes_the_conversation() {
    let sandbox = Sandbox::with_claude();
    let stage = Stage::begin(&sandbox, [long_thought()]);
    sandbox.wait_for_status(PROJECT, "InProgress");
    sandbox.api.script([Reply::bash("sleep 100")]);
    kill(stage.claude.pid);
    sandbox.api.wait_for_call(1);
    let ours = process::identify(lead_pid(&sandbox)).unwrap();

    sandbox.api.script(last_steps());
    let resume = format!("{CLAUDE} --resume {}", stage.claude.session_id);
    let theirs = sandbox.open_claude_with("theirs", &resume);
    wait_until("our copy has ended", || !process::is_alive(ours));
    assert_eq!(lead_pid(&sandbox), theirs.pid);
    theirs.say("Go on");
    stage.finishes();
    assert_eq!(lead_pid(&sandbox), theirs.pid);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn attach_switches_a_terminal_to_the_leads_pane() {
    let sandbox = Sandbox::with_claude();
    let stage = Stage::begin(&sandbox, [long_thought()]);
    sandbox.tmux(&["new-window", "-t", "work:", "sleep 600"]);
    let terminal = sandbox.open_shell("outside");
    terminal.say(&format!("env -u TMUX claude-watchdog attach {PROJECT}"));
    terminal.wait_for("Weighing the options");
    assert_eq!(lead_pid(&sandbox), stage.claude.pid);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn attach_resumes_a_headless_lead_in_the_terminal() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script(work_with(long_thought()));
    sandbox.spawn(&[
        "run",
        TASK,
        "--name",
        PROJECT,
        "--verify",
        CHECK,
        "--headless",
    ]);
    let conversation = sandbox.api.wait_for_call(1).session_id;
    let headless = process::identify(lead_pid(&sandbox)).unwrap();

    let terminal = sandbox.open_shell("person");
    terminal.say(&format!("claude-watchdog attach {PROJECT}"));
    terminal.wait_for(TASK);
    assert!(!process::is_alive(headless));
    sandbox.wait_for_status(PROJECT, "Paused");
    terminal.say("Go on");
    let status = sandbox.wait_for_status(PROJECT, "Complete");
    assert_eq!(status["session"]["kind"], "terminal");
    assert!(
        sandbox
            .api
            .calls()
            .iter()
            .all(|call| call.session_id == conversation)
    );
}

/// A process that only waits, with the registry entry of a session at its prompt.
#[cfg(target_os = "linux")]
fn stand_in(sandbox: &Sandbox, conversation: &str, patch: serde_json::Value) -> u32 {
    let pid = sandbox.start(sandbox.program("sleep").arg("600")).pid();
    let mut entry = serde_json::json!({
        "pid": pid,
        "procStart": process::identify(pid).unwrap().started.to_string(),
        "sessionId": conversation,
        "cwd": sandbox.project,
        "status": "idle",
    });
    crate::support::merge(&mut entry, patch);
    let file = sandbox.claude_dir.join(format!("sessions/{pid}.json"));
    sandbox.write(file, entry.to_string());
    pid
}

/// A session names its job at once. The job's process comes seconds later, and calls no hook of the lead's.
#[test]
#[cfg(target_os = "linux")]
fn a_job_that_is_slow_to_start_is_followed_without_the_sweep() {
    use serde_json::json;

    let sandbox = Sandbox::new();
    sandbox.global_config(json!({"polling": {"intervalSeconds": 86_400}}));
    sandbox.start_supervisor();
    sandbox.register(PROJECT, json!({}));
    let parked = stand_in(&sandbox, "first", json!({"parkedJobId": "job"}));
    let adopt = ["adopt", PROJECT, "--pid", &parked.to_string()];
    sandbox.run(&adopt).success();
    sandbox.wait_for_status(PROJECT, "WaitingForInput");

    stand_in(&sandbox, "spare", json!({"kind": "bg", "jobId": "other"}));
    // The second observation of a session that has just changed must not be what finds the job.
    let settled = std::time::Duration::from_secs(3);
    crate::support::holds_for(settled, "the lead stays", || lead_pid(&sandbox) == parked);
    let job = stand_in(&sandbox, "second", json!({"kind": "bg", "jobId": "job"}));

    let soon = std::time::Duration::from_secs(30);
    crate::support::wait_up_to(soon, "the job leads", || {
        (lead_pid(&sandbox) == job).then_some(())
    });
}
