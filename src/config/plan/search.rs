//! Reads a run's plan again, and finds it where the session has moved it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::{Reading, parse};
use crate::config::{Problem, read_text};
use crate::model::plan::{Mark, PlanFile, Role, Sighting};
use crate::model::{State, Time};

const MOST_CANDIDATES: usize = 2000;

/// `top` is the checkout's. It is given when a missing plan is to be searched for, which is slow.
pub fn look_again(state: &State, folder: &Path, top: Option<&Path>) -> Result<Sighting, Problem> {
    let path = folder.join(state.plan_file().unwrap_or(Path::new("")));
    let is_gone = !path.exists() || path.metadata().is_ok_and(|it| it.len() == 0);
    let here = (!is_gone).then(|| read(&path)).transpose()?;
    // A note that says where the plan went may have been left in its place.
    let is_plan = |it: &Reading| !it.boxes.is_empty() || state.plan.entries.is_empty();
    if let Some(reading) = here.filter(is_plan) {
        return Ok(Sighting::Found(plan_file(reading, None)));
    }
    let Some(top) = top.filter(|_| !state.plan.entries.is_empty()) else {
        return Ok(Sighting::Unknown);
    };
    Ok(match search(state, &path, top) {
        Some((found, reading)) => {
            let relative = found.strip_prefix(folder).map(Path::to_owned);
            Sighting::Found(plan_file(reading, Some(relative.unwrap_or(found))))
        }
        None => Sighting::Gone,
    })
}

fn read(path: &Path) -> Result<Reading, Problem> {
    Ok(parse(path, &read_text(path)?)?.value)
}

fn plan_file(reading: Reading, moved_to: Option<PathBuf>) -> PlanFile {
    PlanFile {
        moved_to,
        phases: reading.phases.into_iter().map(|it| it.name).collect(),
        boxes: reading.boxes,
    }
}

/// The file that has most of the plan's todos, and at least half of them.
fn search(state: &State, missing: &Path, top: &Path) -> Option<(PathBuf, Reading)> {
    let entries = state.plan.entries.iter();
    let known = Vec::from_iter(entries.filter(|it| matches!(it.role, Role::Todo { .. })));
    let began = state.run.started_at()?;
    let score = |path: PathBuf| {
        let reading = read(&path).ok()?;
        let texts = |done: bool| -> HashSet<_> {
            let boxes = reading.boxes.iter().filter(|it| it.done == done);
            boxes.map(|it| it.text.as_str()).collect()
        };
        let open = texts(false);
        let ticked = texts(true);
        let is_there = |text: &str| open.contains(text) || ticked.contains(text);
        let shared = known.iter().filter(|it| is_there(&it.text)).count();
        let changed_at = Time::from(path.metadata().ok()?.modified().ok()?);
        // The ticks in a copy from before the run say nothing of this run's work.
        let is_old_copy = changed_at < began
            && (known.iter()).any(|it| it.mark != Mark::Done && ticked.contains(it.text.as_str()));
        let is_namesake = path.file_name() == missing.file_name();
        let fits = shared * 2 >= known.len().max(1) && !is_old_copy;
        fits.then_some(((shared, is_namesake, changed_at), path, reading))
    };
    let best = candidates(missing, top)
        .filter_map(score)
        .max_by_key(|it| it.0);
    best.map(|(_, path, reading)| (path, reading))
}

/// Files of the plan's type near its old place, where git may ignore them, or in the checkout.
fn candidates(missing: &Path, top: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = |root: &Path, near: bool| {
        let mut walk = WalkBuilder::new(root);
        walk.standard_filters(!near).hidden(false);
        walk.max_depth(near.then_some(2));
        // Another checkout inside this one has a plan of its own.
        walk.filter_entry(|it| it.file_name() != ".git" && !it.path().join(".git").exists());
        walk.build()
    };
    let near = walk(missing.parent().unwrap_or(top), true);
    let paths = near
        .chain(walk(top, false))
        .flatten()
        .map(|it| it.into_path());
    let extension = missing.extension().map(ToOwned::to_owned);
    (paths.filter(move |path| path.extension() == extension.as_deref())).take(MOST_CANDIDATES)
}
