//! `queue drop`

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

use anyhow::bail;

use super::lander;
use super::morning::{self, names_of};
use crate::cli::{output, projects, steer};
use crate::model::queue::{Flaw, LandedWork, Sighting, Standing};
use crate::model::{Refusal, Run, World, command_line, on_host};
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

/// Whether the tasks that wait for a dropped one stand in the way.
#[derive(Clone, Copy, PartialEq)]
pub enum Return {
    Never,
    /// It is to be done anew, so they can go on waiting.
    Expected,
}

pub fn run(home: &Home, args: &Args) -> anyhow::Result<ExitCode> {
    morning::exit_code(drop_tasks(home, &args.names, Return::Never).and_then(|()| {
        let world = projects::world(home)?;
        for name in &args.names {
            let run = world
                .projects
                .get(name.as_str())
                .and_then(|state| state.run.latest());
            let entry = world
                .projects
                .get(name.as_str())
                .and_then(|state| state.entry.as_ref());
            let diff = on_host(
                &command_line("diff", name),
                entry.and_then(|entry| entry.terms.host()),
            );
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

pub fn drop_tasks(home: &Home, names: &[String], comeback: Return) -> anyhow::Result<()> {
    let world = lander::persons_world(home)?;
    morning::require_known(&world, names)?;
    let sightings = lander::with(home, async |lander| {
        take_off(lander, &world, names, comeback).await
    })?;
    if !sightings.is_empty() {
        morning::record(home, sightings)?;
    }
    let world = projects::world(home)?;
    for (state, _) in world
        .unfinished_tasks()
        .filter(|(state, _)| names.contains(&state.name.to_string()))
    {
        steer::end_run(home, &state.name)?;
    }
    // One may have landed before its end reached it.
    let world = projects::world_as_in_git(home)?;
    if on_branch(&world, names).is_empty() {
        return Ok(());
    }
    drop_tasks(home, names, comeback)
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
    comeback: Return,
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
    let mut world = projects::world(lander.home)?;
    let mut sightings = landing::sightings(&world.queue, &env).await;
    sightings
        .iter()
        .for_each(|sighting| world.queue.note(sighting));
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

fn require_droppable(world: &World, names: &[String], comeback: Return) -> anyhow::Result<()> {
    let is_named = |name: &str| names.iter().any(|named| named == name);
    for name in names {
        let is_merged = world
            .queue
            .works_of(name)
            .any(|work| work.is_merged() && !work.is_empty());
        let is_unfinished = world
            .unfinished_tasks()
            .any(|(state, _)| state.name == name.as_str());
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
            .filter(|_| comeback == Return::Never);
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
                    Return::Never => format!("drop {other} with it, or keep both"),
                    Return::Expected => format!("to have both done anew, drop {other} first, retry {name}, and then retry {other}"),
                })
            );
        }
    }
    Ok(())
}
