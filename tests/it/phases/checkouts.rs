//! Fingerprints and worktrees, in every kind of checkout.

use std::fs;
use std::path::Path;

use claude_watchdog::repo::{self, fingerprint};
use serde_json::json;

use super::driver::{Driver, environment};
use super::github::add_remote;
use crate::support::{Sandbox, block_on};

#[track_caller]
fn assert_follows_content(sandbox: &Sandbox, folder: &Path) {
    let write = |name: &str, text: &str| {
        sandbox.write(folder.join(name), text);
        fingerprint(folder)
    };
    let first = write("new folder/é.txt", "1");
    assert_ne!(write("new folder/é.txt", "2"), first);
    assert_eq!(write("new folder/é.txt", "1"), first);
    assert_eq!(write(".claude-automation/current-state.json", "{}"), first);
    fs::remove_file(folder.join("new folder/é.txt")).unwrap();
    assert_ne!(fingerprint(folder), first);
}

/// Takes a phase through `folder`, which must be a checkout with nothing uncommitted.
#[track_caller]
fn assert_commits(sandbox: &Sandbox, folder: &Path) {
    assert_eq!(repo::root(folder).as_deref(), Some(folder));
    assert_follows_content(sandbox, folder);
    let strategy = json!({"branchNaming": "work/{phase-name}"});
    let mut driver = Driver::new(
        sandbox,
        json!({"repoPath": folder, "commitStrategy": strategy}),
    );
    assert_eq!(driver.opens().1, "");
    sandbox.write(folder.join("a b.txt"), "a");
    driver.tells(r#"now: "a b.txt"."#);
    driver.commit("a b.txt", "a");
    driver.finishes("committed as");
}

#[test]
fn the_fingerprint_follows_content_and_head_but_not_the_index_or_ignored_files() {
    let sandbox = Sandbox::new();
    let print = || fingerprint(&sandbox.project);
    sandbox.write(".gitignore", "build/\n");
    sandbox.write("README.md", "Changed.\n");
    let changed = print();
    sandbox.write("build/out", "x");
    sandbox.git(&["add", "."]);
    sandbox.git(&["switch", "-qc", "other"]);
    assert_eq!(print(), changed);
    sandbox.git(&["commit", "-qm", "One"]);
    let committed = print();
    assert_ne!(committed, changed);
    sandbox.git(&["commit", "-qm", "Two", "--allow-empty"]);
    assert_ne!(print(), committed);
    assert_follows_content(&sandbox, &sandbox.project.join("build"));
}

#[test]
fn the_fingerprint_sees_into_nested_repositories_and_does_not_read_huge_files() {
    let sandbox = Sandbox::new();
    let nested = sandbox.repository("project/nested");
    let before = fingerprint(&sandbox.project);
    sandbox.write(nested.join("README.md"), "Changed.\n");
    assert_ne!(fingerprint(&sandbox.project), before);

    // Elsewhere a file of this length may really take up its space.
    let length: u64 = if cfg!(target_os = "linux") {
        1 << 40
    } else {
        1 << 24
    };
    let huge = fs::File::create(sandbox.project.join("huge")).unwrap();
    let [small, large] = [length - 1, length].map(|length| {
        huge.set_len(length).unwrap();
        fingerprint(&sandbox.project)
    });
    assert_ne!(small, large);
}

#[test]
fn a_folder_that_is_no_repository_works_without_commits() {
    let sandbox = Sandbox::new();
    let folder = sandbox.home.join("plain");
    assert_follows_content(&sandbox, &folder);
    let mut driver = Driver::new(
        &sandbox,
        json!({"repoPath": folder, "protectedPaths": ["*.sh"]}),
    );
    assert_eq!(driver.preflight(), Ok(()));
    assert!(driver.opens().1.contains("no git repository"));
    let script = sandbox.write(folder.join("check.sh"), "true");
    driver.tells("check.sh");
    fs::rename(script, folder.join("work.txt")).unwrap();
    driver.finishes("not committed");
}

#[test]
fn a_repository_without_commits_gets_its_first() {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q", "../empty"]);
    assert_commits(&sandbox, &sandbox.home.join("empty"));
}

#[test]
#[ignore = "needs git 2.45"]
fn formats_that_git2_cannot_open_are_read_by_git() {
    let sandbox = Sandbox::new();
    for (name, format) in [
        ("a", "--ref-format=reftable"),
        ("b", "--object-format=sha256"),
    ] {
        let folder = sandbox.home.join(name);
        let path = folder.to_str().unwrap();
        sandbox.git(&["init", "-q", format, path]);
        sandbox.git(&["-C", path, "commit", "-qm", "Start", "--allow-empty"]);
        assert_commits(&sandbox, &folder);
    }
}

#[test]
fn files_outside_a_sparse_checkout_are_not_changes() {
    let sandbox = Sandbox::new();
    Driver::new(&sandbox, json!({})).commit("far/away.txt", "a");
    sandbox.git(&["sparse-checkout", "set", "--cone", "near"]);
    assert!(!sandbox.project.join("far").exists());
    assert_commits(&sandbox, &sandbox.project);
}

#[test]
fn a_filtered_file_is_not_a_change() {
    let sandbox = Sandbox::new();
    sandbox.git(&["config", "filter.shout.clean", "tr a-z A-Z"]);
    let driver = Driver::new(&sandbox, json!({}));
    driver.commit(".gitattributes", "*.big filter=shout\n");
    driver.commit("model.big", "weights");
    let file = fs::File::options()
        .write(true)
        .open(sandbox.project.join("model.big"));
    file.unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_commits(&sandbox, &sandbox.project);
}

#[test]
fn each_worktree_is_a_checkout_of_its_own() {
    let sandbox = Sandbox::new();
    let (parent, env) = (
        sandbox.watchdog_home.join("worktrees"),
        environment(&sandbox),
    );
    let add = || {
        block_on(repo::add_worktree(
            &sandbox.project,
            &parent,
            "my shop",
            &env,
        ))
        .unwrap()
    };
    let (first, second) = (add(), add());
    assert_ne!(first, second);
    assert_commits(&sandbox, &first);
    fs::remove_dir_all(&second).unwrap();
    assert_eq!(add(), second);
    assert_eq!(sandbox.git(&["status", "--short", "--branch"]), "## main");
}

#[test]
fn a_pushed_branch_is_followed_in_a_worktree_of_ours() {
    let sandbox = Sandbox::new();
    add_remote(&sandbox);
    let (ours, env) = (
        sandbox.watchdog_home.join("web/shop"),
        environment(&sandbox),
    );
    let fetch = |branch| block_on(repo::fetch_branch(&sandbox.project, branch, &ours, &env));
    assert_eq!(fetch("claude/web").unwrap(), None);
    assert!(fetch("main:refs/heads/main").is_err());
    for text in ["one", "two"] {
        Driver::new(&sandbox, json!({})).commit("web.txt", text);
        sandbox.git(&["push", "-qf", "origin", "HEAD:refs/heads/claude/web"]);
        sandbox.git(&["reset", "-q", "--hard", "origin/main"]);
        assert_eq!(fetch("claude/web").unwrap(), Some(ours.clone()));
        assert_eq!(sandbox.read(ours.join("web.txt")), text);
        assert_eq!(sandbox.read("web.txt"), "");
    }
}
