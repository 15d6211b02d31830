//! Mishaps that come together or repeat, so that the usual remedy is not to be had.

use serde_json::json;

use super::{
    BYPASSING, CLAUDE, Stage, long_thought, server_error, with_limit_menu, without_tmux,
    work_after, work_with,
};
use crate::support::{Reply, Sandbox, kill};

/// Claude Code honours eight hook answers in a row that lead to no tool call.
const PAST_THE_HOOK_CAP: usize = 11;

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_long_outage_is_outlasted_with_neither_inbox_nor_tmux() {
    let mut sandbox = Sandbox::with_claude();
    sandbox.allow_bypass_mode();
    let config = json!({"recovery": {"retryDelay": "5ms"}});
    let replies = work_after(PAST_THE_HOOK_CAP, server_error());
    Stage::begin_configured(&sandbox, &without_tmux(BYPASSING), config, replies).finishes();
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn nudges_go_on_past_the_cap_on_hook_answers() {
    let sandbox = Sandbox::with_claude();
    let config = json!({"automation": {"maxTurnsWithoutProgress": 30}});
    let replies = work_after(PAST_THE_HOOK_CAP, Reply::text("Hm."));
    Stage::begin_configured(&sandbox, CLAUDE, config, replies).finishes();
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn the_usage_limit_menu_is_passed_by_a_restart_where_no_key_can_be_pressed() {
    let sandbox = with_limit_menu();
    let replies = work_with(Reply::usage_limit(5));
    let stage = Stage::begin_with(&sandbox, &without_tmux(CLAUDE), replies);
    stage.finishes();
    assert_eq!(sandbox.hooks("SessionStart").len(), 2);
    assert_eq!(sandbox.api.calls()[2].session_id, stage.claude.session_id);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_first_request_that_hangs_is_cut_in_bypass_mode() {
    let mut sandbox = Sandbox::with_claude();
    sandbox.allow_bypass_mode();
    Stage::begin_with(&sandbox, BYPASSING, work_after(1, Reply::hang())).finishes();
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_second_hang_in_a_row_brings_a_restart() {
    let sandbox = Sandbox::with_claude();
    Stage::begin(&sandbox, work_after(2, Reply::hang())).finishes();
    assert_eq!(sandbox.hooks("SessionStart").len(), 2);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_session_killed_together_with_the_supervisor_comes_back() {
    let sandbox = Sandbox::with_claude();
    let stage = Stage::begin(&sandbox, work_with(long_thought()));
    stage.claude.wait_for("Weighing the options");

    stage.supervisor.kill();
    kill(stage.claude.pid);
    sandbox.start_supervisor();

    stage.finishes();
    assert_eq!(sandbox.api.calls()[2].session_id, stage.claude.session_id);
}
