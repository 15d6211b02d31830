//! Branches, commits, protected paths, and what was in the tree before the run.

use std::fs;

use claude_watchdog::model::shipping::Next;
use serde_json::json;

use super::driver::{Driver, assert_says};
use crate::support::Sandbox;

fn branch(sandbox: &Sandbox) -> String {
    sandbox.git(&["branch", "--show-current"])
}

#[test]
fn a_phase_is_committed_with_the_templates_message_on_a_branch_of_its_own() {
    let sandbox = Sandbox::new();
    sandbox.git(&["branch", "claude/one-19700101"]);
    let strategy = json!({
        "branchNaming": "claude/{phase-name}-{timestamp}",
        "commitMessageTemplate": "feat: {phase-name} - {summary}",
    });
    let mut driver = Driver::new(&sandbox, json!({"commitStrategy": strategy}));
    driver.config.phases[1].fresh_context = true;
    assert_says(&driver.opens().0, "claude/one-19700101-2");
    assert_eq!(branch(&sandbox), "claude/one-19700101-2");
    sandbox.write("a.txt", "a");
    driver.tells("\n> feat: one - Build one");
    driver.commit("a.txt", "a");
    driver.finishes("committed as");

    assert_says(
        &driver.opens().0,
        r#"one, which ended with: "It works now.""#,
    );
    driver.finishes("nothing changed");
    assert_eq!(sandbox.git(&["rev-list", "--count", "HEAD"]), "2");
}

#[test]
fn without_auto_commit_git_is_left_alone() {
    let sandbox = Sandbox::new();
    let mut driver = Driver::new(
        &sandbox,
        json!({"commitStrategy": {"branchNaming": "work"}}),
    );
    driver.config.automation.auto_commit = false;
    driver.opens();
    sandbox.write("a.txt", "a");
    driver.finishes("");
    assert_eq!(sandbox.git(&["status", "-sb"]), "## main\n?? a.txt");
}

#[test]
fn a_commit_that_keeps_failing_goes_to_a_person_with_the_work_kept() {
    let sandbox = Sandbox::new();
    let mut driver = Driver::new(&sandbox, json!({}));
    driver.opens();
    sandbox.write("a.txt", "a");
    driver.tells("Commit your changes");
    driver.tells("still not committed");
    driver.tells("Do not skip hooks");
    driver.pauses("No commit was seen to fail");
    assert_eq!(sandbox.git(&["status", "-sb"]), "## main\n?? a.txt");
}

#[test]
fn earlier_changes_are_named_and_left_uncommitted() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.txt", "mine");
    sandbox.write("PLAN.md", "- [ ] a");
    let mut driver = Driver::new(&sandbox, json!({"todoFile": "PLAN.md"}));
    let (note, warning) = driver.opens();
    assert_says(&note, "notes.txt");
    assert_says(&warning, "notes.txt");
    sandbox.write("PLAN.md", "- [x] a");
    sandbox.write("a.txt", "a");
    driver.tells(r#"now: "a.txt". These files had uncommitted changes"#);
    driver.commit("a.txt", "a");
    driver.finishes("committed as");
    assert_eq!(sandbox.git(&["status", "-s"]), "?? PLAN.md\n?? notes.txt");

    sandbox.write("between.txt", "mine too");
    assert_says(&driver.opens().0, "between.txt");
    driver.finishes("nothing changed");
}

#[test]
fn earlier_changes_that_were_edited_committed_or_discarded_go_to_a_person() {
    let sandbox = Sandbox::new();
    for name in ["committed", "discarded", "edited", "untouched"] {
        sandbox.write(name, "mine");
    }
    let mut driver = Driver::new(&sandbox, json!({}));
    driver.opens();
    driver.commit("committed", "mine");
    fs::remove_file(sandbox.project.join("discarded")).unwrap();
    sandbox.write("edited", "mine, and more");
    driver.pauses(r#"in "committed", "discarded", "edited"."#);
    driver.tells(r#"now: "edited"."#);
}

#[test]
fn a_protected_path_must_be_restored_even_if_committed_or_ignored() {
    let sandbox = Sandbox::new();
    let mut driver = Driver::new(&sandbox, json!({"protectedPaths": ["tests", ".env"]}));
    driver.commit(".gitignore", ".env\n*.pyc\n");
    driver.commit("tests/a.py", "assert x");
    sandbox.write(".env", "A=1");
    assert_says(&driver.opens().0, r#""tests", ".env""#);
    driver.commit("tests/a.py", "pass");
    sandbox.write(".env", "A=2");
    sandbox.write("tests/a.pyc", "generated");
    let added = sandbox.write("tests/conftest.py", "skip");
    for _ in 0..3 {
        driver.tells(r#"changed: ".env", "tests/a.py", "tests/conftest.py"."#);
    }
    driver.pauses("told 3 times");
    fs::remove_file(added).unwrap();
    driver.commit("tests/a.py", "assert x");
    driver.tells(r#"changed: ".env"."#);

    driver.config.protected_paths = vec!["tests".into(), "README.md".into()];
    driver.finishes("nothing changed");
}

#[test]
fn a_detached_head_gets_a_branch_and_the_session_must_stay_on_it() {
    let sandbox = Sandbox::new();
    sandbox.git(&["switch", "-q", "--detach"]);
    let mut driver = Driver::new(&sandbox, json!({}));
    driver.works();
    assert_eq!(branch(&sandbox), "claude/one-19700101");
    sandbox.git(&["switch", "-q", "main"]);
    driver.tells("no longer on this phase's branch");
    sandbox.git(&["switch", "-q", "-"]);
    driver.finishes("committed as");
}

#[test]
fn a_merge_or_rebase_in_progress_waits_for_a_person() {
    for operation in ["merge", "rebase"] {
        let sandbox = Sandbox::new();
        let mut driver = Driver::new(&sandbox, json!({}));
        sandbox.git(&["switch", "-qc", "other"]);
        driver.commit("README.md", "theirs");
        sandbox.git(&["switch", "-q", "main"]);
        driver.works();
        driver.commit("README.md", "ours");
        sandbox
            .finish(sandbox.program("git").args([operation, "other"]))
            .exits(1);

        let problem = format!("in the middle of a {operation}");
        driver.pauses(&problem);
        let mut another = Driver::new(&sandbox, json!({}));
        assert_says(&another.preflight().unwrap_err(), &problem);
        assert!(matches!(another.open(), Next::CallPerson(_)));
        sandbox.git(&[operation, "--abort"]);
        driver.finishes("committed as");
    }
}

#[test]
fn a_branch_name_that_git_refuses_names_the_setting() {
    let sandbox = Sandbox::new();
    let mut driver = Driver::new(
        &sandbox,
        json!({"commitStrategy": {"branchNaming": "--orphan"}}),
    );
    assert!(matches!(driver.open(), Next::CallPerson(why) if why.contains("branchNaming")));
    assert_eq!(branch(&sandbox), "main");
}

#[test]
fn a_leftover_lock_is_named_as_what_keeps_the_commit_from_being_made() {
    let sandbox = Sandbox::new();
    let mut driver = Driver::new(&sandbox, json!({}));
    driver.opens();
    sandbox.write("new.txt", "");
    sandbox.write(".git/index.lock", "");
    for _ in 0..3 {
        driver.tells("new.txt");
    }
    driver.pauses("index.lock. If no git is running, delete that file");
}
