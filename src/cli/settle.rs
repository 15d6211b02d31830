//! `settle`, with which a test knows that the supervisor has seen what the test has done.

use std::process::ExitCode;

use super::supervisor;
use crate::platform::Home;
use crate::supervisor::ipc::protocol::Request;

/// Wait until the supervisor has observed a project anew, and has nothing under way for it
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    name: String,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let project = args.name.into();
    supervisor::ask(&Home::from_env()?, &Request::Settle { project })?;
    Ok(ExitCode::SUCCESS)
}
