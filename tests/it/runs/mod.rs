//! `run`, from a task to proved work.

#[cfg(unix)]
mod auto_mode;
mod check_output;
mod folders;
mod logs;
#[cfg(unix)]
mod mishaps;
mod real;
mod together;

use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, reply};

/// Passes once the file `done` exists, in any shell.
const CHECK: &str = "git hash-object done";

fn write(path: &str) -> Value {
    json!({"write": {"path": path, "text": "Some work.\n"}})
}

#[track_caller]
fn run_task(sandbox: &Sandbox, flags: &[&str]) -> Outcome {
    sandbox.run(&[&["run", "Make the file done", "--headless"], flags].concat())
}

/// Asserts that the log holds these types in this order, with any others between.
#[track_caller]
fn assert_story(sandbox: &Sandbox, story: &[&str]) {
    let events = sandbox.events();
    let mut types = events.iter().map(|event| &event["type"]);
    for kind in story {
        assert!(types.any(|each| each == kind), "no {kind} where expected");
    }
}

#[test]
fn work_without_a_check_is_called_not_verified() {
    let sandbox = Sandbox::with_agent(json!([write("done"), reply("Finished.")]));
    run_task(&sandbox, &[]).success().says("not verified");
    assert_eq!(
        sandbox.agent_heard().len(),
        2,
        "the task, and a confirmation"
    );
}

#[test]
fn a_check_that_passes_early_does_not_end_work_that_goes_on() {
    let steps = [write("a"), reply("A."), write("b"), reply("B.")];
    let sandbox = Sandbox::with_agent(json!(steps));
    run_task(&sandbox, &["--verify", "git --version"]).success();
    assert!(sandbox.project.join("b").exists());
    assert_eq!(sandbox.agent_heard().len(), 3);
}

#[test]
fn work_that_makes_no_progress_needs_a_person() {
    let sandbox = Sandbox::with_agent(json!([]));
    let outcome = run_task(&sandbox, &["--verify", CHECK]);
    outcome.exits(3).says("claude-watchdog resume project-1");
    assert_eq!(sandbox.agent_heard().len(), 3);
    assert_eq!(sandbox.status_of("project-1")["state"], "PausedForHuman");
}

#[test]
fn a_check_that_cannot_start_goes_to_the_person_not_the_model() {
    let sandbox = Sandbox::with_agent(json!([write("done"), reply("Finished.")]));
    let outcome = run_task(&sandbox, &["--verify", "no-such-program"]);
    outcome.exits(3).says("no-such-program");
    assert!(sandbox.agent_heard().is_empty());
}

#[test]
fn a_run_is_paused_at_its_time_limit() {
    let sandbox = Sandbox::with_agent(json!([{"await": "never"}]));
    let outcome = run_task(&sandbox, &["--max-duration", "1s"]);
    outcome.exits(3).says("maxRunDuration");
}

#[test]
fn a_task_inherits_the_repositorys_check_and_checklist() {
    let ticked = json!({"write": {"path": "TODO.md", "text": "* [X] Paint the fence\n"}});
    let steps = [write("done"), reply("Finished."), ticked, reply("Painted.")];
    let sandbox = Sandbox::with_agent(json!(steps));
    sandbox.write("TODO.md", "\u{feff}* [ ] Paint the fence\r\n");
    sandbox.project_config("shop", json!({"verify": CHECK, "todoFile": "TODO.md"}));

    run_task(&sandbox, &[]).success().says("done and verified");

    let heard = sandbox.agent_heard();
    assert_eq!(heard.len(), 2);
    assert!(heard[1].contains("Paint the fence"), "{heard:?}");
}

#[test]
fn an_agent_cannot_loosen_its_own_check() {
    let lax = json!({"projectName": "shop", "repoPath": "."}).to_string();
    let edit = json!({"write": {"path": ".claude-automation/project-config.json", "text": lax}});
    let reload = json!({"run": [env!("CARGO_BIN_EXE_claude-watchdog"), "reload", "shop"]});
    let sandbox = Sandbox::with_agent(json!([edit, reload, reply("Finished.")]));
    sandbox.register(
        "shop",
        json!({"verify": CHECK, "phases": [{"name": "all"}]}),
    );

    sandbox.run(&["run", "--headless"]).exits(3);

    assert_eq!(sandbox.events_of("Reloaded"), [] as [Value; 0]);
}

#[test]
fn a_missing_checklist_hides_none_of_the_sessions_own_todos() {
    let steps = json!([{"todos": ["Paint the fence"]}, reply("Later."), {"tick": 1}]);
    let sandbox = Sandbox::with_agent(steps);
    sandbox.project_config("shop", json!({"todoFile": "TODO.md"}));
    run_task(&sandbox, &[]).success();
    assert!(sandbox.agent_heard()[1].contains("Paint the fence"));
}

#[test]
fn a_check_that_holds_a_variables_secret_is_not_run_garbled() {
    let mut sandbox = Sandbox::with_agent(json!([write("done"), reply("Finished.")]));
    sandbox.set_env("DEPLOY_TOKEN", "blue4horse");
    let outcome = run_task(&sandbox, &["--verify", "echo blue4horse"]);
    outcome.exits(3).says("environment variable");
}

#[test]
fn a_closed_pipe_does_not_pass_for_finished_work() {
    let sandbox = Sandbox::with_agent(json!([{"await": "never"}]));
    let (_, unread) = std::io::pipe().unwrap();
    let mut run = sandbox.command(&["run", "Work", "--headless"]);
    let ended = run.stdout(unread).output().unwrap();
    assert_eq!((ended.status.code(), ended.stderr), (Some(1), vec![]));
}

#[test]
fn a_run_that_goes_on_shows_the_permissions_that_it_keeps() {
    let sandbox = Sandbox::with_agent(json!([]));
    run_task(
        &sandbox,
        &["--verify", CHECK, "--", "--dangerously-skip-permissions"],
    )
    .exits(3);
    sandbox
        .run(&["run", "--headless"])
        .says("bypassPermissions");
}

#[test]
fn an_agent_cannot_uninstall_its_supervisor() {
    let uninstall = json!({"run": [env!("CARGO_BIN_EXE_claude-watchdog"), "uninstall"]});
    let sandbox = Sandbox::with_agent(json!([reply("Soon."), uninstall, reply("Finished.")]));
    sandbox.run(&["install"]).success();
    run_task(&sandbox, &[]).success();
    assert!(
        sandbox
            .read(sandbox.claude_dir.join("settings.json"))
            .contains("--rewake")
    );
}
