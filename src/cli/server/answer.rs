//! The server's end: carries out one call.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::{env, fs, io};

use anyhow::bail;
use chrono::{Local, Utc};
use serde::Serialize;

use super::{Call, SentSettings, VERSION};
use crate::cli::{self, CliCommand, doctor, output, projects, queue};
use crate::model::Refusal;
use crate::platform::{Home, launch};
use crate::workspace::{self, Mirror};

#[derive(clap::Args)]
pub struct Args {
    /// The caller's. With no call, the exit code says whether it is ours
    version: String,
    call: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let call = match args.call.as_deref().map(Call::decoded) {
        None if args.version == VERSION => return Ok(ExitCode::SUCCESS),
        Some(Some(call)) if args.version == VERSION => call,
        _ => bail!(
            Refusal::unavailable("the server has another build of claude-watchdog")
                .hint("install the same one on both machines")
        ),
    };
    let home = Home::from_env()?;
    let named = |mirror: &str| Mirror::named(&home, mirror);
    match call {
        Call::Run {
            words,
            folder,
            sent,
        } => {
            return perform(&home, words, folder, sent.map(|sent| *sent));
        }
        Call::Open { mirror, commit } => {
            home.create()?;
            reply(&named(&mirror).open(&commit)?)?;
        }
        Call::Git { mirror, service } => {
            return Ok(launch::exec(&mut named(&mirror).serve(&service))?);
        }
        Call::Receive { mirror } => receive(&home, &named(&mirror))?,
        Call::Offer { mirror, names } => {
            let offer = queue::offer(&home, &named(&mirror), &names);
            return queue::exit_code(offer.and_then(|offer| reply(&offer)));
        }
        Call::LargeFiles { mirror, span } => {
            named(&mirror).large_files(&span)?.write(io::stdout())?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn reply(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(output::print(&[
        String::new(),
        serde_json::to_string(value)?,
    ])?)
}

fn receive(home: &Home, mirror: &Mirror) -> anyhow::Result<()> {
    let world = projects::persons_world(home)?;
    let root = dunce::canonicalize(&mirror.root)?;
    let landed = world
        .queue
        .landed
        .iter()
        .map(|work| (&work.terms, &work.config));
    let unfinished = world
        .unfinished_tasks()
        .map(|(state, terms)| (terms, &state.config));
    let tasks = landed
        .chain(unfinished)
        .filter(|(terms, _)| terms.repository == root);
    let tasks = Vec::from_iter(tasks.map(|(terms, config)| (terms, &*config.queue.branch)));
    mirror.receive(io::stdin().lock(), &tasks)?;
    // The commits that have come show what the person has merged.
    projects::world_as_in_git(home).map(drop)
}

fn perform(
    home: &Home,
    words: Vec<String>,
    folder: Option<String>,
    sent: Option<SentSettings>,
) -> anyhow::Result<ExitCode> {
    if let Some(folder) = folder.map(|folder| home.mirrors().join(folder)) {
        // The person may be in a folder that no commit has.
        if sent.is_some() {
            fs::create_dir_all(&folder)?;
        }
        let known = folder.ancestors().find(|folder| folder.is_dir());
        known.map_or(Ok(()), env::set_current_dir)?;
    }
    let words = Vec::from_iter(words.into_iter().map(Into::into));
    match cli::parse(&words).command {
        CliCommand::Doctor(args) => doctor::run(args.for_server()),
        CliCommand::Queue(args) => queue::run(args.with(sent.map(unpacked).transpose()?)),
        command => cli::perform(command),
    }
}

/// Its paths and its time of day, which came in UTC, as this machine has them.
fn unpacked(mut sent: SentSettings) -> anyhow::Result<SentSettings> {
    let here = dunce::canonicalize(".")?;
    let root = workspace::root(&here).unwrap_or(here);
    let config = Arc::make_mut(&mut sent.config.0);
    let others = config
        .skills
        .iter_mut()
        .chain(&mut config.confinement.allow);
    for path in others
        .chain(&mut config.todo_file)
        .chain([&mut config.repo_path])
    {
        *path = at_home(path, &root);
    }
    sent.limits.until = sent.limits.until.map(|time| {
        let today = Utc::now().date_naive().and_time(time).and_utc();
        today.with_timezone(&Local).time()
    });
    Ok(sent)
}

fn at_home(path: &Path, root: &Path) -> PathBuf {
    let path = match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => root.join(path),
    };
    dunce::canonicalize(&path).unwrap_or(path)
}
