//! No harm may be done to a person's session, words or money.

use serde_json::json;

use super::{
    BYPASSING, CLAUDE, GRACE, PROJECT, STALL_SECONDS, Stage, long_thought, server_error,
    work_after, work_with,
};
use crate::support::{Reply, Sandbox, holds_for, wait_until};

const LONGER_THAN_A_STALL: u32 = STALL_SECONDS * 2 + 2;

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_permission_dialog_is_left_for_a_person() {
    let sandbox = Sandbox::with_claude();
    let stage = Stage::begin(&sandbox, [Reply::bash("rm README.md")]);

    sandbox.wait_for_status(PROJECT, "PausedForHuman");

    stage.stays_quiet();
    assert!(sandbox.project.join("README.md").exists());
    assert!(stage.claude.screen().contains("Do you want to proceed"));
}

#[track_caller]
fn check_draft_survives_a_retry(sandbox: &Sandbox, command: &str) {
    let stage = Stage::begin_with(sandbox, command, work_after(1, server_error().delayed(3)));

    stage.claude.type_text("half a thought");

    stage.finishes();
    assert!(!sandbox.api.model_saw("half a thought"));
    assert!(stage.claude.screen().contains("half a thought"));
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_draft_is_neither_sent_nor_erased() {
    check_draft_survives_a_retry(&Sandbox::with_claude(), CLAUDE);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_draft_is_kept_even_in_bypass_mode_where_a_retry_would_be_pasted() {
    let mut sandbox = Sandbox::with_claude();
    sandbox.allow_bypass_mode();
    check_draft_survives_a_retry(&sandbox, BYPASSING);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_bystander_in_the_same_folder_is_not_driven() {
    let sandbox = Sandbox::with_claude();
    let replies = [Reply::bash("sleep 110"), Reply::text("A test project.")];
    let stage = Stage::begin(&sandbox, replies);
    let bystander = sandbox.open_claude("other");

    bystander.say("What is this?");

    stage.wait_for_hook("Stop");
    stage.stays_quiet();
    assert_eq!(sandbox.api.call_count(), 2);
    assert_eq!(
        sandbox.status_of(PROJECT)["session"]["pid"],
        stage.claude.pid
    );
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_runaway_that_changes_nothing_is_stopped() {
    let sandbox = Sandbox::with_claude();
    let turn = |_| [Reply::bash("ls"), Reply::text("Still looking.")];
    let stage = Stage::begin(&sandbox, (0..15).flat_map(turn));

    sandbox.wait_for_status(PROJECT, "PausedForHuman");

    stage.stays_quiet();
    assert_eq!(sandbox.hooks("Stop").len(), 3);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn an_interrupt_holds_until_the_persons_next_prompt() {
    let sandbox = Sandbox::with_claude();
    let stage = Stage::begin(&sandbox, work_with(long_thought()));
    stage.claude.wait_for("Weighing the options");

    stage.claude.press(&["Escape"]);

    stage.stays_quiet();
    sandbox.wait_for_status(PROJECT, "Paused");
    stage.claude.say("Go on");
    stage.finishes();
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Claude Code and tmux"]
fn a_restore_straight_after_an_interrupt_undoes_the_turn() {
    use crate::support::signal;
    use rustix::process::Signal;

    let sandbox = Sandbox::with_claude();
    let stage = Stage::begin(&sandbox, work_with(long_thought()));
    stage.claude.wait_for("Weighing the options");
    // The supervisor hears of the restore no later than of the interrupt.
    signal(stage.supervisor.pid(), Signal::STOP);
    stage.claude.press(&["Escape"]);
    wait_until("it rests", || sandbox.sessions()[0]["status"] == "idle");

    let restore = sandbox.spawn(&["restore", PROJECT, "start"]);
    wait_until("the restore has called", || {
        let open = std::fs::read_dir(format!("/proc/{}/fd", restore.pid())).unwrap();
        open.flatten()
            .filter_map(|file| file.path().read_link().ok())
            .any(|target| target.to_string_lossy().starts_with("socket:"))
    });
    signal(stage.supervisor.pid(), Signal::CONT);

    restore.wait().success();
    assert!(!sandbox.project.join("draft").exists());
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn an_exit_is_final_and_nothing_is_typed_into_the_shell() {
    let sandbox = Sandbox::with_claude();
    let stage = Stage::begin(&sandbox, work_with(long_thought()));
    stage.claude.wait_for("Weighing the options");
    stage.claude.press(&["Escape"]);
    stage.claude.wait_for("Interrupted");

    stage.claude.say("/exit");

    stage.wait_for_hook("SessionEnd");
    holds_for(GRACE, "it stays closed", || {
        sandbox.hooks("SessionStart").len() == 1
    });
    let screen = stage.claude.screen();
    assert_eq!(screen.matches("shell>").count(), 2, "{screen}");
    assert!(screen.trim_end().ends_with("shell>"), "{screen}");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_long_tool_is_no_stall() {
    let sandbox = Sandbox::with_claude();
    let tool = Reply::bash(&format!("sleep {LONGER_THAN_A_STALL} && touch done"));
    Stage::begin(&sandbox, [tool]).finishes();
    assert!(!sandbox.api.calls()[1].mentions("[wd:"));
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_slow_stream_is_no_stall() {
    let sandbox = Sandbox::with_claude();
    let answer = Reply::bash("touch done").slow(LONGER_THAN_A_STALL);
    Stage::begin(&sandbox, [answer]).finishes();
    assert!(!sandbox.api.calls()[1].mentions("[wd:"));
}

#[track_caller]
fn check_goes_to_a_person(error: Reply) {
    let sandbox = Sandbox::with_claude();
    let stage = Stage::begin(&sandbox, [error.sticky()]);

    stage.wait_for_hook("StopFailure");

    stage.stays_quiet();
    sandbox.wait_for_status(PROJECT, "PausedForHuman");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn an_account_with_no_credit_is_not_prompted_again() {
    let message = "Your credit balance is too low to access the Anthropic API.";
    check_goes_to_a_person(Reply::error(400, message));
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_session_that_is_signed_out_is_not_prompted_again() {
    check_goes_to_a_person(Reply::error(401, "invalid x-api-key"));
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn an_interrupt_before_any_output_holds_too() {
    let sandbox = Sandbox::with_claude();
    let stage = Stage::begin(&sandbox, [long_thought().delayed(100)]);

    stage.claude.press(&["Escape"]);

    stage.stays_quiet();
    sandbox.wait_for_status(PROJECT, "Paused");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn an_exit_cancels_a_retry_that_is_due() {
    let sandbox = Sandbox::with_claude();
    let config = json!({"recovery": {"retryDelay": "8s"}});
    let stage = Stage::begin_configured(&sandbox, CLAUDE, config, [server_error()]);
    sandbox.wait_for_event("InstructionPlanned");

    stage.claude.say("/exit");

    stage.stays_quiet();
    sandbox.wait_for_status(PROJECT, "Paused");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_session_closed_while_the_supervisor_was_down_stays_closed() {
    let sandbox = Sandbox::with_claude();
    let config = json!({"recovery": {"retryDelay": "8s"}});
    let stage = Stage::begin_configured(&sandbox, CLAUDE, config, [server_error()]);
    sandbox.wait_for_event("InstructionPlanned");
    stage.supervisor.kill();

    stage.claude.say("/exit");
    stage.wait_for_hook("SessionEnd");
    wait_until("it has gone", || sandbox.sessions().is_empty());
    sandbox.start_supervisor();

    sandbox.wait_for_status(PROJECT, "Paused");
    stage.stays_quiet();
}
