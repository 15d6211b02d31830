//! `cancel`

use std::process::ExitCode;
use std::time::Duration;

use super::follow::Follower;
use super::{projects, supervisor};
use crate::model::{Command, Event};
use crate::platform::Home;
use crate::supervisor::ipc;

/// Longer than a turn is given to end before its process is.
const PATIENCE: Duration = Duration::from_secs(30);

/// End a run, and the turn that it is in. Its files stay as they are
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog cancel shop")]
pub struct Args {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let name = projects::pick(&home, args.name)?;
    let mut events = Follower::from_now(&home)?;
    supervisor::order(&home, &name, Command::Cancel)?;
    let patience = ipc::supervisor(&home).map_or(Duration::ZERO, |_| PATIENCE);
    while let Some(record) = events.next(&name, patience)? {
        if matches!(record.event, Event::RunCompleted { .. }) {
            return supervisor::confirm(&home, &format!("{name} is cancelled."));
        }
    }
    supervisor::confirm(
        &home,
        &format!("{name} is cancelled, once its turn has ended."),
    )
}
