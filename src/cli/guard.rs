//! `guard`

use std::process::ExitCode;

use chrono::Utc;

use super::supervisor;
use crate::model::{Command, Event};
use crate::platform::Home;
use crate::supervisor::ipc::protocol::Request;

/// Recover every local session from API errors and usage limits, and do nothing more
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog guard on")]
pub struct Args {
    switch: Switch,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Switch {
    On,
    Off,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let on = args.switch == Switch::On;
    supervisor::ask_or_record(&home, &Request::Guard { on }, async |log| {
        log.journal
            .append(None, Utc::now(), vec![Event::GuardSet { on }])
            .await?;
        for guard in log.journal.world().unwanted_guards() {
            log.obey(&guard, Command::Unregister).await?;
        }
        Ok(supervisor::Warning(None))
    })?
    .print()?;
    supervisor::confirm(
        &home,
        if on {
            "The guard is on, for every session that has the hooks of `claude-watchdog install`."
        } else {
            "The guard is off."
        },
    )
}
