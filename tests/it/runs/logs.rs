//! The console and the files that a run leaves.

use std::fs;

use serde_json::{Value, json};

use super::{CHECK, reply, run_task, write};
use crate::support::{Outcome, Sandbox};

const HOSTILE: &str = "Done \u{1b}]0;title\u{7} <script> [click](https://example.com)\n## Forged";
const GLOBAL_LOG: &str = "../.claude-automation/global-log.md";
const NOTIFICATIONS: &str = "../.claude-automation/notifications.log";
const REGISTRY: &str = "../.claude-automation/registry.json";
const ACTIVITY: &str = ".claude-automation/watchdog-activity.log";
const DECISIONS: &str = ".claude-automation/decision-log.md";
const STATE: &str = ".claude-automation/current-state.json";

/// A registered project that failed its check once, and what the supervisor printed meanwhile.
fn finished_project() -> (Sandbox, Outcome) {
    let steps = [write("a"), reply(HOSTILE), write("done"), reply("Now.")];
    let sandbox = Sandbox::with_agent(json!(steps));
    let supervisor = sandbox.start_supervisor();
    sandbox.register(
        "shop",
        json!({"verify": CHECK, "phases": [{"name": "api"}]}),
    );
    sandbox.run(&["run", "--headless"]).success();
    sandbox.run(&["stop"]).success();
    let console = supervisor.wait();
    (sandbox, console)
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

#[test]
fn every_file_tells_its_part_and_the_tree_stays_clean() {
    let (sandbox, console) = finished_project();

    assert_holds(
        &console.stderr,
        &["WARN  shop: check failed", "INFO  shop: done"],
    );
    assert_holds(&sandbox.read(GLOBAL_LOG), &["**shop** done and verified"]);
    assert_holds(&sandbox.read(NOTIFICATIONS), &["ProjectComplete shop: "]);
    assert_holds(&sandbox.read(ACTIVITY), &["check failed", "check passed"]);
    let decision = [
        "**Status:** Error\n- **Phase:** api\n- **Todos:** 0 of 0 done\n- **Idle:** ",
        "**Action:** continue\n- **Method:** rules",
        "**Confidence:** 100%\n- **Skill:** none\n- **Cost:** $0.00",
        "could not open",
        ": the model got ",
    ];
    assert_holds(&sandbox.read(DECISIONS), &decision);
    let read = |path| serde_json::from_str::<Value>(&sandbox.read(path)).unwrap();
    assert_eq!(read(STATE)["state"], "Complete");
    assert_eq!(read(REGISTRY)["projects"]["shop"]["status"], "Complete");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "?? a\n?? done");
}

#[test]
fn a_reply_stays_text_in_every_log() {
    let (sandbox, console) = finished_project();
    for text in [console.stderr, sandbox.read(ACTIVITY)] {
        assert!(
            text.contains("<script>") && !text.contains('\u{1b}'),
            "{text}"
        );
    }
    for text in [GLOBAL_LOG, DECISIONS].map(|path| sandbox.read(path)) {
        assert_holds(&text, &[r"\<script\> \[click\]"]);
        assert!(!text.contains('\u{1b}') && !text.contains("\n## Forged"));
    }
}

#[test]
fn replay_makes_the_same_files_again() {
    let (sandbox, _) = finished_project();
    let files = [
        GLOBAL_LOG,
        NOTIFICATIONS,
        REGISTRY,
        ACTIVITY,
        DECISIONS,
        STATE,
    ];
    let before = files.map(|path| sandbox.read(path));
    fs::remove_file(sandbox.project.join(DECISIONS)).unwrap();
    sandbox.write(STATE, "garbled");

    sandbox.run(&["replay"]).success();

    assert_eq!(files.map(|path| sandbox.read(path)), before);
}

#[test]
fn a_start_restores_lost_state_files() {
    let (sandbox, _) = finished_project();
    let before = [STATE, REGISTRY].map(|path| sandbox.read(path));
    fs::remove_file(sandbox.project.join(STATE)).unwrap();
    sandbox.write(REGISTRY, "{\"projects\": \0");

    let supervisor = sandbox.start_supervisor();
    sandbox.run(&["stop"]).success();
    supervisor.wait();

    assert_eq!(before, [STATE, REGISTRY].map(|path| sandbox.read(path)));
}

#[test]
fn a_plain_task_writes_nothing_into_the_repository() {
    let sandbox = Sandbox::with_agent(json!([]));
    run_task(&sandbox, &[]).success();
    sandbox.run(&["stop"]).success();

    assert!(!sandbox.project.join(".claude-automation").exists());
    let log = sandbox
        .watchdog_home
        .join("projects/project-1/decision-log.md");
    assert_holds(&sandbox.read(log), &["Make the file done"]);
}
