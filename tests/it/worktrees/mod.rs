//! A worktree has what the work needs, and reaches nothing of the person's.

mod environment;
mod installers;
mod place;
mod steering;

use serde_json::json;

use crate::support::{Outcome, Sandbox, reply, shell};

/// Has the next session run these commands, and commit all that it finds.
fn script(sandbox: &mut Sandbox, work: &str) {
    let turn = shell(&format!("{work}; git add -A; git commit -qm Work"));
    sandbox.script_agent(json!([turn, reply("Finished.")]));
}

#[track_caller]
fn add(sandbox: &mut Sandbox, name: &str, work: &str, check: &str) -> Outcome {
    script(sandbox, work);
    sandbox.run(&["queue", "add", "Work", "--name", name, "--verify", check])
}

/// The files that the tasks have landed, once all have.
#[track_caller]
fn landed(sandbox: &Sandbox) -> String {
    sandbox.run(&["queue", "wait"]).success();
    let files = sandbox.git(&["diff", "--name-only", "main", "watchdog/queue"]);
    files.replace('\n', " ")
}

/// A digest of each file in the checkout, and in `~/kept`, where a test keeps outside environments.
fn persons_files(sandbox: &Sandbox) -> String {
    sandbox.sh(
        "cd; mkdir -p kept; find project kept -name .git -prune -o -type f -exec cksum {} + | sort",
    )
}
