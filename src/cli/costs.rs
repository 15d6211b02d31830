//! `costs`: what the judge and the sessions have spent.

use std::process::ExitCode;

use chrono::Utc;

use super::output::{print, width};
use super::{configs, projects};
use crate::platform::Home;
use crate::views::Costs;

/// Show what the judge and the sessions have cost
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog costs --json")]
pub struct Args {
    /// Print one JSON object, with the judge's cost for each day
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let global = configs::global_config(&home)?;
    let costs = Costs::of(&projects::world(&home)?, &global.api, Utc::now());
    if args.json {
        print(&[serde_json::to_string_pretty(&costs)?])?;
    } else {
        print(&costs.lines(width()))?;
    }
    Ok(ExitCode::SUCCESS)
}
