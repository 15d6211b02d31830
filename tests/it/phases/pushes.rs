//! What may be pushed, and where.

use std::fs;

use serde_json::json;

use super::driver::{Driver, assert_says};
use super::github::{REPOSITORY, add_remote};
use crate::support::Sandbox;

fn pushing(sandbox: &Sandbox) -> Driver<'_> {
    add_remote(sandbox);
    let strategy = json!({"autoPush": true, "branchNaming": "work/{phase-name}"});
    Driver::new(
        sandbox,
        json!({"repoUrl": REPOSITORY, "commitStrategy": strategy}),
    )
}

fn remote_refs(sandbox: &Sandbox) -> String {
    let remote = sandbox.root.join("remote.git");
    sandbox.git(&[
        "-C",
        remote.to_str().unwrap(),
        "for-each-ref",
        "--format=%(refname:short)",
    ])
}

/// Made up, and in two parts so that this file can itself be pushed.
fn token() -> String {
    format!("ghp_{}", "R7kq2Zp9Lm4Xv8Bn1Tc6Yh3Wd5Fs0Ga2Je7U")
}

#[test]
fn only_the_phases_branch_is_pushed() {
    let sandbox = Sandbox::new();
    let mut driver = pushing(&sandbox);
    sandbox.git(&["config", "push.followTags", "true"]);
    assert_eq!(driver.preflight(), Ok(()));
    driver.works();
    sandbox.git(&["tag", "-am", "Release", "v1"]);
    driver.finishes("pushed to work/one");
    assert_eq!(remote_refs(&sandbox), "main\nwork/one");
    assert_eq!(
        sandbox.git(&["rev-list", "--count", "origin/main..origin/work/one"]),
        "1"
    );
}

#[test]
fn the_base_branch_is_never_pushed_to() {
    let sandbox = Sandbox::new();
    let mut driver = pushing(&sandbox);
    driver.config.commit_strategy.branch_naming = Some("main".into());
    sandbox.git(&["branch", "-m", "mine"]);
    sandbox.git(&["branch", "-rd", "origin/main"]);
    driver.works();
    driver.pauses("main is the base branch");
    assert!(
        !sandbox
            .git(&["ls-remote", "origin"])
            .contains(&sandbox.git(&["rev-parse", "HEAD"]))
    );
}

#[test]
fn a_remote_that_is_not_repo_url_is_refused_before_the_run_and_before_a_push() {
    let sandbox = Sandbox::new();
    let mut driver = pushing(&sandbox);
    driver.works();
    sandbox.git(&["init", "-q", "--bare", "../other.git"]);
    sandbox.git(&["config", "remote.origin.pushurl", "../other.git"]);
    assert_says(
        &driver.preflight().unwrap_err(),
        "allows only github.com/acme/shop",
    );
    driver.pauses("allows only github.com/acme/shop");
    assert_eq!(sandbox.git(&["ls-remote", "../other.git"]), "");
    sandbox.git(&["remote", "remove", "origin"]);
    assert_says(&driver.preflight().unwrap_err(), "git remote add");
}

#[test]
fn a_rejected_push_is_not_forced() {
    let sandbox = Sandbox::new();
    let mut driver = pushing(&sandbox);
    driver.opens();
    driver.commit("theirs.txt", "theirs");
    sandbox.git(&["push", "-q", "origin", "work/one"]);
    sandbox.git(&["reset", "-q", "--hard", "main"]);
    driver.commit("ours.txt", "ours");
    driver.pauses("we never force");
    sandbox.git(&[
        "pull",
        "-q",
        "--no-rebase",
        "--no-edit",
        "origin",
        "work/one",
    ]);
    driver.finishes("pushed");
    assert_eq!(
        sandbox.git(&["show", "origin/work/one:theirs.txt"]),
        "theirs"
    );
}

#[test]
fn an_unreachable_remote_is_tried_three_times_and_again_after_a_resume() {
    let sandbox = Sandbox::new();
    let mut driver = pushing(&sandbox);
    driver.works();
    let remote = sandbox.root.join("remote.git");
    let away = sandbox.root.join("away");
    fs::rename(&remote, &away).unwrap();
    assert_says(&driver.preflight().unwrap_err(), "Check the network");
    driver.pauses("Check the network");
    assert_eq!(driver.now.timestamp(), 6);
    fs::rename(&away, &remote).unwrap();
    driver.finishes("pushed");
}

#[test]
fn a_secret_anywhere_in_the_new_commits_stops_the_push() {
    let sandbox = Sandbox::new();
    let mut driver = pushing(&sandbox);
    driver.commit(".gitattributes", "* -diff\n");
    sandbox.git(&["push", "-q", "origin", "main"]);
    driver.opens();
    for (name, text) in [
        ("plain.txt", token()),
        ("header.txt", format!("++ {}", token())),
        ("binary", format!("\0\0 {}", token())),
        (
            "long.js",
            format!("{} {}", "a".repeat((256 << 10) - 20), token()),
        ),
    ] {
        driver.commit(name, &text);
        driver.commit(name, "removed again");
        let reason = driver.pauses(&format!("a GitHub token in {name}"));
        assert!(!reason.contains(&token()));
        sandbox.git(&["reset", "-q", "--hard", "main"]);
    }
    driver.commit("clean.txt", "clean");
    sandbox.git(&[
        "commit",
        "-q",
        "--amend",
        "-m",
        &format!("Work\n\n{}", token()),
    ]);
    driver.pauses("in its message");
    assert_eq!(remote_refs(&sandbox), "main");

    sandbox.git(&["push", "-q", "origin", "work/one"]);
    driver.finishes("pushed");
}

#[test]
fn a_secret_of_an_ignored_env_file_stops_the_push_and_one_of_a_committed_file_does_not() {
    let sandbox = Sandbox::new();
    let mut driver = pushing(&sandbox);
    sandbox.write(".git/info/exclude", ".env\n");
    sandbox.write(".env", "DB_PASSWORD=red4horse\n");
    driver.opens();
    driver.commit(".env.test", "DB_PASSWORD=blue4horse\n");
    driver.commit("settings.py", "password = 'red4horse'\n");
    driver.pauses("settings.py");
    assert_eq!(remote_refs(&sandbox), "main");
}
