//! `unregister`

use std::process::ExitCode;

use super::output::say;
use super::{projects, supervisor};
use crate::model::Command;
use crate::platform::Home;

/// Forget a project. Its files, its events and a session in a terminal stay
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog unregister shop")]
pub struct Args {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let name = projects::pick(&home, args.name)?;
    supervisor::order(&home, &name, Command::Unregister)?;
    say(format!("{name} is no longer supervised."))?;
    Ok(ExitCode::SUCCESS)
}
