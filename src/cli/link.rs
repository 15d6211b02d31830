//! How a command finds its project and reaches the supervisor.

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};

use super::exit::usage;
use crate::actors::Books;
use crate::claude::ConfigDir;
use crate::config::{self, Loaded};
use crate::ipc::protocol::{NewProject, Reply, Request};
use crate::ipc::{self, Client};
use crate::journal;
use crate::model::config::GlobalConfig;
use crate::model::{Command, State, World};
use crate::platform::{Home, block_on, process};

/// Long enough for a supervisor that is repairing its log.
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);

pub fn world(home: &Home) -> anyhow::Result<World> {
    Ok(journal::read_world(home)?)
}

/// The project that was named, or else the one whose folder we are in.
pub fn pick(home: &Home, name: Option<String>) -> anyhow::Result<String> {
    Ok(find(&world(home)?, name)?.name.clone())
}

pub fn find(world: &World, name: Option<String>) -> anyhow::Result<&State> {
    if let Some(name) = name {
        return Ok(world
            .projects
            .get(&name)
            .ok_or_else(|| usage(State::unknown(&name)))?);
    }
    let here = dunce::canonicalize(env::current_dir()?)?;
    let is_here = |state: &&State| {
        here.starts_with(state.folder()) || here.starts_with(&state.config.repo_path)
    };
    let mut candidates: Vec<&State> = world
        .projects
        .values()
        .map(|state| &**state)
        .filter(is_here)
        .collect();
    if candidates.iter().any(|state| !state.is_complete()) {
        candidates.retain(|state| !state.is_complete());
    }
    match candidates[..] {
        [only] => Ok(only),
        [] => Err(usage(
            "no project has this folder; give a name from `claude-watchdog status`",
        )),
        _ => {
            let names: Vec<_> = candidates.iter().map(|state| state.name.as_str()).collect();
            Err(usage(format!(
                "several projects have this folder; name one of: {}",
                names.join(", ")
            )))
        }
    }
}

/// A refusal is an error.
pub fn ask(home: &Home, request: &Request) -> anyhow::Result<Reply> {
    accepted(Client::connect(home)?.ask(request, REPLY_TIMEOUT)?)
}

/// Returns the new project's name.
pub fn create(home: &Home, new: NewProject) -> anyhow::Result<String> {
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
    ask_or_record(home, &request, async |books| {
        let callers = process::current().map(process::lineage).unwrap_or_default();
        books
            .journal
            .world()
            .admits(name, &command, &callers)
            .map_err(|refusal| anyhow!(refusal))?;
        books.obey(name, command).await
    })
}

/// Asks the supervisor. If that is down, has `record` write to the log instead.
pub fn ask_or_record(
    home: &Home,
    request: &Request,
    record: impl AsyncFnOnce(&Books) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    match ask(home, request) {
        Err(error) if matches!(error.downcast_ref(), Some(ipc::Error::NotRunning)) => {}
        asked => return asked.map(drop),
    }
    let config = config::load_global(home).map_err(usage)?.value;
    block_on(async {
        let books = match Books::open(home, &config).await {
            // A supervisor has started since, and holds the lock.
            Err(_) if ipc::supervisor(home).is_some() => return ask(home, request).map(drop),
            books => books?,
        };
        let recorded = record(&books).await;
        books.close().await;
        recorded
    })?
}

/// A config, with its warnings printed and its errors made usage errors.
pub fn loaded<T>(result: Result<Loaded<T>, config::Problem>) -> anyhow::Result<T> {
    let Loaded { value, warnings } = result.map_err(usage)?;
    warnings
        .iter()
        .try_for_each(|warning| writeln!(io::stderr(), "warning: {warning}"))?;
    Ok(value)
}

pub fn claude_dir() -> anyhow::Result<ConfigDir> {
    ConfigDir::of(&process::own_environment())
        .context("no home folder is known; set CLAUDE_CONFIG_DIR")
}

pub fn global_config(home: &Home) -> anyhow::Result<GlobalConfig> {
    loaded(config::load_global(home))
}

/// Prints a command's result, and a reminder if nothing will act on it yet.
pub fn confirm(home: &Home, result: &str) -> anyhow::Result<ExitCode> {
    writeln!(io::stdout(), "{result}")?;
    if ipc::supervisor(home).is_none() {
        writeln!(io::stderr(), "note: {}", ipc::Error::NotRunning)?;
    }
    Ok(ExitCode::SUCCESS)
}
