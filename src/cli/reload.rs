//! `reload`

use std::io::{self, Write};
use std::process::ExitCode;

use super::exit::usage;
use super::{projects, register, supervisor};
use crate::model::Command;
use crate::platform::Home;

/// Read a project's config file again. Until then, edits to it change nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog reload shop")]
pub struct Args {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let world = projects::world(&home)?;
    let state = projects::find(&world, args.name)?;
    let name = &state.name;
    let file = state.source.as_ref().ok_or_else(|| {
        usage(format!(
            "{name} has no config file; only a registered project can be reloaded"
        ))
    })?;
    supervisor::order(
        &home,
        name,
        Command::Reload(register::pin(file, Some(name.to_string()))?),
    )?;
    writeln!(io::stdout(), "{name} now follows {}.", file.display())?;
    Ok(ExitCode::SUCCESS)
}
