//! Managing projects, with the supervisor up or down.

mod bad_input;
mod import;
mod prune;
mod slips;

use serde_json::{Value, json};

use crate::support::Sandbox;

fn manage_a_project(sandbox: &Sandbox) {
    let state = || sandbox.status_of("shop")["state"].clone();
    sandbox.register("shop", json!({"phases": [{"name": "api"}]}));
    assert_eq!(state(), "Active");

    sandbox.run(&["pause"]).success();
    assert_eq!(state(), "Paused");
    sandbox.run(&["resume", "shop"]).success();
    assert_eq!(state(), "Active");

    sandbox.project_config("shop", json!({"phases": [{"name": "ui"}]}));
    assert_eq!(sandbox.status_of("shop")["phase"], "api");
    sandbox.run(&["reload"]).success();
    assert_eq!(sandbox.status_of("shop")["phase"], "ui");

    sandbox.run(&["unregister", "shop"]).success();
    assert_eq!(state(), Value::Null);
}

#[test]
fn a_project_is_managed_while_the_supervisor_runs() {
    let sandbox = Sandbox::new();
    sandbox.start_supervisor();
    manage_a_project(&sandbox);
}

#[test]
fn a_project_is_managed_without_starting_the_supervisor() {
    let sandbox = Sandbox::new();
    manage_a_project(&sandbox);
    assert_eq!(sandbox.status()["supervisor"]["running"], false);
}

#[test]
fn every_command_has_a_summary_and_an_example() {
    fn visit(sandbox: &Sandbox, path: &[&str]) {
        let help = sandbox.run(&[path, &["--help"]].concat()).success().stdout;
        assert!(!help.starts_with("Usage"), "{path:?} has no summary");
        let is_heading = |line: &str| ["Commands:", "Start here:"].contains(&line);
        let listed = help.lines().skip_while(|line| !is_heading(line));
        let rows = listed.take_while(|line| *line != "Options:");
        let names = rows.filter(|row| row.starts_with("  ") && !row.starts_with("   "));
        let names = names.flat_map(|row| row.split_whitespace().next());
        let names: Vec<_> = names.filter(|name| *name != "help").collect();
        assert!(!names.is_empty() || help.contains("Example"), "{path:?}");
        for name in names {
            visit(sandbox, &[path, &[name]].concat());
        }
    }
    visit(&Sandbox::new(), &[]);
}

#[test]
fn the_manual_page_has_the_flags_of_every_command_that_is_not_hidden() {
    let page = Sandbox::new()
        .run(&["man"])
        .success()
        .says(".TH claude-watchdog 1");
    let page = page
        .says("claude-watchdog queue add")
        .says(r"\-\-verify")
        .stdout;
    assert!(!page.contains("scripted-agent"));
}
