//! Runs a project's check.
//!
//! Invariant: no check outlives its purpose. All of its processes are killed when its shell exits,
//! when it times out, when its future is dropped, and at the first start after a crash. A set-up
//! is ended in the same way unless it succeeds, since what it starts then serves its worktree.

mod denial;
mod note;
mod places;
mod reach;
mod results;
mod tail;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use futures_util::future::FusedFuture;
use tokio::sync::Semaphore;
use tokio::time::error::Elapsed;
use tokio::time::timeout;

use self::note::CheckNote;
pub use self::note::end_survivors;
pub use self::places::SourceLine;
pub use self::reach::Bounds;
use self::tail::OutputTail;
use crate::model::config::{ProjectConfig, duration};
use crate::model::proof::assessment::Trial;
use crate::model::proof::{CheckOutcome, CheckSummary, TestResults};
use crate::model::{Env, text};
use crate::platform::confinement::{Confinement, Reach};
use crate::platform::keyring::Credential;
use crate::platform::shell::{self, Shell, ShellJob};
use crate::platform::{CheckMark, Home, spawn_blocking};

/// A project runs one check at a time, so one waits only behind this many other projects.
const MAX_RUNNING: usize = 64;
/// A daemon that left the check's group may hold its output open for ever.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);

const NAMED_FAILURES: usize = 20;
const PASSING_END_BYTES: usize = 600;

/// How a check's shell ended: by itself, or at its timeout.
type ShellEnd = Result<ExitStatus, Elapsed>;

/// One command of a check, with where and for how long it may run.
pub struct Check {
    /// A line for the system's shell.
    pub command: String,
    pub folder: PathBuf,
    pub env: Env,
    pub timeout: Duration,
    /// Without them it is not confined.
    pub bounds: Option<Bounds>,
    pub is_set_up: bool,
}

/// What came of a check.
#[derive(Debug, Default)]
pub struct Ran {
    pub outcome: CheckOutcome,
    pub results: TestResults,
    /// Where the output of a failure points.
    pub places: BTreeSet<SourceLine>,
    pub has_timed_out: bool,
    /// The last lines of a check that passed.
    pub end: String,
    pub was_unconfined: bool,
    /// What confinement kept from a check that failed, if its output tells.
    pub denied: Option<PathBuf>,
}

impl Ran {
    pub fn cannot_start(command: String, reason: String) -> Self {
        let outcome = CheckOutcome::CannotStart {
            command,
            reason,
            lacks_script: false,
        };
        Self {
            outcome,
            ..Self::default()
        }
    }

    /// A check that confinement broke says nothing of the files, like one that could not start.
    #[must_use]
    pub fn unless_denied(self) -> Self {
        match (&self.outcome, &self.denied) {
            (CheckOutcome::Failed { command, .. }, Some(path)) => {
                Self::cannot_start(command.clone(), denial::explain(path))
            }
            _ => self,
        }
    }

    pub fn trial(&self) -> Trial {
        let mut results = self.results.clone();
        let complaint = match &self.outcome {
            CheckOutcome::Passed => "",
            CheckOutcome::Failed { output, .. } => places::telling_line(output),
            CheckOutcome::CannotStart { .. } => {
                results.lacks_runner = true;
                "it cannot start"
            }
        };
        Trial {
            passed: self.outcome == CheckOutcome::Passed,
            results,
            unloadable: Vec::new(),
            complaint: complaint.into(),
        }
    }

    pub fn summary(&self) -> CheckSummary {
        let failing = self.results.failing().chain(&self.results.unloaded);
        CheckSummary {
            counts: self.results.counts,
            failing: failing.take(NAMED_FAILURES).cloned().collect(),
            end: self.end.clone(),
            was_unconfined: self.was_unconfined,
        }
    }
}

/// Runs the checks of all projects, and bounds how many run at once.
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

    /// Runs `worktree.setup`, if there is one. Only files that no session has touched need no `bounds`.
    /// The error is the end of its output.
    pub async fn set_up(
        &self,
        bounds: Option<Bounds>,
        config: &ProjectConfig,
        folder: &Path,
        mut env: Env,
    ) -> Result<(), String> {
        let Some(command) = config.worktree.setup.clone() else {
            return Ok(());
        };
        env.insert(
            "WATCHDOG_CHECKOUT".into(),
            config.repo_path.to_string_lossy().into(),
        );
        let check = Check {
            command,
            folder: folder.into(),
            env,
            timeout: config.verify_timeout,
            bounds,
            is_set_up: true,
        };
        match self.run(check).await.outcome {
            CheckOutcome::Passed => Ok(()),
            CheckOutcome::Failed { command, output }
            | CheckOutcome::CannotStart {
                command,
                reason: output,
                ..
            } => Err(format!("{command}\n{output}")),
        }
    }

    /// The check's timeout starts when it does. Drop the future to cancel it.
    pub async fn run(&self, mut check: Check) -> Ran {
        let _slot = self.slots.acquire().await;
        let mut note = CheckNote::new(&self.home);
        note.mark(&mut check.env);
        // The check runs code that the agent wrote, which must not see our API key.
        check.env.remove(Credential::Api.variable());
        let began = SystemTime::now();
        let command = check.command.clone();
        let (reach, confinement) = match self.confine(&check).await {
            Ok(confined) => confined.unzip(),
            Err(error) => {
                let remedy = "set confinement.enabled to false to do without";
                let reason = format!("it cannot be confined: {error}; {remedy}");
                return Ran::cannot_start(command, reason);
            }
        };
        let job = ShellJob {
            line: &check.command,
            folder: &check.folder,
            env: &check.env,
            mark: CheckMark::of(&self.home),
            confinement,
            may_outlive_us: check.is_set_up,
        };
        match execute(job, check.timeout, &mut note).await {
            Ok((ending, output)) => {
                spawn_blocking(move || read(check, reach, began, ending, output))
                    .await
                    .unwrap_or_else(|panic| Ran::cannot_start(command, panic.to_string()))
            }
            Err(error) => {
                let folder = check.folder.display();
                Ran::cannot_start(command, format!("cannot run a shell in {folder}: {error}"))
            }
        }
    }

    async fn confine(&self, check: &Check) -> io::Result<Option<(Reach, Confinement)>> {
        let Some(bounds) = check.bounds.clone() else {
            return Ok(None);
        };
        let folder = check.folder.clone();
        let env = check.env.clone();
        let home = self.home.clone();
        let prepare = move || {
            let reach = bounds.reach(&folder, &env, &home);
            Confinement::to(&reach).map(|confinement| Some((reach, confinement)))
        };
        spawn_blocking(prepare).await?
    }
}

fn read(
    check: Check,
    reach: Option<Reach>,
    began: SystemTime,
    ending: ShellEnd,
    mut output: OutputTail,
) -> Ran {
    let mut results = results::read(output.lines(), &check.command, &check.folder, began);
    // A check that passes has done without the program that it lacks.
    results.lacks_runner &= !ending.as_ref().is_ok_and(ExitStatus::success);
    let has_passed = ending.as_ref().is_ok_and(ExitStatus::success) && !results.has_failures();
    let places = if has_passed {
        BTreeSet::new()
    } else {
        places::read(output.lines())
    };
    let has_failed = !ending.as_ref().is_ok_and(ExitStatus::success);
    let denied = reach.as_ref().filter(|_| has_failed).and_then(|reach| {
        let lines = Vec::from_iter(output.lines().filter(|line| !line.is_empty()));
        denial::find(&lines, &check.folder, reach)
    });
    let mut output = output.useful_end();
    output.extend(
        denied
            .iter()
            .map(|path| format!("\n[{}]", denial::explain(path))),
    );
    let has_timed_out = ending.is_err();
    let end = text::last_lines(&output, PASSING_END_BYTES).to_owned();
    let outcome = outcome(check, ending, output);
    Ran {
        end: if outcome == CheckOutcome::Passed {
            end
        } else {
            String::new()
        },
        outcome,
        results,
        places,
        has_timed_out,
        was_unconfined: reach.is_none(),
        denied,
    }
}

async fn execute(
    job: ShellJob<'_>,
    limit: Duration,
    note: &mut CheckNote,
) -> io::Result<(ShellEnd, OutputTail)> {
    let may_outlive_us = job.may_outlive_us;
    note.write(None).await;
    let (mut shell, output) = Shell::spawn(job).await?;
    note.write(shell.leader()).await;
    let mut tail = OutputTail::default();
    let mut reading = Box::pin(tail.read_all(output).fuse());
    let ending = {
        let mut running = Box::pin(timeout(limit, shell.wait()));
        tokio::select! {
            () = &mut reading => running.await,
            ending = &mut running => ending,
        }
    };
    if may_outlive_us && matches!(ending, Ok(Ok(status)) if status.success()) {
        drop(reading);
        shell.release().await?;
        note.release();
    } else {
        drop(shell);
        if !reading.is_terminated() {
            let _ = timeout(DRAIN_TIMEOUT, &mut reading).await;
        }
        drop(reading);
    }
    let ending = match ending {
        Ok(status) => Ok(status?),
        Err(elapsed) => Err(elapsed),
    };
    Ok((ending, tail))
}

fn outcome(check: Check, ending: ShellEnd, output: String) -> CheckOutcome {
    let command = check.command;
    let verdict = match ending {
        Ok(status) if status.success() => return CheckOutcome::Passed,
        Ok(status)
            if shell::could_not_start(&command, &check.folder, &check.env, status, &output) =>
        {
            return CheckOutcome::CannotStart {
                command,
                lacks_script: lacks_script(&output),
                reason: output,
            };
        }
        Ok(status) => status.to_string(),
        Err(_) => format!("timed out after {}", duration::spell(check.timeout)),
    };
    CheckOutcome::failed(command, &output, &verdict)
}

/// Whether a shell's complaint is of a missing file with a relative path.
fn lacks_script(complaint: &str) -> bool {
    complaint
        .lines()
        .any(|line| line.ends_with("No such file or directory") && !line.contains(": /"))
}
