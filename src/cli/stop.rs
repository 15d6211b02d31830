//! `stop`

use std::io::{self, Write};
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};

use crate::model::{Process, Refusal};
use crate::platform::{Home, process};
use crate::supervisor::ipc::protocol::{Reply, Request};
use crate::supervisor::ipc::{self, Client, LockRole};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);
/// For a process that may be on its way out already.
const MOMENT: Duration = Duration::from_secs(1);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Stop the supervisor. Terminal sessions keep running
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog stop")]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    let outcome = if stop(&Home::from_env()?)? {
        "Stopped the supervisor."
    } else {
        "The supervisor is not running."
    };
    writeln!(io::stdout(), "{outcome}")?;
    Ok(ExitCode::SUCCESS)
}

/// Returns once it is gone, and says whether it was running.
pub(super) fn stop(home: &Home) -> anyhow::Result<bool> {
    stop_by(home, &Request::Stop)
}

/// The same, by this request.
pub(super) fn stop_by(home: &Home, request: &Request) -> anyhow::Result<bool> {
    let supervisor = ipc::supervisor(home);
    let restarter = LockRole::Restarter.holder(home);
    let agreed = ask(home, request)?;
    let patience = if agreed {
        SHUTDOWN_TIMEOUT
    } else {
        Duration::ZERO
    };
    // The restarter exits along with a supervisor that agreed. Any other it would replace.
    for leaving in [restarter, supervisor].into_iter().flatten() {
        see_out(leaving, patience)?;
    }
    Ok(agreed || supervisor.is_some() || restarter.is_some())
}

/// For the restarter, whose child may have had the same Ctrl-C.
pub(super) fn end_supervisor(home: &Home, supervisor: Process) -> anyhow::Result<()> {
    let agreed = ask(home, &Request::Stop).unwrap_or(false);
    see_out(supervisor, if agreed { SHUTDOWN_TIMEOUT } else { MOMENT })
}

/// Whether a supervisor has agreed to stop. One of another version may not understand.
fn ask(home: &Home, request: &Request) -> anyhow::Result<bool> {
    match Client::connect(home).and_then(|mut client| client.ask(request, ANSWER_TIMEOUT)) {
        Ok(Reply::Refused(reason)) => bail!(Refusal::forbidden(reason)),
        answer => Ok(answer.is_ok()),
    }
}

/// Gives it `patience` to exit by itself, then terminates it, then kills it.
pub(super) fn see_out(leaving: Process, patience: Duration) -> anyhow::Result<()> {
    if exits_within(leaving, patience) {
        return Ok(());
    }
    process::terminate(leaving)?;
    if exits_within(leaving, SHUTDOWN_TIMEOUT) {
        return Ok(());
    }
    process::kill(leaving)?;
    ensure!(
        exits_within(leaving, SHUTDOWN_TIMEOUT),
        Refusal::unavailable(format!(
            "process {} does not end even when killed",
            leaving.pid
        ))
        .hint("look for a disk that does not respond")
    );
    Ok(())
}

fn exits_within(leaving: Process, limit: Duration) -> bool {
    let began = Instant::now();
    while process::is_alive(leaving) {
        if began.elapsed() >= limit {
            return false;
        }
        thread::sleep(POLL_INTERVAL);
    }
    true
}
