//! `checkpoints`

use std::process::ExitCode;

use chrono::Utc;

use super::{projects, status};
use crate::model::Refusal;
use crate::platform::Home;
use crate::views;
use crate::workspace::checkpoints::{Error, Store};

/// List the saved states of a project's files
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog checkpoints shop")]
pub struct Args {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let ledger = Store::of(&home, projects::find(&projects::world(&home)?, args.name)?).ledger()?;
    let lines = if args.json {
        vec![format!("{:#}", views::checkpoints_json(&ledger))]
    } else if ledger.checkpoints.is_empty() {
        vec![Error::Empty.to_string()]
    } else {
        views::checkpoints(&ledger, status::width(), Utc::now())
    };
    status::print(&lines)?;
    Ok(ExitCode::SUCCESS)
}

/// Naming a checkpoint or a path that does not exist is bad usage.
pub(super) fn explain(error: Error) -> anyhow::Error {
    match error {
        Error::UnknownPoint(_) | Error::UnknownPath(_) | Error::Outside { .. } | Error::NoBest => {
            Refusal::usage(error).into()
        }
        error => error.into(),
    }
}
