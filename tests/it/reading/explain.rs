//! `explain`, on the labelled screens and limit messages.

use std::fs;
use std::path::{Path, PathBuf};

use chrono::Utc;
use claude_watchdog::agents::claude::Zone;
use claude_watchdog::agents::claude::screen::{self, Wordings};
use serde_json::{Value, json};

use crate::support::{Sandbox, json_lines};

fn fixture(name: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    root.join("fixtures/screens").join(name)
}

fn labels(name: &str) -> Vec<Value> {
    json_lines(&fs::read_to_string(fixture(name)).unwrap())
}

fn explain(sandbox: &Sandbox, label: &Value, input: [&str; 2]) -> Value {
    let mut command = sandbox.command(&["explain", "--json"]);
    command.args(input);
    if let (Some(now), Some(zone)) = (label["now"].as_str(), label["tz"].as_str()) {
        command.args(["--now", now]).env("TZ", zone);
    }
    sandbox.finish(&mut command).success().json()
}

fn check_screens(folder: &str, count: usize) {
    let sandbox = Sandbox::new();
    let labels = labels(&format!("{folder}/labels.jsonl"));
    assert_eq!(labels.len(), count);
    for label in labels {
        let file = fixture(folder).join(label["file"].as_str().unwrap());
        let found = explain(&sandbox, &label, ["--screen", file.to_str().unwrap()]);
        for key in ["status", "draft", "resumeAt"] {
            let agrees = label.get(key).is_none_or(|wanted| *wanted == found[key]);
            assert!(agrees, "{label}\nread as {found}");
        }
        let at_rest =
            !["InProgress", "Exited", "Unknown"].contains(&found["status"].as_str().unwrap());
        let free = at_rest && found["draft"] == false && found["dialog"].is_null();
        assert!(
            free || found["safeToType"] == false,
            "{label}\nread as {found}"
        );
    }
}

#[test]
fn captured_screens_read_as_labelled() {
    check_screens("captured", 42);
}

#[test]
fn composed_screens_read_as_labelled() {
    check_screens("composed", 49);
}

#[test]
fn captured_screens_keep_their_status_without_styling() {
    for label in labels("captured/labels.jsonl") {
        let capture = fs::read_to_string(fixture("captured").join(label["file"].as_str().unwrap()));
        let plain = strip_ansi_escapes::strip_str(capture.unwrap()).replace('\n', "  \r\n");
        let reading = screen::read(&plain, &Wordings::built_in(), Utc::now(), &Zone::UTC);
        assert_eq!(json!(reading.status), label["status"], "{label}");
    }
}

#[test]
fn limit_messages_read_as_labelled() {
    let sandbox = Sandbox::new();
    let labels = labels("limits.jsonl");
    assert_eq!(labels.len(), 58);
    for label in labels {
        let text = label["text"].as_str().unwrap();
        let found = explain(&sandbox, &label, ["--message", text]);
        assert_eq!(found, json!({"resumeAt": label["resumeAt"]}), "{label}");
        let banner = Wordings::built_in().failure(text, Utc::now(), &Zone::UTC);
        assert!(banner.is_some(), "not known as a banner: {text}");
    }
}

#[test]
fn a_user_can_teach_a_new_wording_and_is_told_of_a_bad_one() {
    let sandbox = Sandbox::new();
    let screen = "❯ go\n  ⎿  The well is dry until 6pm (UTC)\n\n─────\n❯\n─────\n";
    let args = ["explain", "--screen", "-", "--now", "2026-09-15T14:05:00Z"];
    let explain_with = |wordings: &str| {
        sandbox.write(sandbox.watchdog_home.join("wordings.json"), wordings);
        sandbox.run_with_input(&args, screen)
    };
    explain_with("").success().says("WaitingForInput");
    let taught = explain_with("\u{feff}{\"limit\": [\"^the well is dry\"], // since 3.0\r\n}");
    taught
        .success()
        .says("RateLimited")
        .says("2026-09-15T18:00:00Z");
    for (wordings, complaint) in [
        (r#"{"limits": []}"#, "expected one of"),
        (r#"{"limit": "dry"}"#, "a list of patterns"),
        (r#"{"limit": ["("]}"#, "no regular expression"),
        (r#"{"limit": [".*"]}"#, "matches empty text"),
    ] {
        explain_with(wordings)
            .exits(2)
            .says("wordings.json")
            .says(complaint);
    }
}

#[test]
fn bad_input_is_a_usage_error() {
    let sandbox = Sandbox::new();
    let missing = sandbox.run(&["explain", "--screen", "gone.txt"]);
    missing.exits(2).says("gone.txt");
    let bad_time = sandbox.run(&["explain", "--message", "x", "--now", "noon"]);
    bad_time.exits(2).says("such as");
    sandbox.run(&["explain"]).exits(2);
}
