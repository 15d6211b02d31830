use std::fs;

use serde_json::json;

use crate::support::http::{Response, Server};
use crate::support::{Outcome, Reply, Sandbox};

/// The verdict on a subject, and the fix that is given for it.
#[track_caller]
fn finding<'a>(outcome: &'a Outcome, subject: &str) -> (&'a str, &'a str) {
    let is_other = |line: &&str| !line.get(6..).is_some_and(|rest| rest.starts_with(subject));
    let mut lines = outcome.stdout.lines().skip_while(is_other);
    let line = lines
        .next()
        .unwrap_or_else(|| panic!("no {subject} in {outcome}"));
    let fix = lines
        .next()
        .and_then(|next| next.trim_start().strip_prefix("fix: "));
    (line[..4].trim_end(), fix.unwrap_or_default())
}

fn with_agent(script: serde_json::Value) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(script);
    sandbox
}

#[test]
#[cfg(unix)]
fn a_git_that_is_too_old_fails() {
    let mut sandbox = with_agent(json!([]));
    let git = sandbox.write(
        sandbox.root.join("old/git"),
        "#!/bin/sh\necho \"git version $RELEASE\"\n",
    );
    sandbox.sh(&format!("chmod +x '{}'", git.display()));
    sandbox.set_env("PATH", sandbox.root.join("old"));
    for (release, verdict) in [
        ("2.9.5", "FAIL"),
        ("2.28.1", "FAIL"),
        ("2.29.0.windows.1", "ok"),
        ("2.39.5 (Apple Git-154)", "ok"),
        ("3.0.0", "ok"),
        ("unknown", "warn"),
    ] {
        sandbox.set_env("RELEASE", release);
        let outcome = sandbox
            .run(&["doctor"])
            .says(&format!("{release}; 2.29 or later is needed"));
        let (found, fix) = finding(&outcome, "git");
        assert_eq!(found, verdict, "{outcome}");
        assert_eq!(fix.starts_with("install git 2.29"), verdict != "ok");
    }
}

#[test]
fn a_healthy_machine_passes() {
    let sandbox = with_agent(json!([]));
    sandbox.run(&["install"]).success();
    sandbox.start_supervisor();

    let outcome = sandbox
        .run(&["doctor"])
        .success()
        .says("0 failures")
        .says("answers, pid");

    for subject in [
        "Claude Code",
        "hooks",
        "git",
        "home",
        "config",
        "log",
        "supervisor",
        "judge",
    ] {
        assert_eq!(finding(&outcome, subject), ("ok", ""), "{outcome}");
    }
    let as_root = rustix::process::geteuid().is_root();
    assert_eq!(
        finding(&outcome, "user").0,
        if as_root { "warn" } else { "ok" }
    );
}

#[test]
fn what_a_new_machine_does_not_need_is_no_warning() {
    let sandbox = with_agent(json!([]));
    let outcome = sandbox.run(&["doctor"]).success();
    for subject in ["hooks", "keyring"] {
        assert_eq!(finding(&outcome, subject), ("ok", ""), "{outcome}");
    }
}

#[test]
fn each_fault_is_named_with_its_fix() {
    let mut sandbox = Sandbox::new();
    sandbox.register("shop", json!({}));
    fs::remove_dir_all(sandbox.watchdog_home.join("events")).unwrap();
    let gone = json!({"type": "command", "command": "/gone/claude-watchdog", "args": ["hook"]});
    sandbox.claude_settings(json!({"hooks": {"Stop": [{"hooks": [gone]}]}}));
    let refuses = Server::start(|_| Response::json(401, &json!({})));
    sandbox.global_config(json!({
        "api": {"enabled": true, "baseUrl": refuses.url()},
        "notifications": {"slack": {"url": format!("{}/secret-path", refuses.url())}},
    }));
    sandbox
        .set_env("PATH", sandbox.root.join("nothing"))
        .set_env("WATCHDOG_API_KEY", "made-up");

    let outcome = sandbox.run(&["doctor"]).exits(1);

    for (subject, verdict, fix) in [
        ("Claude Code", "FAIL", "install Claude Code"),
        ("hooks", "FAIL", "claude-watchdog install"),
        ("tmux", "warn", "install tmux"),
        ("git", "FAIL", "install git"),
        ("log", "FAIL", "claude-watchdog replay"),
        ("judge", "FAIL", "key"),
        ("Slack", "FAIL", "notifications.slack.url"),
    ] {
        let found = finding(&outcome, subject);
        assert!(
            found.0 == verdict && found.1.contains(fix),
            "{subject}: {outcome}"
        );
    }
    assert!(!outcome.stdout.contains("secret-path") && !outcome.stdout.contains("made-up"));
}

#[test]
fn hooks_that_an_organisation_forbids_are_a_failure() {
    let sandbox = with_agent(json!([]));
    sandbox.run(&["install"]).success();
    let managed = sandbox.claude_dir.join("remote-settings.json");
    sandbox.edit_json(managed, json!({"allowManagedHooksOnly": true}));

    let outcome = sandbox
        .run(&["doctor"])
        .exits(1)
        .says("allowManagedHooksOnly");

    let (verdict, fix) = finding(&outcome, "hooks");
    assert!(
        verdict == "FAIL" && fix.contains("administrator"),
        "{outcome}"
    );
}

#[test]
fn broken_files_do_not_end_the_examination() {
    let sandbox = with_agent(json!([]));
    sandbox.write(sandbox.watchdog_home.join("watchdog-config.json"), "{");
    sandbox.write(sandbox.claude_dir.join("settings.json"), "{");

    let outcome = sandbox.run(&["doctor"]).exits(1).says("2 failures");

    let verdicts = ["hooks", "config", "log"].map(|subject| finding(&outcome, subject).0);
    assert_eq!(verdicts, ["FAIL", "FAIL", "ok"]);
}

#[test]
fn the_live_trial_says_why_it_failed() {
    let sandbox = with_agent(json!([{"fail": 401}]));
    let outcome = sandbox.run(&["doctor", "--live"]).exits(1).says("sign");
    assert_eq!(finding(&outcome, "live send").0, "FAIL");
}

#[test]
#[ignore = "needs Claude Code"]
fn the_live_trial_proves_a_send_and_a_restart_and_leaves_nothing_behind() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script_side([Reply::text("OK").sticky()]);

    let outcome = sandbox.run(&["doctor", "--live"]).success();

    assert_eq!(finding(&outcome, "live send").0, "ok");
    assert_eq!(finding(&outcome, "live restart").0, "ok");
    // The scripted API takes a request without tools for a side call.
    assert_eq!(sandbox.api.call_count(), 0);
    let last = sandbox.api.side_calls().pop().unwrap();
    assert!(last.mentions("test of the connection") && last.mentions("fails on purpose"));
    assert!(sandbox.sessions().is_empty());
    assert!(sandbox.events().is_empty());
    let mut scratch = sandbox.root.join("tmp").read_dir().unwrap().flatten();
    assert!(!scratch.any(|entry| entry.file_name().to_string_lossy().contains("doctor")));
}
