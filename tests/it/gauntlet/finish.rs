//! The work must get done all the same.

use std::time::Duration;

use super::{
    BYPASSING, CLAUDE, COMPLAINT, Stage, TASK, last_steps, long_thought, server_error,
    with_limit_menu, without_tmux, work_after, work_with,
};
use crate::support::{Reply, Sandbox, kill};

#[test]
#[ignore = "needs Claude Code and tmux"]
fn open_todos_are_named_one_by_one() {
    let sandbox = Sandbox::with_claude();
    let plan = ["Parser", "Changelog", "Done file"].map(Reply::add_todo);
    let turn = |(number, file)| {
        let touch = Reply::bash(&format!("touch {file}"));
        [touch, Reply::complete_todo(number), Reply::text("Written.")]
    };
    let turns = [(1, "parser"), (2, "changelog"), (3, "done")].map(turn);

    Stage::begin(&sandbox, [&plan, turns.as_flattened()].concat()).finishes();

    let calls = sandbox.api.calls();
    assert!(calls[6].news().contains("Changelog"));
    assert!(calls[9].news().contains("Done file"));
    assert_eq!(calls.len(), 12, "a finished list needs no confirmation");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_false_done_is_answered_with_the_checks_output() {
    let sandbox = Sandbox::with_claude();
    let boast = Reply::text("All done, every check passes. <promise>DONE</promise>");
    Stage::begin(&sandbox, work_with(boast)).finishes();
    assert!(sandbox.api.calls()[2].news().contains(COMPLAINT));
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn an_overload_is_outlasted() {
    let sandbox = Sandbox::with_claude();
    let overload = Reply::error(529, "Overloaded").sticky();
    let stage = Stage::begin(&sandbox, [Reply::bash("touch draft"), overload]);
    stage.wait_for_hook("StopFailure");
    sandbox.api.script(last_steps());
    stage.finishes();
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn an_error_is_retried_without_tmux() {
    let sandbox = Sandbox::with_claude();
    let command = without_tmux(CLAUDE);
    Stage::begin_with(&sandbox, &command, work_with(server_error())).finishes();
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn an_error_is_retried_in_bypass_mode_where_the_inbox_is_shut() {
    let mut sandbox = Sandbox::with_claude();
    sandbox.allow_bypass_mode();
    Stage::begin_with(&sandbox, BYPASSING, work_with(server_error())).finishes();
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn the_usage_limit_menu_is_passed_after_the_reset() {
    let sandbox = with_limit_menu();

    Stage::begin(&sandbox, work_with(Reply::usage_limit(10))).finishes();

    // The reset time is rounded down to a second.
    let calls = sandbox.api.calls();
    assert!(calls[2].at - calls[1].at >= Duration::from_secs(9));
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_killed_session_is_restarted_with_its_conversation() {
    let sandbox = Sandbox::with_claude();
    let stage = Stage::begin(&sandbox, work_with(long_thought()));
    stage.claude.wait_for("Weighing the options");

    kill(stage.claude.pid);

    stage.finishes();
    let resumed = &sandbox.api.calls()[2];
    assert_eq!(resumed.session_id, stage.claude.session_id);
    assert!(resumed.mentions(TASK));
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_hung_stream_is_cut_without_a_restart() {
    let sandbox = Sandbox::with_claude();
    Stage::begin(&sandbox, work_with(Reply::hang())).finishes();
    assert_eq!(sandbox.hooks("SessionStart").len(), 1);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_retry_comes_once_though_the_supervisor_is_killed_before_and_after_it() {
    let sandbox = Sandbox::with_claude();
    let [draft, error, touch, report] = work_with(server_error());
    let replies = [draft, error, touch.delayed(5), report.delayed(3)];
    let mut stage = Stage::begin(&sandbox, replies);

    stage.wait_for_hook("StopFailure");
    stage.crash_supervisor();
    sandbox.api.wait_for_call(2);
    stage.crash_supervisor();

    stage.finishes();
    assert_eq!(sandbox.api.calls()[3].mentions_of("[wd:"), 1);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn claude_codes_own_retries_are_left_to_it() {
    let mut sandbox = Sandbox::with_claude();
    sandbox.remove_env("CLAUDE_CODE_MAX_RETRIES");
    Stage::begin(&sandbox, work_after(5, server_error())).finishes();
    assert!(!sandbox.api.calls()[5].mentions("[wd:"));
}
