//! A person's plan, read as phases of work.
//!
//! Invariant: no checkbox is dropped in silence. Each is a todo, is optional, is for a person, or
//! is named in a warning.

mod checkbox;
pub mod checklist;
mod front_matter;
mod heading;
mod json;
mod markdown;
mod markup;
mod outline;
mod phases;
mod search;
pub mod task_list;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use self::json::tag_file;
pub use self::search::look_again;
use super::text::read_up_to;
use super::{Loaded, Problem, read_text};
use crate::model::config::PhaseConfig;
use crate::model::plan::{Checkbox, Format, MOST_BOXES, Plan, PlanPhase, Role};

const NAME_COLUMNS: usize = 120;

/// A plan as it was read: its phases, its boxes, and what is in neither.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ParsedPlan {
    pub format: Format,
    /// In the order in which they are worked, the finished ones too.
    pub phases: Vec<ParsedPhase>,
    pub boxes: Vec<Checkbox>,
    /// The text that every phase is shown, and the headings in it.
    pub background: String,
    pub background_headings: Vec<String>,
    /// The headings of the sections that are never work.
    pub left_out: Vec<String>,
    /// Which of Taskmaster's lists it is.
    pub tag: Option<String>,
}

/// One phase of a plan. Its `text` is what the session is told to do.
#[derive(Clone, Debug, PartialEq)]
pub struct ParsedPhase {
    pub name: String,
    pub line: usize,
    pub text: String,
    pub verify: Option<String>,
    pub finished: bool,
}

/// Fails if the plan holds no work, finished or not.
pub fn read(path: &Path) -> Result<Loaded<ParsedPlan>, Problem> {
    let loaded = parse(path, &read_plan_text(path)?, None)?;
    if !loaded.value.phases.is_empty() {
        return Ok(loaded);
    }
    let remedy = "write a heading for each phase, with its todos as checkboxes";
    Err(match loaded.warnings.into_iter().next() {
        Some(cause) => Problem {
            message: format!("no work was found: {}", cause.message),
            ..cause
        },
        None => Problem::new(path, format!("no work was found; {remedy}")).at(1),
    })
}

fn read_plan_text(path: &Path) -> Result<String, Problem> {
    if json::is_json(path, "") {
        read_up_to(path, json::MOST_MEGABYTES)
    } else {
        read_text(path)
    }
}

/// Without a `tag`, a Taskmaster file is read for the one that is current.
fn parse(path: &Path, text: &str, tag: Option<&str>) -> Result<Loaded<ParsedPlan>, Problem> {
    let mut loaded = if json::is_json(path, text) {
        json::read(path, text, tag)?
    } else {
        markdown::read(path, text)?
    };
    if loaded.value.boxes.len().max(loaded.value.phases.len()) > MOST_BOXES {
        let message =
            format!("has more than {MOST_BOXES} todos or phases; split it into several plans");
        return Err(Problem::new(path, message));
    }
    loaded.warnings.sort_by_key(|warning| warning.line);
    number_namesakes(&mut loaded.value.phases);
    Ok(loaded)
}

/// Branches, commits and notices tell phases apart by name.
fn number_namesakes(phases: &mut [ParsedPhase]) {
    let mut seen = std::collections::HashMap::new();
    for phase in phases {
        let count = seen.entry(phase.name.to_lowercase()).or_insert(0);
        *count += 1;
        if *count > 1 {
            phase.name = format!("{} ({count})", phase.name);
        }
    }
}

impl ParsedPlan {
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Checkbox> {
        self.boxes.iter().filter(move |todo| todo.role == role)
    }

    /// Says so, if nothing is left to do.
    pub fn all_finished(&self, path: &Path) -> Option<Problem> {
        let last = self.phases.last()?;
        let message = "this phase is finished, as is every other, so there is no work; \
                       untick or add what is still to do";
        (self.phases.iter().all(|phase| phase.finished))
            .then(|| Problem::new(path, message).at(last.line))
    }

    /// What a run keeps of it.
    pub fn pin(&self) -> (Plan, Vec<PhaseConfig>) {
        let pin_phase = |phase: &ParsedPhase| {
            let line = phase.line;
            let finished = phase.finished;
            let settings = PhaseConfig {
                name: phase.name.clone(),
                entry_command: Some(phase.text.clone()),
                verify: phase.verify.clone(),
                ..PhaseConfig::default()
            };
            (PlanPhase { line, finished }, settings)
        };
        let (phases, settings) = self.phases.iter().map(pin_phase).unzip();
        let plan = Plan {
            format: self.format,
            background: self.background.clone(),
            left_out: self.left_out.clone(),
            phases,
            boxes: self.boxes.clone(),
            tag: self.tag.clone(),
        };
        (plan, settings)
    }
}
