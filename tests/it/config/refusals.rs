//! Configs that must not load.

use super::{check, project_with};
use crate::support::{Outcome, Sandbox};

#[track_caller]
fn assert_refused(outcome: Outcome, message: &str) {
    let outcome = outcome.exits(2).says(message);
    assert_eq!(outcome.stdout, "");
    assert_eq!(outcome.stderr.lines().count(), 1, "{outcome}");
}

#[test]
fn a_wrong_value_is_named_with_its_line_and_what_is_expected() {
    let sandbox = Sandbox::new();
    #[rustfmt::skip]
    let cases = [
        (r#""autoCommit": "maybe""#, r#"autoCommit: expected true or false, found "maybe""#),
        (r#""verify": true"#, "verify: expected text in quotes, found true"),
        (r#""verify": ["a", "b"]"#, "verify: expected text in quotes, found a list"),
        (r#""verify": "a", "Verify": "b""#, "verify: is given twice"),
        (r#""verifyTimeout": "soon""#, "verifyTimeout: expected a duration"),
        (r#""maxRunDuration": 0"#, "automation.maxRunDuration: expected a duration above zero"),
        (r#""maxTurnsWithoutProgress": 0"#, "maxTurnsWithoutProgress: expected a whole number from 1"),
        (r#""recovery": {"maxRestartAttempts": 2.5}"#, "recovery.maxRestartAttempts: expected a whole"),
        (r#""recovery": {"maxRestartAttempts": 1e30}"#, "recovery.maxRestartAttempts: expected a whole"),
        (r#""costThresholds": {"dailyLimit": -1}"#, "costThresholds.dailyLimit: expected a number"),
        (r#""costThresholds": {"dailyLimit": "1,50"}"#, "costThresholds.dailyLimit: expected a number"),
        (r#""costThresholds": {"dailyLimit": NaN}"#, "costThresholds.dailyLimit: expected a number"),
        (r#""commitStrategy": {"prCreation": "daily"}"#, "commitStrategy.prCreation: expected one of phase-completion, manual"),
        (r#""notifications": {"summaryTime": "25:00"}"#, "notifications.summaryTime: expected a time"),
        (r#""github": {"apiUrl": "localhost:80"}"#, "github.apiUrl: expected an address"),
        (r#""automation": true"#, "automation: expected an object"),
        (r#""phases": [{"name": "a"}, {}]"#, "phases[1].name: is missing"),
        (r#""phases": [{"name": "a"}, {"name": "a"}]"#, "phases[1].name: another phase is called a"),
        (r#""protectedPaths": ["tests/[a"]"#, "protectedPaths[0]: expected a glob"),
        (r#""protectedPaths": ["src\tests"]"#, "protectedPaths[0]: holds a control character"),
        (r#""worktree": {"setup": ".\run.ps1 -q"}"#, "worktree.setup: holds a control character"),
        (r#""todoFile": "docs\todo.md""#, "todoFile: holds a control character"),
        (r#""todoFile": "docs\plan.md""#, "not valid JSON"),
    ];
    for (keys, message) in cases {
        let outcome = check(&sandbox, project_with(keys));
        assert_refused(outcome, &format!("c.json:2: {message}"));
    }
}

#[test]
fn a_file_that_is_no_config_is_refused() {
    let sandbox = Sandbox::new();
    let cases = [
        (String::new(), "c.json: is empty"),
        ("[]".into(), "c.json:1: expected an object"),
        ("{\n\"projectName\": ".into(), "c.json:2: not valid JSON"),
        (r#"{"projectName": "a"}"#.into(), "repoPath: is missing"),
        ("\u{7f}ELF\0\0".into(), "is not text"),
        (" ".repeat((1 << 20) + 1), "is larger than 1 MB"),
        ("[".repeat(65) + &"]".repeat(65), "nested more than 64 deep"),
        ("[".repeat(500_000), "nested more than 64 deep"),
        (project_with(&"\"q\": 1,".repeat(9999)), "too many unknown"),
    ];
    for (contents, message) in cases {
        assert_refused(check(&sandbox, contents), message);
    }
    assert_refused(sandbox.run(&["config", "check", "."]), "it is a folder");
    assert_refused(sandbox.run(&["config", "check", "x"]), "no such file");
}

#[test]
fn a_control_character_that_may_be_meant_draws_a_warning() {
    for command in [r"pytest src\tests", r"ci\new.cmd"] {
        let config = project_with(&format!(r#""verify": "{command}""#));
        let outcome = check(&Sandbox::new(), config).success();
        outcome.says("verify: holds a control character");
    }
}

#[test]
fn the_repository_must_be_a_folder() {
    let config = r#"{"projectName": "shop", "repoPath": "README.md"}"#;
    let outcome = check(&Sandbox::new(), config);
    assert_refused(outcome, "README.md is not a folder");
}

#[test]
fn credentials_are_refused_and_not_repeated() {
    let config = project_with(r#""repoUrl": "https://me:s3cret@github.com/example/shop""#);
    let outcome = check(&Sandbox::new(), config);
    assert!(!outcome.stderr.contains("s3cret"), "{outcome}");
    assert_refused(outcome, "repoUrl: holds credentials");
}
