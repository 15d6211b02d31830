//! `approve`

use std::process::ExitCode;

use super::answer;
use crate::model::{Choice, Command};

/// Say yes to what a project asks: a tool, a plan, a phase or a question
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog why shop\n  claude-watchdog approve shop")]
pub struct Args {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    answer::run(args.name, |state| {
        Ok(Command::Answer {
            choice: Choice::Approve,
            question: state.hold().map(|hold| hold.id),
        })
    })
}
