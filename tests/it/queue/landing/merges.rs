//! A task that another has overtaken.

use serde_json::json;

use super::race;
use crate::queue::{BRANCH, gate, work};
use crate::support::{Sandbox, reply, shell};

#[test]
fn what_landed_meanwhile_is_merged_in_and_checked_but_not_taken_for_the_tasks_own() {
    let sandbox = Sandbox::for_queue();
    sandbox.sh("echo 'ls >>~/checked; test -f b' >test.sh; git add .; git commit -qm Test");
    let flags = ["--verify", "sh test.sh", "--protect", "README.md"];
    race(
        &sandbox,
        "touch a; echo more >>README.md; echo '# note' >>test.sh",
        "touch b",
        &[],
        &flags,
    );
    sandbox.queue("wait").success();

    sandbox.assert_task("second", "Landed", "done and verified");
    assert_eq!(sandbox.landed_files(), "README.md a b test.sh");
    assert!(sandbox.read("../checked").contains("a\nb\n"));
    assert_eq!(sandbox.heard_by("second").lines().count(), 2);
    sandbox
        .run(&["diff", "second", "--stat"])
        .says("1 file changed");
}

#[test]
fn a_conflict_goes_back_to_the_session() {
    let sandbox = Sandbox::for_queue();
    let mend = [
        json!({"write": {"path": "list", "text": "a\nb\n"}}),
        reply("Mended."),
    ];
    race(
        &sandbox,
        "echo a >list",
        "echo b >list",
        &mend,
        &["--verify", "grep b list"],
    );
    sandbox.queue("wait").success();
    assert!(sandbox.heard_by("second").contains("left a conflict"));
    assert_eq!(sandbox.git(&["show", &format!("{BRANCH}:list")]), "a\nb");
}

#[test]
fn a_conflict_that_stays_goes_to_a_person_and_no_marker_lands() {
    for lazy in ["true", "git merge --abort; touch more"] {
        let sandbox = Sandbox::for_queue();
        race(&sandbox, "echo a >list", "echo b >list", &work(lazy), &[]);
        sandbox.queue("wait").exits(3);
        sandbox.assert_task("second", "NeedsPerson", "conflict");
        assert_eq!(
            sandbox
                .heard_by("second")
                .matches("left a conflict")
                .count(),
            1
        );
        assert_eq!(sandbox.git(&["show", &format!("{BRANCH}:list")]), "a");
    }
}

#[test]
fn a_check_that_the_merge_breaks_goes_back_once() {
    let flags = [
        "--verify",
        "test -f b && { test ! -f a || test -f bridge; }",
    ];
    for (mend, code, files) in [
        ("touch bridge", 0, "README.md a b bridge"),
        ("touch other", 3, "README.md a"),
    ] {
        let sandbox = Sandbox::for_queue();
        race(&sandbox, "touch a", "touch b", &work(mend), &flags);
        sandbox.queue("wait").exits(code);
        assert_eq!(sandbox.heard_by("second").lines().count(), 3);
        assert_eq!(sandbox.landed_files(), files);
    }
}

#[test]
fn a_conflict_that_is_settled_by_dropping_a_side_does_not_land() {
    let sandbox = Sandbox::for_queue();
    sandbox.sh("echo bread >menu; git add .; git commit -qm Menu");
    sandbox.queue("set --parallel 2").success();
    let ours = work("git checkout --ours menu");
    sandbox.add_held(
        "cake",
        "echo cake >>menu",
        &ours,
        &["--verify", "grep cake menu"],
    );
    sandbox.add(
        "tea",
        work("echo tea >>menu"),
        &["--verify", "grep tea menu"],
    );
    sandbox.wait_for_task("tea", "Landed");
    sandbox.open_gate("cake");

    sandbox.queue("wait").exits(3);
    sandbox.assert_task("cake", "NeedsPerson", "the check of tea");
    assert_eq!(sandbox.on_branch("menu"), "bread\ntea");
}

#[test]
fn a_resolution_that_takes_back_lines_which_no_check_minds_needs_approval() {
    let sandbox = Sandbox::for_queue();
    sandbox.sh("seq 20 >list; git add .; git commit -qm List");
    let (first, second) = (
        "sed -i 's/^1$/a/; s/^20$/kept/' list",
        "sed -i 's/^1$/b/' list",
    );
    race(
        &sandbox,
        first,
        second,
        &work("git checkout --ours list"),
        &[],
    );
    sandbox.queue("wait").exits(3);
    sandbox.assert_task("second", "NeedsPerson", "takes back lines");
    assert!(sandbox.on_branch("list").ends_with("kept"));

    sandbox.run(&["approve", "second"]).success();
    sandbox.queue("wait").success();
    assert!(sandbox.on_branch("list").starts_with("b\n"));
}

#[test]
fn a_conflict_without_the_usual_markers_is_not_taken_for_resolved() {
    for attribute in ["-merge", "conflict-marker-size=3"] {
        let sandbox = Sandbox::for_queue();
        sandbox.sh(&format!(
            "echo 'list {attribute}' >.gitattributes; echo 0 >list; git add .; git commit -qm List"
        ));
        race(
            &sandbox,
            "echo a >list",
            "echo b >list",
            &[reply("It is fine.")],
            &[],
        );
        sandbox.queue("wait").exits(3);
        sandbox.assert_task("second", "NeedsPerson", "conflict");
        assert_eq!(sandbox.on_branch("list"), "a");
    }
}

#[test]
fn a_package_that_the_merge_brings_is_installed_before_the_check() {
    let sandbox = Sandbox::for_queue();
    sandbox.sh(
        "echo installed >.gitignore; echo clock >requirements.txt; git add .; git commit -qm Needs",
    );
    let setup = json!({"worktree": {"setup": "cp requirements.txt installed"}});
    sandbox.project_config("shop", setup);
    let flags = ["--verify", "test -f b && cmp requirements.txt installed"];
    race(
        &sandbox,
        "echo money >>requirements.txt",
        "touch b",
        &[],
        &flags,
    );
    sandbox.queue("wait").success();
    assert_eq!(sandbox.heard_by("second").lines().count(), 2);
}

#[test]
fn our_own_commits_run_no_hook() {
    let sandbox = Sandbox::for_queue();
    sandbox.git_hook("commit-msg", "grep -qx Work \"$1\"");
    race(&sandbox, "touch a", "touch b", &[], &[]);
    sandbox.queue("wait").success();
    assert_eq!(sandbox.owners(), "first second");
}

#[test]
fn a_task_that_changes_nothing_has_changed_nothing_after_another_has_landed() {
    let sandbox = Sandbox::for_queue();
    sandbox.queue("set --parallel 2").success();
    let look = shell(&gate("idle"));
    let steps = [
        look,
        reply("It is so already."),
        reply("Yes."),
        reply("Yes."),
    ];
    sandbox.add("idle", steps.to_vec(), &[]);
    sandbox.wait_at_gate("idle");
    sandbox.add_plain("cart", &[]);
    sandbox.wait_for_task("cart", "Landed");
    sandbox.open_gate("idle");
    sandbox.queue("wait").success();
    sandbox.assert_task("idle", "Landed", "done, nothing changed");
    assert_eq!(sandbox.owners(), "cart");
}
