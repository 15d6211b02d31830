//! `replay`: repairs the log and rebuilds what is made from it, or only looks.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::bail;
use chrono::Utc;
use serde_json::json;

use super::output::{self, WhileRead};
use crate::config;
use crate::journal::{self, DamageReport, Replay};
use crate::model::{Refusal, World, text};
use crate::platform::Home;
use crate::views::{Overview, logs};

/// Repair the event log, and rebuild the state and its files
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog replay --check")]
pub struct Args {
    /// Only look for damage, and exit with 1 if there is any
    #[arg(long)]
    check: bool,
    /// Only show how the projects stood just after this event
    #[arg(long, value_name = "SEQ", conflicts_with = "check")]
    until: Option<u64>,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    if let Some(seq) = args.until {
        return look_back(&home, seq, args.json);
    }
    let Replay { seq, world, report } = if args.check {
        journal::check(&home)?
    } else {
        repair(&home)?
    };
    let overview = Overview::of(&world, None, Utc::now());
    if args.json {
        print_json(seq, &overview, Some(&report))?;
    } else {
        print_report(seq, &report)?;
    }
    Ok(match args.check {
        true if !report.is_clean() => ExitCode::FAILURE,
        false if !report.paused.is_empty() => ExitCode::from(output::NEEDS_PERSON),
        _ => ExitCode::SUCCESS,
    })
}

fn repair(home: &Home) -> anyhow::Result<Replay> {
    let limits = config::load_global(home)
        .map_err(Refusal::usage)?
        .value
        .logging;
    let replay = journal::repair(home)?;
    // A repair is reported only once, so a view that cannot be written must not hide it.
    if let Err(error) = logs::rewrite(home, &limits) {
        print_lines(&mut io::stderr(), replay.report.lines())?;
        return Err(error);
    }
    Ok(replay)
}

fn look_back(home: &Home, seq: u64, json: bool) -> anyhow::Result<ExitCode> {
    let mut world = World::default();
    let mut reached = 0;
    let mut then = Utc::now();
    let mut records = journal::records(home, 0)?;
    for record in &mut records {
        let record = record?;
        reached = record.seq;
        if reached > seq {
            break;
        }
        world.apply(&record);
        then = record.at;
    }
    if reached < seq {
        bail!(
            Refusal::usage(format!("the log ends at event {reached}"))
                .hint("`claude-watchdog events dump` lists the events")
        );
    }
    let gaps = records.gaps().filter(|gap| gap.first <= seq);
    print_lines(&mut io::stderr(), gaps.map(|gap| format!("warning: {gap}")))?;

    let overview = Overview::of(&world, None, then);
    if json {
        print_json(seq, &overview, None)?;
    } else {
        let title = format!(
            "After event {seq}: {}",
            text::count(overview.projects.len(), "project")
        );
        let projects = overview.projects.iter();
        let projects = projects.map(|project| format!("  {}  {}", project.name, project.outcome()));
        print_lines(&mut io::stdout(), [title].into_iter().chain(projects))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn print_json(seq: u64, overview: &Overview, report: Option<&DamageReport>) -> io::Result<()> {
    let outcome = json!({ "seq": seq, "report": report, "guard": overview.guard, "projects": overview.projects });
    let json = text::inert_json(&format!("{outcome:#}"));
    writeln!(WhileRead(io::stdout()), "{json}")
}

fn print_report(seq: u64, report: &DamageReport) -> io::Result<()> {
    let verdict = match (report.repaired, report.is_clean()) {
        (true, _) => "The state and its files are rebuilt.",
        (false, true) => "Both copies agree.",
        (false, false) => "To repair it, run `claude-watchdog replay` with the supervisor stopped.",
    };
    let summary = format!("Read the log up to event {seq}. {verdict}");
    print_lines(
        &mut WhileRead(io::stdout()),
        report.lines().into_iter().chain([summary]),
    )
}

fn print_lines(out: &mut impl Write, lines: impl IntoIterator<Item = String>) -> io::Result<()> {
    lines
        .into_iter()
        .try_for_each(|line| writeln!(out, "{}", text::inert(&line)))
}
