//! What a worktree is given, for a task and for `run --worktree`.

use serde_json::json;

use super::{gate, work};
use crate::support::Sandbox;

const IS_PREPARED: &str = "test -f lib/README.md -a -f conf/.env -a ! -e cache \
    && grep -x $WATCHDOG_PORT port && test -f done";
/// Only a checkout in which a session works has the person's settings for it.
const FINISH: &str = "test -f .claude/settings.local.json && touch done";

fn project_with_extras() -> Sandbox {
    let sandbox = Sandbox::for_queue();
    sandbox.repository("library");
    sandbox.sh("git -c protocol.file.allow=always submodule add -q ../library lib; rm -rf ../library
        printf '.env\ncache\nport\n.claude-automation\n' >.gitignore; echo .env >.worktreeinclude
        git add .; git commit -qm Extras; mkdir conf .claude; touch conf/.env cache; echo {} >.claude/settings.local.json");
    sandbox.project_config(
        "shop",
        json!({"worktree": {"setup": "echo $WATCHDOG_PORT >port; echo $WATCHDOG_SLOT >>~/slots"}}),
    );
    sandbox
}

#[test]
fn each_task_gets_a_whole_checkout_and_ports_of_its_own() {
    let sandbox = project_with_extras();
    sandbox.queue("set --parallel 2").success();
    for name in ["a", "b"] {
        sandbox.add(
            name,
            work(&format!("{}; touch {name}; {FINISH}", gate(name))),
            &["--verify", IS_PREPARED],
        );
        sandbox.wait_at_gate(name);
    }
    ["a", "b"]
        .into_iter()
        .for_each(|name| sandbox.open_gate(name));
    sandbox.queue("wait").success();
    assert!(sandbox.read("../slots").starts_with("1\n2\n3\n"));
    assert_eq!(
        sandbox.landed_files(),
        ".gitignore .gitmodules .worktreeinclude README.md a b done lib"
    );
    assert_eq!(sandbox.task_worktrees(), 0);
    assert_eq!(sandbox.git(&["-C", "lib", "status", "--short"]), "");
}

#[test]
fn a_run_in_a_worktree_gets_the_same() {
    let mut sandbox = project_with_extras();
    sandbox.script_agent(json!(work(FINISH)));
    sandbox
        .run(&["run", "Work", "--worktree", "--verify", IS_PREPARED])
        .success();
}

#[test]
fn a_submodules_new_commit_lands_once_the_person_has_it() {
    let sandbox = project_with_extras();
    sandbox.add(
        "a",
        work("git -C lib commit -q --allow-empty -m Inner"),
        &[],
    );
    sandbox.queue("wait").exits(3).says("has not fetched");
    let own = sandbox.worktree_of("a").join("lib");
    sandbox.git(&["-C", "lib", "fetch", "-q", own.to_str().unwrap(), "HEAD"]);
    sandbox.run(&["resume", "a"]).success();
    sandbox.queue("wait").success();
    sandbox.assert_task("a", "Landed", "kept");
}

#[test]
fn a_set_up_that_fails_costs_no_tokens() {
    let sandbox = Sandbox::for_queue();
    sandbox.project_config(
        "shop",
        json!({"worktree": {"setup": "touch left-over; cat ~/cure"}}),
    );
    sandbox
        .run(&["run", "Work", "--worktree"])
        .exits(1)
        .says("cure");
    sandbox.add_plain("a", &[]);
    sandbox.queue("wait").exits(3).says("worktree.setup failed");
    assert!(sandbox.agent_heard().is_empty() && sandbox.heard_by("a").is_empty());

    sandbox.write("../cure", "");
    sandbox.run(&["resume", "a"]).success();
    sandbox.queue("wait").success();
}

#[test]
fn uncommitted_work_is_warned_of_and_a_virtualenv_is_none() {
    let sandbox = Sandbox::for_queue();
    sandbox.queue("pause").success();
    sandbox.sh("mkdir .venv; touch .venv/pyvenv.cfg notes");
    sandbox
        .add_plain("a", &[])
        .says("uncommitted changes in \"notes\";");
}
