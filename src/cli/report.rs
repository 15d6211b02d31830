//! `report` and `costs`: what the latest runs did, and what they cost.

use std::cmp::Reverse;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use chrono::Utc;

use super::{configs, output, projects};
use crate::agents;
use crate::model::queue::Outlook;
use crate::model::{State, Time, World};
use crate::platform::{Home, block_on, process};
use crate::proof::audit::Work;
use crate::proof::landing::Review;
use crate::supervisor::{heartbeat, ipc};
use crate::views::{Costs, Histories, NightReport, RunReport, is_archived, logs};
use crate::workspace::secrets_of;

/// Report on a run, or on the night: the verdict and its proof
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog report shop --format html > shop.html")]
pub struct ReportArgs {
    /// The project; without it, those of this folder, or else all
    name: Option<String>,
    /// The night of the queue instead, on one page
    #[arg(long, conflicts_with = "name")]
    queue: bool,
    /// Plain text, Markdown, one self-contained page, or rows for a spreadsheet [default: text at a terminal, else md]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<ReportFormat>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ReportFormat {
    Text,
    #[value(alias = "markdown")]
    Md,
    Html,
    Csv,
}

pub fn report(args: ReportArgs) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let now = Utc::now();
    let world = projects::world_as_in_git(&home)?;
    let format = args.format.unwrap_or(if io::stdout().is_terminal() {
        ReportFormat::Text
    } else {
        ReportFormat::Md
    });
    let bytes = if args.queue {
        on_queue(&home, &world, format, now)?
    } else {
        on_projects(&home, &world, args.name, format, now)?
    };
    match format {
        // Colours are dropped where they are not wanted.
        ReportFormat::Text => anstream::stdout().write_all(&bytes)?,
        ReportFormat::Md | ReportFormat::Html | ReportFormat::Csv => {
            io::stdout().write_all(&bytes)?
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn on_projects(
    home: &Home,
    world: &World,
    name: Option<String>,
    format: ReportFormat,
    now: Time,
) -> anyhow::Result<Vec<u8>> {
    let states = match name {
        Some(name) => vec![projects::find(world, Some(name))?],
        None => unnamed(world, now)?,
    };
    let histories = histories(home, &states)?;
    let report = RunReport::of(
        states,
        &histories,
        |state| Work::of_run(home, state, &world.queue, &secrets_of(home, state)),
        now,
    )
    .in_queue(&Outlook::of(world, now, agents::profile));
    Ok(match format {
        ReportFormat::Text => (report.text(output::width()).join("\n") + "\n").into(),
        ReportFormat::Md => report.markdown().into(),
        ReportFormat::Html => report.html()?.into(),
        ReportFormat::Csv => report.csv()?,
    })
}

fn on_queue(
    home: &Home,
    world: &World,
    format: ReportFormat,
    now: Time,
) -> anyhow::Result<Vec<u8>> {
    let outlook = Outlook::of(world, now, agents::profile);
    let tasks = Vec::from_iter(outlook.of_this_night());
    let states = Vec::from_iter(tasks.iter().map(|task| task.state));
    let env = process::own_environment();
    let mut with_diffs = tasks;
    with_diffs.retain(|task| matches!(format, ReportFormat::Html) || task.landed().len() > 1);
    let secrets = |state: &State| secrets_of(home, state);
    let review = block_on(Review::of(home, &world.queue, &with_diffs, &env, secrets))?;
    let night = NightReport::of(world, &outlook, &histories(home, &states)?, review, now);
    Ok(match format {
        ReportFormat::Text => (night.text(output::width()).join("\n") + "\n").into(),
        ReportFormat::Md => night.markdown().into(),
        ReportFormat::Html => night.html()?.into(),
        ReportFormat::Csv => night.csv()?,
    })
}

/// A supervisor that has crashed, and is not back, has left no word of that in the log.
fn histories(home: &Home, states: &[&State]) -> anyhow::Result<Histories> {
    let mut histories = logs::histories(home, states, u64::MAX)?;
    if ipc::supervisor(home).is_none() {
        histories.lose_supervisor(heartbeat::last(home));
    }
    Ok(histories)
}

/// The current projects of this folder or, if it has none, all of them. The newest come first.
fn unnamed(world: &World, now: Time) -> io::Result<Vec<&State>> {
    let folder = dunce::canonicalize(".")?;
    let states = world.projects.values().map(AsRef::<State>::as_ref);
    let mut current = Vec::from_iter(states.filter(|state| !is_archived(state, now)));
    current.sort_by_key(|state| Reverse(projects::ended_at(state).unwrap_or(now)));
    let (here, elsewhere): (Vec<_>, _) = current
        .into_iter()
        .partition(|state| folder.starts_with(state.folder()));
    Ok(if here.is_empty() { elsewhere } else { here })
}

/// Show what the judge and the sessions have cost
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog costs --json")]
pub struct CostsArgs {
    /// Print one JSON object, with the judge's cost for each day
    #[arg(long)]
    json: bool,
}

pub fn costs(args: CostsArgs) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let global = configs::global_config(&home)?;
    let costs = Costs::of(&projects::world(&home)?, &global.api, Utc::now());
    if args.json {
        output::print(&[serde_json::to_string_pretty(&costs)?])?;
    } else {
        output::print(&costs.lines(output::width()))?;
    }
    Ok(ExitCode::SUCCESS)
}
