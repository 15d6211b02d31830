//! `doctor`

mod confinement;
mod live;
mod machine;
mod ours;
mod server;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use super::output::WhileRead;
use crate::agents;
use crate::model::config::AgentConfig;
use crate::model::text::{count, one_line};
use crate::model::{AgentKind, Diagnosis, Env};
use crate::platform::keyring::Credential;
use crate::platform::{Home, block_on, process};
use crate::views::Tone;

const SUBJECT_COLUMNS: usize = 13;

/// Check this machine, and say how to fix what is wrong. Exit 1 if anything failed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog doctor --live")]
pub struct Args {
    /// Also prove a send and a restart on a throwaway session. It uses a few short turns
    #[arg(long)]
    live: bool,
    /// The command has come from another machine.
    #[arg(skip)]
    is_server: bool,
}

impl Args {
    pub fn for_server(self) -> Self {
        let is_server = true;
        Self { is_server, ..self }
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let env = process::own_environment();
    let mut checkup = Checkup::default();

    let (config, config_diagnosis) = ours::config(&home);
    let chosen = config.as_ref().map(|config| config.agent.clone());
    let agent = diagnose_agents(&chosen.unwrap_or_default(), &env, &mut checkup)?;
    checkup.add("tmux", machine::tmux())?;
    checkup.add("git", machine::git())?;
    checkup.add("user", machine::user())?;
    checkup.add("home", ours::home(&home))?;
    checkup.add("config", config_diagnosis)?;
    checkup.add("confinement", confinement::diagnose(&home))?;
    checkup.add("log", ours::log(&home))?;
    checkup.add("supervisor", ours::supervisor(&home))?;
    if let Some(diagnosis) = ours::service_access(&home) {
        checkup.add("service", diagnosis)?;
    }
    if args.is_server {
        checkup.add("sign-in", server::sign_in(agents::of(agent), &env))?;
        checkup.add("service", server::service())?;
    }
    checkup.add("keyring", machine::keyring())?;
    for key in Credential::ALL {
        checkup.add(key, machine::key(key))?;
    }
    if let Some(config) = config {
        if args.is_server {
            checkup.add("notices", server::notices(&home, &config.notifications))?;
        } else if config.keep_awake {
            checkup.add("sleep", machine::sleep())?;
        }
        checkup.add("judge", block_on(ours::judge(&config.api))?)?;
        for (name, diagnosis) in block_on(ours::channels(&config.notifications))? {
            checkup.add(name, diagnosis)?;
        }
    }
    if args.live {
        live::prove(agent, &env, &mut checkup)?;
    }
    Ok(checkup.conclude()?)
}

/// An agent that is only installed can earn no more than a warning. Gives the one that is used.
fn diagnose_agents(
    config: &AgentConfig,
    env: &Env,
    checkup: &mut Checkup,
) -> io::Result<AgentKind> {
    let is_installed = |agent: &AgentKind| agents::of(*agent).program(env).is_ok();
    let found = AgentKind::ALL.into_iter().find(is_installed);
    let used = config.name.or(found).unwrap_or_default();
    for agent in AgentKind::ALL {
        let is_needed = agent == used || config.fallback == Some(agent);
        if !is_needed && !is_installed(&agent) {
            continue;
        }
        let diagnosis = match agents::of(agent).diagnose(env) {
            Diagnosis::Failure { what, fix } if !is_needed => Diagnosis::Warning { what, fix },
            diagnosis => diagnosis,
        };
        checkup.add(agents::profile(agent).name, diagnosis)?;
        if agent == AgentKind::default() {
            checkup.add("hooks", agents::interactive().diagnose_hooks(env))?;
        }
    }
    Ok(used)
}

/// The tally of diagnoses. Each is printed as it is made, since some take seconds.
#[derive(Default)]
struct Checkup {
    warnings: usize,
    failures: usize,
}

impl Checkup {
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
