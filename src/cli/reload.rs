//! `reload`

use std::process::ExitCode;

use anyhow::bail;

use super::output::say;
use super::{projects, register, supervisor};
use crate::model::{Command, Refusal, command_line};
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
        Refusal::usage(format!("{name} has no config file"))
            .hint("only a registered project can be reloaded")
    })?;
    if !file.exists() {
        bail!(
            Refusal::usage(format!("{} is gone", file.display())).hint(format!(
                "if the project has moved, run `{}` in its new folder",
                command_line("register", name)
            ))
        );
    }
    supervisor::order(
        &home,
        name,
        Command::Reload(register::pin(file, Some(name.to_string()))?),
    )?;
    say(format!("{name} now follows {}.", file.display()))?;
    Ok(ExitCode::SUCCESS)
}
