//! `adopt`

use std::io::{self, Write};
use std::process::ExitCode;

use super::exit::usage;
use super::{configs, projects, supervisor};
use crate::agents::claude::{registry, session};
use crate::config;
use crate::model::text::inert;
use crate::model::{Command, Lead, State};
use crate::platform::Home;

/// Put a Claude Code session that is already open under a project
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
            let web = config::load_global(&home).map_err(usage)?.value.web;
            session::web::lead_at(&url, &state.config.repo_path, &web).map_err(usage)?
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
    let config = configs::claude_dir()?;
    let folder = &state.config.repo_path;
    let mut sessions = registry::live(&config);
    sessions.retain(|(process, entry)| {
        pid.map_or_else(|| entry.cwd.starts_with(folder), |pid| process.pid == pid)
    });
    let (process, entry) = match (&sessions[..], pid) {
        ([only], _) => only,
        ([], Some(pid)) => {
            let registry = config.sessions();
            return Err(usage(format!(
                "process {pid} is no Claude Code session in {}; `claude agents` lists those that are",
                registry.display()
            )));
        }
        ([], None) => {
            return Err(usage(format!(
                "no Claude Code session is open in {}; start one there, or give --pid",
                inert(&folder.to_string_lossy())
            )));
        }
        _ => {
            let pids: Vec<_> = sessions
                .iter()
                .map(|(process, _)| process.pid.to_string())
                .collect();
            return Err(usage(format!(
                "several sessions are open in {}; give --pid with one of: {}",
                inert(&folder.to_string_lossy()),
                pids.join(", ")
            )));
        }
    };
    if !entry.cwd.starts_with(folder) {
        writeln!(
            io::stderr(),
            "warning: the session is in {}, outside {}; the check runs where the session is",
            inert(&entry.cwd.to_string_lossy()),
            inert(&folder.to_string_lossy())
        )?;
    }
    Ok(session::lead_of(&config, *process, entry))
}
