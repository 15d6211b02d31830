//! `register`, `reload` and `unregister`: which projects there are, and the config pinned for each.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::bail;

use super::output::say;
use super::{configs, projects, prune, supervisor};
use crate::config;
use crate::model::config::ProjectConfig;
use crate::model::{Command, Goal, Pinned, Refusal, check_name, command_line};
use crate::platform::Home;

/// Add a project from its config file
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  claude-watchdog register shop --config .claude-automation/project-config.json"
)]
pub struct RegisterArgs {
    /// By default, the config's projectName
    name: Option<String>,
    /// By default, .claude-automation/project-config.json
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn register(args: RegisterArgs) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let file = std::path::absolute(
        args.config
            .unwrap_or_else(|| config::project_file(Path::new("."))),
    )?;
    let config = pin(&file, args.name)?;
    let name = config.project_name.clone();
    let folder = config.repo_path.clone();
    let run = if config.phases.is_empty() {
        "`claude-watchdog run \"your task\"` works with its config"
    } else {
        "`claude-watchdog run` begins its phases"
    };
    check_name(&name).map_err(Refusal::usage)?;
    forget_if_moved(&home, &name)?;
    supervisor::order(
        &home,
        &name,
        Command::Register {
            config,
            source: Some(file),
            goal: Goal::Plan { task: None },
        },
    )?;
    let next = format!(
        "In {}, {run}, and `claude-watchdog adopt` takes a session that is open.",
        folder.display()
    );
    supervisor::confirm(&home, &format!("Registered {name}.\n{next}"))
}

/// A project whose config file is gone, as after its repository was renamed, gives up its name.
fn forget_if_moved(home: &Home, name: &str) -> anyhow::Result<()> {
    let world = projects::world(home)?;
    let Some(old) = world.projects.get(name) else {
        return Ok(());
    };
    let Some(gone) = old.source.as_ref().filter(|file| !file.exists()) else {
        return Ok(());
    };
    if old.live_run().is_some() {
        bail!(
            Refusal::usage(format!(
                "{name} has a run under way, and its config has gone from {}",
                gone.display()
            ))
            .hint(format!(
                "put it back there, or give the run up with `{}` and register again",
                command_line("unregister", name, None)
            ))
        );
    }
    supervisor::order(home, name, Command::Unregister)?;
    Ok(say(format!(
        "{} is gone, so {name} is registered anew.",
        gone.display()
    ))?)
}

/// Reads a config for the project of that name.
fn pin(file: &Path, name: Option<String>) -> anyhow::Result<Pinned> {
    let config = configs::loaded(config::load_project(file))?;
    configs::warn_of_unmatched_globs(&config.repo_path, &config)?;
    Ok(ProjectConfig {
        project_name: name.unwrap_or_else(|| config.project_name.clone()),
        ..config
    }
    .into())
}

/// Read a project's config file again. Until then, edits to it change nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog reload shop")]
pub struct ReloadArgs {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
}

pub fn reload(args: ReloadArgs) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let world = projects::world(&home)?;
    let is_registered: projects::Preference = |state, _| state.source.is_some();
    let state = projects::find_preferring(&world, args.name, &[is_registered])?;
    let name = &state.name;
    let file = state.source.as_ref().ok_or_else(|| {
        Refusal::usage(format!("{name} has no config file"))
            .hint("only a registered project can be reloaded")
    })?;
    if !file.exists() {
        bail!(
            Refusal::usage(format!("{} is gone", file.display())).hint(format!(
                "if the project has moved, run `{}` in its new folder",
                command_line("register", name, None)
            ))
        );
    }
    supervisor::order(
        &home,
        name,
        Command::Reload(pin(file, Some(name.to_string()))?),
    )?;
    say(format!("{name} now follows {}.", file.display()))?;
    Ok(ExitCode::SUCCESS)
}

/// Forget a project. Your files, its events, unmerged work and a session in a terminal stay
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog unregister shop")]
pub struct UnregisterArgs {
    /// The project; by default, the one whose folder this is
    name: Option<String>,
}

pub fn unregister(args: UnregisterArgs) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let world = projects::world(&home)?;
    let state = projects::find_without_guessing(&world, args.name)?;
    supervisor::order(&home, &state.name, Command::Unregister)?;
    say(format!("{} is no longer supervised.", state.name))?;
    let mut remnants = prune::find(&home)?;
    remnants.retain(|remnant| remnant.was_of(state));
    // The project is forgotten even if something of it has to be left for the next `prune`.
    prune::remove(&remnants).map(|_| ExitCode::SUCCESS)
}
