//! How a command reaches the supervisor, or the log when that is down.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{anyhow, bail};

use super::exit::usage;
use crate::actors::OpenLog;
use crate::ipc::protocol::{NewProject, Reply, Request};
use crate::ipc::{self, Client};
use crate::model::{Command, Order, ProjectName, Surroundings};
use crate::platform::{Home, block_on, process};
use crate::{config, repo};

/// Long enough for a supervisor that is repairing its log.
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);

/// A refusal is an error.
pub fn ask(home: &Home, request: &Request) -> anyhow::Result<Reply> {
    accepted(Client::connect(home)?.ask(request, REPLY_TIMEOUT)?)
}

/// Returns the new project's name.
pub fn create(home: &Home, new: NewProject) -> anyhow::Result<ProjectName> {
    match ask(home, &Request::Create(new.into()))? {
        Reply::Created(name) => Ok(name),
        _ => {
            bail!("the supervisor is of another version; run `claude-watchdog stop` and try again")
        }
    }
}

pub fn accepted(reply: Reply) -> anyhow::Result<Reply> {
    match reply {
        Reply::Refused(why) => bail!(why),
        reply => Ok(reply),
    }
}

/// Gives a project a command, whether or not the supervisor runs.
pub fn order(home: &Home, name: &str, command: Command) -> anyhow::Result<()> {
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
            share_checkout: &repo::share_checkout,
        };
        let orders = log.journal.world().route(&name.into(), command, &around);
        for Order { project, command } in orders.map_err(|refusal| anyhow!(refusal))? {
            log.obey(&project, command).await?;
        }
        Ok(())
    })
}

/// Asks the supervisor. If that is down, has `record` write to the log instead.
pub fn ask_or_record(
    home: &Home,
    request: &Request,
    record: impl AsyncFnOnce(&OpenLog) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    match ask(home, request) {
        Err(error) if matches!(error.downcast_ref(), Some(ipc::Error::NotRunning)) => {}
        asked => return asked.map(drop),
    }
    let config = config::load_global(home).map_err(usage)?.value;
    block_on(async {
        let log = match OpenLog::open(home, &config).await {
            // A supervisor has started since, and holds the lock.
            Err(_) if ipc::supervisor(home).is_some() => return ask(home, request).map(drop),
            log => log?,
        };
        let recorded = record(&log).await;
        log.close().await;
        recorded
    })?
}

/// Prints a command's result, and a reminder if nothing will act on it yet.
pub fn confirm(home: &Home, result: &str) -> anyhow::Result<ExitCode> {
    writeln!(io::stdout(), "{result}")?;
    if ipc::supervisor(home).is_none() {
        writeln!(io::stderr(), "note: {}", ipc::Error::NotRunning)?;
    }
    Ok(ExitCode::SUCCESS)
}
