//! `adopt`

use std::process::ExitCode;

use anyhow::bail;

use super::output::warn;
use super::{projects, supervisor};
use crate::model::{Command, Lead, Refusal, State};
use crate::platform::{Home, process};
use crate::{agents, config};

/// Put an open Claude Code session under a project. One with no turn yet is left alone until you give it a task
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog adopt shop --pid 4242")]
pub struct Args {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
    /// The session's process, from `claude agents`; by default, the only one in the project's folder
    #[arg(long)]
    pid: Option<u32>,
    /// The page of a session on claude.ai/code
    #[arg(long, conflicts_with = "pid")]
    url: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let world = projects::world(&home)?;
    let state = projects::find_without_guessing(&world, args.name)?;
    let lead = match args.url {
        Some(url) => {
            let web = config::load_global(&home)
                .map_err(Refusal::usage)?
                .value
                .web;
            agents::interactive().web_lead(&url, &state.config.repo_path, &web)?
        }
        None => local(state, args.pid)?,
    };
    let session = lead.conversation.clone();
    supervisor::order(
        &home,
        &state.name,
        Command::Adopt {
            lead,
            invite: false,
        },
    )?;
    supervisor::confirm(
        &home,
        &format!("{} now drives session {session}.", state.name),
    )
}

fn local(state: &State, pid: Option<u32>) -> anyhow::Result<Lead> {
    let agent = agents::interactive();
    let config_dir = agent.config_dir(&process::own_environment())?;
    let folder = &state.config.repo_path;
    let place = folder.display();
    let mut sessions = agent.open_sessions(&config_dir);
    sessions.retain(|session| {
        pid.map_or_else(
            || session.folder.starts_with(folder),
            |pid| session.process.pid == pid,
        )
    });
    let session = match (&sessions[..], pid) {
        ([only], _) => only,
        ([], Some(pid)) => {
            let registry = agent.registry(&config_dir);
            bail!(
                Refusal::usage(format!(
                    "process {pid} is no Claude Code session in {}",
                    registry.display()
                ))
                .hint("`claude agents` lists those that are")
            );
        }
        ([], None) => {
            bail!(
                Refusal::usage(format!("no Claude Code session is open in {place}"))
                    .hint("start one there, or give --pid")
            );
        }
        _ => {
            let pids: Vec<_> = sessions
                .iter()
                .map(|session| session.process.pid.to_string())
                .collect();
            bail!(
                Refusal::usage(format!("several sessions are open in {place}"))
                    .hint(format!("give --pid with one of: {}", pids.join(", ")))
            );
        }
    };
    if !session.folder.starts_with(folder) {
        warn(format!(
            "the session is in {}, outside {place}; the check runs where the session is",
            session.folder.display()
        ))?;
    }
    let ended = || Refusal::unfit("that session has just ended").hint("start it again");
    Ok(agent.lead_of(session).ok_or_else(ended)?)
}
