//! A supervisor that runs an earlier version is replaced, and its work goes on.

use serde_json::json;

use crate::support::{Sandbox, reply, shell};

fn pretend_version(sandbox: &Sandbox, version: &str) {
    let build = sandbox.watchdog_home.join("supervisor.build");
    sandbox.edit_json(build, json!({"version": version}));
}

#[test]
fn a_run_that_waits_goes_on_under_the_new_one_with_its_own_key() {
    let work = r#"echo "$ANTHROPIC_API_KEY" >done"#;
    let steps = json!([
        reply("BLOCKED: may I?"),
        shell(work),
        reply("Done."),
        reply("Done.")
    ]);
    let mut sandbox = Sandbox::with_agent(steps);
    sandbox.set_env("ANTHROPIC_API_KEY", "made-up-for-this-run");
    sandbox
        .run(&["run", "Work", "--name", "shop", "--verify", "test -s done"])
        .exits(3);
    sandbox.remove_env("ANTHROPIC_API_KEY");
    let old = sandbox.supervisor_pid();
    pretend_version(&sandbox, "0.0.1");

    sandbox
        .run(&["approve", "shop"])
        .success()
        .says("has been replaced");

    sandbox.wait_for_event("RunCompleted");
    assert_ne!(sandbox.supervisor_pid(), old);
    assert_eq!(sandbox.read("done"), "made-up-for-this-run\n");
    assert_eq!(sandbox.events_of("SupervisorStarted").len(), 2);
}

#[test]
fn one_whose_program_was_overwritten_is_outdated() {
    let sandbox = Sandbox::new();
    let copy = sandbox.root.join("claude-watchdog");
    let install = || {
        sandbox
            .finish(
                sandbox
                    .program("install")
                    .arg(env!("CARGO_BIN_EXE_claude-watchdog"))
                    .arg(&copy),
            )
            .success()
    };
    install();
    sandbox
        .finish(sandbox.program(&copy).args(["start", "--background"]))
        .success();
    assert_eq!(sandbox.run(&["status"]).success().stderr, "");

    install();
    sandbox.run(&["status"]).success().says("has been replaced");
    pretend_version(&sandbox, "0.0.1");
    sandbox.run(&["start"]).success().says("has been replaced");
    assert_eq!(sandbox.events_of("SupervisorStarted").len(), 3);
}

#[test]
fn a_newer_one_and_a_dry_run_are_left_alone() {
    for (version, flags) in [("99.0.0", &[][..]), ("0.0.1", &["--dry-run"])] {
        let sandbox = Sandbox::new();
        sandbox.spawn(&[&["start"], flags].concat());
        sandbox.wait_for_event("SupervisorStarted");
        pretend_version(&sandbox, version);
        sandbox.run(&["status"]).success();
        assert_eq!(sandbox.events_of("SupervisorStopped").len(), 0);
    }
}

#[test]
fn it_is_not_stopped_for_one_that_could_not_start() {
    let sandbox = Sandbox::new();
    sandbox.start_supervisor();
    pretend_version(&sandbox, "0.0.1");
    sandbox.global_config(json!({"keepAwake": "maybe"}));
    sandbox.run(&["status"]).success().says("keepAwake");
    assert_eq!(sandbox.events_of("SupervisorStopped").len(), 0);
}
