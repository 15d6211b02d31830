//! What is the person's beside their ordinary files: ignored and large ones, modes, and git's history.

use serde_json::json;

use super::{RESCUE, agent, losses, restore, run_task};

#[test]
fn ignored_and_large_files_come_back_with_their_modes_but_packages_are_not_kept() {
    let sandbox = agent(&["git clean -qfdx -e .claude-automation; echo new >new.sqlite"]);
    sandbox.sh(
        "printf '.env\\n*.sqlite\\nnode_modules\\n' >.gitignore; git add .; git commit -qm Ignore
        echo PORT=3000 >.env; chmod 600 .env; seq 900 >dev.sqlite; seq 1000 >data.csv; chmod 640 data.csv
        mkdir node_modules; echo code >node_modules/index.js",
    );
    sandbox.project_config("any", json!({"checkpoints": {"maxFileSize": "1 kB"}}));
    let look =
        || sandbox.sh("for f in .env dev.sqlite data.csv; do ls -l $f | cut -c-10; cksum $f; done");
    let before = look();
    run_task(&sandbox, &[]).success().says(RESCUE);
    assert_eq!(
        losses(&sandbox)["files"]["first"],
        json!([".env", "data.csv", "dev.sqlite"])
    );
    restore(&sandbox, &["start"]).success();
    assert_eq!(look(), before);
    assert_eq!(
        sandbox.sh("ls"),
        "README.md\ndata.csv\ndev.sqlite\nnew.sqlite\n"
    );
}

#[test]
fn an_ignored_file_that_was_built_on_is_restored_only_by_name_and_that_can_be_undone() {
    let sandbox = agent(&["echo DEBUG=1 >>.env; touch done"]);
    sandbox.sh("echo .env >.git/info/exclude; echo PORT=3000 >.env");
    run_task(&sandbox, &[]).success();
    restore(&sandbox, &["start"]).success();
    assert_eq!(sandbox.read(".env"), "PORT=3000\nDEBUG=1\n");
    restore(&sandbox, &["start", ".env"])
        .success()
        .says("restore shop 3");
    assert_eq!(sandbox.read(".env"), "PORT=3000\n");
    restore(&sandbox, &["3"]).success();
    assert_eq!(sandbox.read(".env"), "PORT=3000\nDEBUG=1\n");
}

const HISTORY: &str =
    "git switch -qc idea; touch idea; git add idea; git commit -qm Idea; git tag -am First v1
    git switch -q main; touch mine; git add mine; git commit -qm Mine
    echo Thoughts >>README.md; git stash -q; echo Staged >draft; git add draft; echo Later >draft";
const LOOK: &str = "git rev-parse idea v1 stash; git show :draft; git fsck --no-dangling 2>&1";

#[test]
fn branches_tags_commits_stashes_and_staged_versions_come_back_after_a_collection() {
    let sandbox = agent(&[
        "git reset -q HEAD~; git branch -qD idea; git tag -d v1; git stash clear
        git reflog expire --expire=now --all; git gc -q --prune=now",
    ]);
    sandbox.sh(HISTORY);
    let before = sandbox.sh(LOOK);
    let mine = sandbox.git(&["rev-parse", "--short=7", "main"]);
    run_task(&sandbox, &[])
        .success()
        .says(&format!("the branch main at {mine}"));
    assert_eq!(losses(&sandbox)["history"]["count"], 5);
    let head = sandbox.git(&["rev-parse", "HEAD"]);
    sandbox.sh(RESCUE);
    assert_eq!(sandbox.sh(LOOK), before);
    assert_eq!(
        sandbox.git(&["log", "-1", "--format=%s", &format!("rescued/main-{mine}")]),
        "Mine"
    );
    assert_eq!(sandbox.git(&["rev-parse", "HEAD"]), head);
    assert_eq!(losses(&sandbox)["history"]["count"], 0);
}

#[test]
fn a_deleted_repository_is_made_again() {
    let sandbox = agent(&["rm -rf .git"]);
    sandbox.sh(HISTORY);
    let look = || {
        sandbox.sh(&format!(
            "{LOOK}; git status --short --branch; git log --oneline"
        ))
    };
    let before = look();
    run_task(&sandbox, &[]).success();
    sandbox.sh(RESCUE);
    assert_eq!(look(), before);
}
