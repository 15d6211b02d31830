//! The limits of the whole night.

use serde_json::json;

use super::work;
use crate::support::{Reply, Sandbox, shell};

#[test]
fn at_the_budget_the_turn_is_cut_and_nothing_starts_until_there_is_more() {
    let sandbox = Sandbox::for_queue();
    sandbox.queue("set --budget 1").success().says("$1.00");
    assert_eq!(sandbox.status()["supervisor"]["running"], false);
    let spends = [json!({"tokens": 1_000_000}), shell("true"), json!("hang")];
    sandbox.add("dear", spends.into_iter().chain(work("touch dear")), &[]);
    sandbox.add_plain("next", &[]);
    sandbox.queue("wait").exits(3);
    sandbox.assert_task("dear", "Waiting", "budget");
    sandbox.assert_task("next", "Waiting", "budget");
    sandbox.wait_for_event("TurnEnded");

    sandbox.queue("set --budget 5").success();
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md dear next");
}

#[test]
fn after_until_nothing_starts() {
    let sandbox = Sandbox::for_queue();
    sandbox.queue("set --until 2020-01-01T06:00").success();
    sandbox.add_plain("late", &[]).says("--until");
    sandbox.queue("wait").exits(3);
    sandbox.queue("set --until 1h").success();
    sandbox.add_plain("later", &["--at", "2h"]);
    sandbox.queue("wait").exits(3);
    assert_eq!(sandbox.order_of("TaskLanded"), "late");
}

#[test]
fn a_usage_limit_holds_the_queue_until_it_is_over() {
    let sandbox = Sandbox::for_queue();
    sandbox.queue("set --parallel 2").success();
    sandbox.add(
        "first",
        [json!({"limit": 3000})]
            .into_iter()
            .chain(work("touch first")),
        &[],
    );
    sandbox.wait_for_event("Limited");
    sandbox.add_plain("second", &[]).says("usage limit");
    sandbox.run(&["resume", "first"]).success();
    sandbox.queue("wait").success();
}

#[test]
fn a_reserve_that_cannot_be_kept_is_not_passed_over_in_silence() {
    let sandbox = Sandbox::for_queue();
    sandbox
        .queue("set --reserve 20%")
        .success()
        .says("reports no usage");
    sandbox.add_plain("a", &[]);
    sandbox.queue("wait").success().says("reports no usage");
    assert!(sandbox.queue("list --json").json()["usedPercent"].is_null());
}

#[test]
#[ignore = "needs Claude Code"]
fn the_reserve_is_kept_by_what_claude_code_reports() {
    let mut sandbox = Sandbox::with_claude();
    sandbox.use_subscription();
    sandbox.api.script([
        Reply::bash("ls").at_usage(70),
        Reply::bash("ls -a").at_usage(85),
        Reply::hang(),
    ]);
    sandbox.queue("set --reserve 20").success();
    sandbox.queue("add Work --name first").success();
    sandbox.queue("add Work --name second").success();
    sandbox
        .queue("wait")
        .exits(3)
        .says("85% of the usage window");
    sandbox.assert_task("second", "Waiting", "reserve");
    sandbox.wait_for_event("TurnEnded");
    assert_eq!(sandbox.order_of("TaskAdmitted"), "first");
}
