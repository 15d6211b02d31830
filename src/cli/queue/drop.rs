//! `queue drop`

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

use anyhow::bail;

use super::lander;
use super::morning::{self, names_of};
use crate::cli::{output, projects, steer};
use crate::model::queue::{Flaw, LandedWork, Sighting, Standing};
use crate::model::{ProjectName, Refusal, Run, World, command_line};
use crate::platform::{Home, process};
use crate::proof::landing::{self, Lander, Obstruction};
use crate::workspace::Conflict;

/// Take tasks off the landing branch, or out of the queue. `diff` and `restore` still reach their work
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog queue drop till")]
pub struct Args {
    /// The tasks
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
}

/// Whether a dropped task will come back. If not, the tasks that wait for it stand in the way.
#[derive(Clone, Copy, PartialEq)]
pub enum Comeback {
    Never,
    /// It is to be done anew, so they can go on waiting.
    Expected,
}

pub fn run(home: &Home, args: &Args) -> anyhow::Result<ExitCode> {
    morning::exit_code(drop_tasks(home, &args.names, Comeback::Never).and_then(|()| {
        let world = projects::world(home)?;
        for name in &args.names {
            let run = world
                .projects
                .get(name.as_str())
                .and_then(|state| state.run.latest());
            let diff = command_line("diff", name, world.host_of(name));
            output::say(if world.queue.has_landed(name) {
                format!(
                    "What {name} has done since it was merged is dropped. The rest stays merged."
                )
            } else if run.is_some_and(Run::has_had_turn) {
                format!("{name} is dropped. `{diff}` still shows its work.")
            } else {
                format!("{name} is dropped.")
            })?;
        }
        Ok(())
    }))
}

pub fn drop_tasks(home: &Home, names: &[String], comeback: Comeback) -> anyhow::Result<()> {
    let before = projects::persons_world(home)?;
    morning::require_known(&before, names)?;
    let sightings = lander::with(home, async |lander| {
        take_off(lander, &before, names, comeback).await
    })?;
    morning::record(home, sightings)?;
    if unfinished(&before, names).is_empty() {
        return Ok(());
    }
    for name in unfinished(&projects::world(home)?, names) {
        steer::end_run(home, name)?;
    }
    // A task may have landed before the order to end reached it.
    let world = projects::world_as_in_git(home)?;
    if on_branch(&world, names).is_empty() {
        return Ok(());
    }
    drop_tasks(home, names, comeback)
}

fn unfinished<'a>(world: &'a World, names: &[String]) -> Vec<&'a ProjectName> {
    let all = world.unfinished_tasks().map(|(state, _)| &state.name);
    all.filter(|task| names.iter().any(|name| **task == name.as_str()))
        .collect()
}

fn on_branch<'a>(world: &'a World, names: &[String]) -> Vec<&'a LandedWork> {
    let is_named = |work: &&LandedWork| names.iter().any(|name| work.task == name.as_str());
    world
        .queue
        .landed
        .iter()
        .filter(|work| work.is_on_branch())
        .filter(is_named)
        .collect()
}

/// Moves no branch until all have been proved.
async fn take_off(
    lander: &Lander<'_>,
    known: &World,
    names: &[String],
    comeback: Comeback,
) -> anyhow::Result<Vec<Sighting>> {
    let works = known.queue.landed.iter();
    let works = works.filter(|work| {
        names.iter().any(|name| work.task == name.as_str()) && work.standing != Standing::Unlanded
    });
    let mut checkouts = BTreeMap::new();
    for repository in BTreeSet::from_iter(works.map(|work| &*work.terms.repository)) {
        checkouts.insert(repository, lander.clean_checkout(repository).await?);
    }
    let env = process::own_environment();
    let (world, mut sightings) = projects::surveyed(lander.home).await?;
    require_droppable(&world, names, comeback)?;

    let mut dropped = on_branch(&world, names);
    dropped.retain(|work| checkouts.contains_key(&*work.terms.repository));
    let what = format!("{} cannot be dropped", names_of(&dropped));
    let mut rebuilt = Vec::new();
    for branch in landing::branches(dropped.iter().copied(), &env) {
        let is_free = branch.require_free().await;
        is_free.map_err(|error| morning::refusal(&what, error.into(), remedy))?;
        let survey = branch.survey(&world.queue.landed).await?;
        let mut own = dropped.clone();
        own.retain(|work| work.branch() == (branch.repository(), branch.name()));
        let without = lander
            .without(&checkouts[branch.repository()], branch, &survey, &own)
            .await;
        rebuilt.push(without.map_err(|error| {
            morning::refusal(&format!("{what}, since without it"), error, remedy)
        })?);
    }
    for branch in rebuilt {
        branch
            .install()
            .await
            .map_err(|error| morning::refusal(&what, error, remedy))?;
    }
    sightings.extend(
        dropped
            .iter()
            .map(|work| work.seen(work.span.clone(), Standing::Dropped)),
    );
    Ok(sightings)
}

fn remedy(obstruction: &Obstruction) -> String {
    match obstruction {
        Obstruction::Conflict(Conflict {
            task: Some(task), ..
        })
        | Obstruction::Flaw(Flaw::CheckFails {
            task: Some(task), ..
        }) => {
            format!("drop {task} with it, or keep both")
        }
        Obstruction::Flaw(_) => "drop the tasks that landed after it too".into(),
        Obstruction::Conflict(_) | Obstruction::Joined(_) => "take its changes out with git".into(),
    }
}

fn require_droppable(world: &World, names: &[String], comeback: Comeback) -> anyhow::Result<()> {
    let is_named = |name: &str| names.iter().any(|named| named == name);
    for name in names {
        let is_merged = world
            .queue
            .works_of(name)
            .any(|work| work.is_merged() && !work.is_empty());
        let is_unfinished = !unfinished(world, std::slice::from_ref(name)).is_empty();
        let is_on_branch = !on_branch(world, std::slice::from_ref(name)).is_empty();
        if is_merged && !is_on_branch && !is_unfinished {
            bail!(
                Refusal::unfit(format!("{name} is merged already"))
                    .hint("undo it with `git revert`, or add a task that changes it")
            );
        }
        let landed = world.queue.landed.iter().filter(|work| work.is_on_branch());
        let waiting = world
            .unfinished_tasks()
            .filter(|_| comeback == Comeback::Never);
        let mut others = landed
            .map(|work| (&work.task, &work.terms))
            .chain(waiting.map(|(state, terms)| (&state.name, terms)));
        if let Some((other, _)) = others.find(|(other, terms)| {
            !is_named(other) && terms.after.iter().any(|after| *after == name.as_str())
        }) && !is_merged
        {
            bail!(
                Refusal::unfit(format!(
                    "{name} cannot be dropped, since {other} comes after it"
                ))
                .hint(match comeback {
                    Comeback::Never => format!("drop {other} with it, or keep both"),
                    Comeback::Expected => format!("to have both done anew, drop {other} first, retry {name}, and then retry {other}"),
                })
            );
        }
    }
    Ok(())
}
