//! `prune`

use std::process::ExitCode;

use super::output::{say, warn};
use super::projects;
use crate::platform::{Home, block_on, process};
use crate::supervisor::{Remnant, find_remnants};

/// Remove the logs, settings and worktrees of forgotten projects
///
/// A worktree stays if it holds work that is nowhere else. The supervisor does this once a day.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog prune --dry-run")]
pub struct Args {
    /// Show what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let remnants = find(&Home::from_env()?)?;
    if remnants.is_empty() {
        say("There is nothing to remove.")?;
    }
    if !args.dry_run {
        return remove(&remnants);
    }
    for remnant in remnants {
        tell(&remnant, "Would remove")?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn find(home: &Home) -> anyhow::Result<Vec<Remnant>> {
    let env = process::own_environment();
    block_on(find_remnants(home, || projects::world(home), &env))?
}

/// One that cannot be removed is no reason to leave the rest.
pub fn remove(remnants: &[Remnant]) -> anyhow::Result<ExitCode> {
    let env = process::own_environment();
    let home = Home::from_env()?;
    let mut code = ExitCode::SUCCESS;
    for remnant in remnants {
        match block_on(remnant.remove(&home, &env))? {
            Ok(kept) => {
                tell(remnant, "Removed")?;
                if let Some(folder) = kept {
                    say(format!("Its ignored files are in {}", folder.display()))?;
                }
            }
            Err(error) => {
                warn(format!(
                    "cannot remove {}: {error:#}",
                    remnant.path.display()
                ))?;
                code = ExitCode::FAILURE;
            }
        }
    }
    Ok(code)
}

fn tell(remnant: &Remnant, verb: &str) -> std::io::Result<()> {
    let path = remnant.path.display();
    say(match remnant.obstacle() {
        Some(why) => format!("Kept {path}: {why}"),
        None => format!("{verb} {path}"),
    })
}
