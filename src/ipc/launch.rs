//! Starts the supervisor in the background for a command that needs it.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{self, Path};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use super::{Client, Error, Role};
use crate::platform::{Home, launch};

const OUTPUT: &str = "supervisor.out";
/// Long enough for a repair of the log.
const START_TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Variables that describe the caller's session, pane or repository. The supervisor serves all.
const CALLERS_OWN: [&str; 7] = [
    "CLAUDE",
    "ANTHROPIC",
    "TMUX",
    "WATCHDOG_CLAUDE_PID",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
];
/// Kept in spite of that, and made absolute, since the supervisor works in another folder.
const FOLDERS: [&str; 2] = ["CLAUDE_CONFIG_DIR", "TMUX_TMPDIR"];

/// Returns once a supervisor answers, having started one if need be.
pub fn ensure_running(home: &Home) -> Result<(), Error> {
    let output = home.join(OUTPUT);
    let deadline = Instant::now() + START_TIMEOUT;
    let mut started: Option<Child> = None;
    let reason = loop {
        match Client::connect(home) {
            Ok(_) => return Ok(()),
            Err(Error::NotRunning | Error::HungUp | Error::TimedOut) => {}
            Err(error) => return Err(error),
        }
        let on_its_way = [Role::Restarter, Role::Supervisor].map(|role| role.holder(home));
        if on_its_way == [None, None] {
            match started.as_mut().map(Child::try_wait).transpose()? {
                None => started = Some(spawn(home).map_err(Error::unusable(&output))?),
                Some(Some(status)) => break last_error(&output).unwrap_or(status.to_string()),
                Some(None) => {}
            }
        }
        if Instant::now() > deadline {
            break format!("it gave no answer within {START_TIMEOUT:?}");
        }
        thread::sleep(POLL_INTERVAL);
    };
    Err(Error::DidNotStart { reason, output })
}

fn spawn(home: &Home) -> io::Result<Child> {
    home.create()?;
    // What the last one said may explain why it is gone.
    let _ = fs::rename(home.join(OUTPUT), home.join(OUTPUT).with_extension("out.1"));
    let output = File::options()
        .create(true)
        .append(true)
        .open(home.join(OUTPUT))?;
    let mut command = Command::new(env::current_exe()?);
    command.arg("start").current_dir(home.path());
    command
        .env_clear()
        .envs(env::vars_os().filter_map(inherited));
    command.env("WATCHDOG_HOME", home.path());
    command
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output);
    launch::detach(&mut command);
    command.spawn()
}

fn inherited((name, value): (OsString, OsString)) -> Option<(OsString, OsString)> {
    let label = name.to_string_lossy().to_uppercase();
    let is_program_path = label == "WATCHDOG_CLAUDE_BIN" && has_folder(&value);
    if is_program_path || FOLDERS.contains(&label.as_str()) {
        return Some((name, path::absolute(value).ok()?.into()));
    }
    let is_callers = CALLERS_OWN.iter().any(|prefix| label.starts_with(prefix));
    (!is_callers).then_some((name, value))
}

fn has_folder(program: &OsStr) -> bool {
    Path::new(program).components().count() > 1
}

fn last_error(output: &Path) -> Option<String> {
    let text = fs::read_to_string(output).ok()?;
    text.lines()
        .rev()
        .find_map(|line| line.strip_prefix("error: "))
        .map(str::to_owned)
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
