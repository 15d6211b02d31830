//! Several runs, at once or one after another.

use serde_json::json;

use super::{CHECK, reply, run_task, write};
use crate::support::{Sandbox, wait_until};

#[test]
fn a_second_run_follows_the_first_even_under_a_new_supervisor() {
    let mut sandbox = Sandbox::with_agent(json!([write("done"), reply("Finished.")]));
    run_task(&sandbox, &["--verify", CHECK]).success();
    sandbox.run(&["stop"]).success();

    sandbox.script_agent(json!([write("more"), reply("Finished.")]));
    run_task(&sandbox, &["--verify", "git hash-object more"]).success();

    for name in ["project-1", "project-2"] {
        assert_eq!(sandbox.status_of(name)["state"], "Complete");
    }
}

#[test]
fn a_second_run_beside_the_first_needs_a_worktree_and_leaves_it_alone() {
    let sandbox = Sandbox::with_agent(json!([{"await": "go"}, reply("Finished.")]));
    let first = sandbox.spawn(&["run", "Wait", "--headless"]);
    wait_until("the first is at work", || !sandbox.agent_heard().is_empty());

    let refused = run_task(&sandbox, &[]).says("--worktree");
    assert_ne!(refused.code, Some(0));

    let steps = json!([write("done"), reply("Finished.")]);
    let script = sandbox.write(sandbox.root.join("second.json"), steps.to_string());
    let mut second = sandbox.command(&["run", "Work", "--headless", "--worktree"]);
    second.args(["--verify", CHECK]);
    second.env("WATCHDOG_DEMO_SCRIPT", script);
    sandbox.finish(&mut second).success();

    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    assert!(first.is_running());
    sandbox.write("go", "");
    first.wait().success();
}

#[cfg(unix)]
#[test]
fn one_slow_check_delays_none_of_four_other_projects() {
    let sandbox = Sandbox::with_agent(json!([]));
    let check = "touch ../checking; until test -f ../go; do sleep 0.2; done";
    let slow = sandbox.spawn(&["run", "Work", "--headless", "--verify", check]);
    wait_until("the slow check runs", || {
        sandbox.home.join("checking").exists()
    });

    let others = ["a", "b", "c", "d"].map(|name| {
        let steps = json!([reply("Finished."), write("done"), reply("Now it is.")]);
        let script = sandbox.write(sandbox.root.join(name), steps.to_string());
        let mut run = sandbox.command(&["run", "Work", "--headless", "--verify", CHECK]);
        run.current_dir(sandbox.repository(name));
        sandbox.start(run.env("WATCHDOG_DEMO_SCRIPT", script))
    });

    for other in others {
        other.wait().success();
    }
    assert!(slow.is_running());
    sandbox.write("../go", "");
    slow.wait().success();
}
