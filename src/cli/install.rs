//! `install`

use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;

use super::output::{say, warn};
use super::{configs, exit};
use crate::agents::claude::settings::{self, Hooks};
use crate::agents::claude::{self, ConfigDir, Version, plugin, registry};
use crate::model::Env;
use crate::platform::{Home, process};

/// Add our hooks and the /watchdog commands to Claude Code
///
/// They let the watchdog look after sessions that you start yourself. The rest of your settings
/// stay as they are. Run it again after moving this program, or changing Claude Code's version.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog install")]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    super::upgrade::replace_outdated(&Home::from_env()?)?;
    let env = process::own_environment();
    let config = configs::claude_dir()?;
    let program = std::env::current_exe()?;
    let version = oldest_version(&config, &env);
    let (file, folder) = (config.settings_file(), plugin::folder(&config));

    let changed = Hooks::new(&program, version).install(&config);
    let changed = changed.map_err(|error| settings_error(&file, error))?;
    plugin::install(&config, &program)
        .with_context(|| format!("cannot write {}", folder.display()))?;

    let verb = if changed {
        "Added the hooks to"
    } else {
        "The hooks are already in"
    };
    say(format!("{verb} {}", file.display()))?;
    say(format!("Put the plugin in {}", folder.display()))?;
    say("In a new Claude Code session, try: /watchdog:start fix the failing tests")?;
    for warning in warnings(&config, version) {
        warn(warning)?;
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) fn settings_error(file: &Path, error: io::Error) -> anyhow::Error {
    let message = format!(
        "{} is left as it was: {error}; correct that and try again",
        file.display()
    );
    match error.kind() {
        io::ErrorKind::InvalidData => exit::usage(message),
        _ => anyhow::anyhow!(message),
    }
}

/// One settings file serves every copy of Claude Code, such as an editor's older one.
fn oldest_version(config: &ConfigDir, env: &Env) -> Option<Version> {
    let on_path = Version::of(&claude::program(env).ok()?, env).ok()?;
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
