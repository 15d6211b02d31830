//! `queue drop`, `queue retry` and `queue merge`.

use crate::queue::{BRANCH, gate, kill_with_children, work};
use crate::support::{Sandbox, reply, shell};

#[test]
fn a_dropped_task_leaves_the_branch_and_stays_within_reach() {
    let sandbox = Sandbox::with_landed(&["cart", "till", "lamp"]);
    sandbox.queue("drop till").success();
    assert_eq!(sandbox.owners(), "cart lamp");
    sandbox.assert_task("till", "Cancelled", "dropped");
    sandbox.run(&["report", "till"]).says("Outcome: dropped");
    for view in [&["queue", "list"][..], &["status"], &["report", "--queue"]] {
        let shown = sandbox.run(view).says("2 landed, 1 dropped").stdout;
        assert!(!shown.contains("cancelled"), "{shown}");
    }
    assert_eq!(
        sandbox.task("lamp")["commit"],
        sandbox.git(&["rev-parse", BRANCH])
    );

    sandbox.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    sandbox.run(&["diff", "till", "--stat"]).says("till");
    sandbox
        .run(&["restore", "till", "latest", "--branch", "rescue"])
        .success();
    sandbox.git(&["cat-file", "-e", "rescue:till"]);
}

#[test]
fn a_task_that_waits_or_works_can_be_dropped() {
    let sandbox = Sandbox::for_queue();
    sandbox.add_held("cart", "touch cart", &[], &[]);
    sandbox.add_plain("till", &[]);
    sandbox.queue("drop cart till").success();
    sandbox.open_gate("cart");
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md");
    sandbox.assert_task("cart", "Cancelled", "");
}

#[test]
fn a_drop_that_another_task_needs_names_it_and_changes_nothing() {
    for (commands, flags) in [
        ("touch till", ["--after", "cart"]),
        ("echo Wheels >cart", ["--verify", "true"]),
        ("touch till", ["--verify", "test -f till -a -f cart"]),
    ] {
        let sandbox = Sandbox::with_landed(&["cart"]);
        sandbox.add("till", work(commands), &flags);
        sandbox.queue("wait").success();
        sandbox.refuses("drop cart", 3).says("drop till with it");
        sandbox.assert_task("cart", "Landed", "");
        sandbox.queue("drop cart till").success();
        assert_eq!(sandbox.landed_files(), "README.md");
    }
}

#[test]
fn a_name_that_is_unknown_or_merged_is_refused() {
    let sandbox = Sandbox::with_landed(&["cart", "till"]);
    sandbox.queue("merge cart").success();
    for verb in ["drop", "retry", "merge"] {
        sandbox
            .refuses(&format!("{verb} lamp"), 2)
            .says("no task is named lamp");
        sandbox
            .refuses(&format!("{verb} cart"), 3)
            .says("merged already");
    }
    sandbox.refuses("drop till lamp", 2);
}

#[test]
fn a_merge_takes_the_named_tasks_and_what_they_come_after() {
    let sandbox = Sandbox::with_landed(&["cart", "lamp"]);
    sandbox.add_plain("till", &["--after", "lamp"]);
    sandbox.queue("wait").success();
    sandbox.run(&["stop"]).success();
    sandbox.write("README.md", "Mine, and in nobody's way");

    sandbox.queue("merge till").success().says("lamp and till");
    assert_eq!(sandbox.files_of_main(), "README.md lamp till");
    assert_eq!(sandbox.owners(), "cart");
    assert_eq!(
        sandbox.git(&["status", "--porcelain"]).trim(),
        "M README.md"
    );
    let merged = ["cart", "lamp", "till"].map(|name| sandbox.task(name)["merged"] == true);
    assert_eq!(merged, [false, true, true]);

    sandbox.queue("merge").success();
    assert_eq!(sandbox.sh("echo *"), "README.md cart lamp till\n");
    sandbox.queue("merge").success().says("Nothing");
}

#[test]
fn a_merge_that_conflicts_fails_or_finds_files_in_its_way_changes_nothing() {
    let sandbox = Sandbox::for_queue();
    let check = ["--verify", "test -f cart -a -f README.md"];
    sandbox.add("cart", work("echo Wheels >cart"), &check);
    sandbox.queue("wait").success();
    let start = sandbox.git(&["rev-parse", "HEAD"]);
    for (theirs, cause) in [
        (
            "echo Mine >cart; git add .; git commit -qm Mine",
            "conflict in",
        ),
        (
            "git rm -q README.md; git commit -qm Mine",
            "fails in a clean checkout",
        ),
        ("echo Mine >cart", "uncommitted changes"),
        ("echo cart >.git/info/exclude; echo Mine >cart", "cart"),
        ("git switch -qc other", "git switch main"),
    ] {
        sandbox.sh(theirs);
        let files = sandbox.read("cart");
        sandbox.refuses("merge", 3).says(cause);
        assert_eq!(sandbox.read("cart"), files);
        sandbox.sh(&format!(
            "git switch -q main; git reset -q --hard {start}; rm -f cart"
        ));
    }
    sandbox.queue("merge").success();
}

#[test]
fn a_drop_or_a_merge_that_is_killed_changes_nothing_and_can_be_given_again() {
    for (verb, left) in [("drop", "README.md"), ("merge", "README.md cart")] {
        let sandbox = Sandbox::with_landed(&[]);
        let check = format!("test -f ~/slow && {{ {}; }}; true", gate("check"));
        for name in ["cart", "till"] {
            sandbox.add(name, work(&format!("touch {name}")), &["--verify", &check]);
        }
        sandbox.queue("wait").success();
        sandbox.write("../slow", "");
        let command = sandbox.spawn(&["queue", verb, "cart"]);
        sandbox.wait_at_gate("check");
        kill_with_children(&command);
        assert_eq!(sandbox.owners(), "cart till");
        assert_eq!(sandbox.git(&["status", "--porcelain"]), "");

        sandbox.open_gate("check");
        sandbox.queue(&format!("{verb} cart")).success();
        assert_eq!(sandbox.owners(), "till");
        assert_eq!(sandbox.files_of_main(), left);
    }
}

#[test]
fn a_retry_begins_in_a_clean_worktree_with_the_persons_words() {
    let sandbox = Sandbox::for_queue();
    let lost = [shell("touch rubbish"), reply("BLOCKED: I am lost.")];
    sandbox.add("cart", lost, &["--verify", "test -f cart"]);
    sandbox.add_plain("till", &["--after", "cart"]);
    sandbox.queue("wait").exits(3);
    sandbox
        .retry("cart", work("touch cart"), &["Use the IBEX module"])
        .success();
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md cart till");
    assert!(
        sandbox
            .heard_by("cart")
            .contains("Do cart\\n\\nUse the IBEX module")
    );
}

#[test]
fn a_retry_takes_the_landed_work_off_first() {
    let sandbox = Sandbox::with_landed(&["cart", "till"]);
    sandbox
        .retry("cart", work("test -f cart || echo Anew >cart"), &[])
        .success();
    sandbox.queue("wait").success();
    assert_eq!(sandbox.owners(), "till cart");
    assert_eq!(sandbox.on_branch("cart"), "Anew");
}

#[test]
fn a_session_can_neither_drop_nor_merge() {
    let sandbox = Sandbox::with_landed(&["cart"]);
    let tries =
        "for verb in drop retry merge; do claude-watchdog queue $verb cart; echo $?; done >~/codes";
    sandbox.add("till", work(&format!("{tries}; touch till")), &[]);
    sandbox.queue("wait").success();
    let codes = sandbox.read("../codes");
    assert!(
        codes.lines().count() == 3 && !codes.contains(['0', '7']),
        "{codes}"
    );
    assert_eq!(sandbox.owners(), "cart till");
}

#[test]
fn a_supervisor_that_starts_during_a_merge_leaves_its_check_alone() {
    let sandbox = Sandbox::for_queue();
    let check = "test -f cart && if test -f mine; then
        echo began >>~/check.began; until test -e ~/check.go; do sleep 0.05; done; fi";
    sandbox.add("cart", work("touch cart"), &["--verify", check]);
    sandbox.queue("wait").success();
    sandbox.run(&["stop"]).success();
    sandbox.sh("touch mine; git add mine; git commit -qm Mine");

    let merge = sandbox.spawn(&["queue", "merge"]);
    sandbox.wait_at_gate("check");
    sandbox.start_supervisor();
    sandbox.open_gate("check");
    merge.wait().success().says("Merged cart");
    assert_eq!(sandbox.read(sandbox.home.join("check.began")), "began\n");
}

#[test]
fn a_task_with_an_unfinished_follow_up_is_merged_only_by_its_name() {
    let sandbox = Sandbox::with_landed(&["lamp"]);
    let replies = [reply("It is all there."), reply("BLOCKED: which colour?")];
    let steps = [&work("touch cart")[..], &replies].concat();
    sandbox.add("cart", steps, &["--verify", "test -f cart"]);
    sandbox.add_plain("till", &["--after", "cart"]);
    sandbox.queue("wait").success();
    sandbox.run(&["send", "cart", "Paint it"]).success();
    sandbox.wait_for_task("cart", "NeedsPerson");
    for merge in ["merge", "merge till"] {
        sandbox.refuses(merge, 3).says("cart has a follow-up");
    }
    sandbox.queue("merge lamp").success();
    sandbox
        .queue("merge cart till")
        .success()
        .says("Merged cart and till");
}
