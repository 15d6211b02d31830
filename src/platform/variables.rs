//! What a supervisor inherits from the command that starts it.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path};

use super::Home;

/// Variables that describe the caller's session or pane. The supervisor serves all.
const CALLERS_OWN: [&str; 4] = ["CLAUDE", "ANTHROPIC", "TMUX", "WATCHDOG_CLAUDE_PID"];
/// Inherited from a git hook, these would point git at another repository.
pub const GIT_REDIRECTIONS: [&str; 4] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
];
/// Kept all the same, and made absolute, since the supervisor works in another folder.
const FOLDERS: [&str; 2] = ["CLAUDE_CONFIG_DIR", "TMUX_TMPDIR"];

/// Our variables, as a supervisor of `home` in the background should have them.
pub fn for_supervisor(home: &Home) -> BTreeMap<OsString, OsString> {
    let home = ("WATCHDOG_HOME".into(), home.path().into());
    env::vars_os().filter_map(inherited).chain([home]).collect()
}

fn inherited((name, value): (OsString, OsString)) -> Option<(OsString, OsString)> {
    let label = name.to_string_lossy().to_uppercase();
    let is_program_path = label == "WATCHDOG_CLAUDE_BIN" && has_folder(&value);
    if is_program_path || FOLDERS.contains(&label.as_str()) {
        return Some((name, path::absolute(value).ok()?.into()));
    }
    let mut callers = CALLERS_OWN.iter().chain(&GIT_REDIRECTIONS);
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
        inherited((name.into(), value.into())).map(|(_, value)| value)
    }

    #[test]
    fn the_supervisor_inherits_nothing_of_the_callers_session() {
        for name in [
            "CLAUDECODE",
            "CLAUDE_PID",
            "ANTHROPIC_API_KEY",
            "TMUX_PANE",
            "GIT_DIR",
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
