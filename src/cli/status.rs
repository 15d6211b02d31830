//! `status`: every project at a glance.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::bail;
use chrono::Utc;

use super::output::{print, width};
use super::projects::{self, PATIENCE};
use super::{dashboard, supervisor};
use crate::model::Refusal;
use crate::platform::Home;
use crate::supervisor::ipc::protocol::SocketRequest;
use crate::supervisor::ipc::{self, Client};
use crate::views::{self, Overview, SupervisorView, TaskState, TaskView};

/// Show what each project is doing, those that need you first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog status --watch")]
pub struct Args {
    /// Also show the projects that finished earlier
    #[arg(long, short, conflicts_with = "watch")]
    all: bool,
    /// Print one JSON object, with every project
    #[arg(long, conflicts_with = "watch")]
    json: bool,
    /// Open the live dashboard
    #[arg(long, short)]
    watch: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    supervisor::replace_outdated(&home)?;
    if args.watch {
        if !io::stdout().is_terminal() {
            bail!(
                Refusal::usage("--watch needs a terminal")
                    .hint("for a stream, use `claude-watchdog events dump --follow`")
            );
        }
        dashboard::run(&home)?;
    } else if args.json {
        print(&[serde_json::to_string_pretty(&overview(&home)?)?])?;
    } else {
        let all = overview(&home)?;
        let now = Utc::now();
        let shown = if args.all { all } else { all.recent(now) };
        print(&views::status(&shown, width(), now))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// From the supervisor or, if it does not answer, from the log. Where work has landed, git has a say too.
pub(super) fn overview(home: &Home) -> anyhow::Result<Overview> {
    let asked = Client::connect(home)
        .and_then(|mut client| client.ask::<Overview>(&SocketRequest::Status, PATIENCE));
    let may_be_in_git =
        |task: &TaskView| task.commit.is_some() || task.state == TaskState::Cancelled;
    let supervisor = match asked {
        Ok(overview) if !overview.queue.tasks.iter().any(may_be_in_git) => return Ok(overview),
        Ok(overview) => overview.supervisor,
        Err(error) => {
            // A supervisor that is busy, or of another version, still runs.
            let running =
                ipc::supervisor(home).filter(|_| !matches!(error, ipc::Error::NotRunning));
            SupervisorView {
                running: running.is_some(),
                pid: running.map(|running| running.pid),
                trouble: None,
            }
        }
    };
    Ok(Overview {
        supervisor,
        ..Overview::of(&projects::world_as_in_git(home)?, None, Utc::now())
    })
}
