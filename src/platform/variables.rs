//! What a supervisor inherits from the command that starts it.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path};

use super::Home;
use super::process::WORKTREE_VARIABLE;
use crate::model::Profile;

/// How the variables begin that describe the caller's pane. The supervisor serves all callers.
const PANE_VARIABLES: &str = "TMUX";
/// Inherited from a git hook, these would point git at another repository.
pub const GIT_REDIRECTIONS: [&str; 4] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
];

/// Our variables, as a supervisor of `home` in the background should have them.
pub fn for_supervisor(home: &Home, agents: &[&Profile]) -> BTreeMap<OsString, OsString> {
    let home = ("WATCHDOG_HOME".into(), home.path().into());
    let kept = env::vars_os().filter_map(|variable| inherited(variable, agents));
    kept.chain([home]).collect()
}

fn inherited(
    (name, value): (OsString, OsString),
    agents: &[&Profile],
) -> Option<(OsString, OsString)> {
    let label = name.to_string_lossy().to_uppercase();
    let names_a_path = |agent: &&Profile| {
        label == agent.folder_variable || label == agent.program_variable && has_folder(&value)
    };
    // The supervisor works in another folder.
    if label == "TMUX_TMPDIR" || agents.iter().any(names_a_path) {
        return Some((name, path::absolute(value).ok()?.into()));
    }
    let sessions = agents.iter().flat_map(|agent| agent.session_variables);
    let mut callers = sessions
        .chain(&[PANE_VARIABLES, WORKTREE_VARIABLE])
        .chain(&GIT_REDIRECTIONS);
    let is_callers = callers.any(|prefix| label.starts_with(prefix));
    (!is_callers).then_some((name, value))
}

fn has_folder(program: &OsStr) -> bool {
    Path::new(program).components().count() > 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(name: &str, value: &str) -> Option<OsString> {
        inherited((name.into(), value.into()), &crate::agents::profiles()).map(|(_, value)| value)
    }

    #[test]
    fn the_supervisor_inherits_nothing_of_the_callers_session() {
        for name in [
            "CLAUDECODE",
            "CLAUDE_PID",
            "ANTHROPIC_API_KEY",
            "TMUX_PANE",
            "GIT_DIR",
            "WATCHDOG_WORKTREE",
        ] {
            assert_eq!(kept(name, "x"), None, "{name}");
        }
        for name in [
            "PATH",
            "WATCHDOG_API_KEY",
            "GITHUB_TOKEN",
            "WATCHDOG_CLAUDE_BIN",
        ] {
            assert_eq!(kept(name, "x"), Some("x".into()), "{name}");
        }
    }

    #[test]
    fn relative_paths_still_mean_the_same() {
        let absolute = env::current_dir().unwrap().join("x");
        for name in ["CLAUDE_CONFIG_DIR", "TMUX_TMPDIR", "WATCHDOG_CLAUDE_BIN"] {
            assert_eq!(kept(name, "./x"), Some(absolute.clone().into()), "{name}");
        }
    }
}
