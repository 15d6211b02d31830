//! Secrets and controls, in all that is shown.

use serde_json::json;

use super::{notices, run};
use crate::support::{Sandbox, reply, shell, wait_until};

/// Asks in a terminal that has none of the session's variables, with the supervisor gone.
#[track_caller]
fn assert_hidden(sandbox: &mut Sandbox, secrets: &[&str]) {
    sandbox.run(&["stop"]).success();
    sandbox.remove_env("DEPLOY_TOKEN");
    let page = sandbox.run(&["report", "shop", "--format", "html"]);
    let page = page.success().says("[redacted]").stdout;
    for secret in secrets {
        assert!(!page.contains(secret), "{secret} in:\n{page}");
    }
    for secret in secrets {
        let holders = sandbox.sh(&format!("grep -rlF '{secret}' \"$WATCHDOG_HOME\" || true"));
        let is_checkpoint = |file: &str| file.contains("/objects/");
        assert!(holders.lines().all(is_checkpoint), "{holders}");
    }
}

#[test]
fn a_secret_of_the_session_or_its_settings_is_hidden_in_any_terminal() {
    let work = shell("echo token = $DEPLOY_TOKEN, blue4horse >deploy.cfg");
    let mut sandbox = Sandbox::with_agent(json!([work, reply("It is blue4horse.")]));
    sandbox.set_env("DEPLOY_TOKEN", "madeup0123token");
    sandbox.claude_settings(json!({"env": {"DB_PASSWORD": "blue4horse"}}));
    run(&sandbox, &[]).success();
    assert!(sandbox.read("deploy.cfg").contains("madeup0123token"));
    sandbox.claude_settings(json!({"env": {"DB_PASSWORD": "another"}}));
    assert_hidden(&mut sandbox, &["madeup0123token", "blue4horse"]);
}

#[test]
#[ignore = "needs tmux"]
fn diff_hides_a_secret_at_a_terminal_and_warns_of_one_in_a_patch() {
    let work = shell("echo token = $DEPLOY_TOKEN >deploy.cfg");
    let mut sandbox = Sandbox::with_agent(json!([work, reply("Finished.")]));
    sandbox.set_env("DEPLOY_TOKEN", "madeup0123token");
    run(&sandbox, &[]).success();
    sandbox.remove_env("DEPLOY_TOKEN");
    let patch = sandbox.run(&["diff", "shop"]).success();
    assert!(patch.stdout.contains("+token = madeup0123token"));
    patch.says("holds a secret, in \"deploy.cfg\"");
    let pane = sandbox.open_shell("morning");
    pane.say("claude-watchdog diff shop");
    pane.wait_for("+token = [redacted]");
}

#[test]
fn the_values_of_env_files_stay_hidden_after_the_files_have_gone() {
    let work = shell("cat .env web/.env.local >copy.txt; echo PLAIN=swordfish >prod.env");
    let mut sandbox = Sandbox::with_agent(json!([work, reply("Finished.")]));
    sandbox.sh(
        "echo '.env*' >.git/info/exclude; echo DB_PASSWORD=red4horse >.env
        mkdir web; echo MAIL=q7Zk2Rw9Xb4Nc6Vt >web/.env.local",
    );
    run(&sandbox, &["--verify", "cat .env; test -f copy.txt"]).success();
    sandbox.sh("rm .env web/.env.local");
    assert_hidden(
        &mut sandbox,
        &["red4horse", "q7Zk2Rw9Xb4Nc6Vt", "swordfish"],
    );
}

#[test]
fn a_notice_hides_a_value_that_the_turn_itself_wrote_to_an_env_file() {
    let question = "BLOCKED: is red4horse right, or postgres://app:made$up,pass9@db.example.com?";
    let steps = json!([shell("echo DB_PASSWORD=red4horse >.env"), reply(question)]);
    let sandbox = Sandbox::with_agent(steps);
    run(&sandbox, &[]).exits(3);
    let clean = "is [redacted] right, or postgres://app:[redacted]@db.example.com";
    wait_until("the notice comes", || notices(&sandbox).contains(clean));
}

#[test]
fn json_holds_no_control_that_a_terminal_acts_on() {
    let controls = "\u{9b}2J\u{202e}\u{7f}";
    let sandbox = Sandbox::with_agent(json!([reply(&format!("BLOCKED: {controls}"))]));
    sandbox.write("PLAN.md", format!("- [ ] Sum {controls}\n"));
    sandbox.project_config(
        "shop",
        json!({"humanInLoop": {"requiresApprovalFor": [controls]}}),
    );
    let config = ".claude-automation/project-config.json";
    let checked = sandbox
        .run(&["config", "check", config, "--json"])
        .success();
    assert_eq!(
        checked.json()["humanInLoop"]["requiresApprovalFor"][0],
        controls
    );
    run(&sandbox, &[]).exits(3);
    let others = [
        "status",
        "events dump",
        "replay --check",
        "plan check PLAN.md",
    ]
    .map(|command| {
        let words = Vec::from_iter(command.split(' ').chain(["--json"]));
        sandbox.run(&words).success()
    });
    for printed in others
        .iter()
        .chain([&checked])
        .map(|outcome| &outcome.stdout)
    {
        assert!(
            !printed.contains(['\u{9b}', '\u{202e}', '\u{7f}']),
            "{printed}"
        );
    }
    assert!(others[1].stdout.contains(r"\u009b2J\u202e\u007f"));
}
