//! `service install` and `service uninstall`

use std::io::{self, Write};
use std::process::ExitCode;

use crate::model::text::one_line;
use crate::platform::keyring::{self, Credential};
use crate::platform::{Home, service};
use crate::supervisor::ipc;
use crate::{agents, journal};

pub(super) const CONSENT_FIX: &str =
    "allow it when asked, and again after each upgrade, or move the project";

/// Start the supervisor at login. It uses systemd, launchd or Task Scheduler
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog service install")]
pub struct Args {
    #[command(subcommand)]
    action: ServiceCommand,
}

#[derive(clap::Subcommand)]
enum ServiceCommand {
    /// Write the service, with this shell's PATH and folders, and start it
    #[command(after_help = "Example:\n  claude-watchdog service install")]
    Install,
    /// Remove the service. Terminal sessions keep running
    #[command(after_help = "Example:\n  claude-watchdog service uninstall")]
    Uninstall,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.action {
        ServiceCommand::Install => install(&Home::from_env()?)?,
        ServiceCommand::Uninstall => match service::uninstall()? {
            Some(path) => writeln!(io::stdout(), "Removed {}.", path.display())?,
            None => writeln!(io::stdout(), "The service is not installed.")?,
        },
    }
    Ok(ExitCode::SUCCESS)
}

fn install(home: &Home) -> anyhow::Result<()> {
    let mut out = io::stdout();
    let mut log = io::stderr();
    writeln!(
        out,
        "Wrote {}.",
        service::install(home, &agents::profiles())?.display()
    )?;
    if ipc::supervisor(home).is_some() {
        writeln!(
            out,
            "A supervisor is running already. The service takes over at your next login,\n\
             or now if you run `claude-watchdog stop` and install it again."
        )?;
    } else if let Err(error) = service::start() {
        writeln!(
            log,
            "warning: the service is enabled but not running, because {error}\n\
             It starts at your next login if this machine runs a service manager for you.\n\
             Until then, use `claude-watchdog start --background`."
        )?;
    } else {
        writeln!(out, "The supervisor has started, and will at each login.")?;
    }
    if let Some(problem) = consent_needed(home) {
        writeln!(log, "warning: {}; {CONSENT_FIX}", one_line(&problem))?;
    }
    let is_set = |key: &Credential| keyring::from_variable(*key).is_some();
    for key in Credential::ALL.into_iter().filter(is_set) {
        writeln!(
            log,
            "note: the service does not get {}; store the {key} with `claude-watchdog key set {}`",
            key.variable(),
            key.word()
        )?;
    }
    Ok(())
}

/// Names a project's folder in which the service would wait for a dialog, if there is one.
pub(super) fn consent_needed(home: &Home) -> Option<String> {
    let world = journal::read_world(home).ok()?;
    let mut folders = world.projects.values().map(|state| &state.config.repo_path);
    let folder = folders.find(|folder| service::needs_consent_for(folder))?;
    Some(format!(
        "macOS asks before the service may work in {}, and the work waits for your answer",
        folder.display()
    ))
}
