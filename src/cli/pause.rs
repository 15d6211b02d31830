//! `pause`

use std::io::{self, Write};
use std::process::ExitCode;

use super::{projects, supervisor};
use crate::model::{Command, command_line};
use crate::platform::Home;

/// Stop sending instructions to a project's session
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog pause shop")]
pub struct Args {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
    /// End the running turn too
    #[arg(long)]
    now: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let name = projects::pick(&home, args.name)?;
    let (command, turn) = if args.now {
        (Command::PauseNow, "is being ended")
    } else {
        (Command::Pause, "runs to its end")
    };
    supervisor::order(&home, &name, command)?;
    writeln!(
        io::stdout(),
        "{name} is paused. A turn in progress {turn}. To go on: {}",
        command_line("resume", &name)
    )?;
    Ok(ExitCode::SUCCESS)
}
