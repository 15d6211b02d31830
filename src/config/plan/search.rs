//! Reads a run's plan again, and finds it where the session has moved it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::{ParsedPlan, parse, read_plan_text};
use crate::config::Problem;
use crate::model::plan::{Mark, PlanFile, PlanSighting, Role};
use crate::model::{State, Time};

const MOST_CANDIDATES: usize = 2000;

/// `top` is the checkout's root. A search is slow, so a missing plan is sought only if it is given.
pub fn look_again(
    state: &State,
    folder: &Path,
    top: Option<&Path>,
) -> Result<PlanSighting, Problem> {
    let path = folder.join(state.plan_file().unwrap_or(Path::new("")));
    let is_gone = !path.exists() || path.metadata().is_ok_and(|file| file.len() == 0);
    let here = (!is_gone).then(|| read(state, &path)).transpose()?;
    // A session may leave a note where the plan was, so a file that lost all boxes is no plan.
    let is_plan = |plan: &ParsedPlan| !plan.boxes.is_empty() || state.plan.entries.is_empty();
    if let Some(reading) = here.filter(is_plan) {
        return Ok(PlanSighting::Found(plan_file(reading, None)));
    }
    let Some(top) = top.filter(|_| !state.plan.entries.is_empty()) else {
        return Ok(PlanSighting::Unknown);
    };
    Ok(match search(state, &path, top) {
        Some((found, reading)) => {
            let relative = found.strip_prefix(folder).map(Path::to_owned);
            PlanSighting::Found(plan_file(reading, Some(relative.unwrap_or(found))))
        }
        None => PlanSighting::Gone,
    })
}

fn read(state: &State, path: &Path) -> Result<ParsedPlan, Problem> {
    let pinned = state.config.plan.as_ref();
    let tag = pinned.and_then(|plan| plan.tag.as_deref());
    Ok(parse(path, &read_plan_text(path)?, tag)?.value)
}

fn plan_file(reading: ParsedPlan, moved_to: Option<PathBuf>) -> PlanFile {
    PlanFile {
        moved_to,
        phases: reading.phases.into_iter().map(|phase| phase.name).collect(),
        boxes: reading.boxes,
    }
}

/// The file that has most of the plan's todos, and at least half of them.
fn search(state: &State, missing: &Path, top: &Path) -> Option<(PathBuf, ParsedPlan)> {
    let entries = state.plan.entries.iter();
    let known = Vec::from_iter(entries.filter(|entry| matches!(entry.role, Role::Todo { .. })));
    let began = state.run.started_at()?;
    let score = |path: PathBuf| {
        let reading = read(state, &path).ok()?;
        let texts = |done: bool| -> HashSet<_> {
            let boxes = reading
                .boxes
                .iter()
                .filter(|checkbox| checkbox.done == done);
            boxes.map(|checkbox| checkbox.text.as_str()).collect()
        };
        let open = texts(false);
        let ticked = texts(true);
        let is_there = |text: &str| open.contains(text) || ticked.contains(text);
        let shared = known.iter().filter(|todo| is_there(&todo.text)).count();
        let changed_at = Time::from(path.metadata().ok()?.modified().ok()?);
        // The ticks in a copy from before the run say nothing of this run's work.
        let is_old_copy = changed_at < began
            && (known.iter())
                .any(|todo| todo.mark != Mark::Done && ticked.contains(todo.text.as_str()));
        let is_namesake = path.file_name() == missing.file_name();
        let fits = shared * 2 >= known.len().max(1) && !is_old_copy;
        fits.then_some(((shared, is_namesake, changed_at), path, reading))
    };
    let best = candidates(missing, top)
        .filter_map(score)
        .max_by_key(|(rank, ..)| *rank);
    best.map(|(_, path, reading)| (path, reading))
}

/// Files of the plan's type near its old place, where git may ignore them, or in the checkout.
fn candidates(missing: &Path, top: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = |root: &Path, near: bool| {
        let mut walk = WalkBuilder::new(root);
        walk.standard_filters(!near).hidden(false);
        walk.max_depth(near.then_some(2));
        // Another checkout inside this one has a plan of its own.
        walk.filter_entry(|entry| {
            entry.file_name() != ".git" && !entry.path().join(".git").exists()
        });
        walk.build()
    };
    let near = walk(missing.parent().unwrap_or(top), true);
    let paths = near
        .chain(walk(top, false))
        .flatten()
        .map(|entry| entry.into_path());
    let extension = missing.extension().map(ToOwned::to_owned);
    (paths.filter(move |path| path.extension() == extension.as_deref())).take(MOST_CANDIDATES)
}
