//! Settings and flags of the person's that stand in the way of a message or a restart.

use claude_watchdog::platform::process;
use serde_json::json;

use crate::gauntlet::{CLAUDE, Stage, last_steps, server_error, work_with};
use crate::support::{Reply, Sandbox};

fn channels(sandbox: &Sandbox) -> Vec<String> {
    let sent = sandbox.events_of("InstructionSent").into_iter();
    sent.map(|event| event.to_string().to_lowercase()).collect()
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn an_inbox_that_a_setting_shuts_is_passed_by() {
    let sandbox = Sandbox::with_claude();
    sandbox.claude_settings(json!({"crossSessionInbound": "refuse"}));
    let stage = Stage::begin(&sandbox, work_with(server_error()));
    stage.finishes();
    assert!(channels(&sandbox)[0].contains("paste"));
    assert!(process::identify(stage.claude.pid).is_some());
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn an_inbox_that_drops_a_message_costs_no_restart() {
    let sandbox = Sandbox::with_claude();
    // Once the file is gone, only the session knows of the setting.
    sandbox.edit_json("refusing.json", json!({"crossSessionInbound": "refuse"}));
    let command = format!("{CLAUDE} --settings refusing.json");
    let mishap = [Reply::bash("git clean -f refusing.json"), server_error()];
    let stage = Stage::begin_with(&sandbox, &command, mishap.into_iter().chain(last_steps()));
    stage.finishes();
    let channels = channels(&sandbox);
    assert!(channels[0].contains("inbox") && channels[1].contains("paste"));
    assert!(process::identify(stage.claude.pid).is_some());
}
