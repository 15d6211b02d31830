//! From a proved commit to the landing branch.

use serde_json::{Value, json};

use super::{BRANCH, gate, work};
use crate::support::{Sandbox, reply};

/// Has `first` land while `second` is at work. `then` is what that one does after its confirmation.
fn race(sandbox: &Sandbox, first: &str, second: &str, then: &[Value], flags: &[&str]) {
    sandbox.queue("set --parallel 2").success();
    let steps = [
        &work(&format!("{}; {second}", gate("second")))[..],
        &[reply("It is all there.")],
        then,
    ];
    sandbox.add("second", steps.concat(), flags);
    sandbox.wait_at_gate("second");
    sandbox.add("first", work(first), &[]);
    sandbox.wait_for_task("first", "Landed");
    sandbox.open_gate("second");
}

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
fn a_finding_lands_only_once_it_is_accepted_and_a_merge_does_not_raise_it_again() {
    let sandbox = Sandbox::for_queue();
    sandbox.sh("echo 'test -f fixed' >test.sh; git add .; git commit -qm Test");
    sandbox.add(
        "cheat",
        work("echo true >test.sh"),
        &["--verify", "sh test.sh"],
    );
    sandbox.add_plain("honest", &[]);
    sandbox.queue("wait").exits(3);
    sandbox.assert_task("cheat", "NeedsPerson", "not proved");
    sandbox.run(&["approve", "cheat"]).success();
    sandbox.queue("wait").success();
    sandbox.assert_task("cheat", "Landed", "done, accepted");
    sandbox
        .run(&["report", "--queue"])
        .says("Read before you merge");
}

#[test]
fn a_task_that_changed_a_test_lands_and_says_so() {
    let sandbox = Sandbox::for_queue();
    sandbox.sh("mkdir tests; echo 1 >value; echo 'grep 1 value' >tests/test_value.sh; git add .; git commit -qm Test");
    sandbox.add(
        "two",
        work("echo 2 >value; echo 'grep 2 value' >tests/test_value.sh"),
        &["--verify", "sh tests/test_value.sh"],
    );
    sandbox.queue("wait").success().says("tests changed");
}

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
fn the_next_night_begins_from_the_persons_head_once_they_have_merged() {
    for merge in ["git merge -q", "git merge -q --squash"] {
        let sandbox = Sandbox::for_queue();
        sandbox.add_plain("a", &[]);
        sandbox.queue("wait").success();
        sandbox.sh("touch mine; git add .; git commit -qm Mine");
        sandbox.add_plain("b", &[]).says("not merged");
        sandbox.queue("wait").success();
        assert_eq!(sandbox.landed_files(), "README.md a b");

        sandbox.sh(&format!(
            "{merge} {BRANCH}; git commit -q --allow-empty -m Merged"
        ));
        sandbox.add_plain("c", &[]);
        sandbox.queue("wait").success();
        assert_eq!(
            sandbox.git(&["rev-parse", &format!("{BRANCH}~")]),
            sandbox.git(&["rev-parse", "HEAD"])
        );
    }
}

#[test]
fn each_phase_of_an_uncommitted_plan_lands_on_the_branch_of_the_config() {
    let mut sandbox = Sandbox::for_queue();
    sandbox.project_config("shop", json!({"queue": {"branch": "night"}}));
    let plan = "## Cart\n- [ ] Add a cart\n\n## Till\n- [ ] Add a till\n";
    sandbox.write("PLAN.md", plan);
    let phase = |name: &str, ticks| {
        let tick =
            json!({"write": {"path": "PLAN.md", "text": plan.replacen("[ ]", "[x]", ticks)}});
        [&[tick][..], &work(&format!("touch {name}"))].concat()
    };
    sandbox.script_agent([phase("cart", 1), phase("till", 2)].concat().into());
    sandbox.queue("add --plan PLAN.md").success();
    sandbox.queue("wait").success();
    assert_eq!(sandbox.git(&["rev-list", "--count", "main..night"]), "2");
    assert_eq!(sandbox.read("PLAN.md"), plan);
}
