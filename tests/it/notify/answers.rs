//! `approve`, `deny` and `send`, with the real Claude Code in a terminal and headless.

use std::time::Duration;

use regex::Regex;
use serde_json::json;

use crate::support::{Claude, Job, Reply, Sandbox, poll, wait_until};

/// A terminal session that the project `shop` has adopted.
pub fn supervised_claude(sandbox: &Sandbox) -> (Job, Claude<'_>) {
    supervised_claude_with(sandbox, "manual")
}

fn supervised_claude_with<'a>(sandbox: &'a Sandbox, mode: &str) -> (Job, Claude<'a>) {
    sandbox.run(&["install"]).success();
    sandbox.register("shop", json!({}));
    let supervisor = sandbox.start_supervisor();
    let claude = sandbox.open_claude_with("work", &format!("claude --permission-mode {mode}"));
    sandbox
        .run(&["adopt", "shop", "--pid", &claude.pid.to_string()])
        .success();
    (supervisor, claude)
}

/// Returns when the project `shop` first needs a person.
#[track_caller]
fn run_headless(sandbox: &Sandbox, mode: &str) {
    let run = ["run", "Set things up", "--name", "shop", "--headless"];
    sandbox
        .run(&[&run[..], &["--", "--permission-mode", mode]].concat())
        .exits(3);
}

#[track_caller]
pub fn finishes(sandbox: &Sandbox) {
    sandbox.wait_for_status("shop", "Complete");
}

#[track_caller]
fn asks(sandbox: &Sandbox, about: &str) {
    wait_until(&format!("a person is asked about {about}"), || {
        let shop = sandbox.status_of("shop");
        shop["hold"]["answerable"] == true && shop["hold"]["detail"].to_string().contains(about)
    });
}

#[track_caller]
fn model_hears(sandbox: &Sandbox, text: &str) {
    wait_until(&format!("the model hears {text}"), || {
        sandbox.api.model_saw(text)
    });
}

/// A command that no setting of the sandbox allows.
fn make(folder: &str) -> Reply {
    Reply::bash(&format!("install -d {folder}"))
}

fn made(sandbox: &Sandbox, folder: &str) -> bool {
    sandbox.project.join(folder).exists()
}

/// Three tools, a question and a `BLOCKED:` reply.
fn script_every_kind(sandbox: &Sandbox) {
    let options = json!([{"label": "SQLite", "description": "One file"}, {"label": "Postgres", "description": "A server"}]);
    let question = json!({"question": "Which database?", "header": "Store", "options": options, "multiSelect": false});
    sandbox.api.script([
        make("first"),
        make("second"),
        make("third"),
        Reply::tool("AskUserQuestion", json!({"questions": [question]})),
        Reply::text("BLOCKED: which port?"),
        Reply::text("Done.").sticky(),
    ]);
}

fn answer_every_kind(sandbox: &Sandbox) {
    asks(sandbox, "install -d first");
    sandbox.run(&["approve", "shop"]).success();
    asks(sandbox, "install -d second");
    sandbox
        .run(&["deny", "shop", "--reason", "one is enough"])
        .success();
    model_hears(sandbox, "one is enough");
    asks(sandbox, "install -d third");
    sandbox.run(&["send", "shop", "yes, but later"]).success();
    model_hears(sandbox, "yes, but later");
    asks(sandbox, "Which database?");
    sandbox.run(&["approve", "shop"]).exits(1).says("send shop");
    sandbox.run(&["send", "shop", "DuckDB, please"]).success();
    model_hears(sandbox, "DuckDB, please");
    asks(sandbox, "which port?");
    sandbox.run(&["send", "shop", "Use port 8080"]).success();
    model_hears(sandbox, "Use port 8080");
    finishes(sandbox);
    assert_eq!(
        ["first", "second", "third"].map(|name| made(sandbox, name)),
        [true, false, false]
    );
    sandbox.run(&["approve", "shop"]).exits(1);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn every_kind_of_question_is_answered_in_a_terminal_session() {
    let sandbox = Sandbox::with_claude();
    script_every_kind(&sandbox);
    let (_supervisor, claude) = supervised_claude(&sandbox);
    claude.say("Set things up");
    answer_every_kind(&sandbox);
}

#[test]
#[ignore = "needs Claude Code"]
fn every_kind_of_question_is_answered_in_a_headless_session() {
    let sandbox = Sandbox::with_claude();
    script_every_kind(&sandbox);
    run_headless(&sandbox, "manual");
    answer_every_kind(&sandbox);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_terminal_request_outlasts_a_crash_and_yields_to_the_terminal() {
    let sandbox = Sandbox::with_claude();
    sandbox
        .api
        .script([make("first"), make("second"), Reply::hang()]);
    let (supervisor, claude) = supervised_claude(&sandbox);
    claude.say("Make two folders");
    asks(&sandbox, "install -d first");
    supervisor.kill();
    sandbox.start_supervisor();
    sandbox.run(&["approve", "shop"]).success();
    asks(&sandbox, "install -d second");
    assert!(made(&sandbox, "first") && !made(&sandbox, "second"));

    claude.wait_for("Do you want to proceed?");
    // A dialog that has only just opened takes no key.
    wait_until("the tool runs", || {
        claude.press(&["Enter"]);
        poll(Duration::from_secs(3), || {
            made(&sandbox, "second").then_some(())
        })
        .is_some()
    });
    sandbox.run(&["deny", "shop"]).exits(1);
    sandbox.wait_for_status("shop", "Active");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_headless_request_outlasts_a_crash_and_passes_once() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script([make("first")]);
    let supervisor = sandbox.start_supervisor();
    sandbox
        .run(&["run", "Make a folder", "--name", "shop", "--headless"])
        .exits(3)
        .says("install -d first");
    let lead = sandbox.status_of("shop")["session"]["pid"].clone();
    sandbox.api.script([Reply::text("I was refused.")]);
    supervisor.kill();
    wait_until("the orphan exits", || {
        sandbox
            .sessions()
            .iter()
            .all(|session| session["pid"] != lead)
    });

    sandbox.api.script([make("first"), make("first")]);
    sandbox.start_supervisor();
    asks(&sandbox, "install -d first");
    assert!(!made(&sandbox, "first"));
    sandbox.run(&["approve", "shop"]).success();
    wait_until("the tool runs", || made(&sandbox, "first"));
    asks(&sandbox, "install -d first");
}

/// Claude Code takes a plan from a file whose name it makes up, so the session first stops with a
/// question, and the test writes that file.
fn refuse_then_accept_a_plan(sandbox: &Sandbox) {
    asks(sandbox, "may I plan?");
    let prompt = sandbox.api.calls()[0].body.to_string();
    let file = Regex::new(r"/[\w./-]+/plans/[\w-]+\.md")
        .unwrap()
        .find(&prompt);
    sandbox.write(file.unwrap().as_str(), "Make two folders");
    let propose = || Reply::tool("ExitPlanMode", json!({}));
    sandbox.api.script([propose(), propose()]);
    sandbox.run(&["approve", "shop"]).success();

    asks(sandbox, "Make two folders");
    sandbox
        .run(&["deny", "shop", "--reason", "think again"])
        .success();
    model_hears(sandbox, "think again");
    asks(sandbox, "Make two folders");
    sandbox.run(&["approve", "shop"]).success();
    model_hears(sandbox, "approved your plan");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_plan_is_answered_in_a_terminal_session() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script([Reply::text("BLOCKED: may I plan?")]);
    let (_supervisor, claude) = supervised_claude_with(&sandbox, "plan");
    claude.say("Set things up");
    refuse_then_accept_a_plan(&sandbox);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_plan_is_answered_in_a_headless_session() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script([Reply::text("BLOCKED: may I plan?")]);
    run_headless(&sandbox, "plan");
    refuse_then_accept_a_plan(&sandbox);
}
