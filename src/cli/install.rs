//! `install` and `uninstall`

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;

use super::output::{say, warn};
use super::{projects, prune, stop, supervisor};
use crate::model::{Refusal, World};
use crate::platform::keyring::{self, Credential};
use crate::platform::{Home, keeper, process, service};
use crate::supervisor::ipc::protocol::SocketRequest;
use crate::supervisor::purge;
use crate::views::logs;
use crate::workspace::{self, CleanCheckout};
use crate::{agents, journal};

/// Add our hooks and the /watchdog commands to Claude Code
///
/// They let the watchdog look after sessions that you start yourself. The rest of your settings
/// stay as they are. Run it again after moving this program, or changing Claude Code's version.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog install")]
pub struct InstallArgs {}

pub fn install(_: InstallArgs) -> anyhow::Result<ExitCode> {
    supervisor::replace_outdated(&Home::from_env()?)?;
    let installed = agents::interactive().install(&process::own_environment())?;
    installed.lines.into_iter().try_for_each(say)?;
    installed.warnings.into_iter().try_for_each(warn)?;
    Ok(ExitCode::SUCCESS)
}

/// Undo `install` and `service install`, and stop the supervisor. It lists what remains
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog uninstall --purge")]
pub struct UninstallArgs {
    /// Also delete the log, the checkpoints, the global config and the stored keys
    #[arg(long)]
    purge: bool,
}

pub fn uninstall(args: UninstallArgs) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let world = journal::read_world(&home).unwrap_or_default();
    // Without its hooks and service, a session would be rid of its check.
    if projects::is_called_from_a_lead(&world) {
        let cause = "a session cannot uninstall its own supervisor";
        bail!(Refusal::forbidden(cause).hint("run this in another terminal"));
    }
    // A fault in one part is no reason to leave the others in place.
    let mut undone = vec![
        remove_service(),
        stop_supervisor(&home),
        Ok(end_keepers(&home)),
    ];
    let in_agent = agents::interactive().uninstall(&process::own_environment());
    undone.extend(in_agent.into_iter().map(|part| Ok(part?)));
    for done in undone.iter().flatten().flatten() {
        say(done)?;
    }
    undone.into_iter().try_for_each(|part| part.map(drop))?;

    let project_folders = project_folders(&home, &world);
    if args.purge {
        remove_clean_checkouts(&home)?;
        purge(&home, &project_folders)?;
        say("Deleted the watchdog's data.")?;
    }
    let keys = Credential::ALL
        .into_iter()
        .filter_map(|key| remaining_key(key, args.purge));
    let worktrees = Some(home.worktrees()).filter(|folder| *folder != home.inner_worktrees());
    let folders = project_folders
        .into_iter()
        .chain([home.path().into()])
        .chain(worktrees);
    let folders = folders.flat_map(|folder| remaining_files(folder, args.purge));
    say("These remain:")?;
    for remaining in folders
        .chain(branches(&world))
        .chain(open_sessions(&world))
        .chain(keys)
    {
        say(format!("  {remaining}"))?;
    }
    say(format!(
        "  {} (this program)",
        std::env::current_exe()?.display()
    ))?;
    if !args.purge {
        say("`claude-watchdog uninstall --purge` deletes the data and keys too.")?;
    }
    Ok(ExitCode::SUCCESS)
}

/// What was undone, if anything.
type Undone = anyhow::Result<Option<String>>;

fn remove_service() -> Undone {
    Ok(service::uninstall()?.map(|file| format!("Removed the service {}", file.display())))
}

fn stop_supervisor(home: &Home) -> Undone {
    Ok(stop::stop(home, &SocketRequest::Stop)?.then(|| "Stopped the supervisor.".into()))
}

fn end_keepers(home: &Home) -> Option<String> {
    keeper::end_all(home).then(|| "Ended the processes that kept your terminal's variables.".into())
}

/// They hold no work. One that cannot be removed is listed with what remains.
fn remove_clean_checkouts(home: &Home) -> anyhow::Result<()> {
    let mut remnants = prune::find(home).unwrap_or_default();
    remnants.retain(|remnant| CleanCheckout::is_at(&remnant.path));
    prune::remove(&remnants).map(drop)
}

fn branches(world: &World) -> Vec<String> {
    let mut roots = Vec::new();
    let mut lines = Vec::new();
    for state in world.projects.values() {
        if let Some(root) = workspace::root(&state.config.repo_path)
            && !roots.contains(&root)
        {
            for branch in workspace::our_branches(&root).lines() {
                lines.push(format!("the branch {branch} in {}", root.display()));
            }
            roots.push(root);
        }
    }
    lines
}

fn open_sessions(world: &World) -> impl Iterator<Item = String> {
    world.projects.values().filter_map(|state| {
        let lead = state.lead.as_ref()?.process()?;
        process::is_alive(lead).then(|| {
            format!(
                "the session of {}, which is still open (pid {})",
                state.name, lead.pid
            )
        })
    })
}

/// Our folders inside the repositories of registered projects.
fn project_folders(home: &Home, world: &World) -> Vec<PathBuf> {
    let registered = world
        .projects
        .values()
        .filter(|state| state.source.is_some());
    let mut folders: Vec<_> = registered.map(|state| logs::folder(home, state)).collect();
    folders.sort();
    folders.dedup();
    folders
}

/// The folder itself, or what a purge has spared in it.
fn remaining_files(folder: PathBuf, purged: bool) -> Vec<String> {
    let paths = match fs::read_dir(&folder) {
        Ok(entries) if purged => entries.flatten().map(|entry| entry.path()).collect(),
        Ok(_) => vec![folder],
        Err(_) => vec![],
    };
    paths
        .iter()
        .map(|path| path.display().to_string())
        .collect()
}

fn remaining_key(key: Credential, purge: bool) -> Option<String> {
    let entry = format!("the keyring's entry for {}", key.variable());
    match keyring::stored(key) {
        Ok(Some(_)) if purge => Some(format!("{entry}: {}", keyring::delete(key).err()?)),
        Ok(Some(_)) => Some(entry),
        // Deleting it would hang or fail as reading it did.
        Err(error) if error.may_hide_a_key() => Some(format!(
            "{entry}, if there is one: {error}; unlock it and run `claude-watchdog key delete {}`",
            key.word()
        )),
        Ok(None) | Err(_) => None,
    }
}
