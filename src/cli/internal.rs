//! Hidden commands, which only our own processes and tests call.

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread::sleep;
use std::time::Duration;

use super::supervisor;
use crate::agents::scripted::{self, SCRIPT_VARIABLE};
use crate::journal;
use crate::model::Refusal;
use crate::platform::{Home, keeper, process, release_free_memory};
use crate::supervisor::ipc::protocol::SocketRequest;

const POLL: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct KeepEnvironmentArgs {
    home: PathBuf,
    digest: String,
}

/// Sleeps, so that its environment lasts for as long as a task or a session needs it.
pub fn keep_environment(
    KeepEnvironmentArgs { home, digest }: KeepEnvironmentArgs,
) -> anyhow::Result<ExitCode> {
    let home = Home::at(home);

    let mut needed_at = None;
    loop {
        sleep(POLL);
        if keeper::holder(&home, &digest) != process::current() {
            return Ok(ExitCode::SUCCESS);
        }
        let head = journal::head(&home).ok();
        if head == needed_at {
            continue;
        }
        let is_needed =
            journal::read_world(&home).map_or(true, |world| world.needs_keeper(&digest));
        release_free_memory();
        if is_needed {
            needed_at = head;
        } else if keeper::dismiss(&home, &digest)? {
            return Ok(ExitCode::SUCCESS);
        }
    }
}

#[derive(clap::Args)]
pub struct ScriptedAgentArgs {
    /// The arguments that Claude Code would be given
    #[arg(last = true)]
    arguments: Vec<String>,
}

/// Plays a script in the role of Claude Code, for `demo` and the tests.
pub fn scripted_agent(args: ScriptedAgentArgs) -> anyhow::Result<ExitCode> {
    let script = env::var_os(SCRIPT_VARIABLE).ok_or_else(|| {
        Refusal::usage("there is no script").hint(format!("set {SCRIPT_VARIABLE} to its file"))
    })?;
    scripted::run(Path::new(&script), &args.arguments)?;
    Ok(ExitCode::SUCCESS)
}

/// Wait until the supervisor has observed a project anew, and has nothing under way for it
#[derive(clap::Args)]
#[command(hide = true)]
pub struct SettleArgs {
    name: String,
}

pub fn settle(args: SettleArgs) -> anyhow::Result<ExitCode> {
    let project = args.name.into();
    supervisor::ask(&Home::from_env()?, &SocketRequest::Settle { project })?;
    Ok(ExitCode::SUCCESS)
}
