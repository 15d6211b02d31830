//! Each mistake gets one message with its cause and remedy, and changes nothing.

use std::process::Command;

use serde_json::json;

use crate::support::Sandbox;

#[track_caller]
fn assert_refused(sandbox: &Sandbox, command: &mut Command, code: i32, words: [&str; 2]) {
    let before = sandbox.events();
    let outcome = sandbox.finish(command).exits(code);
    let outcome = words
        .into_iter()
        .fold(outcome, |outcome, words| outcome.says(words));
    assert_eq!(outcome.stderr.matches("error: ").count(), 1, "{outcome}");
    assert_eq!(sandbox.events(), before);
}

#[test]
fn a_config_that_is_missing_malformed_or_names_no_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("cut.json", "{\n\"projectName\": \"sh");
    sandbox.write("astray.json", r#"{"projectName": "shop", "repoPath": "x"}"#);
    let cases = [
        ("absent.json", ["no such file", "check the path"]),
        (
            "cut.json",
            ["cut.json:2: not valid JSON", "check the quotes"],
        ),
        ("astray.json", ["is not a folder", "name the project's"]),
    ];
    for (file, words) in cases {
        let mut register = sandbox.command(&["register", "shop", "--config", file]);
        assert_refused(&sandbox, &mut register, 2, words);
    }
}

#[test]
fn a_broken_edit_leaves_the_pinned_config_in_force() {
    let sandbox = Sandbox::new();
    sandbox.register("shop", json!({}));
    sandbox.project_config("shop", json!({"autoCommit": "maybe"}));
    let words = ["autoCommit", "expected true or false"];
    assert_refused(&sandbox, &mut sandbox.command(&["reload"]), 2, words);
}

#[test]
fn a_broken_global_config_starts_nothing() {
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(json!([]));
    sandbox.global_config(json!({"api": {"mode": "sometimes"}}));
    for args in [&["start"][..], &["run", "Work", "--headless"]] {
        let words = ["api.mode", "expected one of ambiguous, always"];
        assert_refused(&sandbox, &mut sandbox.command(args), 2, words);
    }
}

#[test]
fn a_name_that_is_taken_or_would_leave_its_folder() {
    let sandbox = Sandbox::new();
    sandbox.register("shop", json!({}));
    let config = ".claude-automation/project-config.json";
    let register = |name| sandbox.command(&["register", name, "--config", config]);
    assert_refused(&sandbox, &mut register("shop"), 1, ["already", "reload"]);
    assert_refused(&sandbox, &mut register("../x"), 2, ["../x", "name"]);
}

#[test]
fn an_unknown_project() {
    let sandbox = Sandbox::new();
    sandbox.register("shop", json!({}));
    for verb in "pause resume reload unregister attach approve deny why".split(' ') {
        let mut command = sandbox.command(&[verb, "shpo"]);
        assert_refused(&sandbox, &mut command, 2, ["shpo", "status"]);
    }
}

#[test]
fn a_pid_that_is_no_claude_code() {
    let sandbox = Sandbox::new();
    let supervisor = sandbox.start_supervisor();
    sandbox.register("shop", json!({}));
    let pid = supervisor.pid().to_string();
    let mut adopt = sandbox.command(&["adopt", "shop", "--pid", &pid]);
    assert_refused(&sandbox, &mut adopt, 2, [&pid, "Claude Code"]);
}

#[test]
fn a_second_start() {
    let sandbox = Sandbox::new();
    let first = sandbox.start_supervisor();
    for args in [&["start"][..], &["start", "--no-restart"]] {
        let words = ["already running", "stop"];
        assert_refused(&sandbox, &mut sandbox.command(args), 1, words);
    }
    assert_eq!(sandbox.supervisor_pid(), Some(first.pid()));
}

#[test]
fn no_claude_on_the_path() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.command(&["run", "Work", "--headless"]);
    run.env("PATH", &sandbox.bin);
    assert_refused(&sandbox, &mut run, 1, ["PATH", "WATCHDOG_CLAUDE_BIN"]);
    assert_eq!(sandbox.supervisor_pid(), None);
}
