//! Runs a project's check.
//!
//! Invariant: no check outlives its purpose. All of its processes are killed when its shell exits,
//! when it times out, when its future is dropped, and at the first start after a crash.

mod note;
mod tail;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::{error::Elapsed, timeout};

use self::note::Note;
pub use self::note::end_survivors;
use self::tail::Tail;
use crate::model::config::duration;
use crate::model::{CheckOutcome, Env};
use crate::platform::Home;
use crate::platform::keyring::Key;
use crate::platform::shell::{self, Shell};

/// A project runs one check at a time, so one waits only behind this many other projects.
const MAX_RUNNING: usize = 64;
/// A daemon that left the check's group may hold its output open for ever.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Check {
    /// A line for the system's shell.
    pub command: String,
    pub folder: PathBuf,
    pub env: Env,
    pub timeout: Duration,
}

#[derive(Clone)]
pub struct Pool {
    home: Home,
    slots: Arc<Semaphore>,
}

impl Pool {
    pub fn new(home: &Home) -> Self {
        Self {
            home: home.clone(),
            slots: Arc::new(Semaphore::new(MAX_RUNNING)),
        }
    }

    /// The check's timeout starts when it does. Drop the future to cancel it.
    pub async fn run(&self, mut check: Check) -> CheckOutcome {
        let _slot = self.slots.acquire().await;
        let note = Note::new(&self.home);
        note.mark(&mut check.env);
        // The check runs code that the agent wrote.
        check.env.remove(Key::Api.variable());
        match execute(&check, &note).await {
            Ok((ending, output)) => outcome(check, ending, output),
            Err(error) => CheckOutcome::CannotStart {
                reason: format!("cannot run a shell in {}: {error}", check.folder.display()),
                command: check.command,
            },
        }
    }
}

async fn execute(check: &Check, note: &Note) -> io::Result<(Result<ExitStatus, Elapsed>, String)> {
    let (shell, output) = Shell::spawn(&check.command, &check.folder, &check.env)?;
    if let Some(leader) = shell.leader() {
        note.write(leader).await;
    }
    let mut tail = Tail::default();
    let ending = {
        let mut running = Box::pin(timeout(check.timeout, shell.finish()));
        let mut reading = Box::pin(tail.read_all(output));
        tokio::select! {
            () = &mut reading => running.await,
            ending = &mut running => {
                drop(running);
                let _ = timeout(DRAIN_TIMEOUT, reading).await;
                ending
            }
        }
    };
    let ending = match ending {
        Ok(status) => Ok(status?),
        Err(elapsed) => Err(elapsed),
    };
    Ok((ending, tail.useful_end()))
}

fn outcome(check: Check, ending: Result<ExitStatus, Elapsed>, output: String) -> CheckOutcome {
    let Check {
        command, timeout, ..
    } = check;
    let verdict = match ending {
        Ok(status) if status.success() => return CheckOutcome::Passed,
        Ok(status) if shell::could_not_start(status, &output) => {
            return CheckOutcome::CannotStart {
                command,
                reason: output,
            };
        }
        Ok(status) => status.to_string(),
        Err(_) => format!("timed out after {}", duration::spell(timeout)),
    };
    let output = format!("{output}\n[{verdict}]")
        .trim_start_matches('\n')
        .to_owned();
    CheckOutcome::Failed { command, output }
}
