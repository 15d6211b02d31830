//! `attach`

use std::io::{self, IsTerminal};
use std::process::{Command, ExitCode};

use anyhow::bail;

use super::{lead, output, projects, supervisor};
use crate::agents;
use crate::agents::tmux::Pane;
use crate::model::{Lead, LeadKind, Process, Refusal, State};
use crate::platform::{Home, launch, process};
use crate::supervisor::ipc::protocol::SocketRequest;

/// Bring a project's session into this terminal. A headless one is stopped and resumed here; if that ends a turn early, the project waits for your prompt
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog attach shop")]
pub struct Args {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    attach(&home, projects::find(&projects::world(&home)?, args.name)?)
}

pub fn is_at_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

pub fn attach(home: &Home, state: &State) -> anyhow::Result<ExitCode> {
    let name = &state.name;
    let lead = state.lead.as_ref().ok_or_else(|| {
        Refusal::unfit(format!("{name} has no session yet"))
            .hint("start one with `claude-watchdog run`")
    })?;
    if let Some(url) = lead.url() {
        bail!(
            Refusal::unfit(format!("{name}'s session is in a browser")).hint(format!("open {url}"))
        );
    }
    if !is_at_terminal() {
        bail!(
            Refusal::usage("attach needs a terminal")
                .hint("run it in one, with no pipe or redirection")
        );
    }
    match lead
        .process()
        .filter(|&running| lead.kind() == LeadKind::Terminal && process::is_alive(running))
    {
        Some(running) => Ok(launch::exec(&mut show(lead, running)?)?),
        None => {
            supervisor::ensure_running(home)?;
            let request = SocketRequest::Attach {
                project: name.clone(),
                env: process::own_environment(),
            };
            let how = lead::ask_how(home, &request)?;
            output::say(format!(
                "{name} opens in this terminal, and ends with it. To leave it at work, type /exit, and then run: {}",
                state.command_line("resume")
            ))?;
            lead::become_session(&how)
        }
    }
}

/// The command that shows a running session here.
fn show(lead: &Lead, running: Process) -> anyhow::Result<Command> {
    if let Some(viewer) = agents::interactive().viewer(lead, &process::own_environment())? {
        return Ok(viewer);
    }
    let pane = process::environment(running).and_then(|env| Pane::from_env(&env));
    let pane = pane.ok_or_else(|| {
        Refusal::unfit("the session is open outside tmux")
            .hint(format!("switch to the terminal of process {}", running.pid))
    })?;
    Ok(pane.attach_command())
}
