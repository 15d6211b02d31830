//! `report`: the story of the latest runs.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use chrono::Utc;

use super::{projects, status};
use crate::audit::Work;
use crate::logs;
use crate::model::secrets::Secrets;
use crate::model::{State, Time, World};
use crate::platform::{Home, process};
use crate::views::{Report, is_archived};

/// Print a report on a project's latest run, or on every project's
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog report shop --format html > shop.html")]
pub struct Args {
    /// The project; without it, those of this folder, or else all
    name: Option<String>,
    /// Plain text, Markdown, one self-contained page, or rows for a spreadsheet [default: text at a terminal, else md]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    #[value(alias = "markdown")]
    Md,
    Html,
    Csv,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (home, now) = (Home::from_env()?, Utc::now());
    let world = projects::world(&home)?;
    let states = match args.name {
        Some(name) => vec![projects::find(&world, Some(name))?],
        None => unnamed(&world, now)?,
    };
    let histories = logs::histories(&home, &states, u64::MAX)?;
    let mut secrets = Secrets::default();
    secrets.learn_env(&process::own_environment());
    let report = Report::of(
        states,
        &histories,
        |state| Work::of_run(&home, state, &secrets),
        now,
    );
    let usual = if io::stdout().is_terminal() {
        Format::Text
    } else {
        Format::Md
    };
    let bytes = match args.format.unwrap_or(usual) {
        Format::Text => {
            return Ok(status::print(&report.text(status::width())).map(|()| ExitCode::SUCCESS)?);
        }
        Format::Md => report.markdown().into_bytes(),
        Format::Html => report.html()?.into_bytes(),
        Format::Csv => report.csv()?,
    };
    io::stdout().write_all(&bytes)?;
    Ok(ExitCode::SUCCESS)
}

/// The current projects of this folder or, if it has none, all of them.
fn unnamed(world: &World, now: Time) -> io::Result<Vec<&State>> {
    let folder = dunce::canonicalize(".")?;
    let states = world.projects.values().map(AsRef::<State>::as_ref);
    let current = states.filter(|state| !is_archived(state, now));
    let (here, elsewhere): (Vec<_>, _) = current.partition(|it| folder.starts_with(it.folder()));
    Ok(if here.is_empty() { elsewhere } else { here })
}
