//! How a command reaches the supervisor, or the log when that is down.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;

use super::output::{say, warn};
use crate::model::{Command, Order, ProjectName, Refusal, Surroundings};
use crate::platform::{Home, block_on, process};
use crate::supervisor::OpenLog;
use crate::supervisor::ipc::protocol::{NewProject, Reply, Request};
use crate::supervisor::ipc::{self, Client};
use crate::{config, workspace};

/// Long enough for a supervisor that is repairing its log.
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);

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
pub fn ask(home: &Home, request: &Request) -> anyhow::Result<Reply> {
    let (reply, warning) = exchange(home, request)?;
    warning.print()?;
    Ok(reply)
}

fn exchange(home: &Home, request: &Request) -> anyhow::Result<(Reply, Warning)> {
    super::upgrade::replace_outdated(home)?;
    let mut client = Client::connect(home)?;
    let (reply, warning) = match client.ask(request, REPLY_TIMEOUT)? {
        Reply::Warning(text) => (client.receive(Some(REPLY_TIMEOUT))?, Some(text)),
        reply => (reply, None),
    };
    Ok((accepted(reply)?, Warning(warning)))
}

/// Returns the new project's name.
pub fn create(home: &Home, new: NewProject) -> anyhow::Result<(ProjectName, Warning)> {
    match exchange(home, &Request::Create(new.into()))? {
        (Reply::Created(name), warning) => Ok((name, warning)),
        _ => {
            bail!(
                Refusal::unavailable("the supervisor is of another version")
                    .hint("run `claude-watchdog stop` and try again")
            )
        }
    }
}

pub fn accepted(reply: Reply) -> anyhow::Result<Reply> {
    match reply {
        Reply::Refused(why) => bail!(Refusal::unfit(why)),
        reply => Ok(reply),
    }
}

/// Gives a project a command, whether or not the supervisor runs.
pub fn order(home: &Home, name: &str, command: Command) -> anyhow::Result<()> {
    Ok(order_silently(home, name, command)?.print()?)
}

/// The same, for a caller that shows the warning itself.
pub fn order_silently(home: &Home, name: &str, command: Command) -> anyhow::Result<Warning> {
    let request = Request::Command {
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
    request: &Request,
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
