//! `explain`: how a captured screen or a limit message reads.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use chrono::{DateTime, SecondsFormat, Utc};
use serde_json::json;

use crate::agents::{self, ScreenReading};
use crate::model::{Refusal, Time};
use crate::platform::Home;

const LARGEST_CAPTURE: u64 = 16 << 20;

/// Show how a captured screen or a usage-limit message reads
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("input").required(true),
    after_help = "Example:\n  tmux capture-pane -p -e -t %3 | claude-watchdog explain --screen -"
)]
pub struct Args {
    /// A capture, plain or with its colours; - reads standard input
    #[arg(long, value_name = "FILE", group = "input")]
    screen: Option<PathBuf>,
    /// A usage-limit message, to find its reset time
    #[arg(long, value_name = "TEXT", group = "input", allow_hyphen_values = true)]
    message: Option<String>,
    /// Read it as at this time, such as 2026-09-15T14:05:00Z
    #[arg(long, value_name = "RFC3339", value_parser = parse_time)]
    now: Option<Time>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let now = args.now.unwrap_or_else(Utc::now);
    let agent = agents::interactive();
    let answer = if let Some(path) = &args.screen {
        let capture = read_capture(path)
            .map_err(|error| Refusal::usage(format!("cannot read {}: {error}", path.display())))?;
        let reading = agent.read_screen(&capture, &Home::from_env()?, now)?;
        if args.json {
            as_json(&reading)
        } else {
            as_text(&reading)
        }
    } else {
        let message = args.message.unwrap_or_default();
        match agent.limit_end(&message, now).map(stamp) {
            time if args.json => json!({ "resumeAt": time }).to_string(),
            Some(time) => format!("The limit resets at {time}."),
            None => "The message gives no reset time.".to_owned(),
        }
    };
    super::output::print(&[answer])?;
    Ok(ExitCode::SUCCESS)
}

fn parse_time(text: &str) -> Result<Time, &'static str> {
    let time = DateTime::parse_from_rfc3339(text).map(|time| time.to_utc());
    time.map_err(|_| "expected a time with its offset, such as 2026-09-15T14:05:00Z")
}

fn stamp(time: Time) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

fn read_capture(path: &Path) -> io::Result<String> {
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path)?)
    };
    let mut bytes = Vec::new();
    if source.take(LARGEST_CAPTURE).read_to_end(&mut bytes)? as u64 == LARGEST_CAPTURE {
        return Err(io::Error::other("at 16 MB or more, it is no screen"));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn as_json(reading: &ScreenReading) -> String {
    json!({
        "status": reading.status,
        "draft": reading.draft.is_some(),
        "resumeAt": reading.resume_at.map(stamp),
        "safeToType": reading.safe_to_type,
        "reason": reading.reason,
        "banner": reading.failure.as_ref().map(|failure| &failure.message),
        "dialog": reading.dialog,
        "warnings": reading.warnings,
    })
    .to_string()
}

fn as_text(reading: &ScreenReading) -> String {
    let typing = if reading.safe_to_type {
        "safe"
    } else {
        "not safe"
    };
    let facts = [
        (
            "Status",
            Some(format!("{}: {}", reading.status, reading.reason)),
        ),
        (
            "Banner",
            reading.failure.clone().map(|failure| failure.message),
        ),
        ("Resets", reading.resume_at.map(stamp)),
        ("Dialog", reading.dialog.clone()),
        ("Draft", reading.draft.clone()),
        (
            "Warning",
            (!reading.warnings.is_empty()).then(|| reading.warnings.join("\n")),
        ),
        ("Typing", Some(typing.to_owned())),
    ];
    let line = |(name, fact): (&str, Option<String>)| {
        Some(format!("{name:8}{}", fact?.replace('\n', "\n        ")))
    };
    let lines: Vec<_> = facts.into_iter().filter_map(line).collect();
    lines.join("\n")
}
