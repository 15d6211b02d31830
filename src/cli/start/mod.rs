//! `start`

mod restarter;

use std::env;
use std::process::{Command, ExitCode};

use anyhow::bail;

use super::output::say;
use super::supervisor::replace_outdated;
use crate::config::Problem;
use crate::model::{Env, Refusal};
use crate::platform::{Home, launch};
use crate::supervisor::{ipc, reboot, serve};

/// Run the supervisor, and restart it if it crashes or hangs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog start\n  claude-watchdog start --background")]
pub struct Args {
    /// Be the supervisor itself, with nothing to restart it
    #[arg(long)]
    no_restart: bool,
    /// Decide and log, but perform nothing
    #[arg(long)]
    dry_run: bool,
    /// Return once it answers, and leave it running without a console
    #[arg(long, conflicts_with_all = ["no_restart", "dry_run"])]
    background: bool,
    /// Set a variable first, as a scheduled task cannot
    #[arg(long, hide = true, requires = "background", value_parser = assignment)]
    env: Vec<(String, String)>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if !args.env.is_empty() {
        let mut again = Command::new(env::current_exe()?);
        return Ok(launch::exec(
            again.args(["start", "--background"]).envs(args.env),
        )?);
    }
    let home = Home::from_env()?;
    if let Some(running) = ipc::supervisor(&home) {
        replace_outdated(&home)?;
        if ipc::supervisor(&home) != Some(running) {
            return Ok(ExitCode::SUCCESS);
        }
        let pid = Some(running.pid);
        bail!(ipc::Error::AlreadyRunning { pid });
    }
    reboot::offer_own_environment(&home);
    if args.background {
        ipc::ensure_running(&home, &Env::new())?;
        let output = home.output();
        say(format!(
            "The supervisor is running; its output is in {}.",
            output.display()
        ))?;
    } else if args.no_restart {
        launch::raise_open_file_limit();
        serve(home, args.dry_run).map_err(|error| match error.downcast::<Problem>() {
            Ok(bad_config) => Refusal::usage(bad_config).into(),
            Err(other) => other,
        })?;
    } else {
        return restarter::run(&home, args.dry_run);
    }
    Ok(ExitCode::SUCCESS)
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}
