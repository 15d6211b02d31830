//! What goes with a project, and what never does.

use std::path::PathBuf;

use claude_watchdog::model::Event;
use serde_json::json;

use crate::support::{Sandbox, reply, shell, wait_until};
use crate::views::night::Night;

/// Has a project do `work` in a worktree, and gives that.
fn finished(sandbox: &mut Sandbox, name: &str, work: &str) -> PathBuf {
    sandbox.script_agent(json!([shell(work), reply("Done."), reply("Done.")]));
    sandbox
        .run(&["run", "Work", "--name", name, "--worktree"])
        .success();
    let logs = sandbox.watchdog_home.join("projects").join(name);
    wait_until("its session has ended and its report is saved", || {
        let reports = logs.join("reports").read_dir().map_or(0, Iterator::count);
        sandbox.status_of(name)["session"]["pid"].is_null() && reports == 2
    });
    sandbox.status_of(name)["folder"].as_str().unwrap().into()
}

#[test]
fn a_project_takes_its_files_and_its_worktree_along_unless_that_holds_work() {
    let mut sandbox = Sandbox::new();
    let commit = "touch a; git add a; git commit -qm A";
    for (name, work, kept) in [
        ("idle", "true", None),
        ("dirty", "touch new", Some("changes that are not committed")),
        ("ahead", commit, Some("neither merged nor pushed")),
    ] {
        let worktree = finished(&mut sandbox, name, work);
        sandbox.run(&["prune"]).success();
        let files = [format!("projects/{name}"), format!("settings/{name}.json")];
        let files = files.map(|name| sandbox.watchdog_home.join(name));
        assert!(worktree.exists() && files.iter().all(|file| file.exists()));

        let told = sandbox.run(&["unregister", name]).success();

        told.says(kept.unwrap_or("Removed"));
        assert!(files.iter().all(|file| !file.exists()), "{name}");
        assert_eq!(worktree.exists(), kept.is_some(), "{name}");
    }

    sandbox.git(&["merge", "-q", "watchdog/ahead"]);
    let ahead = sandbox.worktrees().join("ahead");
    let would = format!("Would remove {}", ahead.display());
    sandbox.run(&["prune", "--dry-run"]).success().says(&would);
    assert!(ahead.exists());
    sandbox.run(&["prune"]).success().says("not committed");
    assert!(!ahead.exists());
    let branches = sandbox.git(&["branch", "--format=%(refname:short)"]);
    assert_eq!(branches, "main\nwatchdog/dirty");
}

#[test]
fn work_has_landed_on_the_branch_that_the_config_names_and_on_no_other_of_ours() {
    let sandbox = Sandbox::new();
    let config = json!({"queue": {"branch": "watchdog/night"}});
    Night::new(&sandbox).register("shop", "", config).record();
    sandbox.sh(r#"for name in landed queue-a; do
            git worktree add -qb watchdog/$name "$WATCHDOG_HOME/worktrees/$name"
            git -C "$WATCHDOG_HOME/worktrees/$name" commit -q --allow-empty -m $name
        done
        git branch watchdog/night watchdog/landed
        git branch watchdog/queue-b watchdog/queue-a"#);
    sandbox
        .run(&["prune"])
        .success()
        .says("neither merged nor pushed");
    assert_eq!(
        sandbox.git(&["branch", "--format=%(refname:short)"]),
        "main\nwatchdog/night\nwatchdog/queue-a\nwatchdog/queue-b"
    );
}

#[test]
fn a_worktree_that_is_removed_takes_no_only_copy_along() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("printf '.env\\nnode_modules\\n' >.gitignore; git add .; git commit -qm Ignore");
    let worktree = finished(&mut sandbox, "shop", "true");
    sandbox.write(worktree.join(".env"), "KEY=mine\n");
    sandbox.write(worktree.join("node_modules/index.js"), "code\n");
    sandbox
        .run(&["unregister", "shop"])
        .success()
        .says("Its ignored files are in");
    assert!(!worktree.exists());
    assert_eq!(
        sandbox.sh("cd \"$WATCHDOG_HOME\"/kept/shop-*; ls -A; cat .env"),
        ".env\nKEY=mine\n"
    );
}

#[test]
fn the_supervisor_removes_what_a_forgotten_project_has_left() {
    let mut sandbox = Sandbox::new();
    let worktree = finished(&mut sandbox, "shop", "true");
    sandbox.run(&["stop"]).success();
    let reason = "it ended a month ago".into();
    Night::new(&sandbox)
        .register("shop", "", json!({}))
        .event(Event::Unregistered { reason })
        .record();
    sandbox.write(sandbox.watchdog_home.join("health.json"), "{}");
    sandbox.start_supervisor();
    wait_until("the worktree is gone", || !worktree.exists());
    assert!(!sandbox.watchdog_home.join("projects/shop").exists());
}

#[test]
fn a_persons_own_files_in_the_home_are_not_ours_to_remove() {
    let sandbox = Sandbox::new();
    let theirs = [
        "projects/blog/index.md",
        "settings/editor.json",
        "screenshots/blog.png",
    ];
    let theirs = theirs.map(|name| sandbox.write(sandbox.watchdog_home.join(name), "{}"));
    let worktree = sandbox.watchdog_home.join("worktrees/mine");
    sandbox.git(&["worktree", "add", "-q", worktree.to_str().unwrap()]);
    sandbox.run(&["prune"]).success().says("nothing to remove");
    assert!(worktree.exists() && theirs.iter().all(|file| file.exists()));
}
