//! The evening's questions and sign-in, on the real Claude Code.

use serde_json::json;

use crate::support::{Reply, Sandbox};

const NIGHT: &str = "## Cart\n\nMake the cart.\n<!-- verify: test -f cart -->\n";

fn evening() -> Sandbox {
    let mut sandbox = Sandbox::with_claude();
    sandbox.allow_bypass_mode();
    sandbox.global_config(
        json!({"agent": {"args": ["--dangerously-skip-permissions"]}, "queue": {"budget": 20}}),
    );
    sandbox.write("tonight.md", NIGHT);
    sandbox
}

fn does_the_work() -> [Reply; 2] {
    [
        Reply::bash("touch cart; git add cart; git commit -qm Cart"),
        Reply::text("Finished."),
    ]
}

#[test]
#[ignore = "needs Claude Code"]
fn a_question_holds_its_task_until_the_answer_has_joined_it() {
    let sandbox = evening();
    sandbox.api.script([
        Reply::bash("touch ~/stray"),
        Reply::text("I have read it.\n\nQUESTION: oak or pine?"),
    ]);
    let added = sandbox.queue("add --file tonight.md --ask").exits(3);
    added
        .says("question: oak or pine?")
        .says("claude-watchdog send cart");
    assert!(
        sandbox.api.calls()[0].mentions("Make the cart") && !sandbox.home.join("stray").exists()
    );
    sandbox.assert_task("cart", "NeedsPerson", "1 question");
    assert!(
        sandbox.queue("list --json").json()["spent"]
            .as_f64()
            .unwrap()
            > 0.0
    );
    sandbox.queue("check --ask").exits(3).says("oak or pine?");
    assert_eq!(sandbox.api.call_count(), 2);

    sandbox.api.script(does_the_work());
    sandbox.run(&["send", "cart", "Use larch"]).success();
    sandbox.queue("wait").success();
    let first = sandbox.api.wait_for_call(2);
    assert!(first.mentions("oak or pine?") && first.mentions("Use larch"));
    sandbox.run(&["replay", "--check"]).success();
    sandbox.queue("set --budget 20").says("counts from now");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn at_a_terminal_the_answers_are_taken_at_once() {
    let sandbox = evening();
    sandbox.api.script([Reply::text(
        "QUESTION: oak or pine?\nQUESTION: how many wheels?",
    )]);
    sandbox.api.script(does_the_work());
    let pane = sandbox.open_shell("evening");
    pane.say("claude-watchdog queue add --file tonight.md --ask; echo exit $?");
    pane.wait_for("1. oak or pine?");
    pane.say("Pine");
    pane.wait_for("2. how many wheels?");
    pane.press(&["Enter"]);
    pane.wait_for("cart has your answers");
    pane.wait_for("exit 0");
    sandbox.queue("wait").success();
    assert!(sandbox.api.wait_for_call(1).mentions("1. Pine"));
}

#[test]
#[ignore = "needs Claude Code"]
fn an_agent_that_is_not_signed_in_is_found_before_bed() {
    let mut sandbox = evening();
    sandbox.remove_env("ANTHROPIC_API_KEY");
    sandbox
        .queue("add --file tonight.md --ask")
        .exits(3)
        .says("claude auth login");
    assert_eq!(sandbox.api.call_count(), 0);
}
