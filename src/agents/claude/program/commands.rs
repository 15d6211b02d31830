//! The commands that a session runs, as processes.

use std::time::Duration;

use crate::agents::claude::tracker::Family;
use crate::model::Process;
use crate::model::text::lists;
use crate::platform::process;

const SHELLS: &str = "bash sh zsh dash ksh fish pwsh powershell cmd";
/// MCP servers start with their session, and live as long.
const START_UP: Duration = Duration::from_secs(15);

fn is_shell(process: Process) -> bool {
    process::name(process).is_some_and(|name| lists(SHELLS, name.trim_end_matches(".exe")))
}

fn is_our_hook(process: Process) -> bool {
    let words = process::arguments(process).unwrap_or_default();
    matches!(words.get(1..), Some([hook, flag]) if hook == "hook" && flag == "--rewake")
}

/// What the session's process and its children are doing. It blocks.
pub fn family(session: Process) -> Family {
    let helps = |child: Process| {
        let is_late = process::started_later_by(child, session) > START_UP;
        (is_shell(child) || is_late) && !is_our_hook(child)
    };
    if process::is_stopped(session) {
        Family::Stopped
    } else if process::children(session).into_iter().any(helps) {
        Family::Helping
    } else {
        Family::Alone
    }
}

/// Whether Claude Code, as that process, started this one or one of its ancestors.
pub fn is_started_by(process: Process, session: Process) -> bool {
    let marks = process::environment(process).unwrap_or_default();
    process.started >= session.started && marks.get("CLAUDE_PID") == Some(&session.pid.to_string())
}

/// Whether it is a script that a command has left running in a worktree, and so lives as long as
/// that. Claude Code has each command's own shell note its last folder, which tells the two apart.
fn is_service_of_worktree(shell: Process) -> bool {
    let env = process::environment(shell).unwrap_or_default();
    let words = process::arguments(shell).unwrap_or_default();
    env.contains_key(process::WORKTREE_VARIABLE)
        && !words.iter().any(|word| word.contains("pwd -P >|"))
}

/// Ends the shells that a dead session was running, and all that is below them. A program that has
/// left its shell, such as an editor that a person opened from the session, is spared. It blocks.
pub fn end_those_of(dead: Process) {
    if process::identify(dead.pid).is_some() {
        return;
    }
    let ours = process::current().map(process::lineage).unwrap_or_default();
    for shell in process::started_since(dead) {
        let is_outermost = || {
            let parent = process::ancestors(shell).first().copied();
            parent.is_none_or(|parent| !is_started_by(parent, dead))
        };
        let is_spared = || ours.contains(&shell) || is_service_of_worktree(shell);
        if is_shell(shell) && is_started_by(shell, dead) && is_outermost() && !is_spared() {
            process::kill_family(shell);
        }
    }
}
