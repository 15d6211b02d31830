//! Taking over from the PowerShell watchdog.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::Sandbox;

/// As Windows PowerShell's `Out-File` saves it.
fn save(sandbox: &Sandbox, path: PathBuf, value: &Value) -> (PathBuf, Vec<u8>) {
    let text = format!("\u{feff}{value:#}").replace('\n', "\r\n");
    let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    (sandbox.write(path, &bytes), bytes)
}

/// Three usable projects and one whose config is gone. Returns the state files as saved.
fn older_installation(sandbox: &Sandbox) -> Vec<(PathBuf, Vec<u8>)> {
    let projects = [
        ("named", "Active", json!("test")),
        ("nested", "Paused", json!({"index": 2, "name": "ship"})),
        ("fresh", "Active", json!("not-started")),
    ];
    let mut entries = json!({"gone": {"configPath": "C:\\repos\\gone.json", "status": "Active"}});
    let mut files = Vec::new();
    for (name, status, phase) in projects {
        let phases = ["build", "test", "ship"].map(|name| json!({"name": name}));
        let config = json!({"repoPath": sandbox.repository(name), "phases": phases});
        let config = sandbox.project_config(name, config);
        entries[name] = json!({"configPath": config, "status": status, "sessionId": null});
        let state = json!({"projectName": name, "status": "Idle", "currentPhase": phase});
        files.push(save(
            sandbox,
            config.with_file_name("current-state.json"),
            &state,
        ));
    }
    entries["named"]["sessionId"] = json!("01Ab");
    let registry = json!({"version": "1.0", "projects": entries});
    files.push(save(
        sandbox,
        sandbox.watchdog_home.join("registry.json"),
        &registry,
    ));
    files
}

#[test]
fn the_first_start_imports_each_project_at_its_phase_and_keeps_the_originals() {
    let sandbox = Sandbox::new();
    let originals = older_installation(&sandbox);

    for _ in 0..2 {
        let supervisor = sandbox.start_supervisor();
        sandbox.run(&["stop"]).success();
        supervisor.wait().success();
    }

    let expected = [
        ("named", "Active", "test"),
        ("nested", "Paused", "ship"),
        ("fresh", "Active", "build"),
    ];
    for (name, state, phase) in expected {
        let project = sandbox.status_of(name);
        assert_eq!([&project["state"], &project["phase"]], [state, phase]);
    }
    assert_eq!(sandbox.events_of("Registered").len(), 3);
    let notices = sandbox.read(sandbox.watchdog_home.join("notifications.log"));
    assert!(notices.contains("gone was not taken over"), "{notices}");
    assert!(notices.contains("adopt named --url https://claude.ai/code/session_01Ab"));
    for (path, bytes) in originals {
        assert_eq!(fs::read(path.with_extension("json.1.bak")).unwrap(), bytes);
        assert!(!path.with_extension("json.2.bak").exists());
        assert!(sandbox.read(path).contains("claude-watchdog"));
    }
}

#[test]
fn commands_before_the_first_start_lose_nothing_of_it() {
    let sandbox = Sandbox::new();
    older_installation(&sandbox);

    sandbox.run(&["replay"]).success();
    sandbox.register("shop", json!({}));
    sandbox.start_supervisor();

    assert_eq!(sandbox.status()["projects"].as_array().unwrap().len(), 4);
}

#[test]
fn the_next_run_begins_at_the_imported_phase() {
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(json!([]));
    older_installation(&sandbox);
    sandbox.start_supervisor();

    let mut run = sandbox.command(&["run", "--headless"]);
    run.current_dir(sandbox.home.join("named"));
    sandbox.finish(&mut run).success();

    let started = sandbox.events_of("PhaseStarted");
    let names: Vec<_> = started.iter().map(|event| &event["data"]["name"]).collect();
    assert_eq!(names, ["test", "ship"]);
}

#[test]
fn run_continues_an_older_project_before_any_start() {
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(json!([]));
    older_installation(&sandbox);
    let mut run = sandbox.command(&["run", "--headless"]);
    let outcome = sandbox.finish(run.current_dir(sandbox.home.join("named")));
    outcome.success().says("named: done");
}
