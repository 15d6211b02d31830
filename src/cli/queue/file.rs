//! `queue add --file`: the tasks of a file, and their check before the first one starts.

use std::path::Path;

use anyhow::bail;

use super::check::{self, Prospect};
use super::handover::NewWork;
use super::questions;
use crate::cli::{attach, configs, output, projects};
use crate::config::Problem;
use crate::config::task_list::{self, ListedTask};
use crate::model::queue::LandedWork;
use crate::model::text::secrets::{has_secret, secret_in_check};
use crate::model::{Env, Lead, ProjectName, Refusal, World};
use crate::platform::Home;
use crate::views::Evening;

/// `shared` has what the command line and the config give to every task.
pub fn read(file: &Path, shared: &NewWork, world: &World) -> anyhow::Result<Vec<NewWork>> {
    let is_queued = |name: &str| {
        world
            .projects
            .get(name)
            .is_some_and(|state| state.entry.is_some())
    };
    let listed = configs::loaded(task_list::read(file, is_queued))?;
    for task in &listed {
        if let Err((line, refusal)) = require_addable(task, &listed, shared, world) {
            bail!(Refusal::usage(Problem::new(file, refusal).at(line)));
        }
    }
    let new_work = |task: ListedTask| {
        let (mut work, mut terms) = (shared.work.clone(), shared.terms.clone());
        (work.name, work.stem, work.task) = (task.name.as_str().into(), None, Some(task.text));
        work.config.project_name = task.name;
        if let Some(own) = task.verify {
            let replaced = work.config.verify.replace(own);
            terms.project_check = terms.project_check.or(replaced);
        }
        terms
            .after
            .extend(task.after.into_iter().map(|(name, _)| name.into()));
        NewWork::new(work, terms)
    };
    Ok(listed.into_iter().map(new_work).collect())
}

/// The error has the line that is at fault.
fn require_addable(
    task: &ListedTask,
    all: &[ListedTask],
    shared: &NewWork,
    world: &World,
) -> Result<(), (usize, Refusal)> {
    let name = ProjectName::from(task.name.as_str());
    let refuse = |cause: &str, hint: &str| {
        Err((
            task.line,
            Refusal::usage(format!("{name} {cause}")).hint(hint),
        ))
    };
    match world.projects.get(&name) {
        Some(old) if old.source.is_some() => {
            return refuse("is the name of a registered project", "reword this task");
        }
        Some(old) if !old.is_complete() => {
            return refuse(
                "has been added already, and is not finished",
                "reword or remove this task, or `queue drop` that one",
            );
        }
        _ if world.queue.works_of(&name).any(LandedWork::is_on_branch) => {
            return refuse(
                "has landed already, and waits to be merged",
                "reword or remove this task, or merge or drop that one",
            );
        }
        _ => {}
    }
    if task.verify.as_deref().is_some_and(has_secret) {
        return Err((task.line, secret_in_check()));
    }
    let mut terms = shared.terms.clone();
    world
        .require_predecessors(&name, &terms)
        .map_err(|refusal| (task.line, refusal))?;
    for (other, line) in task
        .after
        .iter()
        .filter(|(other, _)| all.iter().all(|task| task.name != *other))
    {
        terms.after = vec![other.as_str().into()];
        world
            .require_predecessors(&name, &terms)
            .map_err(|refusal| (*line, refusal))?;
    }
    Ok(())
}

/// Shows what was found. `None` if a task cannot start, unless a person wants them added all the same.
pub fn check(
    home: &Home,
    tasks: &mut [NewWork],
    lead: &Lead,
    env: &Env,
    asks: bool,
) -> anyhow::Result<Option<Evening>> {
    let prospect = |NewWork { work, terms, .. }: &NewWork| {
        let mut config = work.config.clone();
        config.project_name = work.name.to_string();
        let first_phase = config.phases.first().and_then(|phase| phase.verify.clone());
        let checks = config
            .verify
            .clone()
            .into_iter()
            .chain(first_phase)
            .collect();
        Prospect {
            work: LandedWork::new(config.into(), lead.clone(), terms.clone(), checks),
            task: work.task.clone(),
            env: env.clone(),
        }
    };
    let prospects = Vec::from_iter(tasks.iter().map(prospect));
    let world = projects::world(home)?;
    let mut evening = check::rehearse(home, &world, &prospects)?;
    if asks && evening.can_start() {
        let readings = questions::ask(home, &world, &prospects, &mut evening)?;
        tasks
            .iter_mut()
            .zip(readings)
            .for_each(|(task, reading)| task.reading = reading);
    }
    output::print(&evening.lines())?;
    let is_wanted = evening.can_start()
        || attach::is_at_terminal()
            && questions::typed("Add them all the same? [y/N] ")?
                .is_some_and(|answer| answer.starts_with(['y', 'Y']));
    Ok(is_wanted.then_some(evening))
}
