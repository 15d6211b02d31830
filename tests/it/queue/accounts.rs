//! A usage limit holds only the sessions that share it.

use serde_json::json;

use super::work;
use crate::support::Sandbox;

impl Sandbox {
    fn add_with_key(&self, name: &str, key: &str, first: &[serde_json::Value]) {
        let steps = first.iter().cloned().chain(work(&format!("touch {name}")));
        let mut add = self.adding(name, steps, &[]);
        self.finish(add.env("ANTHROPIC_API_KEY", key)).success();
    }
}

#[test]
fn a_limited_task_gives_its_room_to_one_of_another_account() {
    let sandbox = Sandbox::for_queue();
    sandbox.add_with_key("first", "made-up-at-work", &[json!({"limit": 3000})]);
    sandbox.wait_for_event("Limited");
    sandbox.add_with_key("same", "made-up-at-work", &[]);
    sandbox.add_with_key("other", "made-up-at-home", &[]);
    sandbox.wait_for_event("TaskLanded");
    sandbox.assert_task("first", "Waiting", "usage limit");
    sandbox.assert_task("same", "Waiting", "usage limit");

    sandbox.run(&["resume", "first"]).success();
    sandbox.queue("wait").success();
    assert_eq!(sandbox.order_of("TaskLanded"), "other first same");
}

#[test]
fn a_limit_is_passed_on_only_to_sessions_with_the_same_credentials() {
    let sandbox = Sandbox::for_queue();
    sandbox.queue("set --parallel 3").success();
    for (name, key) in [("other", "made-up-at-home"), ("same", "made-up-at-work")] {
        sandbox.add_with_key(name, key, &[json!("hang")]);
        sandbox.wait_for_status(name, "InProgress");
    }
    sandbox.add_with_key("first", "made-up-at-work", &[json!({"limit": 3000})]);
    crate::support::wait_until("the limit is passed on", || {
        sandbox.order_of("Limited").contains("same")
    });
    sandbox.settle("other");
    assert_eq!(sandbox.order_of("Limited"), "first same");
}
