//! The queue: which tasks there are, in what order, and within what limits.
//!
//! A task is a project with a `QueueEntry`. It starts nothing by itself: `Outlook` says from the
//! world alone which task may work, and which may land.

mod entry;
mod event;
mod flaw;
pub(super) mod gates;
mod intake;
mod landed;
mod limits;
mod outlook;
pub mod prompts;
pub(super) mod questions;
mod quotas;
pub(super) mod task;

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

pub use self::entry::{Landing, MergeState, QueueEntry, WorktreeState};
pub use self::event::{
    Grant, Issue, QueueEvent, Sender, Size, TaskEvent, TaskJob, Terms, Window, Worktree,
};
pub use self::flaw::Flaw;
pub use self::landed::{LandedWork, OwedCheck, Sighting, Span, Standing};
use self::limits::Origin;
pub use self::limits::{Limit, QueueLimits};
pub use self::outlook::{Outlook, QueuePosition, Task, WaitReason};
use super::judge::budget::BudgetEvent;
use super::project::lifecycle::KEPT_FOR;
use super::{Event, ProjectName, Record, State, Time};

/// A task that is added this long after the one before begins a new night.
const NIGHT_GAP: TimeDelta = TimeDelta::hours(12);

/// The tasks in order, and what holds for all of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Queue {
    /// In the order in which they were added.
    members: Vec<Member>,
    /// In the order in which they landed. One outlasts its task, since its commit may do so.
    #[serde(default)]
    pub landed: Vec<LandedWork>,
    pub limits: QueueLimits,
    #[serde(default)]
    origins: BTreeMap<Limit, Origin>,
    pub is_paused: bool,
    /// What its tasks have cost since the budget was set, in US dollars.
    pub spent: f64,
    /// Something has happened since the queue last came to rest.
    pub owes_notice: bool,
    pub night_began: Time,
    /// What its tasks have cost since then.
    #[serde(default)]
    pub night_cost: f64,
    last_added: Time,
    /// Digests of the environments that no process holds any more.
    pub lost_environments: BTreeSet<String>,
    /// Every issue that was ever taken.
    pub issues: BTreeSet<Issue>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Member {
    name: ProjectName,
    #[serde(default)]
    after: Vec<ProjectName>,
    /// Those of them whose work is on no branch. A merged one may well be forgotten.
    awaits: Vec<ProjectName>,
}

impl Queue {
    /// `state_of` reads a project as it was before the record.
    pub(super) fn apply<'a>(
        &mut self,
        record: &Record,
        state_of: impl Fn(&str) -> Option<&'a State>,
    ) {
        let Some(name) = &record.project else {
            if let Event::Queue(event) = &record.event {
                self.apply_own(record.at, event);
            }
            return;
        };
        if let Event::Task(TaskEvent::TaskQueued { terms }) = &record.event {
            return self.add(record.at, name, terms);
        }
        let Some(state) = state_of(name).filter(|state| state.entry.is_some()) else {
            return;
        };
        let is_own = |work: &LandedWork| work.task == *name && !work.is_former;
        match &record.event {
            Event::Task(TaskEvent::TaskAdmitted) => self.owes_notice = true,
            Event::Task(TaskEvent::LandingBegun { commit }) => {
                let id = LandedWork::id_of(commit);
                let is_outdated =
                    |work: &LandedWork| work.standing == Standing::Unlanded || work.id == id;
                self.landed
                    .retain(|work| !(is_own(work) && is_outdated(work)));
                self.landed
                    .extend(LandedWork::begun(state, commit, record.at));
            }
            Event::Task(TaskEvent::TaskLanded { size, span }) => {
                if let Some(work) = self.landed.iter_mut().rfind(|work| is_own(work)) {
                    work.arrive(span.as_ref(), *size);
                }
                self.update_waits(name);
            }
            Event::Unregistered { .. } => {
                self.members.retain(|member| member.name != *name);
                for work in self.landed.iter_mut().filter(|work| work.task == *name) {
                    work.is_former = true;
                }
            }
            Event::Spent { more: usd, .. }
            | Event::Budget(BudgetEvent::CostSettled { usd, .. }) => {
                self.spent += usd;
                self.night_cost += usd;
            }
            _ => {}
        }
    }

    fn add(&mut self, at: Time, name: &ProjectName, terms: &Terms) {
        if at - std::mem::replace(&mut self.last_added, at) > NIGHT_GAP {
            (self.night_began, self.night_cost) = (at, 0.0);
            for work in &mut self.landed {
                work.is_settled = !work.is_on_branch();
            }
            self.landed
                .retain(|work| !(work.is_former && work.is_settled && at - work.at > KEPT_FOR));
        }
        let awaits = terms.after.iter().filter(|other| !self.has_landed(other));
        self.members.push(Member {
            name: name.clone(),
            after: terms.after.clone(),
            awaits: awaits.cloned().collect(),
        });
        self.lost_environments.remove(&terms.environment);
        self.issues.extend(terms.issue.clone());
    }

    /// The landings of the task that has this name now.
    pub fn works_of<'a>(&'a self, task: &str) -> impl DoubleEndedIterator<Item = &'a LandedWork> {
        let landed = self.landed.iter();
        landed.filter(move |work| work.task == task && !work.is_former)
    }

    /// Whether work of this task is on its landing branch, or has been merged.
    pub fn has_landed(&self, task: &str) -> bool {
        self.works_of(task).any(LandedWork::has_landed)
    }

    /// The commits of a finished task that has had a follow-up, whether or not they are still on the
    /// branch. Its last start is then that of the follow-up, and shows too little of its work.
    pub fn followed_up(&self, task: &State) -> Vec<&LandedWork> {
        let of_run = |work: &&LandedWork| work.is_of_run(task);
        let mut works = Vec::from_iter(self.works_of(&task.name).filter(of_run));
        if works.len() < 2 || !task.is_complete() {
            return Vec::new();
        }
        works.retain(|work| !work.is_empty());
        landed::one_for_each_commit(works)
    }

    fn update_waits(&mut self, task: &ProjectName) {
        let is_awaited = !self.has_landed(task);
        for member in &mut self.members {
            member.awaits.retain(|other| other != task);
            if is_awaited && member.after.contains(task) {
                member.awaits.push(task.clone());
            }
        }
    }

    /// A reader applies what it has seen in git to its own copy, whether or not that is recorded.
    pub fn note(&mut self, sighting: &Sighting) {
        let Some(work) = self
            .landed
            .iter_mut()
            .rfind(|work| work.is_seen_in(sighting))
        else {
            return;
        };
        work.span = sighting.span.clone();
        work.standing = sighting.standing.clone();
        work.is_settled &= !work.is_on_branch();
        if !work.is_former {
            self.update_waits(&sighting.task);
        }
    }

    fn apply_own(&mut self, at: Time, event: &QueueEvent) {
        let by_person = Origin {
            at,
            is_persons: true,
        };
        let mut wanted = self.limits;
        match event {
            QueueEvent::ParallelSet { tasks } => {
                wanted.parallel = *tasks;
                self.set(Limit::Parallel, wanted, by_person);
            }
            QueueEvent::QueueBudgetSet { usd } => {
                wanted.budget = *usd;
                self.set(Limit::Budget, wanted, by_person);
            }
            QueueEvent::LastStartSet { until } => {
                wanted.until = *until;
                self.set(Limit::Until, wanted, by_person);
            }
            QueueEvent::ReserveSet { percent } => {
                wanted.reserve = *percent;
                self.set(Limit::Reserve, wanted, by_person);
            }
            QueueEvent::LimitsRenewed { which, limits } => {
                for limit in which {
                    self.set(
                        *limit,
                        *limits,
                        Origin {
                            at,
                            is_persons: false,
                        },
                    );
                }
            }
            QueueEvent::QueuePaused => self.is_paused = true,
            QueueEvent::QueueResumed => self.is_paused = false,
            QueueEvent::EnvironmentLost { digest } => {
                self.lost_environments.insert(digest.clone());
                self.owes_notice = true;
            }
            QueueEvent::EnvironmentReplaced { digest } => _ = self.lost_environments.remove(digest),
            QueueEvent::QueueRested => self.owes_notice = false,
            QueueEvent::WorkSighted { sightings } => {
                sightings.iter().for_each(|sighting| self.note(sighting));
            }
        }
    }
}
