//! `events dump`: prints the log, whether or not the supervisor runs.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use chrono::{Local, Utc};
use serde_json::json;

use super::follow::EventFeed;
use super::time::parse_since;
use crate::model::{Record, Time, text};
use crate::platform::Home;
use crate::{journal, views};

const EXAMPLE: &str = "Example:\n  claude-watchdog events dump --project shop --since 2h --json";

/// Read the event log
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    #[command(subcommand)]
    command: EventsCommand,
}

#[derive(clap::Subcommand)]
enum EventsCommand {
    /// Print the events, oldest first
    #[command(after_help = EXAMPLE)]
    Dump(Dump),
}

#[derive(clap::Args)]
struct Dump {
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Only this project's events
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// Only events from then on: an RFC 3339 time, a local date and time, or an age such as 2h
    #[arg(long, value_name = "TIME", value_parser = |text: &str| parse_since(text, Utc::now()))]
    since: Option<Time>,
    /// Only events of this type; give several with commas
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',', value_parser = parse_type)]
    types: Vec<&'static str>,
    /// Go on printing events as they are recorded
    #[arg(long, short)]
    follow: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let EventsCommand::Dump(dump) = args.command;
    let home = Home::from_env()?;
    let mut events = EventFeed::from_start(&home)?;
    dump.print(&mut events)?;
    while dump.follow && events.wait(None)? {
        dump.print(&mut events)?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Dump {
    fn print(&self, events: &mut EventFeed) -> anyhow::Result<()> {
        let mut stdout = BufWriter::new(io::stdout().lock());
        while let Some(record) = events.read()? {
            if let Some(line) = self.line(&record)? {
                writeln!(stdout, "{line}")?;
            }
        }
        stdout.flush()?;
        for gap in events.gaps() {
            writeln!(io::stderr(), "warning: {gap}")?;
        }
        Ok(())
    }

    fn line(&self, record: &Record) -> anyhow::Result<Option<String>> {
        let Record {
            seq,
            at,
            project,
            event,
        } = record;
        let other_project = self.project.is_some() && project.as_deref() != self.project.as_deref();
        if other_project || self.since.is_some_and(|since| *at < since) {
            return Ok(None);
        }
        let (kind, data) = journal::describe(event)?;
        if !self.types.is_empty() && !self.types.contains(&kind.as_str()) {
            return Ok(None);
        }
        Ok(Some(if self.json {
            let line =
                json!({ "seq": seq, "at": at, "project": project, "type": kind, "data": data });
            text::inert_json(&line.to_string())
        } else {
            let at = at.with_timezone(&Local).format("%F %T");
            let project = project.as_deref().unwrap_or("-");
            let line = format!(
                "{seq:>6}  {at}  {project}  {kind}: {}",
                views::describe(record)
            );
            text::inert(&line).to_string()
        }))
    }
}

fn parse_type(text: &str) -> Result<&'static str, String> {
    let plain = |name: &str| name.trim().replace(['_', '-'], "").to_lowercase();
    let types = journal::types();
    let found = types.iter().find(|name| plain(name) == plain(text));
    found
        .copied()
        .ok_or_else(|| format!("no event has that type; the types are {}", types.join(", ")))
}
