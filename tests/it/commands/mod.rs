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
