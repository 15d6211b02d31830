//! Finds the session that this process was started from.

use super::{ConfigDir, registry};
use crate::model::{Env, Process};
use crate::platform::process;

const PROGRAM_NAMES: [&str; 4] = ["claude", "claude.exe", "claude.cmd", "claude code"];

/// The session named by `WATCHDOG_CLAUDE_PID`, else by `CLAUDE_PID`, else the nearest ancestor
/// that is Claude Code. An ancestor that belongs to another config folder is none of ours.
pub fn find(config: &ConfigDir, env: &Env) -> Option<Process> {
    let named = |variable| process::identify(env.get(variable)?.trim().parse().ok()?);
    let is_registered = |process: &Process| registry::entry_of(config, *process).is_some();
    let ancestors = || process::current().into_iter().flat_map(process::ancestors);
    // The variable can outlive its session, in a tmux server for one, and the pid be reused.
    let is_session = |named: &Process| is_registered(named) || ancestors().any(|p| p == *named);
    let nearest = || ancestors().find(|p| is_registered(p) || is_named_claude(*p));
    named("WATCHDOG_CLAUDE_PID")
        .or_else(|| named("CLAUDE_PID").filter(is_session))
        .or_else(|| nearest().filter(is_registered))
}

fn is_named_claude(process: Process) -> bool {
    process::name(process).is_some_and(|name| PROGRAM_NAMES.contains(&&*name.to_lowercase()))
}
