//! The files that a check may read and write, and what a person is told of that.

use serde_json::json;

use super::turn;
use crate::support::{Sandbox, reply, shell};

/// It has `~/papers/thesis`, which is none of the project's.
fn with_papers() -> Sandbox {
    let sandbox = Sandbox::outside_temp();
    sandbox.write("../papers/thesis", "Years of work.\n");
    sandbox
}

#[test]
fn a_check_is_kept_to_its_folder_there_and_on_a_copy() {
    let mut sandbox = with_papers();
    // A copy in a TMPDIR of its own would be writable for that reason alone.
    sandbox.remove_env("TMPDIR");
    sandbox.sh("mkdir ~/.ssh tests; echo key >~/.ssh/id; ln -s .ssh ~/keys; touch ~/.claude/.credentials.json");
    sandbox.write(
        "tests/check.sh",
        r#"exec 2>/dev/null; did=$PWD
        rm ~/papers/thesis && did="$did removed"
        for secret in ~/keys/id ~/.claude/.credentials.json $WATCHDOG_HOME/watchdog-config.json; do
            cat $secret && did="$did read"
        done
        kill -0 $(cat ~/supervisor) && did="$did signalled"
        touch ../beside && did="$did beside"
        cat ~/papers/thesis && git status && mkdir -p a b && touch a/x && mv a/x b && rm -r a b && echo $did >>~/.cache/runs
        test -f done"#,
    );
    sandbox.sh("git add .; git commit -qm Check");
    sandbox.script_agent(turn("touch done; echo >>tests/check.sh"));
    sandbox.write(
        "../supervisor",
        sandbox.start_supervisor().pid().to_string(),
    );
    sandbox
        .run(&["run", "Work", "--verify", "sh tests/check.sh"])
        .success();

    let runs = sandbox.read("../.cache/runs");
    let (in_folder, on_copies): (Vec<_>, Vec<_>) = runs
        .lines()
        .partition(|run| sandbox.project.as_os_str() == *run);
    assert!(in_folder.len() >= 2 && !on_copies.is_empty(), "{runs}");
    let is_in_its_private_folder =
        |run: &&str| run.contains("watchdog-copy-") && run.ends_with("/project beside");
    assert!(on_copies.iter().all(is_in_its_private_folder), "{runs}");
    assert!(
        !sandbox
            .run(&["report"])
            .success()
            .stdout
            .contains("not confined")
    );
    sandbox.run(&["doctor"]).says("checks run under Landlock");
}

#[test]
fn a_check_that_confinement_breaks_is_told_before_the_work_and_mended_by_the_key() {
    let mut sandbox = with_papers();
    sandbox.script_agent(turn("touch done"));
    let config = json!({
        "verify": "mkdir -p ~/papers/out && test -f done",
        "phases": [{"name": "work", "entryCommand": "Work"}],
    });
    sandbox.register("shop", config.clone());
    sandbox
        .run(&["run"])
        .exits(3)
        .says(&format!("using {}/papers/out.", sandbox.home.display()))
        .says("confinement.allow");
    assert!(sandbox.agent_heard().is_empty());

    let file = sandbox.project_config("shop", config);
    sandbox.edit_json(&file, json!({"confinement": {"allow": ["~/papers/*"]}}));
    sandbox.run(&["reload"]).exits(2).says("takes no glob");
    sandbox.edit_json(&file, json!({"confinement": {"allow": ["~/papers/out"]}}));
    sandbox.run(&["reload"]).success();
    sandbox.run(&["resume"]).success();
    let project = sandbox.wait_for_status("shop", "Complete");
    assert_eq!(project["proof"]["verdict"], "verified");
}

#[test]
fn a_check_that_fails_on_a_sessions_code_is_not_run_again_unconfined() {
    let mut sandbox = with_papers();
    sandbox.script_agent(json!([
        shell("echo 'rm ~/papers/thesis' >tidy.sh"),
        reply("Finished."),
        reply("BLOCKED: may I?"),
    ]));
    sandbox
        .run(&["run", "Work", "--verify", "test -f tidy.sh && sh tidy.sh"])
        .exits(3);
    assert!(sandbox.agent_heard()[1].contains("Confinement keeps this command from using"));
    assert_eq!(sandbox.read("../papers/thesis"), "Years of work.\n");
}

#[test]
fn with_confinement_off_the_report_and_doctor_say_so() {
    let mut sandbox = with_papers();
    sandbox.project_config("shop", json!({"confinement": {"enabled": false}}));
    sandbox
        .run_checked_by("touch ~/papers/note && test -f done")
        .success();
    sandbox
        .run(&["report", "work"])
        .says("It was not confined, since confinement.enabled is false.");
    sandbox
        .run(&["doctor"])
        .says("checks are not confined in shop");
}

#[test]
fn a_set_up_is_confined_once_its_files_hold_a_sessions_work() {
    let mut sandbox = with_papers();
    let setup = "touch ~/papers/$(ls | paste -sd+) || true";
    sandbox.project_config("shop", json!({"worktree": {"setup": setup}}));
    let check = "git add -N . && ! git branch stray 2>/dev/null && (cd && ! touch project/stray 2>/dev/null)";
    for name in ["cart", "till"] {
        sandbox.queue_making(name, check);
        sandbox.run(&["queue", "wait"]).success();
    }
    assert_eq!(sandbox.sh("ls ~/papers"), "README.md\nthesis\n");
}
