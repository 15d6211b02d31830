//! `pause`, `resume`, `cancel` and `guard`: orders that need no word to a session, and so work with
//! the supervisor down.

use std::io::{self, Write};
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use chrono::Utc;

use super::follow::EventFeed;
use super::{projects, supervisor};
use crate::model::{Command, Event, State};
use crate::platform::Home;
use crate::supervisor::ipc;
use crate::supervisor::ipc::protocol::SocketRequest;

/// Longer than a turn is given to end before its process is.
const TURN_PATIENCE: Duration = Duration::from_secs(30);
const TURN_POLL: Duration = Duration::from_millis(100);

/// Stop sending instructions to a project's session. A running turn goes on to its end, or to its budget. What you `send` is delivered, and the pause stands
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog pause shop")]
pub struct PauseArgs {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
    /// End the running turn too
    #[arg(long)]
    now: bool,
}

pub fn pause(args: PauseArgs) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let world = projects::world(&home)?;
    let preferences = [projects::is_unfinished, projects::has_work];
    let state = projects::find_preferring(&world, args.name, &preferences)?;
    let name = &state.name;
    let turn = if args.now {
        supervisor::order(&home, name, Command::PauseNow)?;
        if await_rest(&home, name)? {
            "has been ended"
        } else {
            "is being ended"
        }
    } else {
        supervisor::order(&home, name, Command::Pause)?;
        "runs to its end"
    };
    writeln!(
        io::stdout(),
        "{name} is paused. A turn in progress {turn}. To go on: {}",
        state.command_line("resume")
    )?;
    Ok(ExitCode::SUCCESS)
}

/// Returns whether its turn has ended by now, as both the agent and the log have it.
fn await_rest(home: &Home, name: &str) -> anyhow::Result<bool> {
    let deadline = Instant::now() + turn_patience(home);
    let is_at_work = |state: &State| {
        state.live_run().is_some_and(|run| run.turn.is_running()) || projects::is_in_turn(state)
    };
    while is_at_work(projects::find(&projects::world(home)?, Some(name.into()))?) {
        if Instant::now() >= deadline {
            return Ok(false);
        }
        thread::sleep(TURN_POLL);
    }
    Ok(true)
}

/// Only a supervisor ends a turn.
fn turn_patience(home: &Home) -> Duration {
    ipc::supervisor(home).map_or(Duration::ZERO, |_| TURN_PATIENCE)
}

/// Go on with a paused project, with fresh counters
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog resume shop")]
pub struct ResumeArgs {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
    /// Go on with this check, in place of the one that could not start, or else the phase's own, or else the project's
    #[arg(long, value_name = "CMD")]
    verify: Option<String>,
}

pub fn resume(args: ResumeArgs) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let name = projects::pick(&home, args.name)?;
    supervisor::order(
        &home,
        &name,
        args.verify.map_or(Command::Resume, Command::CorrectCheck),
    )?;
    let words = match projects::wait_in_queue(&projects::world(&home)?, &name) {
        Some(reason) => format!("{name} is resumed, and waits in the queue: {reason}."),
        None => format!("{name} goes on."),
    };
    supervisor::confirm(&home, &words)
}

/// End a run, and the turn that it is in. Its files stay as they are
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog cancel shop")]
pub struct CancelArgs {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
}

pub fn cancel(args: CancelArgs) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let name = projects::pick(&home, args.name)?;
    let when = if end_run(&home, &name)? {
        ""
    } else {
        ", once its turn has ended"
    };
    supervisor::confirm(&home, &format!("{name} is cancelled{when}."))
}

/// Returns whether the run has ended by now.
pub fn end_run(home: &Home, name: &str) -> anyhow::Result<bool> {
    let mut events = EventFeed::from_now(home)?;
    supervisor::order(home, name, Command::Cancel)?;
    let patience = turn_patience(home);
    while let Some(record) = events.next(name, patience)? {
        if matches!(record.event, Event::RunCompleted { .. }) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Recover every local Claude Code session from errors and limits. It does nothing more
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog guard on")]
pub struct GuardArgs {
    switch: Switch,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Switch {
    On,
    Off,
}

pub fn guard(args: GuardArgs) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let on = args.switch == Switch::On;
    supervisor::ask_or_record(&home, &SocketRequest::Guard { on }, async |log| {
        log.journal
            .append(None, Utc::now(), vec![Event::GuardSet { on }])
            .await?;
        for guard in log.journal.world().unwanted_guards() {
            log.obey(&guard, Command::Unregister).await?;
        }
        Ok(supervisor::Warning(None))
    })?
    .print()?;
    supervisor::confirm(
        &home,
        if on {
            "The guard is on, for every session that has the hooks of `claude-watchdog install`."
        } else {
            "The guard is off."
        },
    )
}
