//! Restarts and fresh conversations, on the real Claude Code.

use claude_watchdog::platform::process;
use serde_json::json;

use super::lead_pid;
use crate::gauntlet::{CLAUDE, PROJECT, Stage, TASK, last_steps, long_thought, work_with};
use crate::support::{Call, Reply, Sandbox, kill, wait_until};

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_restart_keeps_the_flags_the_environment_and_the_tmux_session() {
    let sandbox = Sandbox::with_claude();
    let command = format!("COLOUR='deep teal;' {CLAUDE} --disallowedTools Write Edit");
    let stage = Stage::begin_with(&sandbox, &command, work_with(long_thought()));
    sandbox.api.wait_for_call(1);
    sandbox.settle(PROJECT);
    sandbox.open_shell("used-last");
    kill(stage.claude.pid);
    stage.finishes();

    let call = sandbox.api.wait_for_call(2);
    assert_eq!(call.session_id, stage.claude.session_id);
    let tools = call.body["tools"].as_array().unwrap();
    let offers = |name: &str| tools.iter().any(|tool| tool["name"] == name);
    assert!(offers("Bash") && !offers("Write") && !offers("Edit"));
    let lead = process::identify(lead_pid(&sandbox)).unwrap();
    let env = process::environment(lead).unwrap();
    assert_eq!(env["COLOUR"], "deep teal;");
    let place = ["display-message", "-p", "-t", &env["TMUX_PANE"], "#S"];
    assert_eq!(sandbox.tmux(&place).trim(), "work");
    assert!(!json!(sandbox.events()).to_string().contains("deep teal"));
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn restarts_that_bring_no_progress_end_at_the_cap() {
    let sandbox = Sandbox::with_claude();
    let stage = Stage::begin(&sandbox, [long_thought().sticky()]);
    let cap = 3;
    let mut killed = Vec::new();
    for call in 0..=cap {
        sandbox.api.wait_for_call(call);
        wait_until("a new lead works", || {
            let status = sandbox.status_of(PROJECT);
            status["status"] == "InProgress" && !killed.contains(&status["session"]["pid"])
        });
        killed.push(json!(lead_pid(&sandbox)));
        kill(lead_pid(&sandbox));
    }
    let status = sandbox.wait_for_status(PROJECT, "PausedForHuman");
    assert!(status.to_string().contains("3 restarts"), "{status}");
    stage.stays_quiet();
    assert_eq!(sandbox.api.call_count(), cap + 1);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_dialog_at_start_up_calls_a_person() {
    let sandbox = Sandbox::with_claude();
    let stage = Stage::begin(&sandbox, work_with(long_thought()));
    sandbox.api.wait_for_call(1);
    sandbox.settle(PROJECT);
    sandbox.claude_settings(json!({"hooks": {"NoSuchEvent": []}}));
    kill(stage.claude.pid);

    sandbox.wait_for_status(PROJECT, "NeedsHuman");
    let told = || sandbox.read(sandbox.watchdog_home.join("notifications.log"));
    wait_until("the person is shown the dialog", || {
        told().contains("NoSuchEvent")
    });
    stage.stays_quiet();
    assert_eq!(sandbox.api.call_count(), 2);

    sandbox.pane("work:$").press(&["Enter"]);
    stage.finishes();
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_context_too_long_to_compact_goes_on_in_a_fresh_conversation() {
    let sandbox = Sandbox::with_claude();
    let too_long = Reply::error(400, "prompt is too long: 1000001 tokens > 1000000 maximum");
    let work = [
        Reply::add_todo("Sketch it"),
        Reply::complete_todo(1),
        too_long.sticky(),
    ];
    let stage = Stage::begin(&sandbox, work);
    let is_fresh = |call: &Call| call.session_id != stage.claude.session_id;
    stage.wait_for_hook("StopFailure");
    sandbox.wait_for_event("LeadExited");
    sandbox.api.script(last_steps());
    stage.finishes();

    let opening = sandbox.api.calls().into_iter().find(is_fresh).unwrap();
    assert!(
        opening.mentions(TASK) && opening.mentions("Sketch it"),
        "{}",
        opening.news()
    );
    assert!(process::identify(stage.claude.pid).is_none());
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn an_adopted_session_restarts_with_its_own_flags_not_an_earlier_runs() {
    let sandbox = Sandbox::with_claude();
    sandbox.run(&["install"]).success();
    sandbox.register(PROJECT, json!({"phases": [{"name": "all"}]}));
    sandbox.api.script([long_thought().sticky()]);
    sandbox.spawn(&["run", "--headless", "--", "--allowedTools", "Write"]);
    sandbox.api.wait_for_call(0);
    let headless = lead_pid(&sandbox);

    let claude = sandbox.open_claude_with("work", &format!("{CLAUDE} --disallowedTools Write"));
    claude.say(TASK);
    sandbox.api.wait_for_call(1);
    let pid = claude.pid.to_string();
    sandbox.run(&["adopt", PROJECT, "--pid", &pid]).success();
    wait_until("our own session has ended", || {
        process::identify(headless).is_none()
    });
    sandbox.wait_for_event("PersonPrompted");
    kill(claude.pid);

    let restarted = sandbox.api.wait_for_call(2);
    assert_eq!(restarted.session_id, claude.session_id);
    let tools = restarted.body["tools"].as_array().unwrap();
    assert!(tools.iter().all(|tool| tool["name"] != "Write"));
}
