//! One agent takes over at the other's usage limit.

use serde_json::json;

use super::{TASK, finish, run};
use crate::support::{Reply, Responses, Sandbox, Step};

fn with_both(steps: impl IntoIterator<Item = Step>) -> (Sandbox, Responses) {
    let mut sandbox = Sandbox::with_claude();
    sandbox.use_subscription();
    let model = sandbox.add_codex(steps);
    sandbox.project_config("shop", json!({"verify": "test -f done"}));
    (sandbox, model)
}

#[test]
#[ignore = "needs Claude Code and Codex"]
fn codex_takes_over_from_claude_code_and_the_report_says_so() {
    let (sandbox, model) = with_both([finish()]);
    sandbox.api.script([
        Reply::bash("touch draft"),
        Reply::usage_limit(10_000).sticky(),
    ]);
    run(
        &sandbox,
        &[
            "--fallback",
            "codex",
            "--",
            "--permission-mode",
            "acceptEdits",
        ],
    )
    .wait()
    .success();
    assert!(model.saw("You take over") && model.saw(TASK));
    assert_eq!(sandbox.status_of("job")["session"]["agent"], "codex");
    sandbox
        .run(&["report", "job"])
        .says("Claude Code from")
        .says("Codex from");
    sandbox
        .run(&["events", "dump"])
        .says("Codex session: takes over from Claude Code");
}

#[test]
#[ignore = "needs Claude Code and Codex"]
fn a_queue_goes_on_with_claude_code_while_codex_is_limited() {
    let (sandbox, model) = with_both([Step::Limit(10_000)]);
    sandbox.run(&["queue", "set", "--parallel", "1"]).success();
    for name in ["one", "two"] {
        let work = Reply::bash(&format!(
            "touch done {name} && git add -A && git commit -qm Work"
        ));
        sandbox.api.on_cue(
            if name == "one" {
                "Make one"
            } else {
                "Make two"
            },
            work,
        );
        let (task, check) = (format!("Make {name}"), format!("test -f {name}"));
        let add = ["queue", "add", &task, "--name", name, "--verify", &check];
        sandbox
            .run(&[&add[..], &["--agent", "codex", "--fallback", "claude"]].concat())
            .success();
    }
    sandbox.run(&["queue", "wait"]).success();
    assert_eq!(
        model.prompts().len(),
        1,
        "the second task met the limit again"
    );
    assert_eq!(sandbox.status_of("two")["session"]["agent"], "claude");
}
