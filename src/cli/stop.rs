//! `stop`

use std::io::{self, Write};
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};

use crate::model::{Process, Refusal};
use crate::platform::{Home, process};
use crate::supervisor::ipc::protocol::{SocketReply, SocketRequest};
use crate::supervisor::ipc::{self, Client, LockRole};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);
/// For a process that may be on its way out already.
const MOMENT: Duration = Duration::from_secs(1);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Stop the supervisor. Terminal sessions keep running; a headless one finishes its turn, and is resumed at the next start
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog stop")]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    let outcome = if stop(&Home::from_env()?, &SocketRequest::Stop)? {
        "Stopped the supervisor."
    } else {
        "The supervisor is not running."
    };
    writeln!(io::stdout(), "{outcome}")?;
    Ok(ExitCode::SUCCESS)
}

/// Returns once the supervisor is gone, and says whether it was running.
pub(super) fn stop(home: &Home, request: &SocketRequest) -> anyhow::Result<bool> {
    let supervisor = ipc::supervisor(home);
    let restarter = LockRole::Restarter.holder(home);
    let agreed = ask(home, request)?;
    let patience = if agreed {
        SHUTDOWN_TIMEOUT
    } else {
        Duration::ZERO
    };
    // The restarter would replace a supervisor that we terminate, so it goes first. If the
    // supervisor agreed to stop, the restarter exits by itself.
    for leaving in [restarter, supervisor].into_iter().flatten() {
        see_out(leaving, patience)?;
    }
    Ok(agreed || supervisor.is_some() || restarter.is_some())
}

/// Ends the restarter's child. That may have had the same Ctrl-C, and be on its way out already.
pub(super) fn end_supervisor(home: &Home, supervisor: Process) -> anyhow::Result<()> {
    let agreed = ask(home, &SocketRequest::Stop).unwrap_or(false);
    see_out(supervisor, if agreed { SHUTDOWN_TIMEOUT } else { MOMENT })
}

/// Whether a supervisor has agreed to stop. One of another version may not understand.
fn ask(home: &Home, request: &SocketRequest) -> anyhow::Result<bool> {
    match Client::connect(home).and_then(|mut client| client.ask(request, ANSWER_TIMEOUT)) {
        Ok(SocketReply::Refused(reason)) => bail!(Refusal::forbidden(reason)),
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
