//! What the check writes is no work, even when the session runs it.

use super::run_task;
use crate::support::{Sandbox, reply, shell};

const CHECK: &str = "echo $$ >results.txt; test -f done";

/// A session that does this, and then runs the check in every turn.
fn session(work: &str) -> Sandbox {
    let turn = |_| [shell(CHECK), reply("Finished.")];
    Sandbox::with_agent(
        [shell(work)]
            .into_iter()
            .chain((0..12).flat_map(turn))
            .collect(),
    )
}

#[test]
fn a_confirmation_that_runs_the_check_has_changed_nothing() {
    for before in [
        "true",
        "echo old >results.txt",
        "echo old >results.txt; git add .; git commit -qm Results",
        "rm -rf .git",
    ] {
        let sandbox = session("touch done");
        sandbox.sh(before);
        run_task(&sandbox, &["--verify", CHECK]).success();
        assert_eq!(sandbox.agent_heard().len(), 2, "{before}");
    }
}

#[test]
fn running_a_check_that_fails_is_no_progress() {
    let sandbox = session("true");
    run_task(&sandbox, &["--verify", CHECK])
        .exits(3)
        .says("no progress in 3 turns");
    assert_eq!(sandbox.agent_heard().len(), 3);
}

#[test]
fn it_is_not_asked_for_in_the_commit() {
    for before in ["true", "echo old >results.txt"] {
        let sandbox = session("touch done; git add done; git commit -qm Done");
        sandbox.sh(before);
        run_task(&sandbox, &["--verify", CHECK, "--commit"]).success();
        assert_eq!(sandbox.agent_heard().len(), 2, "{before}");
        assert_eq!(sandbox.git(&["status", "-s"]), "?? results.txt");
    }
}
