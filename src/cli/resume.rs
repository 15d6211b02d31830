//! `resume`

use std::process::ExitCode;

use super::{projects, supervisor};
use crate::model::Command;
use crate::platform::Home;

/// Go on with a paused project, with fresh counters
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog resume shop")]
pub struct Args {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let name = projects::pick(&home, args.name)?;
    supervisor::order(&home, &name, Command::Resume)?;
    supervisor::confirm(&home, &format!("{name} goes on."))
}
