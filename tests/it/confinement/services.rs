//! What a set-up leaves running.

use serde_json::json;

use crate::support::{Sandbox, reply, wait_until};

/// It prints before it answers, so it would die of an output that nobody reads.
const SERVICE: &str = "for _ in $(seq 1200); do
    test -e ~/asked && { echo Asked && touch ~/answered; exit; }
    sleep 0.1
done";

#[test]
fn a_set_ups_service_outlives_its_shell_and_the_supervisor() {
    let sandbox = Sandbox::with_agent(json!([reply("BLOCKED: oak or pine?")]));
    sandbox.write("../service.sh", SERVICE);
    sandbox.project_config(
        "shop",
        json!({"worktree": {"setup": "nohup sh ~/service.sh &"}}),
    );
    let supervisor = sandbox.start_supervisor();
    sandbox.run(&["queue", "add", "Work"]).success();
    sandbox.run(&["queue", "wait"]).exits(3);
    supervisor.kill();
    sandbox.start_supervisor();

    sandbox.write("../asked", "");
    wait_until("the service answers", || {
        sandbox.home.join("answered").exists()
    });
}
