//! How a command reaches a supervisor of this version, or the log when none runs.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::bail;

use super::output::{say, warn};
use super::{projects, stop};
use crate::model::{Command, Env, LeadKind, Order, ProjectName, Refusal, Surroundings};
use crate::platform::{Home, block_on, keeper, process};
use crate::supervisor::ipc::protocol::{NewProject, NewTask, SocketReply, SocketRequest};
use crate::supervisor::ipc::{self, Client, build};
use crate::supervisor::{OpenLog, reboot};
use crate::{agents, config, workspace};

const PING_TIMEOUT: Duration = Duration::from_secs(2);
/// Long enough for a supervisor that is repairing its log.
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);

/// A supervisor that is killed and started again by hand is back within this.
const RESTART_PATIENCE: Duration = Duration::from_secs(15);

/// Since when a command that waits for work has found no supervisor.
#[derive(Default)]
pub struct Absence(Option<Instant>);

impl Absence {
    pub fn note(&mut self, is_there: bool) {
        self.0 = (!is_there).then(|| self.0.unwrap_or_else(Instant::now));
    }

    pub fn is_too_long(&self) -> bool {
        self.0
            .is_some_and(|since| since.elapsed() > RESTART_PATIENCE)
    }
}

/// What a person must be told of a command that was obeyed.
#[must_use]
pub struct Warning(pub Option<String>);

impl Warning {
    pub fn print(self) -> io::Result<()> {
        self.0.map_or(Ok(()), warn)
    }

    /// For a command whose standard error nobody sees.
    pub fn added_to(self, message: &str) -> String {
        match self.0 {
            Some(text) => format!("{message} Warning: {text}."),
            None => message.into(),
        }
    }
}

/// A refusal is an error.
pub fn ask(home: &Home, request: &SocketRequest) -> anyhow::Result<SocketReply> {
    let (reply, warning) = exchange(home, request)?;
    warning.print()?;
    Ok(reply)
}

fn exchange(home: &Home, request: &SocketRequest) -> anyhow::Result<(SocketReply, Warning)> {
    replace_outdated(home)?;
    let mut client = Client::connect(home)?;
    let (reply, warning) = match client.ask(request, REPLY_TIMEOUT)? {
        SocketReply::Warning(text) => (client.receive(Some(REPLY_TIMEOUT))?, Some(text)),
        reply => (reply, None),
    };
    Ok((accepted(reply)?, Warning(warning)))
}

/// Returns the new project's name.
pub fn create(home: &Home, new: NewProject) -> anyhow::Result<(ProjectName, Warning)> {
    match exchange(home, &SocketRequest::Create(new.into()))? {
        (SocketReply::Created(name), warning) => Ok((name, warning)),
        _ => bail!(other_version()),
    }
}

/// Returns the names of the new tasks.
pub fn enqueue(home: &Home, tasks: Vec<NewTask>, env: Env) -> anyhow::Result<Vec<ProjectName>> {
    match ask(home, &SocketRequest::Enqueue { tasks, env })? {
        SocketReply::Enqueued(names) => Ok(names),
        _ => bail!(other_version()),
    }
}

fn other_version() -> Refusal {
    Refusal::unavailable("the supervisor is of another version")
        .hint("run `claude-watchdog stop` and try again")
}

pub fn accepted(reply: SocketReply) -> anyhow::Result<SocketReply> {
    match reply {
        SocketReply::Refused(why) => bail!(Refusal::unfit(why)),
        reply => Ok(reply),
    }
}

/// Gives a project a command, whether or not the supervisor runs.
pub fn order(home: &Home, name: &str, command: Command) -> anyhow::Result<()> {
    Ok(order_silently(home, name, command)?.print()?)
}

/// The same, for a caller that shows the warning itself.
pub fn order_silently(home: &Home, name: &str, command: Command) -> anyhow::Result<Warning> {
    let request = SocketRequest::Command {
        project: name.into(),
        command: command.clone().into(),
        env: None,
    };
    ask_or_record(home, &request, async |log| {
        let callers = process::current().map(process::lineage).unwrap_or_default();
        let around = Surroundings {
            callers: &callers,
            launched: &[],
            share_checkout: &workspace::share_checkout,
        };
        let orders = log.journal.world().route(&name.into(), command, &around);
        let mut warning = None;
        for Order { project, command } in orders? {
            warning = log.obey(&project, command).await?.or(warning);
        }
        Ok(Warning(warning))
    })
}

/// Asks the supervisor. If that is down, has `record` write to the log instead.
pub fn ask_or_record(
    home: &Home,
    request: &SocketRequest,
    record: impl AsyncFnOnce(&OpenLog) -> anyhow::Result<Warning>,
) -> anyhow::Result<Warning> {
    let ask = || exchange(home, request).map(|(_, warning)| warning);
    match ask() {
        Err(error) if matches!(error.downcast_ref(), Some(ipc::Error::NotRunning)) => {}
        asked => return asked,
    }
    let config = config::load_global(home).map_err(Refusal::usage)?.value;
    block_on(async {
        let log = match OpenLog::open(home, &config).await {
            // A supervisor has started since, and holds the lock.
            Err(_) if ipc::supervisor(home).is_some() => return ask(),
            log => log?,
        };
        let recorded = record(&log).await;
        log.close().await;
        recorded
    })?
}

/// Prints a command's result, and a reminder if nothing will act on it yet.
pub fn confirm(home: &Home, result: &str) -> anyhow::Result<ExitCode> {
    say(result)?;
    if ipc::supervisor(home).is_none() {
        writeln!(io::stderr(), "note: {}", ipc::Error::NotRunning)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns once a supervisor of this version answers.
pub fn ensure_running(home: &Home) -> anyhow::Result<()> {
    replace_outdated(home)?;
    reboot::offer_own_environment(home);
    Ok(ipc::ensure_running(home, &Env::new())?)
}

/// Replaces a supervisor that still runs an earlier version. A dry run is left alone, since its
/// successor would act. So is the supervisor of the calling session, which may not stop it.
pub fn replace_outdated(home: &Home) -> anyhow::Result<()> {
    let is_outdated =
        |old: &_| build::is_outdated(home, *old) && ipc::ping(home, PING_TIMEOUT).is_ok();
    let Some(old) = ipc::supervisor(home).filter(is_outdated) else {
        return Ok(());
    };
    let arguments = process::arguments(old).unwrap_or_default();
    let world = projects::world(home)?;
    if arguments.iter().any(|argument| argument == "--dry-run")
        || projects::is_called_from_a_lead(&world)
    {
        return Ok(());
    }
    if let Err(problem) = config::load_global(home) {
        return Ok(warn(format!(
            "the supervisor is of an earlier version, and stays, since a new one could not start: {problem}"
        ))?);
    }
    // A headless session ends with its supervisor, and only the two of them know its variables.
    let leads = world
        .projects
        .values()
        .filter_map(|state| state.driven_lead());
    for lead in leads.filter(|lead| lead.kind() == LeadKind::Headless) {
        if let Some(env) = lead.process().and_then(process::environment) {
            keeper::keep(
                home,
                &lead.keeper(),
                &agents::of(lead.agent).child_env(&env),
            )?;
        }
    }
    let theirs = process::environment(old).unwrap_or_default();
    stop::stop(home, &SocketRequest::MakeWay)?;
    ipc::ensure_running(home, &theirs)?;
    let _ = writeln!(
        io::stderr(),
        "note: the supervisor was of an earlier version, and has been replaced; its work goes on"
    );
    Ok(())
}
