//! The queue: which tasks there are, in what order, and within what limits.
//!
//! A task is a project with a `QueueEntry`. It starts nothing by itself: `Outlook` says from the
//! world alone which task may work, and which may land.

mod entry;
mod event;
pub(super) mod gates;
mod intake;
mod outlook;
pub mod prompts;
mod quotas;
pub(super) mod task;

use std::collections::BTreeSet;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

pub use self::entry::{Landing, MergeState, QueueEntry, WorktreeState};
pub use self::event::{
    Grant, Issue, QueueEvent, Size, TaskEvent, TaskJob, Terms, Window, Worktree,
};
pub use self::outlook::{Obstacle, Outlook, QueuePosition, Task};
use super::judge::budget::BudgetEvent;
use super::{Event, ProjectName, Record, Time};

/// A task that is added this long after the one before begins a new night.
const NIGHT_GAP: TimeDelta = TimeDelta::hours(12);

/// The tasks in order, and what holds for all of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Queue {
    /// In the order in which they were added.
    members: Vec<Member>,
    pub limits: QueueLimits,
    pub is_paused: bool,
    /// What its tasks have cost since the budget was set, in US dollars.
    pub spent: f64,
    /// Something has happened since the queue last came to rest.
    pub owes_notice: bool,
    pub night_began: Time,
    last_added: Time,
    /// Digests of the environments that no process holds any more.
    pub lost_environments: BTreeSet<String>,
    /// Every issue that was ever taken.
    pub issues: BTreeSet<Issue>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Member {
    name: ProjectName,
    /// Those that it comes after, and that have not landed. A landed one may well be forgotten.
    awaits: Vec<ProjectName>,
}

/// What a person allows the queue.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Limits")]
pub struct QueueLimits {
    pub parallel: u32,
    pub budget: Option<f64>,
    pub until: Option<Time>,
    /// The percentage of each usage window that is left unused.
    pub reserve: u32,
}

impl Default for QueueLimits {
    fn default() -> Self {
        Self {
            parallel: 1,
            budget: None,
            until: None,
            reserve: 0,
        }
    }
}

impl Queue {
    /// `entry_of` reads a task as it was before the record.
    pub(super) fn apply<'a>(
        &mut self,
        record: &Record,
        entry_of: impl Fn(&str) -> Option<&'a QueueEntry>,
    ) {
        let Some(name) = &record.project else {
            if let Event::Queue(event) = &record.event {
                self.apply_own(event);
            }
            return;
        };
        match &record.event {
            Event::Task(TaskEvent::TaskQueued { terms }) => {
                let is_awaited =
                    |name: &&ProjectName| entry_of(name).is_none_or(|entry| !entry.has_landed());
                let awaits = terms.after.iter().filter(is_awaited).cloned().collect();
                self.add(
                    record.at,
                    Member {
                        name: name.clone(),
                        awaits,
                    },
                    terms,
                );
            }
            _ if entry_of(name).is_none() => {}
            Event::Task(TaskEvent::TaskAdmitted) => self.owes_notice = true,
            Event::Task(TaskEvent::TaskLanded { .. }) => {
                for member in &mut self.members {
                    member.awaits.retain(|other| other != name);
                }
            }
            Event::Unregistered { .. } => self.members.retain(|member| member.name != *name),
            Event::Spent { more: usd, .. }
            | Event::Budget(BudgetEvent::CostSettled { usd, .. }) => {
                self.spent += usd;
            }
            _ => {}
        }
    }

    fn add(&mut self, at: Time, member: Member, terms: &Terms) {
        if at - std::mem::replace(&mut self.last_added, at) > NIGHT_GAP {
            self.night_began = at;
        }
        self.members.push(member);
        self.lost_environments.remove(&terms.environment);
        self.issues.extend(terms.issue.clone());
    }

    fn apply_own(&mut self, event: &QueueEvent) {
        match event {
            QueueEvent::ParallelSet { tasks } => self.limits.parallel = *tasks,
            QueueEvent::QueueBudgetSet { usd } => (self.limits.budget, self.spent) = (*usd, 0.0),
            QueueEvent::LastStartSet { until } => self.limits.until = *until,
            QueueEvent::ReserveSet { percent } => self.limits.reserve = *percent,
            QueueEvent::QueuePaused => self.is_paused = true,
            QueueEvent::QueueResumed => self.is_paused = false,
            QueueEvent::EnvironmentLost { digest } => {
                self.lost_environments.insert(digest.clone());
                self.owes_notice = true;
            }
            QueueEvent::EnvironmentReplaced { digest } => _ = self.lost_environments.remove(digest),
            QueueEvent::QueueRested => self.owes_notice = false,
        }
    }

    fn is_over_budget(&self) -> bool {
        self.limits
            .budget
            .is_some_and(|budget| self.spent >= budget)
    }
}
