//! `doctor`

mod live;
mod machine;
mod ours;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use super::output::WhileRead;
use crate::model::text::{count, one_line};
use crate::platform::keyring::Key;
use crate::platform::{Home, block_on, process};
use crate::views::Tone;

const SUBJECT_COLUMNS: usize = 13;

/// Check all that the watchdog depends on, and say how to fix what is wrong
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog doctor --live")]
pub struct Args {
    /// Also prove a send and a restart on a throwaway session. It uses a few short Haiku turns
    #[arg(long)]
    live: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (home, env) = (Home::from_env()?, process::own_environment());
    let mut report = Report::default();

    report.add("Claude Code", machine::claude_code(&env))?;
    report.add("hooks", machine::hooks(&env))?;
    report.add("tmux", machine::tmux())?;
    report.add("git", machine::git())?;
    report.add("user", machine::user())?;
    report.add("home", ours::home(&home))?;
    let (config, diagnosis) = ours::config(&home);
    report.add("config", diagnosis)?;
    report.add("log", ours::log(&home))?;
    report.add("supervisor", ours::supervisor(&home))?;
    if let Some(diagnosis) = ours::service_access(&home) {
        report.add("service", diagnosis)?;
    }
    report.add("keyring", machine::keyring())?;
    for key in Key::ALL {
        report.add(key, machine::key(key))?;
    }
    if let Some(config) = config {
        if config.keep_awake {
            report.add("sleep", machine::sleep())?;
        }
        report.add("judge", block_on(ours::judge(&config.api))?)?;
        for (name, diagnosis) in block_on(ours::channels(&config.notifications))? {
            report.add(name, diagnosis)?;
        }
    }
    if args.live {
        live::prove(&env, &mut report)?;
    }
    Ok(report.conclude()?)
}

enum Diagnosis {
    Fine(String),
    /// Work can go on, with less.
    Warning {
        what: String,
        fix: String,
    },
    Failure {
        what: String,
        fix: String,
    },
}

impl Diagnosis {
    fn fine(what: impl Display) -> Self {
        Self::Fine(what.to_string())
    }

    fn warning(what: impl Display, fix: impl Display) -> Self {
        Self::Warning {
            what: what.to_string(),
            fix: fix.to_string(),
        }
    }

    fn failure(what: impl Display, fix: impl Display) -> Self {
        Self::Failure {
            what: what.to_string(),
            fix: fix.to_string(),
        }
    }

    /// From one of our own errors, which read `cause; remedy`.
    fn from_error(error: impl Display, usual_fix: &str) -> Self {
        let message = error.to_string();
        let (what, fix) = message.rsplit_once("; ").unwrap_or((&message, usual_fix));
        Self::failure(what, fix)
    }
}

/// Prints each diagnosis as it is made, since some take seconds.
#[derive(Default)]
struct Report {
    warnings: usize,
    failures: usize,
}

impl Report {
    fn add(&mut self, subject: impl Display, diagnosis: Diagnosis) -> io::Result<()> {
        let (label, what, fix) = match diagnosis {
            Diagnosis::Fine(what) => (Tone::Good.paint("ok  "), what, None),
            Diagnosis::Warning { what, fix } => {
                self.warnings += 1;
                (Tone::Warning.paint("warn"), what, Some(fix))
            }
            Diagnosis::Failure { what, fix } => {
                self.failures += 1;
                (Tone::Urgent.paint("FAIL"), what, Some(fix))
            }
        };
        let mut text = format!("{label}  {subject:SUBJECT_COLUMNS$} {}\n", one_line(&what));
        text.extend(
            fix.map(|fix| format!("      {:SUBJECT_COLUMNS$} fix: {}\n", "", one_line(&fix))),
        );
        write!(WhileRead(anstream::stdout()), "{text}")
    }

    fn conclude(self) -> io::Result<ExitCode> {
        let (failures, warnings) = (
            count(self.failures, "failure"),
            count(self.warnings, "warning"),
        );
        writeln!(WhileRead(io::stdout()), "\n{failures}, {warnings}.")?;
        Ok(if self.failures == 0 {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }
}
