//! `unregister`

use std::process::ExitCode;

use super::output::say;
use super::{projects, prune, supervisor};
use crate::model::Command;
use crate::platform::Home;

/// Forget a project. Your files, its events, unmerged work and a session in a terminal stay
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog unregister shop")]
pub struct Args {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let world = projects::world(&home)?;
    let state = projects::find_without_guessing(&world, args.name)?;
    supervisor::order(&home, &state.name, Command::Unregister)?;
    say(format!("{} is no longer supervised.", state.name))?;
    let mut remnants = prune::find(&home)?;
    remnants.retain(|it| it.was_of(state));
    // The project is forgotten even if something of it has to be left for the next `prune`.
    prune::remove(&remnants).map(|_| ExitCode::SUCCESS)
}
