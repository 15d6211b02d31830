//! Mishaps that befall unattended sessions, played on the real Claude Code.

use crate::support::{Reply, Sandbox, wait_until};

/// The baseline that gives the other tests their meaning.
#[test]
#[ignore = "needs Claude Code and tmux"]
fn alone_claude_code_stops_at_the_first_error() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script([
        Reply::bash("touch draft"),
        Reply::error(500, "Internal server error"),
        Reply::bash("touch done"),
    ]);
    let claude = sandbox.open_claude("work");
    claude.say("Create the file named done");

    wait_until("the turn fails", || {
        !sandbox.hooks("StopFailure").is_empty()
    });
    claude.wait_for("API Error: 500");
    assert!(sandbox.project.join("draft").exists());
    assert_eq!(sandbox.api.call_count(), 2);
}
