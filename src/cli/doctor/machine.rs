//! Checks of the programs and the account that we work with.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, io};

use super::Diagnosis;
use crate::agents::claude::settings::{self, Ban, Hooks};
use crate::agents::claude::{self, ConfigDir, Version};
use crate::model::Env;
use crate::platform::ChildJob;
use crate::platform::keyring::{self, Key};
use crate::platform::{KeepAwake, is_root};

const OLDEST_TRIED: Version = Version(2, 1, 273);
const VERSION_TIMEOUT: Duration = Duration::from_secs(10);

pub fn claude_code(env: &Env) -> Diagnosis {
    let program = match claude::program(env) {
        Ok(program) => program,
        Err(error) => return Diagnosis::from_error(error, "install Claude Code"),
    };
    let place = program.display();
    match Version::of(&program, env) {
        Ok(version) if version >= OLDEST_TRIED => Diagnosis::fine(format!("{version} at {place}")),
        Ok(version) => Diagnosis::warning(
            format!("{version} is older than {OLDEST_TRIED}, the oldest known to work"),
            "run `claude update`",
        ),
        Err(error) => Diagnosis::failure(
            format!("`{place} --version` failed: {error}"),
            "reinstall Claude Code",
        ),
    }
}

pub fn hooks(env: &Env) -> Diagnosis {
    let Some(config) = ConfigDir::of(env) else {
        return Diagnosis::failure("Claude Code's folder is unknown", "set CLAUDE_CONFIG_DIR");
    };
    let us = env::current_exe().unwrap_or_default();
    if let Some(Ban { setting, file }) = Hooks::new(&us, None).ban(&config) {
        return Diagnosis::failure(
            format!(
                "your organisation switches them off, with {setting} in {}",
                file.display()
            ),
            "ask its administrator to lift that, or to add our hooks to the managed settings",
        );
    }
    let file = config.settings_file();
    let place = file.display();
    match settings::load(&file) {
        Ok(settings) if settings["disableAllHooks"] == true => Diagnosis::failure(
            "every hook is switched off",
            format!("remove disableAllHooks from {place}"),
        ),
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Diagnosis::failure(format!("cannot read {place}: {error}"), "correct that file")
        }
        _ => installed_hooks(&config, &us),
    }
}

fn installed_hooks(config: &ConfigDir, us: &Path) -> Diagnosis {
    const INSTALL: &str = "run `claude-watchdog install`";
    let is_us = |program: &Path| program.canonicalize().ok() == us.canonicalize().ok();
    match Hooks::new(us, None).installed(config) {
        None => Diagnosis::warning(
            "not installed, so only `run` can supervise a session",
            INSTALL,
        ),
        Some(gone) if !gone.exists() => Diagnosis::failure(
            format!("they call {}, which is gone", gone.display()),
            INSTALL,
        ),
        Some(other) if !is_us(&other) => Diagnosis::warning(
            format!("they call another copy, {}", other.display()),
            INSTALL,
        ),
        Some(_) if !Hooks::new(us, None).sees_commands(config) => Diagnosis::warning(
            "an earlier version installed them, so a session that you start gets no checkpoint before a shell command",
            INSTALL,
        ),
        Some(_) => Diagnosis::fine(format!("in {}", config.settings_file().display())),
    }
}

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
    let found = version("git", "--version");
    found.map_or_else(
        |error| Diagnosis::failure(error, "install git"),
        Diagnosis::fine,
    )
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
    let variables = Key::ALL.map(Key::variable).join(" and ");
    match keyring::stored(Key::Api) {
        Ok(_) => Diagnosis::fine("answers"),
        Err(error @ keyring::Error::Off) => Diagnosis::fine(error),
        Err(error) => Diagnosis::warning(error, format!("unlock or start it, or use {variables}")),
    }
}

/// Both keys are optional, so a missing one is no fault.
pub fn key(key: Key) -> Diagnosis {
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
