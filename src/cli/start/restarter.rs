//! Runs the supervisor as a child process, and replaces one that crashes or stops answering.
//!
//! Silence is counted in unanswered pings, not in time, so a machine that slept loses no supervisor.

use std::convert::Infallible;
use std::pin::pin;
use std::process::{ExitCode, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use tokio::process::{Child, Command};
use tokio::time::sleep;

use crate::cli::{projects, stop};
use crate::model::config::LogLevel;
use crate::platform::{Home, OwnProgram, block_on, process, service, spawn_blocking};
use crate::supervisor::ipc::{self, LockRole, RoleLock};
use crate::supervisor::order_to_stop;

const PING_INTERVAL: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_MISSED_PINGS: u32 = 4;
/// Until it serves, a supervisor may be repairing the log.
const START_LIMIT: Duration = Duration::from_secs(15 * 60);
const START_POLL_INTERVAL: Duration = Duration::from_millis(50);

pub fn run(home: &Home, dry_run: bool) -> anyhow::Result<ExitCode> {
    crate::views::logs::console(LogLevel::Info);
    let _lock = RoleLock::acquire(home, LockRole::Restarter)?;
    let mut restarter = Restarter {
        home,
        program: OwnProgram::find()?,
        dry_run,
        child: None,
        has_served: false,
    };
    block_on(restarter.run_until_signal())?
}

struct Restarter<'a> {
    home: &'a Home,
    program: OwnProgram,
    dry_run: bool,
    child: Option<Child>,
    /// Whether any supervisor that we started has begun to serve.
    has_served: bool,
}

impl Restarter<'_> {
    async fn run_until_signal(&mut self) -> anyhow::Result<ExitCode> {
        let home = self.home;
        tokio::select! {
            // Ctrl-C reaches the child too, whose death by it is no crash.
            biased;
            signal = order_to_stop(|| projects::world(home).unwrap_or_default().into())? => signal?,
            code = self.keep_running() => return code,
            never = keep_house(home) => match never {},
        }
        if let Some(child) = self
            .child
            .as_ref()
            .and_then(Child::id)
            .and_then(process::identify)
        {
            stop::end_supervisor(home, child)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn keep_running(&mut self) -> anyhow::Result<ExitCode> {
        let mut back_off = BackOff::default();
        loop {
            let began = Instant::now();
            let trouble = match self.run_once().await {
                Ok(status) if status.success() => return Ok(ExitCode::SUCCESS),
                // A supervisor that fails before it serves has printed why, such as a bad
                // config. Another would fail too, so its exit code becomes ours.
                Ok(status)
                    if !self.has_served
                        && let Some(code @ (1 | 2)) = status.code() =>
                {
                    return Ok(ExitCode::from(code as u8));
                }
                Ok(status) => format!("the supervisor ended ({status})"),
                Err(error) => format!("{error:#}"),
            };
            let delay = back_off.after(began.elapsed());
            tracing::warn!("{trouble}; starting another in {delay:?}");
            sleep(delay).await;
            if let Some(other) = ipc::supervisor(self.home) {
                let pid = Some(other.pid);
                bail!(ipc::Error::AlreadyRunning { pid });
            }
        }
    }

    async fn run_once(&mut self) -> anyhow::Result<ExitStatus> {
        let mut command = Command::new(self.program.path());
        command
            .args(["start", "--no-restart"])
            .args(self.dry_run.then_some("--dry-run"));
        for name in service::MANAGER_VARIABLES {
            command.env_remove(name);
        }
        let child = self
            .child
            .insert(command.spawn().context("cannot run the supervisor")?);
        let silence = pin!(async {
            if begins_to_serve(self.home).await {
                self.has_served = true;
                service::report_ready();
                while answers(self.home).await {
                    sleep(PING_INTERVAL).await;
                }
            }
        });
        tokio::select! {
            status = child.wait() => Ok(status?),
            () = silence => {
                child.kill().await.context("cannot kill the silent supervisor")?;
                bail!("the supervisor stopped answering and was killed")
            }
        }
    }
}

/// A ping cannot tell this: a supervisor may serve others, and hang before it has answered ours.
async fn begins_to_serve(home: &Home) -> bool {
    let began = Instant::now();
    while !LockRole::Serving.is_held(home) {
        if began.elapsed() > START_LIMIT {
            return false;
        }
        sleep(START_POLL_INTERVAL).await;
    }
    true
}

async fn answers(home: &Home) -> bool {
    for _ in 0..MAX_MISSED_PINGS {
        // A supervisor that is shutting down refuses pings at once. Each miss takes the whole
        // timeout, so that it is not killed meanwhile.
        let turn = sleep(PING_TIMEOUT);
        if ping(home).await {
            return true;
        }
        turn.await;
    }
    false
}

async fn ping(home: &Home) -> bool {
    let home = home.clone();
    matches!(
        spawn_blocking(move || ipc::ping(&home, PING_TIMEOUT)).await,
        Ok(Ok(()))
    )
}

async fn keep_house(home: &Home) -> Infallible {
    loop {
        service::report_alive();
        if let Err(error) = home.trim_output() {
            tracing::debug!("cannot trim {}: {error}", home.output().display());
        }
        sleep(service::HEARTBEAT_INTERVAL).await;
    }
}

#[derive(Default)]
struct BackOff {
    last: Duration,
}

impl BackOff {
    const SHORTEST: Duration = Duration::from_secs(1);
    const LONGEST: Duration = Duration::from_secs(60);
    /// A supervisor that lasted this long was not failing for the same reason as the one before.
    const HEALTHY: Duration = Duration::from_secs(5 * 60);

    fn after(&mut self, lifetime: Duration) -> Duration {
        let doubled = if lifetime < Self::HEALTHY {
            self.last * 2
        } else {
            Duration::ZERO
        };
        self.last = doubled.clamp(Self::SHORTEST, Self::LONGEST);
        self.last
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_a_minute_and_a_healthy_run_resets_it() {
        let mut back_off = BackOff::default();
        let lifetimes = [0, 0, 9, 0, 0, 0, 0, 0, 300, 0].map(Duration::from_secs);
        let waits = lifetimes.map(|lifetime| back_off.after(lifetime).as_secs());
        assert_eq!(waits, [1, 2, 4, 8, 16, 32, 60, 60, 1, 2]);
    }
}
