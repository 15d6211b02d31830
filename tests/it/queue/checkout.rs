//! The person's own checkout, beside the queue's worktrees.

use claude_watchdog::platform::{Home, keeper, process};
use serde_json::json;

use crate::support::{Sandbox, reply, shell, wait_until};

#[test]
fn without_a_name_the_files_meant_are_those_of_this_folder() {
    let steps = json!([shell("rm notes; touch done"), reply("Done.")]);
    let sandbox = Sandbox::with_agent(steps);
    sandbox.add("port", [shell(&super::gate("port"))], &[]);
    sandbox.wait_at_gate("port");
    sandbox.add_plain("waiting", &[]);
    sandbox.write("notes", "Mine");
    sandbox
        .run(&["run", "Work", "--name", "shop", "--headless"])
        .success();

    sandbox.run(&["checkpoints"]).says("Checkpoints of shop");
    sandbox.run(&["why"]).success().says("shop");
    sandbox.run(&["diff", "--stat"]).says("notes");
    sandbox
        .run(&["restore", "start", "--branch", "rescue"])
        .says("of shop");
    let restored = sandbox.run(&["restore", "start", "--lost"]).success();
    restored.says("of shop").says("make it again");
    assert_eq!(sandbox.read("notes"), "Mine");

    let mut there = sandbox.command(&["checkpoints"]);
    there.current_dir(sandbox.worktree_of("port"));
    sandbox.finish(&mut there).says("Checkpoints of port");
    sandbox.open_gate("port");
}

#[test]
fn uncommitted_files_that_are_used_are_not_warned_of() {
    let sandbox = Sandbox::for_queue();
    sandbox.queue("pause").success();
    sandbox.write("tonight.md", "## Cart\n\nMake it.\n");
    sandbox.sh("touch .worktreeinclude draft");
    let added = sandbox.queue("add --file tonight.md").success();
    let warning = added.stderr.lines().find(|line| line.contains("not see"));
    let named =
        ["draft", "tonight.md", ".worktreeinclude"].map(|name| warning.unwrap().contains(name));
    assert_eq!(named, [true, false, false]);
}

#[test]
fn uninstall_ends_the_keepers_and_a_purge_leaves_only_the_work() {
    let sandbox = Sandbox::for_queue();
    sandbox.add_plain("cart", &[]);
    sandbox.queue("wait").success();
    sandbox.queue("pause").success();
    sandbox.add_plain("till", &[]);
    let home = Home::at(&sandbox.watchdog_home);
    let notes = home.join("environments").read_dir().unwrap().flatten();
    let keepers =
        Vec::from_iter(notes.filter_map(|note| keeper::holder(&home, note.file_name().to_str()?)));
    assert!(!keepers.is_empty());
    assert!(sandbox.git(&["worktree", "list"]).contains(".clean"));

    sandbox
        .run(&["uninstall"])
        .success()
        .says("Ended the processes");
    wait_until("the keepers have ended", || {
        !keepers.iter().copied().any(process::is_alive)
    });
    let purged = sandbox.run(&["uninstall", "--purge"]).success();
    let purged = purged.says("the branch watchdog/queue in");
    let remains = purged.stdout.split_once("These remain").unwrap().1;
    assert!(
        !remains.contains(".clean") && !remains.contains(".lock"),
        "{purged}"
    );
    assert!(!sandbox.git(&["worktree", "list"]).contains(".clean"));
}
