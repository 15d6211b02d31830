//! `doctor`

mod live;
mod machine;
mod ours;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use super::output::WhileRead;
use crate::agents;
use crate::model::text::{count, one_line};
use crate::platform::keyring::Key;
use crate::platform::{Diagnosis, Home, block_on, process};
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
    let home = Home::from_env()?;
    let env = process::own_environment();
    let mut report = Report::default();

    let agent = agents::chosen();
    report.add(agent.profile().name, agent.diagnose(&env))?;
    report.add("hooks", agents::interactive().diagnose_hooks(&env))?;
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
        let failures = count(self.failures, "failure");
        let warnings = count(self.warnings, "warning");
        writeln!(WhileRead(io::stdout()), "\n{failures}, {warnings}.")?;
        Ok(if self.failures == 0 {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }
}
