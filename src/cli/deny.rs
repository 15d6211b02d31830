//! `deny`

use std::process::ExitCode;

use super::answer;
use crate::model::{Choice, Command};

/// Say no to what a project asks. The session goes on without it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog deny shop --reason \"Keep the old table\"")]
pub struct Args {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
    /// What the session is told
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let choice = Choice::Deny(args.reason);
    answer::run(args.name, |state| {
        Ok(Command::Answer {
            choice,
            question: state.hold().map(|hold| hold.id),
        })
    })
}
