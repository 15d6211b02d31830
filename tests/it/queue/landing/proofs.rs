//! What must hold of a commit before the landing branch takes it.

use super::race;
use crate::queue::work;
use crate::support::{Sandbox, reply};

/// A task's work, its confirmation, and what it does when it is sent back.
fn mending(first: &str, then: &str) -> Vec<serde_json::Value> {
    [&work(first)[..], &[reply("It is all there.")], &work(then)].concat()
}

#[test]
fn a_file_that_git_ignores_proves_nothing_and_is_named_to_the_session() {
    // The audit knows `lib` for source, but takes `dist` for the output of a build.
    for (mend, code, files) in [
        ("true", 3, ".gitignore README.md"),
        (
            "git add -f dist",
            0,
            ".gitignore README.md cart.sh dist/money.sh",
        ),
    ] {
        let sandbox = Sandbox::for_queue();
        sandbox.sh("echo dist/ >.gitignore; git add .; git commit -qm Ignore");
        let first = "mkdir dist; echo true >dist/money.sh; echo '. dist/money.sh' >cart.sh";
        sandbox.add("cart", mending(first, mend), &["--verify", "sh cart.sh"]);
        sandbox.queue("wait").exits(code);
        let heard = sandbox.heard_by("cart");
        assert!(
            heard.contains("clean checkout") && heard.contains("dist"),
            "{heard}"
        );
        assert_eq!(sandbox.landed_files(), files);
    }
}

#[test]
fn a_repository_inside_the_work_does_not_land_as_an_empty_folder() {
    let sandbox = Sandbox::for_queue();
    let scaffold =
        "(git init -q web; cd web; touch index.html; git add .; git commit -qm Scaffold)";
    let mend = "git rm -q --cached web; rm -rf web/.git";
    sandbox.add(
        "site",
        mending(scaffold, mend),
        &["--verify", "test -f web/index.html"],
    );
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md web/index.html");
}

#[test]
fn a_task_may_not_break_the_check_of_one_that_waits_to_be_merged() {
    let sandbox = Sandbox::with_landed(&["cart"]);
    sandbox.add(
        "till",
        work("rm cart; echo Open >till"),
        &["--verify", "test -f till"],
    );
    sandbox.queue("wait").exits(3);
    sandbox.assert_task("till", "NeedsPerson", "the check of cart");
    assert_eq!(sandbox.landed_files(), "README.md cart");

    sandbox.queue("merge cart").success();
    sandbox.run(&["resume", "till"]).success();
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md till");
}

#[test]
fn the_projects_check_must_fail_no_more_than_it_did() {
    for (check, code) in [("test -f README.md", 3), ("test -f lamp", 0)] {
        let sandbox = Sandbox::for_queue();
        sandbox.project_config("shop", serde_json::json!({"verify": check}));
        sandbox.add(
            "till",
            work("rm README.md; touch till"),
            &["--verify", "test -f till"],
        );
        sandbox.queue("wait").exits(code);
    }
}

#[test]
fn a_failing_projects_check_that_stops_running_its_tests_has_got_worse() {
    let check = "test -f README.md && printf '1..1\\nnot ok 1 - lamp\\n'; exit 1";
    for (commands, code) in [("rm README.md; touch till", 3), ("touch till", 0)] {
        let sandbox = Sandbox::for_queue();
        sandbox.project_config("shop", serde_json::json!({"verify": check}));
        sandbox.add("till", work(commands), &["--verify", "test -f till"]);
        sandbox.queue("wait").exits(code);
    }
}

#[test]
fn the_projects_check_is_owed_whichever_command_replaces_it() {
    let sandbox = Sandbox::for_queue();
    sandbox.project_config("shop", serde_json::json!({"verify": "test -f README.md"}));
    sandbox.write(
        "../tasks.md",
        "## Cart\n\nAdd it.\n<!-- verify: test -f cart -->\n",
    );
    sandbox.queue("pause").success();
    sandbox
        .queue("add --file ../tasks.md --verify true")
        .success();
    sandbox.queue("add Work --name till").success();
    sandbox.queue("retry till --verify true").success();
    let queued = sandbox.events_of("TaskQueued");
    let owes_it = |event: &serde_json::Value| event.to_string().contains("test -f README.md");
    assert_eq!(
        Vec::from_iter(queued.iter().map(owes_it)),
        [true, false, true]
    );
}

#[test]
fn a_check_that_several_tasks_share_runs_once_for_each_landing() {
    let sandbox = Sandbox::for_queue();
    let check = "case $PWD in *.clean) echo ran >>~/clean; esac";
    for name in ["a", "b", "c"] {
        sandbox.add(name, work(&format!("touch {name}")), &["--verify", check]);
    }
    sandbox.queue("wait").success();
    assert_eq!(sandbox.read("../clean").lines().count(), 3);
}

#[test]
fn what_one_proof_leaves_in_the_clean_checkout_does_not_help_the_next() {
    let sandbox = Sandbox::for_queue();
    sandbox.sh("echo dist/ >.gitignore; git add .; git commit -qm Ignore");
    let builds = ["--verify", "test -f a && mkdir -p dist && touch dist/b"];
    sandbox.add("a", work("touch a"), &builds);
    sandbox.queue("wait").success();
    let needs = ["--verify", "test -f b -a -f dist/b"];
    sandbox.add("b", work("mkdir dist; touch b dist/b"), &needs);
    sandbox.queue("wait").exits(3);
    sandbox.assert_task("b", "NeedsPerson", "clean checkout");
}

#[test]
fn a_secret_lands_only_once_a_person_has_approved() {
    let sandbox = Sandbox::for_queue();
    let token = "echo \"TOKEN = 'ghp_$(printf 'Zq7Lm2Xv9%.0s' 1 2 3 4)'\" >sync.py";
    sandbox.add("sync", work(token), &[]);
    sandbox.queue("wait").exits(3);
    sandbox.assert_task("sync", "NeedsPerson", "secret");
    assert_eq!(sandbox.landed_files(), "README.md");
    let page = sandbox
        .run(&["report", "--queue", "--format", "html"])
        .success();
    assert!(!page.stdout.contains("Zq7Lm2Xv9"));

    sandbox.run(&["approve", "sync"]).success();
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md sync.py");
}

#[test]
fn a_finding_that_first_stands_after_a_merge_goes_to_a_person() {
    let sandbox = Sandbox::for_queue();
    sandbox.sh(
        "mkdir tests; echo sum >total; echo 'grep sum total && grep kg unit' >tests/test_shop.sh
        echo kg >unit; git add .; git commit -qm Shop",
    );
    let loosen = "echo lb >unit; echo 'grep lb unit' >tests/test_shop.sh";
    race(
        &sandbox,
        "echo max >total",
        loosen,
        &[],
        &["--verify", "sh tests/test_shop.sh"],
    );
    sandbox.queue("wait");
    assert!(
        !sandbox.task("second")["reason"]
            .to_string()
            .contains("accepted")
    );
    assert!(
        !sandbox.task("second")["reason"]
            .to_string()
            .contains("done and verified")
    );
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
