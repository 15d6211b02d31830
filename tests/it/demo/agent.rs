//! The scripted agent, which other tests rely on to behave as Claude Code does.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, json_lines};

const ID: &str = "5b6abde8-0996-41e5-9cf3-dd629ce10bdc";

fn play(sandbox: &Sandbox, flag: &str, input: &[Value]) -> Outcome {
    let input: String = input.iter().map(|line| format!("{line}\n")).collect();
    let arguments = [
        "scripted-agent",
        "--",
        "-p",
        "--input-format",
        "stream-json",
        flag,
        ID,
    ];
    sandbox.run_with_input(&arguments, input)
}

fn prompt(text: &str) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": text}})
}

fn endings(outcome: &Outcome) -> Vec<Value> {
    let lines = json_lines(&outcome.stdout).into_iter();
    let results = lines.filter(|line| line["type"] == "result");
    results
        .map(|line| line["terminal_reason"].clone())
        .collect()
}

#[test]
fn a_script_carries_on_after_a_crash() {
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(json!([
        {"write": {"path": "src/a", "text": "one"}}, {"fail": 529}, "crash",
        {"commit": "Add a"}, {"reply": "Committed."},
    ]));
    play(&sandbox, "--resume", &[])
        .exits(1)
        .says("No conversation");

    let first = play(&sandbox, "--session-id", &[prompt("go"), prompt("again")]);
    assert_ne!(first.code, Some(0));
    assert_eq!(endings(&first), ["api_error"]);
    assert_eq!(sandbox.sessions()[0]["status"], "busy");

    let second = play(&sandbox, "--resume", &[prompt("resume")]).success();
    assert_eq!(endings(&second), ["completed"]);
    assert_eq!(sandbox.git(&["show", "HEAD:src/a"]), "one");
    assert_eq!(sandbox.agent_heard(), ["go", "again", "resume"]);
    let registry = fs::read_dir(sandbox.claude_dir.join("sessions")).unwrap();
    assert_eq!(registry.count(), 1, "only the crash leaves its entry");
}

#[test]
fn an_interrupt_ends_a_hang_and_a_closed_stream_denies() {
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(json!(["hang", {"ask": "rm -r build"}]));
    let interrupt =
        json!({"type": "control_request", "request_id": "i", "request": {"subtype": "interrupt"}});
    let input = [prompt("go"), prompt("queued"), interrupt];
    let outcome = play(&sandbox, "--session-id", &input).says("can_use_tool");
    assert_eq!(endings(&outcome), ["aborted_streaming", "completed"]);
    assert_eq!(
        sandbox.agent_heard(),
        ["go", "queued", "denied: Stream closed"]
    );
}
