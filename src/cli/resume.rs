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
    /// Go on with this check instead
    #[arg(long, value_name = "CMD")]
    verify: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let name = projects::pick(&home, args.name)?;
    supervisor::order(
        &home,
        &name,
        args.verify.map_or(Command::Resume, Command::CorrectCheck),
    )?;
    supervisor::confirm(&home, &format!("{name} goes on."))
}
