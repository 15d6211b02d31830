//! The plan as it stands now, and what follows from that for the run.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::likeness::asks_less;
use super::{Author, Checkbox, Mark, Plan, PlanEntry, PlanEvent, Role, Todo};
use crate::model::State;
use crate::model::proof::{Finding, FindingKind};

const MOST_REWORDINGS: usize = 10;

/// The plan's boxes as they are now. It is empty for a project without a plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanState {
    moved_to: Option<PathBuf>,
    /// The pinned boxes at their places, and then those that were added. None is ever removed.
    pub entries: Vec<PlanEntry>,
}

impl Role {
    pub fn phase(self) -> Option<usize> {
        match self {
            Self::Todo { phase } => Some(phase),
            Self::Optional | Self::ForPerson | Self::LeftOut | Self::Remark => None,
        }
    }
}

impl PlanEntry {
    pub(super) fn of(checkbox: &Checkbox, author: Author) -> Self {
        Self {
            text: checkbox.text.clone(),
            role: checkbox.role,
            mark: if checkbox.done {
                Mark::Done
            } else {
                Mark::Open
            },
            author,
        }
    }

    /// Only a todo is in a phase.
    pub(super) fn in_phase(mut self, phase: usize) -> Self {
        if let Role::Todo { .. } = self.role {
            self.role = Role::Todo { phase };
        }
        self
    }

    pub fn is_listed(&self) -> bool {
        matches!(self.mark, Mark::Open | Mark::Done)
    }

    /// What is added to a finished phase, or unticked there, falls to the one under way.
    pub fn is_todo_in(&self, current: usize) -> bool {
        self.role.phase().is_some_and(|phase| {
            phase == current && self.is_listed() || phase < current && self.mark == Mark::Open
        })
    }
}

impl PlanState {
    pub fn of(plan: Option<&Plan>) -> Self {
        let boxes = plan.into_iter().flat_map(|plan| &plan.boxes);
        Self {
            moved_to: None,
            entries: boxes
                .map(|checkbox| PlanEntry::of(checkbox, Author::Person))
                .collect(),
        }
    }

    pub(in crate::model) fn apply(&mut self, event: &PlanEvent) {
        match event {
            PlanEvent::PlanMoved { file } => self.moved_to = Some(file.clone()),
            PlanEvent::PlanEdited { edits } => {
                for edit in edits {
                    match self.entries.get_mut(edit.place) {
                        Some(entry) => entry.clone_from(&edit.entry),
                        None => self.entries.push(edit.entry.clone()),
                    }
                }
            }
        }
    }

    pub fn todos(&self, phase: usize) -> Vec<Todo> {
        let todo = |entry: &PlanEntry| Todo {
            text: entry.text.clone(),
            done: entry.mark == Mark::Done,
        };
        let entries = self.entries.iter().filter(|entry| entry.is_todo_in(phase));
        entries.map(todo).collect()
    }

    /// The open boxes that only a person can tick.
    pub fn for_person(&self) -> Vec<String> {
        let is_theirs =
            |entry: &&PlanEntry| entry.role == Role::ForPerson && entry.mark == Mark::Open;
        let entries = self.entries.iter().filter(is_theirs);
        entries.map(|entry| entry.text.clone()).collect()
    }
}

impl State {
    /// The plan, or the `todoFile`, where it is now.
    pub fn plan_file(&self) -> Option<&Path> {
        let moved_to = self.plan.moved_to.as_deref();
        moved_to.or(self.config.todo_file.as_deref())
    }

    /// How many todos, from the first, no pinned plan follows.
    pub(in crate::model) fn unplanned_todos(&self) -> usize {
        match (&self.config.plan, self.listed_todos) {
            (Some(_), Some(listed)) => self.todos.len().saturating_sub(listed),
            _ => self.todos.len(),
        }
    }

    /// The first phase from `first` on that has work. One that the session has ticked ahead of its
    /// time still has: nobody has been given its text, or run its check.
    pub fn next_phase(&self, first: usize) -> Option<usize> {
        let mut phases = first..self.config.phases.len();
        let Some(plan) = &self.config.plan else {
            return phases.next();
        };
        let mut has_work = Vec::from_iter(plan.phases.iter().map(|phase| !phase.finished));
        // A phase all of whose todos were taken out has none.
        let roles = plan.boxes.iter().map(|checkbox| checkbox.role);
        for phase in roles.filter_map(Role::phase) {
            has_work[phase] = false;
        }
        for entry in self.plan.entries.iter().filter(|entry| entry.is_listed()) {
            if let Some(phase) = entry.role.phase() {
                has_work[phase] |= entry.mark == Mark::Open || !plan.phases[phase].finished;
            }
        }
        phases.find(|phase| has_work[*phase])
    }

    /// In a plan, a phase's own check stands in for the shared one, except in the last phase.
    pub(in crate::model) fn is_spared_shared_check(&self) -> bool {
        self.has_check_in_plan(self.phase_index())
            && self.next_phase(self.phase_index() + 1).is_some()
    }

    fn has_check_in_plan(&self, phase: usize) -> bool {
        let settings = self.config.phases.get(phase);
        self.config.plan.is_some() && settings.is_some_and(|phase| phase.verify.is_some())
    }

    /// The phase whose start the audit compares the work with. That is this one, unless the phases
    /// just before it were spared the shared check, and so could have weakened it unseen.
    pub fn audited_since(&self) -> usize {
        let current = self.phase_index();
        if self.config.verify.is_none() || self.is_spared_shared_check() {
            return current;
        }
        let proofs = self.run.latest().into_iter().flat_map(|run| &run.proofs);
        let earlier = proofs
            .map(|proof| proof.phase)
            .filter(|phase| *phase < current);
        let spared = earlier
            .rev()
            .take_while(|phase| self.has_check_in_plan(*phase));
        spared.last().unwrap_or(current)
    }

    /// What the session has done to the plan in this phase that its author should hear of.
    pub(in crate::model) fn plan_findings(&self) -> Vec<Finding> {
        let (Some(plan), Some(file)) = (&self.config.plan, self.plan_file()) else {
            return Vec::new();
        };
        let entries = &self.plan.entries;
        let phase = self.phase_index();
        let vanished = entries
            .iter()
            .filter(|entry| entry.mark == Mark::Vanished { phase });
        let vanished = Vec::from_iter(vanished.map(|entry| entry.text.clone()));
        let removal = (!vanished.is_empty()).then(|| Finding::removed_todos(&vanished));
        let rewordings = (plan.boxes.iter().zip(entries))
            .filter(|(old, now)| !old.done && now.is_todo_in(phase) && old.text != now.text)
            .filter(|(old, now)| asks_less(&old.text, &now.text))
            .take(MOST_REWORDINGS)
            .map(|(old, now)| {
                let detail = format!("the todo {:?} became {:?}", old.text, now.text);
                Finding::note(FindingKind::TodoReworded, detail)
            });
        let findings = removal.into_iter().chain(rewordings);
        findings
            .map(|finding| finding.at(file.to_string_lossy()))
            .collect()
    }
}
