//! Whole runs of the product that meet the judge, a skill or `sessionLimit`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::service::{COST, KEY, answer, serve, verdict};
use crate::support::http::Server;
use crate::support::{Outcome, Reply, Sandbox, wait_until};

/// A sandbox with the scripted agent, and the judge at its defaults but for its address.
fn judged(patch: Value, steps: Value) -> (Sandbox, Server) {
    let server = serve(move |_| answer(patch.clone()));
    let mut sandbox = Sandbox::new();
    sandbox.global_config(json!({"api": {"enabled": null, "baseUrl": server.url()}}));
    sandbox.set_env("WATCHDOG_API_KEY", KEY).script_agent(steps);
    (sandbox, server)
}

/// Runs a project `shop` that is done once the file `done` exists.
fn run(sandbox: &Sandbox, mut config: Value) -> Outcome {
    let check = config["verify"].as_str().unwrap_or("git hash-object done");
    config["verify"] = check.to_owned().into();
    config["phases"] = json!([{"name": "work", "entryCommand": "Create the file done"}]);
    sandbox.register("shop", config);
    sandbox.run(&["run", "--headless"])
}

fn finish() -> Value {
    json!({"write": {"path": "done", "text": "yes"}})
}

fn methods(sandbox: &Sandbox) -> Vec<Value> {
    let decided = sandbox.events_of("Decided");
    decided
        .iter()
        .map(|event| event["data"]["decision"]["method"].clone())
        .collect()
}

#[test]
fn a_run_with_no_ambiguity_makes_no_call() {
    let steps = json!([
        {"todos": ["One"]}, {"reply": "Started."},
        {"tick": 1}, {"reply": "All done."},
        finish(), {"reply": "Fixed."},
    ]);
    let (sandbox, server) = judged(json!({}), steps);
    run(&sandbox, json!({})).success();
    assert_eq!(methods(&sandbox), ["rules"; 3]);
    assert!(server.requests().is_empty());
    assert!(sandbox.events_of("CostReserved").is_empty());
}

#[test]
fn a_routine_question_is_answered_and_the_next_is_left_to_the_rules() {
    let steps = json!([{"reply": "Shall I go on?"}, {"reply": "Sure?"}, finish()]);
    let (sandbox, server) = judged(json!({"command": "!Yes,\u{1b}[0m go\non."}), steps);
    run(&sandbox, json!({})).success();
    assert!(sandbox.agent_heard()[1].contains("\nYes, go on.\n"));
    let methods = methods(&sandbox);
    assert_eq!(methods[0], "judge");
    assert!(methods[1]["rules_because"]["throttled"].is_string());
    assert_eq!(server.requests().len(), 1);
    assert_eq!(sandbox.status_of("shop")["cost"]["judge"], COST);
}

#[test]
fn where_nothing_changed_the_judge_reads_the_reply() {
    let pause = json!({"action": "pause", "reasoning": "It says that it could not."});
    let (sandbox, server) = judged(pause, json!([{"reply": "I have no access to that."}]));
    run(&sandbox, json!({"verify": "git --version"}))
        .exits(3)
        .says("could not");
    let asked = server.requests()[0].json()["messages"].to_string();
    for evidence in [
        "I have no access",
        r#"nothingChanged\":true"#,
        "git version",
        "passed before",
    ] {
        assert!(asked.contains(evidence), "{evidence}: {asked}");
    }
}

#[test]
fn a_dangerous_question_waits_for_a_person() {
    let steps = json!([{"reply": "May I drop the production table?"}, finish()]);
    let pause = json!({"action": "pause", "reasoning": "It would destroy data."});
    let (sandbox, _server) = judged(pause, steps);
    run(&sandbox, json!({}))
        .exits(3)
        .says("It would destroy data.");
    assert_eq!(sandbox.agent_heard().len(), 1);

    sandbox
        .run(&["deny", "shop", "--reason", "Keep it"])
        .success();
    sandbox.wait_for_status("shop", "Complete");
    assert!(sandbox.agent_heard()[1].contains("Keep it"));
}

#[test]
fn with_no_budget_only_a_question_under_approval_rules_stops_the_run() {
    for (approvals, code) in [(json!([]), 0), (json!(["schema-changes"]), 3)] {
        let (sandbox, server) = judged(json!({}), json!([{"reply": "Go on?"}, finish()]));
        let config = json!({"costThresholds": {"dailyLimit": 0}, "requiresApprovalFor": approvals});
        run(&sandbox, config).exits(code);
        assert!(methods(&sandbox)[0]["rules_because"]["over_budget"].is_string());
        assert!(server.requests().is_empty());
    }
}

#[test]
fn the_judge_cannot_pass_a_failing_check() {
    let end = json!({"action": "commit_and_next", "confidence": 1});
    let (sandbox, server) = judged(end, json!([{"reply": "Good enough?"}]));
    run(&sandbox, json!({})).exits(3).says("no progress");
    assert_eq!(server.requests().len(), 1);
    assert!(sandbox.events_of("PhaseCompleted").is_empty());
}

#[test]
fn rules_alone_offer_a_skill_unless_the_failure_calls_a_person() {
    let config = |kinds| {
        let verify = "git hash-object done || (echo Build failed && exit 1)";
        let skills = ["skills/compilation-error-resolution"];
        json!({"verify": verify, "skills": skills, "requiresHumanAfter": kinds})
    };
    let play = |config| {
        let mut sandbox = Sandbox::new();
        sandbox.script_agent(json!([{"reply": "Done."}, finish()]));
        sandbox.write(
            "skills/compilation-error-resolution/SKILL.md",
            "Read the first error.",
        );
        (run(&sandbox, config), sandbox.agent_heard())
    };
    let (outcome, heard) = play(config(json!(["merge-conflicts"])));
    outcome.success();
    assert!(
        heard[1].contains("skill compilation-error-resolution") && heard[1].contains("SKILL.md")
    );

    let (outcome, heard) = play(config(json!(["compilation-errors"])));
    outcome.exits(3).says("compilation-errors");
    assert_eq!(heard.len(), 1);
}

#[test]
fn past_the_session_limit_the_run_pauses_until_resumed() {
    let steps = json!([{"tokens": 200_000}, {"reply": "That was dear."}, finish()]);
    let (sandbox, _server) = judged(json!({}), steps);
    let config = json!({"costThresholds": {"sessionLimit": 1.5}});
    run(&sandbox, config).exits(3).says("sessionLimit");
    assert_eq!(sandbox.agent_heard().len(), 1);
    let spent = sandbox.status_of("shop")["cost"]["session"]
        .as_f64()
        .unwrap();
    assert!((spent - 2.002).abs() < 1e-9, "{spent}");

    sandbox.run(&["resume", "shop"]).success();
    sandbox.wait_for_status("shop", "Complete");
}

#[test]
#[ignore = "needs Claude Code"]
fn the_session_limit_stops_a_real_turn_that_never_ends() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script(vec![Reply::bash("sleep 1"); 40]);
    let config = json!({"costThresholds": {"sessionLimit": 0.012}});
    run(&sandbox, config).exits(3).says("sessionLimit");
    wait_until("the turn is cut", || {
        sandbox
            .sessions()
            .iter()
            .all(|session| session["status"] != "busy")
    });
}

#[test]
#[ignore = "needs Claude Code"]
fn with_no_key_and_no_config_a_real_sessions_question_is_judged() {
    let sandbox = Sandbox::with_claude();
    sandbox.global_config(json!({"api": null}));
    sandbox
        .api
        .script([Reply::text("Shall I go on?"), Reply::bash("touch done")]);
    sandbox
        .api
        .script_side([Reply::tool("StructuredOutput", verdict(json!({})))]);
    let args = [
        "run",
        "Make the file",
        "--headless",
        "--verify",
        "test -e done",
    ];
    sandbox.run(&args).success();
    assert_eq!(methods(&sandbox)[0], "judge");
    assert!(sandbox.api.side_calls()[0].mentions("Make the file"));
    assert!(sandbox.api.calls()[1].mentions("Yes, go on."));
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files = |path: PathBuf| {
        if path.is_dir() {
            files_under(&path)
        } else {
            vec![path]
        }
    };
    entries
        .flat_map(files)
        .filter(|path| path.is_file())
        .collect()
}

#[test]
#[cfg_attr(windows, ignore = "needs sh")]
fn a_planted_key_is_in_no_file_and_no_prompt() {
    let shaped = format!("sk-ant-api03-{}", "q7Zk2Rw9Xb4Nc6Vt".repeat(4));
    let token = "blue4horse9staple";
    let reply = format!("I found {shaped}, {token} and {KEY}. May I use them?");
    let (mut sandbox, server) = judged(json!({}), json!([{"reply": reply}, finish()]));
    let leak = sandbox.write(sandbox.root.join("leak"), format!("{shaped} {KEY}"));
    sandbox.set_env("DEPLOY_TOKEN", token).set_env("LEAK", leak);
    let verify = r#"test -e done || { env; cat "$LEAK"; echo " $DEPLOY_TOKEN"; false; }"#;

    let outcome = run(&sandbox, json!({"verify": verify})).success();
    sandbox.run(&["stop"]).success();

    let asked = String::from_utf8(server.requests()[0].body.clone()).unwrap();
    assert!(
        asked.contains("I found [redacted], [redacted] and [redacted]."),
        "{asked}"
    );
    let heard = sandbox.agent_heard().join("\n");
    assert!(
        heard.contains("> [redacted] [redacted] [redacted]"),
        "{heard}"
    );
    let folders = [
        sandbox.watchdog_home.clone(),
        sandbox.project.join(".claude-automation"),
    ];
    let files: Vec<_> = folders
        .iter()
        .flat_map(|folder| files_under(folder))
        .collect();
    assert!(files.iter().any(|file| file.ends_with("decision-log.md")));
    let read = |file: &PathBuf| {
        let text = String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
        (file.display().to_string(), text)
    };
    let sent = [
        ("the judge", asked),
        ("the agent", heard),
        ("the console", outcome.to_string()),
    ];
    let sent = sent.map(|(place, text)| (place.to_owned(), text));
    for (place, text) in files.iter().map(read).chain(sent) {
        for secret in [shaped.as_str(), token, KEY] {
            assert!(!text.contains(secret), "{secret} reached {place}");
        }
    }
}
