//! Checks of the programs and the account that we work with.

use std::io;
use std::process::Command;
use std::time::Duration;

use super::Diagnosis;
use crate::platform::keyring::{self, Credential};
use crate::platform::{ChildJob, KeepAwake, is_root};

const VERSION_TIMEOUT: Duration = Duration::from_secs(10);
/// The first that has `fetch --no-write-fetch-head`, which is the newest option that we use.
const OLDEST_GIT: (u32, u32) = (2, 29);

pub fn tmux() -> Diagnosis {
    match version("tmux", "-V") {
        Ok(version) => Diagnosis::fine(version),
        Err(_) if cfg!(windows) => Diagnosis::fine("none on Windows; restarts are headless"),
        Err(error) => Diagnosis::warning(
            format!("{error}, so restarts are headless and nothing can be typed for you"),
            "install tmux",
        ),
    }
}

pub fn git() -> Diagnosis {
    let (major, minor) = OLDEST_GIT;
    let needed = format!("{major}.{minor} or later");
    let found = match version("git", "--version") {
        Ok(found) => found.trim().to_owned(),
        Err(error) => {
            let fix = format!("install git {needed}, as with `sudo apt install git`");
            return Diagnosis::failure(error, fix);
        }
    };
    let what = format!("{found}; {needed} is needed");
    let fix = format!(
        "install git {needed} from https://git-scm.com/downloads, and put it first on PATH"
    );
    match release_in(&found) {
        Some(release) if release >= OLDEST_GIT => Diagnosis::fine(what),
        Some(_) => Diagnosis::failure(what, fix),
        None => Diagnosis::warning(what, fix),
    }
}

/// `(2, 39)` for `git version 2.39.5 (Apple Git-154)`.
fn release_in(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split_once("git version ")?.1.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn version(name: &str, flag: &str) -> io::Result<String> {
    let program = which::which(name).map_err(|_| io::Error::other("not on PATH"))?;
    let mut command = Command::new(program);
    command.arg(flag);
    let output = ChildJob::new(command, VERSION_TIMEOUT)
        .run_blocking()
        .map_err(io::Error::other)?;
    if !output.status.success() {
        return Err(io::Error::other(format!(
            "`{name} {flag}` failed ({})",
            output.status
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn user() -> Diagnosis {
    if is_root() {
        let what = "running as root or administrator, as would sessions and their checks";
        return Diagnosis::warning(what, "use an ordinary account");
    }
    Diagnosis::fine("an ordinary account")
}

pub fn sleep() -> Diagnosis {
    match KeepAwake::try_out() {
        Ok(()) => Diagnosis::fine("can be held off during work"),
        Err(error) if !KeepAwake::is_needed(&error) => {
            Diagnosis::fine("nothing here puts the machine to sleep")
        }
        Err(error) => Diagnosis::warning(
            error,
            "start the watchdog from a desktop login, or switch sleep off and set keepAwake to false",
        ),
    }
}

pub fn keyring() -> Diagnosis {
    if keyring::is_closed_to_this_login() {
        return Diagnosis::warning(
            "this login cannot open the Keychain, where Claude Code keeps its sign-in too",
            "run `security unlock-keychain` here, or `claude-watchdog service install` from a desktop login",
        );
    }
    let variables = Credential::ALL.map(Credential::variable).join(" and ");
    match keyring::stored(Credential::Api) {
        Ok(_) => Diagnosis::fine("answers"),
        Err(error @ keyring::Error::Off) => Diagnosis::fine(error),
        Err(keyring::Error::Absent(_)) => {
            Diagnosis::fine(format!("none; the optional keys come from {variables}"))
        }
        Err(error) => Diagnosis::warning(error, format!("unlock or start it, or use {variables}")),
    }
}

/// Both keys are optional, so a missing one is no fault.
pub fn key(key: Credential) -> Diagnosis {
    if keyring::from_variable(key).is_some() {
        return Diagnosis::fine(format!("from {}", key.variable()));
    }
    match keyring::stored(key) {
        Ok(Some(_)) => Diagnosis::fine("in the keyring"),
        Err(error) if error.may_hide_a_key() => {
            Diagnosis::warning(format!("unknown: {error}"), keyring::remedy(key))
        }
        Ok(None) | Err(_) => {
            Diagnosis::fine("none; `claude-watchdog key set --help` shows how to add one")
        }
    }
}
