//! `queue`

mod add;
mod check;
mod drop;
mod file;
mod handover;
mod issues;
mod lander;
mod merge;
mod morning;
mod questions;
mod retry;
mod settings;
mod wait;

use std::path::Path;
use std::process::ExitCode;

use chrono::Utc;

pub(super) use self::add::unseen_files;
pub(super) use self::merge::{offer, say_merged};
pub(super) use self::morning::exit_code;
use super::output::{print, width};
use super::server::SentSettings;
use super::status::overview;
use crate::platform::Home;
use crate::supervisor::ipc;

const EXAMPLES: &str = "Example:
  claude-watchdog queue add \"add a cart\" --name cart --verify \"npm test\" -- --permission-mode auto
  claude-watchdog queue set --parallel 2 --budget 20 --until 06:00";

/// Line tasks up for the night. Each works in a worktree, and lands on one branch once it is proved
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    command: QueueCommand,
}

#[derive(clap::Subcommand)]
enum QueueCommand {
    Add(Box<add::Args>),
    Check(check::Args),
    /// Show each task, and what it waits for
    #[command(after_help = "Example:\n  claude-watchdog queue list --json")]
    List {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    Set(settings::Args),
    /// Let no more tasks start. Those that have started go on
    #[command(after_help = "Example:\n  claude-watchdog queue pause")]
    Pause,
    /// Let tasks start again. One whose environment is lost gets this terminal's
    #[command(after_help = "Example:\n  claude-watchdog queue resume")]
    Resume,
    /// Wait for the queue to come to rest, and exit 0 if all have landed or 3 if a person is needed
    #[command(after_help = "Example:\n  claude-watchdog queue wait && claude-watchdog queue merge")]
    Wait,
    Drop(drop::Args),
    Retry(retry::Args),
    Merge(merge::Args),
}

/// What a command needs of the person's checkout, when it is for another machine.
pub enum CheckoutNeed<'a> {
    /// With the files that it reads.
    Add(Vec<&'a Path>),
    Merge(&'a [String]),
    Retry,
    Other,
}

impl Args {
    pub fn checkout_need(&self) -> CheckoutNeed<'_> {
        match &self.command {
            QueueCommand::Add(args) => CheckoutNeed::Add(args.files()),
            QueueCommand::Merge(args) => CheckoutNeed::Merge(&args.names),
            QueueCommand::Retry(_) => CheckoutNeed::Retry,
            _ => CheckoutNeed::Other,
        }
    }

    pub fn changes_queue(&self) -> bool {
        use QueueCommand::{Check, List, Wait};
        !matches!(self.command, Check(_) | List { .. } | Wait)
    }

    pub fn with(mut self, sent: Option<SentSettings>) -> Self {
        if let QueueCommand::Add(args) = &mut self.command {
            args.sent = sent;
        }
        self
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    match args.command {
        QueueCommand::Add(args) => add::run(&home, *args),
        QueueCommand::Check(args) => check::run(&home, &args),
        QueueCommand::List { json } => list(&home, json),
        QueueCommand::Set(args) => settings::set(&home, &args),
        QueueCommand::Pause => settings::pause(&home),
        QueueCommand::Resume => settings::resume(&home),
        QueueCommand::Wait => wait::run(&home),
        QueueCommand::Drop(args) => drop::run(&home, &args),
        QueueCommand::Retry(args) => retry::run(&home, args),
        QueueCommand::Merge(args) => merge::run(&home, &args),
    }
}

fn list(home: &Home, json: bool) -> anyhow::Result<ExitCode> {
    let overview = overview(home)?;
    let queue = overview.queue;
    if json {
        print(&[serde_json::to_string_pretty(&queue)?])?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut lines = queue.lines(width(), Utc::now());
    lines.extend(
        (!overview.supervisor.running && !queue.at_rest)
            .then(|| ipc::Error::NotRunning.to_string()),
    );
    print(&lines)?;
    Ok(ExitCode::SUCCESS)
}
