//! Finds the session that this process was started from.

use super::{ConfigDir, registry};
use crate::model::{Env, Process};
use crate::platform::process;

const PROGRAM_NAMES: [&str; 4] = ["claude", "claude.exe", "claude.cmd", "claude code"];

/// The session named by `WATCHDOG_CLAUDE_PID`, else by `CLAUDE_PID`, else the nearest ancestor
/// that is Claude Code.
pub fn find(config: &ConfigDir, env: &Env) -> Option<Process> {
    let named = |variable| process::identify(env.get(variable)?.trim().parse().ok()?);
    named("WATCHDOG_CLAUDE_PID").or_else(|| {
        let ancestors = process::ancestors(process::current()?);
        let is_registered = |process| registry::entry_of(config, process).is_some();
        // A variable can outlive its session, in a tmux server for one, and the pid be reused.
        let inherited = named("CLAUDE_PID").filter(|p| ancestors.contains(p) || is_registered(*p));
        let mut ancestors = ancestors.into_iter();
        inherited.or_else(|| ancestors.find(|&p| is_registered(p) || is_named_claude(p)))
    })
}

fn is_named_claude(process: Process) -> bool {
    process::name(process).is_some_and(|name| PROGRAM_NAMES.contains(&&*name.to_lowercase()))
}
