//! What is refused when the task is given.

use std::fs;

use serde_json::json;

use super::{CONFIG, with_codex};
use crate::support::Sandbox;

#[track_caller]
fn refuses(sandbox: &Sandbox, flags: &str, words: &str) {
    for command in ["run", "queue add"] {
        let line = format!("{command} Work {flags}");
        let outcome = sandbox
            .run(&Vec::from_iter(line.split_whitespace()))
            .says(words);
        assert!(matches!(outcome.code, Some(1 | 2)), "{outcome}");
    }
    assert_eq!(sandbox.status()["projects"], json!([]));
}

#[test]
fn an_agent_that_is_unknown_missing_or_old_and_the_others_flags() {
    let sandbox = Sandbox::with_agent(json!([]));
    refuses(&sandbox, "--agent gemini", "claude, codex");
    refuses(&sandbox, "--fallback claude", "cannot be its own fallback");
    refuses(
        &sandbox,
        "--agent codex",
        "install Codex, or set WATCHDOG_CODEX_BIN",
    );
    refuses(&sandbox, "--fallback codex", "install Codex");
    refuses(
        &sandbox,
        "-- --sandbox workspace-write",
        "add `--agent codex`",
    );
    refuses(
        &sandbox,
        "--agent codex -- --permission-mode auto",
        "cannot be passed to Codex",
    );
    sandbox.write(
        sandbox.bin.join("codex"),
        "#!/bin/sh\necho codex-cli 0.98.0\n",
    );
    sandbox.sh("chmod +x ../../bin/codex");
    refuses(&sandbox, "--agent codex", "Codex 0.98.0 is older than");
}

#[test]
#[ignore = "needs Codex, and bubblewrap 0.8"]
fn a_codex_that_is_signed_out_or_has_no_sandbox() {
    let (sandbox, model) = with_codex(json!({}), []);
    let mut without_namespaces = sandbox.program("bwrap");
    without_namespaces.args([
        "--dev-bind",
        "/",
        "/",
        "--unshare-user",
        "--disable-userns",
        "--uid",
        "1000",
    ]);
    sandbox
        .finish(without_namespaces.args(["claude-watchdog", "run", "Work"]))
        .exits(1)
        .says("sandbox cannot start on this machine");
    fs::remove_file(sandbox.home.join(".codex/auth.json")).unwrap();
    refuses(&sandbox, "", "run `codex login`");
    sandbox.write(CONFIG, "model = [");
    refuses(&sandbox, "", "Codex does not start");
    assert!(model.prompts().is_empty());
}
