//! Which task starts when.

use serde_json::json;

use super::{BRANCH, gate, work};
use crate::support::{Sandbox, reply, wait_until};

#[test]
fn tasks_land_in_order_on_one_branch_and_leave_the_checkout_alone() {
    let sandbox = Sandbox::for_queue();
    sandbox.write("draft", "Mine.\n");
    sandbox.queue("pause").success();
    sandbox
        .add_plain("a", &[])
        .says("draft")
        .says("permission mode");
    sandbox.add("b", work("cp a b"), &["--verify", "test -f b"]);
    sandbox.assert_task("a", "Waiting", "paused");
    assert_eq!(sandbox.status_of("a")["task"], "Waiting");
    sandbox.run(&["why", "a"]).says("waits in the queue");
    sandbox.queue("wait").exits(3);

    sandbox.queue("resume").success();
    sandbox.queue("wait").success().says("queue merge");

    assert_eq!(sandbox.landed_files(), "README.md a b");
    sandbox.assert_task("b", "Landed", "done and verified");
    assert_eq!(
        sandbox.git(&["status", "--short", "--branch"]),
        "## main\n?? draft"
    );
    assert_eq!(
        sandbox.git(&["branch", "--format=%(refname:short)"]),
        format!("main\n{BRANCH}")
    );
    assert_eq!(sandbox.task_worktrees(), 0);
    sandbox.run(&["diff", "b", "--stat"]).says("1 file changed");
    let notices = sandbox.events_of("Notified");
    assert_eq!(notices.len(), 1, "{notices:?}");
    assert_eq!(
        notices[0]["data"]["title"],
        "the queue is at rest: 2 landed"
    );
    sandbox.run(&["replay", "--check"]).success();
}

#[test]
fn a_question_holds_back_only_what_comes_after_and_its_answer_waits_for_room() {
    let sandbox = Sandbox::for_queue();
    let asks = [reply("BLOCKED: <b>which</b> colour?")]
        .into_iter()
        .chain(work("touch asks"));
    sandbox.add("asks", asks, &[]);
    sandbox.add_plain("later", &["--after", "asks"]);
    sandbox.add("slow", work(&format!("{}; touch slow", gate("slow"))), &[]);
    sandbox.wait_at_gate("slow");
    sandbox.assert_task("asks", "NeedsPerson", "colour");
    sandbox.assert_task("later", "Waiting", "after asks");
    let page = sandbox
        .run(&["report", "--queue", "--format", "html"])
        .success()
        .stdout;
    assert!(
        page.find("colour").unwrap() < page.find("<h3>Tasks").unwrap()
            && !page.contains("<b>which")
    );

    sandbox
        .run(&["send", "asks", "Blue"])
        .success()
        .says("waits in the queue");
    assert!(!sandbox.heard_by("asks").contains("Blue"));
    sandbox.open_gate("slow");

    sandbox.queue("wait").success();
    assert_eq!(sandbox.order_of("TaskAdmitted"), "asks slow asks later");
    assert_eq!(sandbox.landed_files(), "README.md asks later slow");
    for format in ["text", "md", "html"] {
        let report = sandbox
            .run(&["report", "--queue", "--format", format])
            .success();
        report
            .says("1 file, +0")
            .says("Finished")
            .says("queue merge");
    }
}

#[test]
fn a_permission_prompt_makes_room_and_is_answered_later() {
    let sandbox = Sandbox::for_queue();
    sandbox.add(
        "asks",
        [json!({"ask": "make"})]
            .into_iter()
            .chain(work("touch asks")),
        &[],
    );
    sandbox.add_plain("other", &[]);
    sandbox.queue("wait").exits(3);
    sandbox.assert_task("other", "Landed", "");
    sandbox.run(&["approve", "asks"]).success();
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md asks other");
}

#[test]
fn a_task_waits_for_its_time_and_lets_the_next_go_first() {
    let sandbox = Sandbox::for_queue();
    sandbox
        .add_plain("tomorrow", &["--at", "20h"])
        .says("starts at");
    sandbox.add_plain("soon", &["--at", "2s"]);
    sandbox.wait_for_task("soon", "Landed");
    sandbox.assert_task("tomorrow", "Waiting", "starts at");
    sandbox.run(&["cancel", "tomorrow"]).success();
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md soon");
}

#[test]
fn a_cancelled_task_keeps_its_work_and_can_be_added_again_for_those_after_it() {
    let sandbox = Sandbox::for_queue();
    sandbox.add(
        "first",
        [
            json!({"write": {"path": "half", "text": ""}}),
            json!("hang"),
        ],
        &[],
    );
    sandbox.add_plain("second", &["--after", "first"]);
    let half = sandbox.worktrees().join("first/half");
    wait_until("it has begun", || half.exists());
    sandbox.run(&["cancel", "first"]).success();
    sandbox.queue("wait").exits(3);
    sandbox.assert_task("second", "Waiting", "which was cancelled");
    sandbox
        .queue("add Work --name first --after second")
        .exits(2)
        .says("circular");
    sandbox
        .queue("add Work --after first")
        .exits(2)
        .says("cancelled");

    sandbox.write(sandbox.root.join("first.json.played"), "");
    sandbox.add_plain("first", &[]);
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md first second");
    assert!(half.exists());
}

#[test]
fn words_to_a_landed_task_land_too() {
    let sandbox = Sandbox::for_queue();
    sandbox.add(
        "a",
        [
            &work("touch a")[..],
            &[reply("It is all there.")],
            &work("cp b more"),
        ]
        .concat(),
        &["--verify", "test -f a"],
    );
    sandbox.add_plain("b", &[]);
    sandbox.queue("wait").success();
    sandbox.run(&["send", "a", "One more thing"]).success();
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md a b more");
}
