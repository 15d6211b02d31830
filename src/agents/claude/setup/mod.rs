//! Installs our hooks and plugin in Claude Code, removes them, and says what is wrong with them.

pub mod plugin;

use std::io;
use std::path::{Path, PathBuf};

use super::settings::{self, BEFORE_TOOL, Ban, HookSettings};
use super::{ConfigDir, registry};
use crate::agents::Installed;
use crate::agents::version::Version;
use crate::model::{AgentKind, Diagnosis, Env, Refusal};

const OLDEST_TRIED: Version = Version(2, 1, 273);

pub fn own_program() -> Result<PathBuf, Refusal> {
    std::env::current_exe().map_err(Refusal::unavailable)
}

pub fn install(env: &Env) -> Result<Installed, Refusal> {
    let config = ConfigDir::require(env)?;
    let program = own_program()?;
    let version = oldest_version(&config, env);
    let file = config.settings_file();
    let changed = HookSettings::new(&program, version).install(&config);
    let changed = changed.map_err(|error| settings_error(&file, error))?;
    let folder = plugin::folder(&config);
    plugin::install(&config, &program).map_err(|error| {
        Refusal::unavailable(format!("cannot write {}: {error}", folder.display()))
    })?;
    let verb = if changed {
        "Added the hooks to"
    } else {
        "The hooks are already in"
    };
    Ok(Installed {
        lines: vec![
            format!("{verb} {}", file.display()),
            format!("Put the plugin in {}", folder.display()),
            "In a new Claude Code session, try: /watchdog:start fix the failing tests".into(),
        ],
        warnings: warnings(&config, version),
    })
}

pub fn remove_plugin(env: &Env) -> Result<Option<String>, Refusal> {
    let config = ConfigDir::require(env)?;
    let folder = plugin::folder(&config);
    let removed = plugin::remove(&config).map_err(|error| {
        Refusal::unavailable(format!("cannot remove {}: {error}", folder.display()))
    })?;
    Ok(removed.then(|| format!("Removed the plugin {}", folder.display())))
}

pub fn remove_hooks(env: &Env) -> Result<Option<String>, Refusal> {
    let config = ConfigDir::require(env)?;
    let file = config.settings_file();
    let removed = HookSettings::new(&own_program()?, None).uninstall(&config);
    let removed = removed.map_err(|error| settings_error(&file, error))?;
    Ok(removed.then(|| format!("Removed the hooks from {}", file.display())))
}

fn settings_error(file: &Path, error: io::Error) -> Refusal {
    let cause = format!("{} is left as it was: {error}", file.display());
    let refusal = match error.kind() {
        io::ErrorKind::InvalidData => Refusal::usage(cause),
        _ => Refusal::unavailable(cause),
    };
    refusal.hint("correct that and try again")
}

/// One settings file serves every copy of Claude Code, such as an editor's older one.
fn oldest_version(config: &ConfigDir, env: &Env) -> Option<Version> {
    let on_path = Version::of(AgentKind::Claude, &super::program(env).ok()?, env).ok()?;
    let running = registry::live(config)
        .into_iter()
        .filter_map(|(_, entry)| entry.version());
    Some(running.fold(on_path, Version::min))
}

fn warnings(config: &ConfigDir, version: Option<Version>) -> Vec<String> {
    let clash = |id| {
        format!(
            "another plugin also provides /watchdog:start; turn it off with `claude plugin disable {id}`"
        )
    };
    let mut warnings: Vec<_> = plugin::namesakes(config).into_iter().map(clash).collect();
    if settings::load(&config.settings_file()).is_ok_and(|all| all["disableAllHooks"] == true) {
        warnings.push(
            "\"disableAllHooks\" is set in that file, so no hook runs until you remove it".into(),
        );
    }
    if version.is_none() {
        warnings.push(
            "`claude --version` gave no answer, so only hooks that every version knows were added; \
             put `claude` on PATH, or set WATCHDOG_CLAUDE_BIN, and run this again"
                .into(),
        );
    }
    warnings
}

pub fn diagnose_program(env: &Env) -> Diagnosis {
    let program = match super::program(env) {
        Ok(program) => program,
        Err(error) => return Diagnosis::from_error(error, "install Claude Code"),
    };
    let place = program.display();
    match Version::of(AgentKind::Claude, &program, env) {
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

pub fn diagnose_hooks(env: &Env) -> Diagnosis {
    let Some(config) = ConfigDir::of(env) else {
        return Diagnosis::failure("Claude Code's folder is unknown", "set CLAUDE_CONFIG_DIR");
    };
    let us = own_program().unwrap_or_default();
    if let Some(Ban { setting, file }) = HookSettings::new(&us, None).ban(&config) {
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
    let hooks = HookSettings::new(us, None);
    match hooks.installed_for("Stop", config) {
        None => Diagnosis::fine(
            "`run` and the queue bring their own; `claude-watchdog install` adds them to your sessions",
        ),
        Some(gone) if !gone.exists() => Diagnosis::failure(
            format!("they call {}, which is gone", gone.display()),
            INSTALL,
        ),
        Some(other) if !is_us(&other) => Diagnosis::warning(
            format!("they call another copy, {}", other.display()),
            INSTALL,
        ),
        Some(_) if hooks.installed_for(BEFORE_TOOL, config).is_none() => Diagnosis::warning(
            "an earlier version installed them, so a session that you start gets no checkpoint before a shell command",
            INSTALL,
        ),
        Some(_) => Diagnosis::fine(format!("in {}", config.settings_file().display())),
    }
}
