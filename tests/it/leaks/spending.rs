//! What is counted, held against what the real Claude Code counts.

use serde_json::{Value, json};

use super::{notices, run};
use crate::support::{Reply, Sandbox, Step, json_lines, wait_for, wait_until};

/// The sum of the totals that each session wrote in its transcript when it ended.
fn own_total(sandbox: &Sandbox, sessions: usize) -> f64 {
    wait_for("the sessions have ended", || {
        let lines = sandbox.sh(r#"for file in "$CLAUDE_CONFIG_DIR"/projects/*/*.jsonl
            do grep totalCostUSD "$file" | tail -n 1; done"#);
        let lines = json_lines(&lines);
        let totals = Vec::from_iter(
            lines
                .iter()
                .filter_map(|line| line["totalCostUSD"].as_f64()),
        );
        (totals.len() == sessions).then(|| totals.iter().sum())
    })
}

#[track_caller]
fn assert_counted(sandbox: &Sandbox, sessions: usize, at_least: f64) {
    let theirs = own_total(sandbox, sessions);
    let ours = sandbox.status_of("shop")["cost"]["session"]
        .as_f64()
        .unwrap();
    println!("we count {ours}, and Claude Code {theirs}");
    assert!(theirs > at_least && (ours - theirs).abs() <= 0.02 * theirs);
}

/// The model, its replies before the work, and what they cost at least.
fn cases() -> [(&'static str, Vec<Reply>, f64); 5] {
    let look = |usage: Value| Reply::bash("ls").using(usage);
    let advice = json!({
        "type": "advisor_message", "model": "claude-fable-5-2",
        "input_tokens": 200_000, "output_tokens": 2000,
    });
    let summary = Reply::text("<summary>Looked.</summary>").using(json!({"input_tokens": 900_000}));
    let compaction = vec![look(json!({"input_tokens": 990_000})), summary];
    let long = json!({"input_tokens": 10_000, "output_tokens": 100_000});
    let searches = json!({"server_tool_use": {"web_search_requests": 50}});
    [
        (
            "claude-opus-5-6",
            vec![look(json!({"iterations": [advice]}))],
            1.6,
        ),
        ("claude-opus-5-6", compaction, 7.5),
        ("claude-sonnet-4-5", vec![look(long.clone())], 1.5),
        ("claude-opus-4-5", vec![look(long)], 2.5),
        ("claude-opus-5-6", vec![look(searches)], 0.5),
    ]
}

fn with_replies(replies: Vec<Reply>) -> Sandbox {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script(replies);
    sandbox.api.script([Reply::bash("touch done")]);
    sandbox
}

#[test]
#[ignore = "needs Claude Code"]
fn a_headless_sessions_cost_is_within_two_percent_of_its_own_total() {
    for (model, replies, at_least) in cases() {
        let sandbox = with_replies(replies);
        run(
            &sandbox,
            &["--verify", "test -f done", "--", "--model", model],
        )
        .success();
        assert_counted(&sandbox, 1, at_least);
    }
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn so_is_that_of_a_session_in_a_terminal_which_reports_no_total() {
    for (model, replies, at_least) in cases() {
        let sandbox = with_replies(replies);
        let pane = sandbox.open_shell("work");
        pane.say(&format!(
            "claude-watchdog run Work --name shop --verify 'test -f done' -- \
             --permission-mode manual --model {model}"
        ));
        sandbox.wait_for_status("shop", "Complete");
        pane.say("/exit");
        assert_counted(&sandbox, 1, at_least);
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn a_budget_stops_a_subagent_that_does_all_the_spending() {
    let mut sandbox = Sandbox::with_claude();
    sandbox.set_env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    let helper =
        json!({"description": "Look", "prompt": "Look.", "subagent_type": "general-purpose"});
    let dear = Reply::bash("sleep 1; date +%s").using(json!({"input_tokens": 90_000}));
    (sandbox.api).script([Reply::tool("Agent", helper), dear.sticky()]);
    run(&sandbox, &["--budget", "0.3"])
        .exits(3)
        .says("sessionLimit");
    wait_until("the turn is cut", || {
        !sandbox.events_of("TurnEnded").is_empty()
    });
}

fn starting(command: &str) -> Sandbox {
    let dear = Reply::text("Reviewed.").using(json!({"output_tokens": 100_000}));
    let sandbox = with_replies(vec![Reply::bash(command), dear.slow(1)]);
    sandbox.claude_settings(json!({"permissions": {"allow": ["Bash"]}}));
    sandbox
}

#[test]
#[ignore = "needs Claude Code"]
fn a_session_that_the_session_starts_counts_once_and_toward_its_budget() {
    let sandbox = starting("sh -c 'claude -p Review </dev/null'");
    let flags = ["--verify", "test -f done", "--budget", "1"];
    run(&sandbox, &flags).exits(3).says("sessionLimit");
    sandbox.run(&["stop"]).success();
    own_total(&sandbox, 2);
    sandbox.start_supervisor();
    sandbox.settle("shop");
    assert_counted(&sandbox, 2, 2.0);
}

#[test]
#[ignore = "needs Claude Code"]
fn so_does_one_that_begins_and_ends_while_the_supervisor_is_down_but_not_the_persons_own() {
    let sandbox = starting(
        "touch ~/began; until test -e ~/down; do sleep 0.1; done
         CLAUDE_CONFIG_DIR=~/other claude -p Review </dev/null; touch ~/ended
         until test -e ~/up; do sleep 0.1; done",
    );
    let supervisor = sandbox.start_supervisor();
    let _run = sandbox.spawn(&["run", "Work", "--name", "shop", "--headless"]);
    wait_until("the command runs", || sandbox.home.join("began").exists());
    sandbox.wait_for_event("InstructionReceived");
    supervisor.kill();
    sandbox.write("../down", "");
    wait_until("it has ended", || sandbox.home.join("ended").exists());
    let dearer = Reply::text("Yours.").using(json!({"output_tokens": 900_000}));
    sandbox.api.on_cue("Puffins", dearer);
    sandbox
        .sh("CLAUDE_CODE_PLUGIN_DIRS=$WATCHDOG_HOME/settings/plugin claude -p Puffins </dev/null");
    sandbox.start_supervisor();
    sandbox.write("../up", "");
    sandbox.wait_for_status("shop", "Complete");
    assert_eq!(dollars(&sandbox).round(), 2.0);
    assert_eq!(
        sandbox.sh(r#"ls "$WATCHDOG_HOME"/projects/shop/nested"#),
        ""
    );
}

fn dollars(sandbox: &Sandbox) -> f64 {
    let status = sandbox.status_of("shop");
    status["cost"]["session"].as_f64().unwrap()
}

#[test]
#[ignore = "needs Claude Code"]
fn a_policy_that_forbids_our_plugin_stops_no_session() {
    let mut sandbox = starting("claude -p Review </dev/null");
    let program = sandbox.sh("readlink -f $(command -v claude)");
    let policy = json!({"disableSideloadFlags": true});
    let wrapper = format!(
        "#!/bin/sh\nexec {} --managed-settings '{policy}' \"$@\"",
        program.trim()
    );
    let wrapper = sandbox.write("../managed", wrapper);
    sandbox.sh("chmod +x ../managed");
    sandbox.set_env("WATCHDOG_CLAUDE_BIN", wrapper);
    run(&sandbox, &["--verify", "test -f done"]).success();
    assert_eq!(dollars(&sandbox).round(), 2.0);
}

#[test]
#[cfg(unix)]
fn the_plugin_is_not_tried_for_each_launch() {
    let mut sandbox = Sandbox::with_agent(json!([]));
    let program = env!("CARGO_BIN_EXE_claude-watchdog");
    let wrapper = format!(
        "#!/bin/sh\necho \"$1${{CLAUDE_CODE_PLUGIN_DIRS:+ with the plugin}}\" >>~/calls\n\
         exec '{program}' scripted-agent -- \"$@\""
    );
    let wrapper = sandbox.write("../noting", wrapper);
    sandbox.sh("chmod +x ../noting");
    sandbox.set_env("WATCHDOG_CLAUDE_BIN", wrapper);
    sandbox.start_supervisor();
    for name in ["a", "b", "c"] {
        sandbox.run(&[
            "run",
            "Work",
            "--name",
            name,
            "--headless",
            "--verify",
            "true",
        ]);
        let settings = sandbox.watchdog_home.join(format!("settings/{name}.json"));
        assert!(sandbox.read(settings).contains("CLAUDE_CODE_PLUGIN_DIRS"));
    }
    let trials = sandbox
        .read("../calls")
        .matches("auth with the plugin")
        .count();
    // A new hour may have begun meanwhile.
    assert!(matches!(trials, 1 | 2), "{trials}");
}

#[test]
#[ignore = "needs Claude Code and Codex"]
fn a_codex_that_claude_code_starts_counts_toward_its_budget() {
    let mut sandbox = with_replies(vec![Reply::bash("codex exec Review </dev/null")]);
    sandbox.claude_settings(json!({"permissions": {"allow": ["Bash"]}}));
    let _model = sandbox.add_codex((0..9).map(|_| Step::Script("text(1)".into())));
    let flags = ["--verify", "test -f never", "--budget", "0.09"];
    run(&sandbox, &flags).exits(3).says("sessionLimit");
    let counted = sandbox.events_of("NestedSessionSeen").pop().unwrap();
    assert!(counted["data"]["cost"].as_f64() > Some(0.08), "{counted}");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_review_that_is_cut_short_or_outlives_the_supervisor_counts_and_so_does_the_next() {
    let dollar = || json!({"output_tokens": 0, "input_tokens": 0, "server_tool_use": {"web_search_requests": 100}});
    let look = || Reply::tool("Glob", json!({"pattern": "*"})).using(dollar());
    let answer = || Reply::tool("StructuredOutput", json!({"findings": []})).using(dollar());
    let sandbox = with_replies(Vec::new());
    sandbox.claude_settings(json!({"permissions": {"allow": ["Bash"]}}));
    let api = &sandbox.api;
    api.script([Reply::text("Made."), Reply::text("All there.")]);
    api.script([look(), Reply::hang(), look().delayed(2), answer(), answer()]);
    sandbox.start_supervisor();
    let flags = ["--headless", "--verify", "test -f done", "--review"];
    let _run = sandbox.spawn(&[&["run", "Work", "--name", "shop"], &flags[..]].concat());
    api.wait_for_call(4);
    sandbox.run(&["stop"]).success();
    let supervisor = sandbox.start_supervisor();
    api.wait_for_call(5);
    supervisor.kill();
    wait_until("the second has run on to its end", || {
        let records = sandbox.sh(r#"cat "$WATCHDOG_HOME"/projects/shop/nested/*"#);
        records.contains("modelUsage") && api.call_count() == 7
    });
    sandbox.start_supervisor();
    sandbox.wait_for_status("shop", "Complete");
    assert_eq!(sandbox.events_of("Reviewed").len(), 1);
    assert_eq!(dollars(&sandbox).round(), 1.0 + 2.0 + 1.0);
}

#[test]
#[ignore = "needs Claude Code"]
fn one_that_leaves_no_transcript_is_named_as_not_counted() {
    let sandbox = starting("claude -p --no-session-persistence Review </dev/null");
    run(&sandbox, &["--verify", "test -f done"]).success();
    wait_until("the notice comes", || {
        notices(&sandbox).contains("not counted")
    });
}
