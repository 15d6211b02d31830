//! `lead`: turns this process into a project's Claude Code, on the supervisor's word.
//!
//! It runs in each tmux window that we open, so that the session's environment never has to
//! pass through a command line.

use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::{Context, bail};

use super::supervisor;
use crate::agents::Launch;
use crate::model::Refusal;
use crate::platform::{Home, block_on, launch, process};
use crate::supervisor::ipc::protocol::{SocketReply, SocketRequest};
use crate::supervisor::ipc::{Client, Error};

/// An offer outlasts a supervisor that is down for half a minute.
const TRIES: u32 = 150;
const RETRY_PAUSE: Duration = Duration::from_millis(200);
const SEND_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    home: PathBuf,
    name: String,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    offer(&Home::at(args.home), args.name)
}

pub fn offer(home: &Home, project: String) -> anyhow::Result<ExitCode> {
    let request = SocketRequest::Offer {
        project: project.into(),
        env: process::own_environment(),
    };
    let mut tries = 1..TRIES;
    loop {
        match ask_how(home, &request) {
            Err(error)
                if matches!(
                    error.downcast_ref(),
                    Some(Error::NotRunning | Error::HungUp)
                ) && tries.next().is_some() =>
            {
                thread::sleep(RETRY_PAUSE)
            }
            how => return become_session(&how?),
        }
    }
}

pub fn ask_how(home: &Home, request: &SocketRequest) -> anyhow::Result<Launch> {
    let mut client = Client::connect(home)?;
    client.send(request, SEND_TIMEOUT)?;
    // A check may have to finish first.
    let SocketReply::Launch(how) = supervisor::accepted(client.receive(None)?)? else {
        bail!(
            Refusal::unavailable("the supervisor did not say how to start the session")
                .hint("run `claude-watchdog stop` and try again")
        );
    };
    Ok(how)
}

pub fn become_session(how: &Launch) -> anyhow::Result<ExitCode> {
    if let Some(copy) = how.after {
        block_on(process::exited(copy))?;
    }
    launch::exec(&mut how.command())
        .with_context(|| format!("cannot start {}", how.program.display()))
}
