//! The queue follows what the person does with git.

use crate::queue::{BRANCH, gate, work};
use crate::support::{Sandbox, reply};

#[test]
fn a_landing_branch_that_is_checked_out_is_waited_for() {
    let sandbox = Sandbox::for_queue();
    sandbox.git(&["switch", "-qc", BRANCH]);
    sandbox.add_plain("a", &[]).says("checked out");
    sandbox.queue("wait").exits(3);
    sandbox.assert_task("a", "Waiting", "checked out");
    assert_eq!(sandbox.landed_files(), "README.md");
    sandbox.git(&["switch", "-q", "main"]);
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md a");
}

#[test]
fn a_rebase_of_the_landing_branch_is_waited_for() {
    let sandbox = Sandbox::with_landed(&["a"]);
    sandbox.add_held("b", "touch b", &[], &[]);
    sandbox.sh(&format!("git rebase -q --exec false main {BRANCH} || true"));
    sandbox.open_gate("b");
    sandbox.queue("wait").exits(3);
    sandbox.assert_task("b", "Waiting", "checked out");
    sandbox.sh("git rebase --continue; git switch -q main");
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md a b");
}

#[test]
fn a_new_task_begins_on_the_persons_latest_commits() {
    let sandbox = Sandbox::with_landed(&["a"]);
    sandbox.sh("touch mine; git add .; git commit -qm Mine");
    sandbox.add("b", work("test -f mine -a -f a && touch b"), &[]);
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md a b mine");
    assert_eq!(sandbox.owners(), "a b");
}

#[test]
fn the_branch_follows_no_commit_that_conflicts_with_it_or_breaks_its_checks() {
    for (theirs, is_foreseen) in [("echo mine >a", true), ("rm README.md", false)] {
        let sandbox = Sandbox::for_queue();
        sandbox.add(
            "a",
            work("echo own >a"),
            &["--verify", "test -f a -a -f README.md"],
        );
        sandbox.queue("wait").success();
        sandbox.sh(&format!("{theirs}; git add -A; git commit -qm Mine"));
        let added = sandbox.add_plain("b", &[]);
        assert_eq!(
            added.stderr.contains("lacks your latest commits"),
            is_foreseen
        );
        sandbox.queue("wait").success();
        assert_eq!(sandbox.landed_files(), "README.md a b");
        assert_eq!(sandbox.on_branch("a"), "own");
    }
}

#[test]
fn a_merge_of_any_kind_is_noticed_and_the_next_night_begins_after_it() {
    for merge in [
        "git merge -q --no-edit watchdog/queue",
        "git merge -q --squash watchdog/queue; git commit -qm 'The night'",
        "git cherry-pick main..watchdog/queue",
    ] {
        let sandbox = Sandbox::with_landed(&["a", "b"]);
        sandbox.sh(&format!(
            "touch mine; git add .; git commit -qm Mine; {merge}"
        ));
        assert_eq!(
            ["a", "b"].map(|name| sandbox.task(name)["merged"] == true),
            [true; 2],
            "{merge}"
        );
        let report = sandbox.run(&["report", "--queue"]).success();
        assert!(!report.stdout.contains("queue merge"), "{}", report.stdout);
        sandbox.add_plain("c", &[]);
        sandbox.queue("wait").success();
        assert_eq!(sandbox.owners(), "c");
    }
}

#[test]
fn a_merge_that_is_undone_can_be_made_again() {
    let sandbox = Sandbox::with_landed(&["a"]);
    sandbox.queue("merge").success();
    sandbox.git(&["reset", "-q", "--hard", "HEAD~"]);
    assert_eq!(sandbox.task("a")["merged"], false);
    sandbox.queue("merge").success();
    assert_eq!(sandbox.files_of_main(), "README.md a");
}

#[test]
fn a_task_that_is_merged_and_reverted_can_be_done_anew() {
    let sandbox = Sandbox::with_landed(&["a"]);
    sandbox.queue("merge").success();
    sandbox.git(&["revert", "--no-edit", "HEAD"]);
    sandbox.assert_task("a", "Cancelled", "reverted");
    let anew = work("test -f a || touch b");
    sandbox
        .retry("a", anew, &["--verify", "test -f b"])
        .success();
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md b");
}

#[test]
fn what_the_person_takes_off_the_branch_stays_off() {
    for discard in [
        "git branch -f watchdog/queue main",
        "git branch -D watchdog/queue",
    ] {
        let sandbox = Sandbox::with_landed(&["cart"]);
        sandbox.add_held("till", "touch till", &[], &["--verify", "test -f till"]);
        sandbox.sh(discard);
        sandbox.assert_task("cart", "Cancelled", "");
        sandbox.open_gate("till");
        sandbox.queue("wait").success();
        assert_eq!(sandbox.landed_files(), "README.md till");
    }
}

#[test]
fn a_task_that_is_put_back_with_git_has_landed_again() {
    let sandbox = Sandbox::with_landed(&["cart"]);
    let tip = sandbox.git(&["rev-parse", BRANCH]);
    sandbox.queue("drop cart").success();
    sandbox.git(&["branch", "-f", BRANCH, &tip]);
    sandbox.assert_task("cart", "Landed", "done and verified");
}

#[test]
fn a_commit_that_the_person_has_amended_away_does_not_come_back_with_the_branch() {
    let sandbox = Sandbox::for_queue();
    sandbox.sh("touch oops; git add .; git commit -qm Oops");
    sandbox.add_plain("a", &[]);
    sandbox.queue("wait").success();
    sandbox.git(&["reset", "-q", "--hard", "HEAD~"]);
    sandbox.queue("merge").success();
    assert_eq!(sandbox.files_of_main(), "README.md a");
}

#[test]
fn no_task_starts_or_lands_without_what_it_comes_after() {
    let sandbox = Sandbox::with_landed(&["cart"]);
    sandbox.add_held("till", "touch till", &[], &["--after", "cart"]);
    sandbox.git(&["branch", "-f", BRANCH, "main"]);
    let late = sandbox.finish(&mut sandbox.adding("lamp", [], &["--after", "cart"]));
    late.exits(2).says("cart");
    sandbox.open_gate("till");
    sandbox.queue("wait").exits(3);
    sandbox.assert_task("till", "Waiting", "cart");
    assert_eq!(sandbox.landed_files(), "README.md");
}

#[test]
fn a_task_whose_follow_up_is_cancelled_has_still_landed() {
    let sandbox = Sandbox::for_queue();
    let steps = [
        &work("touch cart")[..],
        &[reply("It is all there.")],
        &work(&gate("cart")),
    ];
    sandbox.add("cart", steps.concat(), &[]);
    sandbox.queue("wait").success();
    sandbox.run(&["send", "cart", "Paint it"]).success();
    sandbox.wait_at_gate("cart");
    sandbox.run(&["cancel", "cart"]).success();
    sandbox.open_gate("cart");
    sandbox.wait_for_task("cart", "Landed");
}

#[test]
fn each_base_has_a_landing_branch_of_its_own() {
    let sandbox = Sandbox::with_landed(&["fix"]);
    sandbox.sh("git switch -qc redesign; touch unfinished; git add .; git commit -qm Begin");
    sandbox
        .add_plain("colours", &[])
        .says("watchdog/queue-redesign");
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md fix");

    sandbox.refuses("merge fix", 3).says("git switch main");
    sandbox.queue("merge").success();
    assert_eq!(sandbox.sh("echo *"), "README.md colours unfinished\n");
    assert_eq!(sandbox.task("fix")["merged"], false);
}
