//! Starting and stopping, the login service, keys, and `doctor`.
#![cfg(unix)]

#[cfg(target_os = "linux")]
mod awake;
mod doctor;
mod key;
// Elsewhere the keyring and the service manager belong to the developer's real login session.
#[cfg(target_os = "linux")]
mod keyring;
#[cfg(target_os = "linux")]
mod service;
mod start;
mod upgrade;

use claude_watchdog::model::Process;
use claude_watchdog::platform::process;

use crate::support::{Sandbox, signal, wait_for};

/// Waits until the log shows the start of the `nth` supervisor, counted from 1.
fn supervisor(sandbox: &Sandbox, nth: usize) -> Process {
    let started = wait_for("a supervisor starts", || {
        sandbox
            .events_of("SupervisorStarted")
            .into_iter()
            .nth(nth - 1)
    });
    process::identify(started["data"]["pid"].as_u64().unwrap().try_into().unwrap()).unwrap()
}
