//! A task that gets nowhere has a second attempt, and one that cannot be done has none.

use serde_json::{Value, json};

use super::{BRANCH, work};
use crate::support::{Sandbox, reply, shell};

/// As many tests fail as the file `left` says.
const CHECK: &str = "n=$(cat left 2>/dev/null || echo 3); echo \"=== $n failed, $((4 - n)) passed in 0.01s ===\"; test $n = 0";

/// It gets down to one failure, makes that two, and then does nothing.
fn lost() -> Vec<Value> {
    let better = [
        shell("echo 1 >left; git add left; git commit -qm Better"),
        reply("I tried glue."),
    ];
    let worse = [
        shell("echo 2 >left; touch junk; git add .; git commit -qm Worse"),
        reply("I tried nails."),
    ];
    let idle = std::iter::repeat_n(reply("No idea."), 3);
    better.into_iter().chain(worse).chain(idle).collect()
}

#[test]
fn the_second_attempt_is_a_new_conversation_on_the_best_files() {
    let sandbox = Sandbox::for_queue();
    let second = work("cp left ~/found; echo 0 >left");
    sandbox.add("a", lost().into_iter().chain(second), &["--verify", CHECK]);
    sandbox.queue("wait").success();

    assert_eq!(sandbox.read(sandbox.home.join("found")).trim(), "1");
    assert_eq!(sandbox.landed_files(), "README.md left");
    let message = sandbox.git(&["log", "-1", "--format=%B", BRANCH]);
    assert!(
        message.starts_with("Better") && !message.contains("Worse"),
        "{message}"
    );
    let prompt = &sandbox.prompts_of("a")[5];
    for part in [
        "Do a",
        "> I tried nails.",
        "later changes are gone",
        "(3 passed, 1 failed)",
        "commit it",
    ] {
        assert!(prompt.contains(part), "{part}: {prompt}");
    }
    assert!(!prompt.contains("2 failed"), "{prompt}");
    let leads = sandbox.events_of("LeadChanged");
    let conversation = |event: &Value| event["data"]["lead"]["conversation"].clone();
    assert_ne!(conversation(&leads[0]), conversation(leads.last().unwrap()));
    assert_eq!(sandbox.events_of("Held"), [] as [Value; 0]);
    sandbox.run(&["report", "a"]).says("making another attempt");
}

#[test]
fn work_that_is_put_back_to_the_start_and_not_done_anew_is_not_done() {
    let sandbox = Sandbox::for_queue();
    sandbox.add(
        "a",
        work("rm README.md"),
        &["--verify", "test -f README.md"],
    );
    sandbox.queue("wait").exits(3);
    sandbox.assert_task("a", "NeedsPerson", "has changed nothing");
    sandbox.run(&["resume", "a"]).success();
    sandbox.queue("wait").success().says("nothing changed");
}

#[test]
fn a_person_is_called_once_the_attempts_are_used_up() {
    for (attempts, turns, reason) in [
        (json!(null), 6, "no progress in 3 turns, in attempt 2"),
        (json!(1), 3, "no progress in 3 turns"),
    ] {
        let sandbox = Sandbox::for_queue();
        sandbox.project_config("shop", json!({"automation": {"attempts": attempts}}));
        sandbox.add("a", [], &["--verify", CHECK]);
        sandbox.wait_for_task("a", "NeedsPerson");
        sandbox.assert_task("a", "NeedsPerson", reason);
        assert_eq!(sandbox.prompts_of("a").len(), turns);
    }
}

#[test]
fn no_file_is_put_back_in_a_persons_checkout() {
    let sandbox = Sandbox::with_agent(lost().into_iter().chain(work("echo 0 >left")).collect());
    sandbox.project_config("shop", json!({"automation": {"attempts": 2}}));
    sandbox
        .run(&["run", "Work", "--headless", "--verify", CHECK])
        .success();
    assert!(sandbox.project.join("junk").exists());
    assert!(sandbox.agent_heard()[5].contains("you may keep or undo"));
}

#[test]
fn a_session_that_says_twice_that_it_cannot_do_it_is_believed() {
    let sandbox = Sandbox::for_queue();
    let cannot = || reply("I have no network.\n\nNOT DONE: this needs gettext");
    let steps = [cannot(), shell("touch try"), cannot()];
    sandbox.add(
        "a",
        steps.into_iter().chain(work("echo 0 >left")),
        &["--verify", CHECK],
    );
    sandbox.wait_for_task("a", "NeedsPerson");
    sandbox.assert_task("a", "NeedsPerson", "this needs gettext");
    let prompts = sandbox.prompts_of("a");
    assert!(
        prompts.len() == 2 && prompts[1].contains("> this needs gettext"),
        "{prompts:#?}"
    );

    sandbox.run(&["send", "a", "It is installed now"]).success();
    sandbox.queue("wait").success();
}
