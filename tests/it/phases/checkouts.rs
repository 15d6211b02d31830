//! Scans and worktrees, in every kind of checkout.

use std::fs;
use std::path::Path;

use claude_watchdog::agents;
use claude_watchdog::model::config::ProjectConfig;
use claude_watchdog::workspace::repo;
use serde_json::json;

use super::driver::{Driver, environment, scan};
use super::github::add_remote;
use crate::support::{Sandbox, block_on};

#[track_caller]
fn assert_follows_content(sandbox: &Sandbox, folder: &Path) {
    let write = |name: &str, text: &str| {
        sandbox.write(folder.join(name), text);
        scan(folder)
    };
    let first = write("new folder/é.txt", "1");
    let second = write("new folder/é.txt", "2");
    assert!(second.tree != first.tree && second.content != first.content);
    assert_eq!(write("new folder/é.txt", "1"), first);
    assert_eq!(write(".claude-automation/current-state.json", "{}"), first);
    fs::remove_file(folder.join("new folder/é.txt")).unwrap();
    assert_ne!(scan(folder), first);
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
    let uncommitted = scan(folder).content;
    driver.commit("a b.txt", "a");
    assert_eq!(scan(folder).content, uncommitted);
    driver.finishes("committed as");
}

#[cfg(unix)]
#[test]
fn every_kind_of_change_moves_the_content_and_committing_it_does_not() {
    let sandbox = Sandbox::new();
    let mut before = scan(&sandbox.project).content;
    for change in [
        "echo 1 > a",
        "echo 2 > a",
        "chmod +x a",
        "mv a b",
        "ln -s b link",
        "rm link; ln -s elsewhere link",
        "rm b; mkdir b; echo 3 > b/c",
        "rm -r b; echo 4 > b",
        "rm link",
    ] {
        let status = sandbox.program("sh").args(["-c", change]).status();
        assert!(status.unwrap().success());
        let changed = scan(&sandbox.project).content;
        assert_ne!(changed, before, "{change}");
        sandbox.git(&["add", "--all"]);
        sandbox.git(&["commit", "-qm", change]);
        assert_eq!(scan(&sandbox.project).content, changed, "{change}");
        before = changed;
    }
}

#[test]
fn a_scan_follows_content_and_head_but_not_the_index_or_ignored_files() {
    let sandbox = Sandbox::new();
    let print = || scan(&sandbox.project);
    sandbox.write(".gitignore", "build/\n");
    sandbox.write("README.md", "Changed.\n");
    let changed = print();
    sandbox.write("build/out", "x");
    sandbox.git(&["add", "."]);
    sandbox.git(&["switch", "-qc", "other"]);
    assert_eq!(print(), changed);
    sandbox.git(&["commit", "-qm", "One"]);
    let committed = print();
    assert_ne!(committed.tree, changed.tree);
    assert_eq!(committed.content, changed.content);
    sandbox.git(&["commit", "-qm", "Two", "--allow-empty"]);
    assert_ne!(print(), committed);
    assert_follows_content(&sandbox, &sandbox.project.join("build"));
}

#[test]
fn a_scan_sees_into_nested_repositories_and_does_not_read_huge_files() {
    let sandbox = Sandbox::new();
    let nested = sandbox.repository("project/nested");
    let before = scan(&sandbox.project);
    sandbox.write(nested.join("README.md"), "Changed.\n");
    assert_ne!(scan(&sandbox.project), before);

    // Elsewhere a file of this length may really take up its space.
    let length: u64 = if cfg!(target_os = "linux") {
        1 << 40
    } else {
        1 << 24
    };
    let huge = fs::File::create(sandbox.project.join("huge")).unwrap();
    let [small, large] = [length - 1, length].map(|length| {
        huge.set_len(length).unwrap();
        scan(&sandbox.project)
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
    let parent = sandbox.watchdog_home.join("worktrees");
    let env = environment(&sandbox);
    let config = ProjectConfig {
        project_name: "my shop".into(),
        repo_path: sandbox.project.clone(),
        ..ProjectConfig::default()
    };
    let add = || {
        let worktree = block_on(repo::reserve_worktree(&config, "HEAD", &parent, &env)).unwrap();
        block_on(repo::check_out(
            &worktree,
            &config,
            &env,
            agents::usual().profile(),
        ))
        .unwrap();
        worktree.folder
    };
    let first = add();
    let second = add();
    assert_ne!(first, second);
    assert_commits(&sandbox, &first);
    fs::remove_dir_all(&second).unwrap();
    assert_ne!(add(), second, "one that has vanished may be made again");
    assert_eq!(sandbox.git(&["status", "--short", "--branch"]), "## main");
}

#[test]
fn a_pushed_branch_is_followed_in_a_worktree_of_ours() {
    let sandbox = Sandbox::new();
    add_remote(&sandbox);
    let ours = sandbox.watchdog_home.join("web/shop");
    let env = environment(&sandbox);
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

#[cfg(unix)]
#[test]
fn a_worktree_that_follows_a_branch_has_its_submodules() {
    let sandbox = Sandbox::new();
    sandbox.repository("library");
    sandbox.sh(
        "git -c protocol.file.allow=always submodule add -q ../library lib; git commit -qm Lib",
    );
    add_remote(&sandbox);
    let ours = sandbox.watchdog_home.join("web");
    let env = environment(&sandbox);
    block_on(repo::fetch_branch(&sandbox.project, "main", &ours, &env)).unwrap();
    assert!(ours.join("lib/README.md").is_file());
}

#[test]
fn a_file_that_a_nearer_rule_takes_back_from_being_ignored_is_to_be_committed() {
    let sandbox = Sandbox::new();
    let mut driver = Driver::new(&sandbox, json!({}));
    sandbox.write(".git/info/exclude", "*.env\n");
    driver.commit(".gitignore", "lib/\n!example.env\n");
    driver.commit("web/.gitignore", "!lib/\n");
    driver.opens();
    sandbox.write("web/lib/cart.js", "");
    sandbox.write("example.env", "");
    driver.tells(r#"now: "example.env", "web/lib/cart.js"."#);
    let root = repo::root(&sandbox.project.join("web/lib"));
    assert_eq!(root.as_ref(), Some(&sandbox.project));
}

#[test]
fn neither_a_reencoded_file_nor_an_absent_skipped_one_is_a_change() {
    let sandbox = Sandbox::new();
    let driver = Driver::new(&sandbox, json!({}));
    driver.commit(".gitattributes", "*.ps1 working-tree-encoding=UTF-16LE\n");
    driver.commit("build.ps1", "h\0i\0");
    let script = fs::File::options()
        .write(true)
        .open(sandbox.project.join("build.ps1"));
    script.unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    sandbox.git(&["update-index", "--skip-worktree", "README.md"]);
    fs::remove_file(sandbox.project.join("README.md")).unwrap();
    assert_commits(&sandbox, &sandbox.project);
}

#[test]
fn a_checkout_may_keep_its_git_directory_elsewhere() {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q", "--separate-git-dir", "../shop.git"]);
    assert_commits(&sandbox, &sandbox.project);
}

#[test]
fn a_scan_has_the_id_that_git_gives_the_same_files() {
    let sandbox = Sandbox::new();
    // Git sorts a folder as if its name ended in a slash, which puts `a` between `a.b` and `a0`.
    sandbox.sh("mkdir -p a/a a-b; touch a.b a0 a/a/a a/a.b a/z a-b/a; git add .");
    let tree = u64::from_str_radix(&sandbox.git(&["write-tree"])[..16], 16).unwrap();
    assert_eq!(scan(&sandbox.project).content.0, tree.swap_bytes());
}
