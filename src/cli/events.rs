//! `events dump`: prints the log, whether or not the supervisor runs.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use chrono::{DateTime, Local, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use serde_json::json;

use super::follow::EventFeed;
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

fn parse_since(text: &str, now: Time) -> Result<Time, &'static str> {
    let text = text.trim();
    let exact = || Some(DateTime::parse_from_rfc3339(text).ok()?.to_utc());
    let local = || {
        let spaced = text.replace('T', " ");
        let naive = NaiveDateTime::parse_from_str(&spaced, "%F %T%.f")
            .or_else(|_| NaiveDateTime::parse_from_str(&spaced, "%F %R"))
            .or_else(|_| {
                text.parse()
                    .map(|day: NaiveDate| day.and_time(NaiveTime::MIN))
            });
        Some(naive.ok()?.and_local_timezone(Local).earliest()?.to_utc())
    };
    let age = || {
        let age = humantime::parse_duration(text.trim_end_matches("ago").trim_end()).ok()?;
        now.checked_sub_signed(TimeDelta::from_std(age).ok()?)
    };
    let parsed = exact().or_else(local).or_else(age);
    parsed.ok_or("expected a time such as 2026-03-01T08:00:00Z or 2026-03-01, or an age such as 2h")
}

#[cfg(test)]
mod tests {
    use chrono::TimeZone;

    use super::*;

    #[test]
    fn since_takes_a_time_a_local_date_or_an_age() {
        let now = Utc.with_ymd_and_hms(2026, 3, 1, 12, 0, 0).unwrap();
        let local = |hour| {
            Local
                .with_ymd_and_hms(2026, 3, 1, hour, 0, 0)
                .unwrap()
                .to_utc()
        };
        for (text, since) in [
            ("2026-03-01T13:00:00+01:00", now),
            ("2026-03-01", local(0)),
            ("2026-03-01 08:00", local(8)),
            ("2026-03-01T08:00:00", local(8)),
            ("90m", now - TimeDelta::minutes(90)),
            ("2 days ago", now - TimeDelta::days(2)),
        ] {
            assert_eq!(parse_since(text, now), Ok(since), "{text}");
        }
        for text in ["", "soon", "2026-13-01", "999999999years"] {
            assert!(parse_since(text, now).is_err(), "{text}");
        }
    }
}
