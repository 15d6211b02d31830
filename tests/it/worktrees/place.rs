//! Where worktrees are, beside those that an earlier version made in the home.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use claude_watchdog::platform::Home;

use super::script;
use crate::support::Sandbox;

#[test]
fn new_worktrees_are_under_no_dot_and_old_ones_keep_their_slots() {
    let mut sandbox = Sandbox::new();
    let old = sandbox.watchdog_home.join("worktrees");
    sandbox.write(old.join(".slots.json"), r#"{"1": "old"}"#);
    sandbox.sh("git worktree add -qb watchdog/old \"$WATCHDOG_HOME/worktrees/old\"; touch \"$WATCHDOG_HOME/worktrees/old/work\"");
    script(
        &mut sandbox,
        "echo $WATCHDOG_SLOT $(pwd -P) >~/seen; touch done",
    );
    sandbox
        .run(&["run", "Work", "--name", "new", "--worktree"])
        .success();
    let new = sandbox.home.join("claude-automation-worktrees");
    assert_eq!(
        sandbox.read("../seen"),
        format!("2 {}/new\n", new.display())
    );
    assert_eq!(new.metadata().unwrap().permissions().mode() & 0o777, 0o700);

    std::fs::remove_file(old.join("old/work")).unwrap();
    sandbox.run(&["prune"]).success();
    assert!(!old.join("old").exists());
    let kept = new.join("new").display().to_string();
    sandbox.run(&["uninstall", "--purge"]).success().says(&kept);
    sandbox.git(&["worktree", "remove", &kept]);
    sandbox.run(&["uninstall", "--purge"]).success();
    assert!(!old.exists() && !new.exists());
}

#[test]
fn no_two_homes_share_a_folder() {
    let sandbox = Sandbox::new();
    let homes = [".a-b", ".a/b", ".a/.b", "..a-b"].map(|name| Home::at(sandbox.home.join(name)));
    assert_eq!(homes[0].worktrees(), sandbox.home.join("a-b-worktrees"));
    let folders = homes
        .iter()
        .flat_map(|home| [home.worktrees(), home.mirrors()]);
    let folders = BTreeSet::from_iter(folders);
    assert_eq!(folders.len(), 8);
    assert!(
        folders
            .iter()
            .all(|folder| folder.parent() == Some(&sandbox.home))
    );
}

#[test]
fn the_report_gives_the_command_that_brings_a_worktrees_work_home() {
    for (name, flags) in [("loose", &[][..]), ("committed", &["--commit"])] {
        let mut sandbox = Sandbox::new();
        let commit = "; git add work; git commit -qm Work".repeat(flags.len());
        script(&mut sandbox, &format!("echo {name} >work{commit}"));
        let run = [&["run", "Work", "--name", name, "--worktree"], flags].concat();
        sandbox.run(&run).success();
        let report = sandbox.run(&["report", name]).success().stdout;
        let merge = report.lines().find(|line| line.contains("git -C")).unwrap();
        let program = format!("'{}' restore", env!("CARGO_BIN_EXE_claude-watchdog"));
        sandbox.sh(&merge.replace("claude-watchdog restore", &program));
        assert_eq!(sandbox.read("work"), format!("{name}\n"));
    }
}
