//! `install`

use std::process::ExitCode;

use super::output::{say, warn};
use crate::agents;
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
    let installed = agents::interactive().install(&process::own_environment())?;
    installed.lines.into_iter().try_for_each(say)?;
    installed.warnings.into_iter().try_for_each(warn)?;
    Ok(ExitCode::SUCCESS)
}
