//! Checkpoints outlast what is done to git, and cover every kind of folder.

use super::{agent, listed, losses, restore, run_task};
use crate::support::Sandbox;

/// Every file's name and content, but not git's own.
fn contents(sandbox: &Sandbox) -> String {
    sandbox.sh("find . -name .git -prune -o -type f -exec cksum {} + | sort")
}

#[track_caller]
fn assert_comes_back(set_up: &str, damage: &str) -> Sandbox {
    let sandbox = agent(&[damage]);
    sandbox.sh(set_up);
    let before = contents(&sandbox);
    run_task(&sandbox, &[]).success();
    assert_ne!(contents(&sandbox), before, "{damage}");
    restore(&sandbox, &["start"]).success();
    assert_eq!(contents(&sandbox), before, "{damage}");
    sandbox
}

#[test]
fn they_outlast_the_deletion_of_git_and_leave_ignored_files_alone() {
    let set_up = "echo '*.log' >.gitignore; echo private >.git/info/exclude; mkdir target
        echo 1 >a.log; echo 2 >private; echo 3 >target/tracked; git add .; git commit -qm More";
    assert_comes_back(set_up, "rm -rf .git .gitignore README.md; touch new");
}

#[test]
fn they_outlast_a_reset_and_a_collection() {
    let damage = "git reset -q --hard HEAD~; git clean -qfdx; git reflog expire --expire=now --all; git gc -q --prune=now";
    assert_comes_back(
        "echo 1 >a; git add .; git commit -qm A; echo 2 >staged; git add .; echo 3 >untracked",
        damage,
    );
}

#[test]
fn they_cover_a_folder_without_git() {
    assert_comes_back(
        "rm -rf .git; mkdir src; echo 1 >src/a",
        "rm -r src; echo 2 >README.md",
    );
}

#[test]
fn they_cover_submodules_and_nested_repositories() {
    let set_up =
        "git clone -q . ../library; git -c protocol.file.allow=always submodule -q add ../library
        git commit -qm Library; echo Mine >library/README.md; git init -q fresh; echo 1 >fresh/a";
    let sandbox = assert_comes_back(set_up, "git -C library checkout -q .; rm -rf fresh");
    assert_eq!(
        losses(&sandbox)["files"]["first"],
        serde_json::json!(["fresh/a", "library/README.md"])
    );
    restore(&sandbox, &["start", "--branch", "kept"]).success();
    assert_eq!(
        sandbox.git(&["diff", "--name-status", "main", "kept"]),
        "A\tfresh/a"
    );
}

#[test]
fn line_ends_and_filters_do_not_touch_the_bytes() {
    let set_up = r"git config core.autocrlf true; git config filter.shout.clean 'tr a-z A-Z'
        echo '*.big filter=shout' >.gitattributes; echo quiet >a.big; printf 'a\r\nb\n' >mixed; git add . 2>&1; git commit -qm More";
    assert_comes_back(set_up, "rm a.big mixed");
}

#[test]
fn files_that_git_does_not_ignore_are_covered_where_libgit2_would() {
    assert_comes_back(
        "echo lib/ >.gitignore; mkdir -p app/lib; echo '!lib/' >app/.gitignore; echo 1 >app/lib/a",
        "rm app/lib/a",
    );
}

#[test]
#[ignore = "needs Git LFS"]
fn lfs_content_is_left_out_and_left_alone() {
    let sandbox = agent(&["echo retrained >model.bin; echo Changed >README.md"]);
    sandbox.sh("git lfs install --local; git lfs track '*.bin'; echo weights >model.bin; git add .; git commit -qm Model");
    run_task(&sandbox, &[]).success();
    assert_eq!(listed(&sandbox)[0]["leftOut"], 1);
    restore(&sandbox, &["start"])
        .success()
        .says("in no checkpoint: \"model.bin\"");
    assert_eq!(
        sandbox.sh("cat model.bin README.md"),
        "retrained\nA test project.\n"
    );
    restore(&sandbox, &["2", "--branch", "kept"]).success();
    assert_eq!(
        sandbox.git(&["diff", "--name-only", "main", "kept"]),
        "README.md"
    );
}

#[test]
fn a_repository_that_is_larger_than_the_store_outlasts_its_git_folder() {
    let sandbox = agent(&["rm -rf .git large mine; git init -q"]);
    sandbox.sh("head -c 90000 /dev/urandom >large; git add .; git commit -qm Large; echo Mine >mine; git add mine");
    sandbox.project_config(
        "any",
        serde_json::json!({"checkpoints": {"maxStoreSize": "50KB"}}),
    );
    let before = contents(&sandbox);
    run_task(&sandbox, &[]).success();
    assert!(sandbox.events_of("CheckpointWarned").is_empty());
    restore(&sandbox, &["start"]).success();
    assert_eq!(contents(&sandbox), before);
    assert_eq!(sandbox.git(&["log", "-1", "--format=%s", "main"]), "Large");
}
