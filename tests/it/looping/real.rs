//! The loop in the real Claude Code, with no supervisor running at first.

use claude_watchdog::platform::process;
use serde_json::{Value, json};

use super::verdicts;
use crate::support::{Claude, Reply, Sandbox, kill, wait_until};

fn installed() -> Sandbox {
    let sandbox = Sandbox::with_claude();
    sandbox.run(&["install"]).success();
    sandbox
}

fn open(sandbox: &Sandbox) -> Claude<'_> {
    sandbox.open_claude_with("work", "claude --permission-mode acceptEdits")
}

fn write(sandbox: &Sandbox, name: &str) -> Reply {
    Reply::tool(
        "Write",
        json!({"file_path": sandbox.project.join(name), "content": name}),
    )
}

fn read(sandbox: &Sandbox) -> Reply {
    Reply::tool(
        "Read",
        json!({"file_path": sandbox.project.join("README.md")}),
    )
}

/// A turn for each call.
fn turns(calls: impl IntoIterator<Item = Reply>) -> impl Iterator<Item = Reply> {
    calls
        .into_iter()
        .flat_map(|call| [call, Reply::text("That is it.")])
}

fn ending(sandbox: &Sandbox) -> Value {
    sandbox.wait_for_event("RunCompleted")["data"].take()
}

fn classifier_calls(sandbox: &Sandbox) -> usize {
    let calls = sandbox.api.side_calls().into_iter();
    calls
        .filter(|call| call.body["tools"].to_string().contains("StructuredOutput"))
        .count()
}

fn allow_classifier(sandbox: &Sandbox) {
    sandbox.global_config(json!({"api": {"enabled": true}}));
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn edits_and_reads_converge_with_no_classifier_and_no_other_session_touched() {
    let sandbox = installed();
    allow_classifier(&sandbox);
    let bystander = sandbox.open_claude("other");
    let claude = open(&sandbox);
    sandbox.api.script(turns([read(&sandbox)]));
    claude.say("Have a look first");
    claude.wait_for("That is it.");

    let prompt = "fix \"it\", don't `touch a` $(touch b) !`touch c`\nline two";
    sandbox.api.script([
        write(&sandbox, "one"),
        Reply::text("One.").delayed(3),
        Reply::text("Hello."),
    ]);
    sandbox
        .api
        .script(turns([write(&sandbox, "two"), Reply::bash("git status")]));
    claude.say(&format!("/watchdog:start {prompt}"));
    sandbox.api.wait_for_call(3);
    bystander.say("Hello?");

    assert_eq!(
        ending(&sandbox)["summary"],
        "done, not verified, after 3 iterations"
    );
    assert_eq!(verdicts(&sandbox), ["Edited", "Edited", "OnlyRead"]);
    assert_eq!(classifier_calls(&sandbox), 0);
    let calls = sandbox.api.calls();
    let theirs: Vec<_> = calls
        .iter()
        .filter(|call| call.session_id == bystander.session_id)
        .collect();
    assert_eq!(theirs.len(), 1);
    let as_json = json!(prompt).to_string();
    assert!(
        calls[5].news().contains(as_json.trim_matches('"')),
        "{}",
        calls[5].news()
    );
    assert_eq!(
        sandbox.git(&["status", "--porcelain", "--ignored"]),
        "?? one\n?? two"
    );
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn the_cap_ends_a_loop_that_ran_past_eight_blocks() {
    let sandbox = installed();
    let claude = open(&sandbox);
    claude.say("/watchdog:start think again --no-classifier --max-iterations 12");

    assert_eq!(
        ending(&sandbox)["summary"],
        "stopped at its cap of 12 iterations"
    );
    assert_eq!(sandbox.api.call_count(), 12);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn status_and_stop_typed_in_mid_turn_run_when_it_ends() {
    let sandbox = installed();
    sandbox
        .api
        .script(["First.", "Second."].map(|text| Reply::text(text).slow(3)));
    let claude = open(&sandbox);
    claude.say("/watchdog:start go on for ever --no-classifier");
    sandbox.api.wait_for_call(0);
    claude.say("/watchdog:status");
    claude.wait_for("Prompt: go on for ever");
    sandbox.api.wait_for_call(1);
    claude.say("/watchdog:stop");

    claude.wait_for("Cancelled");
    assert!(
        ending(&sandbox)["summary"]
            .as_str()
            .unwrap()
            .starts_with("cancelled")
    );
    assert_eq!(sandbox.api.call_count(), 2);
    claude.say("/watchdog:stop");
    claude.wait_for("No loop is running");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_loop_survives_an_api_error_a_sigkill_and_a_change_of_directory() {
    let sandbox = installed();
    sandbox.write("inner/file", "");
    sandbox.api.script([
        write(&sandbox, "one"),
        Reply::error(500, "Internal server error"),
    ]);
    sandbox.api.script([
        Reply::bash("cd inner"),
        Reply::text("Moved."),
        Reply::hang(),
    ]);
    let claude = open(&sandbox);
    claude.say("/watchdog:start tidy up");
    sandbox.api.wait_for_call(4);
    sandbox.settle(sandbox.status()["projects"][0]["name"].as_str().unwrap());
    sandbox
        .api
        .script(turns([write(&sandbox, "two"), read(&sandbox)]));
    kill(claude.pid);

    assert_eq!(
        ending(&sandbox)["summary"],
        "done, not verified, after 3 iterations"
    );
    assert_eq!(verdicts(&sandbox), ["Edited", "Edited", "OnlyRead"]);
    assert!(
        sandbox
            .api
            .calls()
            .iter()
            .all(|call| call.session_id == claude.session_id)
    );
    assert_eq!(sandbox.read("two"), "two");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_failing_check_and_a_subagents_edit_keep_the_loop_going() {
    let sandbox = installed();
    let task = json!({"description": "fix", "prompt": "Fix it", "subagent_type": "general-purpose", "run_in_background": false});
    sandbox.api.script(turns([read(&sandbox)]));
    sandbox.api.script([
        Reply::tool("Agent", task),
        write(&sandbox, "fixed"),
        Reply::text("Fixed."),
    ]);
    sandbox
        .api
        .script([Reply::text("Delegated."), Reply::bash("ls")]);
    open(&sandbox).say("/watchdog:start fix it --verify 'cat fixed'");

    assert_eq!(ending(&sandbox)["verified"], true);
    assert_eq!(verdicts(&sandbox), ["OnlyRead", "Edited", "OnlyRead"]);
    assert!(sandbox.api.calls()[2].news().contains("No such file"));
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn only_an_unclear_call_in_a_changed_tree_is_classified() {
    let sandbox = installed();
    allow_classifier(&sandbox);
    let changed = Reply::tool("StructuredOutput", json!({"changed": true}));
    sandbox.api.script_side([changed.sticky()]);
    sandbox
        .api
        .script(turns([Reply::bash("touch new"), Reply::bash("touch new")]));
    open(&sandbox).say("/watchdog:start make the file");

    ending(&sandbox);
    assert_eq!(verdicts(&sandbox), ["ClassifiedChanged", "TreeUnchanged"]);
    assert!(classifier_calls(&sandbox) > 0);
    assert_eq!(
        sandbox.hooks("SessionStart").len(),
        1,
        "the classifier sets off no hook"
    );
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_watched_file_changes_the_prompt_and_the_breaker_ends_idle_talk() {
    let sandbox = installed();
    let file = sandbox.write(sandbox.home.join("task.md"), "\u{feff}Paint it red\r\n");
    sandbox.api.script([Reply::text("Red.").delayed(2)]);
    let claude = open(&sandbox);
    claude.say("/watchdog:start --prompt-file ~/task.md --watch-prompt-file");
    assert!(sandbox.api.wait_for_call(0).mentions("Paint it red"));
    sandbox.write(file, "Paint it blue");

    assert!(
        sandbox
            .api
            .wait_for_call(1)
            .news()
            .contains("Paint it blue")
    );
    sandbox.wait_for_event("Held");
    assert_eq!(verdicts(&sandbox), ["NoTools"; 3]);
    claude.say("/watchdog:status");
    claude.wait_for("no progress in 3 turns");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn refusals_and_help_start_nothing_and_call_no_model() {
    let sandbox = installed();
    let claude = open(&sandbox);
    for (command, answer) in [
        ("/watchdog:start go --max-iterations ten", "whole number"),
        ("/watchdog:help", "--exit-confirmations"),
        ("/watchdog:status", "No loop is running"),
    ] {
        claude.say(command);
        claude.wait_for(answer);
    }
    assert_eq!(
        (sandbox.api.call_count(), sandbox.supervisor_pid()),
        (0, None)
    );
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_script_may_start_a_loop_and_the_model_may_not_stop_it() {
    let sandbox = installed();
    let by_skill = Reply::tool("Skill", json!({"skill": "watchdog:stop"}));
    sandbox
        .api
        .script([Reply::bash("claude-watchdog loop stop"), by_skill]);
    let claude = sandbox.open_claude_with(
        "work",
        "claude --permission-mode manual --allowedTools Bash Skill",
    );
    let mut start = sandbox.command(&[
        "loop",
        "start",
        "count sheep",
        "--no-classifier",
        "--max-iterations=2",
    ]);
    sandbox
        .finish(start.env("WATCHDOG_CLAUDE_PID", claude.pid.to_string()))
        .success();

    assert_eq!(
        ending(&sandbox)["summary"],
        "stopped at its cap of 2 iterations"
    );
    wait_until("the last turn is over", || sandbox.hooks("Stop").len() == 2);
    let calls = sandbox.api.calls();
    assert!(calls[0].mentions("count sheep"));
    assert!(
        calls[1].news().contains("only a person"),
        "{}",
        calls[1].news()
    );
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_second_start_replaces_the_loop_and_a_persons_shell_line_stops_it() {
    let sandbox = installed();
    let claude = open(&sandbox);
    for (prompt, name) in [("first", "loop-project-1"), ("second", "loop-project-2")] {
        claude.say(&format!("/watchdog:start {prompt}"));
        sandbox.wait_for_status(name, "PausedForHuman");
    }
    let replaced = sandbox.status_of("loop-project-1");
    assert_eq!(replaced["reason"], "cancelled after 3 iterations");
    assert_eq!(sandbox.api.call_count(), 6);

    claude.say("!claude-watchdog loop stop");
    claude.wait_for("Cancelled loop-project-2");

    let supervisor = process::identify(sandbox.supervisor_pid().unwrap()).unwrap();
    let mut names = process::environment(supervisor).unwrap().into_keys();
    let is_sessions = |name: &String| {
        ["CLAUDE_CODE", "CLAUDE_PID", "ANTHROPIC"]
            .iter()
            .any(|start| name.starts_with(start))
    };
    assert_eq!(names.find(is_sessions), None);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_loop_goes_past_eight_blocks_in_bypass_mode_too() {
    let mut sandbox = installed();
    sandbox.allow_bypass_mode();
    let claude = sandbox.open_claude_with("work", "claude --dangerously-skip-permissions");
    claude.say("/watchdog:start think again --no-classifier --max-iterations 20");

    assert_eq!(
        ending(&sandbox)["summary"],
        "stopped at its cap of 20 iterations"
    );
    assert_eq!(sandbox.api.call_count(), 20);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn with_the_judge_off_no_classifier_is_paid_for() {
    let sandbox = installed();
    sandbox
        .api
        .script(turns([Reply::bash("touch new"), Reply::bash("touch new")]));
    open(&sandbox).say("/watchdog:start make the file");

    ending(&sandbox);
    assert_eq!(
        verdicts(&sandbox),
        [json!({"Doubt": "the judge is off"}), json!("TreeUnchanged")]
    );
    assert_eq!(classifier_calls(&sandbox), 0);
}
