//! Reads a snapshot of format 1, whose states had another shape.
//!
//! The events are folded afresh wherever they are whole. This is for a project whose events are
//! lost, of which only the snapshot still knows.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use super::format2;
use crate::model::judge::budget::Budget;
use crate::model::plan::Todo;
use crate::model::{Event, Goal, Hold, Lead, Pinned, ProjectName, State, Status, Time, World};

/// A `World` in the shape of format 1.
#[derive(Deserialize)]
pub struct OldWorld {
    projects: BTreeMap<ProjectName, OldState>,
    budget: Budget,
    guard: bool,
    #[serde(default)]
    past_spend: BTreeMap<ProjectName, f64>,
}

#[derive(Deserialize)]
struct OldState {
    registered_at: Time,
    config: Pinned,
    source: Option<PathBuf>,
    goal: Goal,
    lead: Option<Lead>,
    run: Option<OldRun>,
    first_phase: usize,
    hold: Option<Hold>,
    status: Status,
    reason: String,
    status_since: Time,
    todos: Vec<Todo>,
    spend: f64,
    conversation_spend: f64,
}

#[derive(Deserialize)]
struct OldRun {
    tag: String,
    started_at: Time,
    ended: Option<OldEnd>,
    invited: bool,
    task: Option<String>,
    last_prompt: Option<String>,
    phase: OldPhase,
    finished: Vec<String>,
}

#[derive(Deserialize)]
struct OldEnd {
    at: Time,
    verified: bool,
    summary: String,
}

#[derive(Deserialize)]
struct OldPhase {
    index: usize,
    name: String,
}

impl From<OldWorld> for World {
    fn from(old: OldWorld) -> Self {
        let convert = |(name, state): (ProjectName, OldState)| {
            (name.clone(), Arc::new(state.into_state(name)))
        };
        Self {
            projects: old.projects.into_iter().map(convert).collect(),
            budget: old.budget,
            guard: old.guard,
            past_spend: old.past_spend,
            ..Self::default()
        }
    }
}

impl OldState {
    /// Folds the events that would have led to it. The phase under way begins again, with no
    /// evidence, so nothing is called done on the strength of what was lost.
    fn into_state(self, name: ProjectName) -> State {
        let at = self.status_since;
        let mut state = State::registered(
            name,
            self.registered_at,
            self.config,
            self.source,
            self.goal,
        );
        let phase = self.first_phase;
        let mut story = vec![(at, Event::Imported { phase })];
        let reason = String::new();
        story.extend(
            self.lead
                .map(|lead| (at, Event::LeadChanged { lead, reason })),
        );
        story.extend(self.run.into_iter().flat_map(OldRun::into_events));
        let rest = [
            Event::TodosChanged {
                todos: self.todos,
                listed: None,
            },
            Event::Spent {
                conversation: self.conversation_spend,
                more: self.spend,
            },
            Event::StatusChanged {
                status: self.status,
                reason: self.reason,
                check: None,
            },
        ];
        story.extend(rest.map(|event| (at, event)));
        story.extend(self.hold.map(|hold| (hold.since, Event::Held { hold })));
        for (at, event) in story {
            state.apply(at, &format2::upgrade(event));
        }
        state
    }
}

impl OldRun {
    fn into_events(self) -> Vec<(Time, Event)> {
        let mut events = vec![Event::RunStarted {
            // Instructions are numbered from 1 again, and their markers must still be new.
            tag: format!("{}b", self.tag),
            invited: self.invited,
        }];
        let task = self.task;
        events.extend(
            self.last_prompt
                .map(|id| Event::PersonPrompted { id, task }),
        );
        events.extend(self.finished.into_iter().map(|name| Event::PhaseCompleted {
            name,
            summary: String::new(),
            pull_request: None,
            account: None,
        }));
        let OldPhase { index, name } = self.phase;
        events.push(Event::PhaseStarted { index, name });
        let mut story: Vec<_> = events
            .into_iter()
            .map(|event| (self.started_at, event))
            .collect();
        story.extend(self.ended.map(|end| {
            let OldEnd {
                at,
                verified,
                summary,
            } = end;
            (
                at,
                Event::RunCompleted {
                    verified,
                    summary,
                    cancelled: false,
                },
            )
        }));
        story
    }
}
