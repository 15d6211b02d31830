//! How a command finds its project.

use std::env;

use super::exit::usage;
use crate::journal;
use crate::model::{ProjectName, State, World, no_such_project};
use crate::platform::{Home, process};

pub fn world(home: &Home) -> anyhow::Result<World> {
    Ok(journal::read_world(home)?)
}

/// Whether this command runs inside a supervised session.
pub fn is_called_from_a_lead(world: &World) -> bool {
    let callers = process::current().map(process::lineage).unwrap_or_default();
    world.led_by(|lead| lead.is_among(&callers)).is_some()
}

/// The project that was named, or else the one whose folder we are in.
pub fn pick(home: &Home, name: Option<String>) -> anyhow::Result<ProjectName> {
    Ok(find(&world(home)?, name)?.name.clone())
}

pub fn find(world: &World, name: Option<String>) -> anyhow::Result<&State> {
    if let Some(name) = name {
        return Ok(world
            .projects
            .get(name.as_str())
            .ok_or_else(|| usage(no_such_project(&name)))?);
    }
    let here = dunce::canonicalize(env::current_dir()?)?;
    let is_here = |state: &&State| {
        here.starts_with(state.folder()) || here.starts_with(&state.config.repo_path)
    };
    let mut candidates: Vec<&State> = world
        .projects
        .values()
        .map(|state| &**state)
        .filter(is_here)
        .collect();
    if candidates.iter().any(|state| !state.is_complete()) {
        candidates.retain(|state| !state.is_complete());
    }
    match candidates[..] {
        [only] => Ok(only),
        [] => Err(usage(
            "no project has this folder; give a name from `claude-watchdog status`",
        )),
        _ => {
            let names: Vec<_> = candidates.iter().map(|state| state.name.as_str()).collect();
            Err(usage(format!(
                "several projects have this folder; name one of: {}",
                names.join(", ")
            )))
        }
    }
}
