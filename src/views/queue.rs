//! The queue at a glance. Serialized, this is `queue list --json`, so its keys must not change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Tone;
use super::describe::clock;
use super::layout::{Column, table, wrap};
use crate::model::queue::{
    Landing, Outlook, QueuePosition, Standing, Task, WaitReason, WorktreeState,
};
use crate::model::text::{count, dollars, one_line};
use crate::model::{CANCELLED, ProjectName, Time, World, program};

/// How many tasks a notice names, since more would not fit a phone's screen.
const SUMMED_UP: usize = 20;
/// Follows the verdict of a task that has landed more than once.
pub(super) const OF_FOLLOW_UP: &str = ", as to its follow-up";
pub(super) const DROPPED: &str = "dropped";

/// The queue's tasks and its limits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct QueueView {
    pub paused: bool,
    /// The unfinished ones and those of this night, in the order in which they were added.
    pub tasks: Vec<TaskView>,
    /// Nothing more will happen without a person.
    pub at_rest: bool,
    pub parallel: u32,
    /// In US dollars, as is `spent`. Spending counts from when the budget was set.
    pub budget: Option<f64>,
    pub spent: f64,
    pub until: Option<Time>,
    pub reserve: u32,
    /// How much of the subscription's fullest usage window is used, if an agent has reported one.
    pub used_percent: Option<u32>,
}

/// How one task stands, and where its work is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskView {
    pub name: ProjectName,
    pub state: TaskState,
    pub reason: String,
    pub after: Vec<ProjectName>,
    /// Its worktree while it has one, and otherwise the folder that it was added in.
    pub folder: PathBuf,
    /// The branch of its worktree while it has one, and otherwise the landing branch.
    pub branch: String,
    pub repository: PathBuf,
    pub landing_branch: String,
    /// Its commit, once it has landed with one.
    #[serde(default)]
    pub commit: Option<String>,
    /// The branch that it was added on has all of its work.
    #[serde(default)]
    pub merged: bool,
    /// It is `Cancelled` because its landed work was taken off, by `queue drop` or with git.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dropped: bool,
    /// This machine's name after `--on`, if the task was sent from another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// Its latest work is on no branch any more, while earlier work of it has landed.
    #[serde(skip)]
    pub(super) has_lost_follow_up: bool,
    #[serde(skip)]
    pub(super) is_followed_up: bool,
}

/// A task's state as people and scripts see it, in the order in which a notice lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TaskState {
    NeedsPerson,
    Running,
    Waiting,
    Landed,
    Cancelled,
}

impl TaskState {
    pub fn label(self) -> (&'static str, Tone) {
        match self {
            Self::NeedsPerson => ("needs you", Tone::Urgent),
            Self::Running => ("running", Tone::Plain),
            Self::Waiting => ("waiting", Tone::Quiet),
            Self::Landed => ("landed", Tone::Good),
            Self::Cancelled => (CANCELLED, Tone::Quiet),
        }
    }
}

impl TaskView {
    pub fn of(task: &Task, now: Time) -> Self {
        let Task { state, entry, .. } = task;
        let worktree = entry.worktree();
        let landing_branch = &state.config.queue.branch;
        let landed = Vec::from_iter(task.works.iter().filter(|work| work.has_landed()));
        let merged = !landed.is_empty() && landed.iter().all(|work| work.is_merged());
        let last_commit = landed.iter().rfind(|work| !work.is_empty());
        let standing = task.works.last().map(|work| &work.standing);
        let (task_state, reason) = match &task.position {
            QueuePosition::Waiting(reason) => {
                (TaskState::Waiting, wait_words(reason, landing_branch, now))
            }
            QueuePosition::Ready => (TaskState::Waiting, "about to start".into()),
            QueuePosition::Running if entry.landing == Landing::Asked => {
                (TaskState::Running, "waiting for its turn to land".into())
            }
            QueuePosition::Running => (TaskState::Running, state.reason.clone()),
            QueuePosition::NeedsPerson => (
                TaskState::NeedsPerson,
                state
                    .hold()
                    .map(|hold| hold.title.clone())
                    .unwrap_or_default(),
            ),
            QueuePosition::Landed => (TaskState::Landed, landed_words(task, merged)),
            QueuePosition::Cancelled => (
                TaskState::Cancelled,
                match standing {
                    Some(Standing::Dropped) => DROPPED.into(),
                    Some(Standing::TakenOff) => {
                        format!("taken off {landing_branch}, or reverted, with git")
                    }
                    _ => CANCELLED.into(),
                },
            ),
        };
        Self {
            name: state.name.clone(),
            state: task_state,
            reason,
            after: entry.terms.after.clone(),
            folder: worktree
                .map_or(&state.config.repo_path, |worktree| &worktree.folder)
                .clone(),
            branch: worktree
                .map_or(landing_branch, |worktree| &worktree.branch)
                .clone(),
            repository: entry.terms.repository.clone(),
            landing_branch: landing_branch.clone(),
            commit: last_commit.map(|work| work.span.to.clone()),
            merged,
            dropped: task_state == TaskState::Cancelled
                && matches!(standing, Some(Standing::Dropped | Standing::TakenOff)),
            host: entry.terms.host().map(String::from),
            has_lost_follow_up: task.has_lost_follow_up(),
            is_followed_up: task.is_followed_up(),
        }
    }

    fn label(&self) -> (&'static str, Tone) {
        if self.dropped {
            return (DROPPED, Tone::Quiet);
        }
        self.state.label()
    }

    pub fn awaits_merge(&self) -> bool {
        self.commit.is_some() && !self.merged
    }

    pub fn line(&self) -> String {
        let (name, label) = (&self.name, self.label().0);
        one_line(&match self.state {
            TaskState::Cancelled => format!("{name} · {}", self.reason),
            _ => format!("{name} · {label}: {}", self.reason),
        })
    }
}

pub(super) fn merge_command(repository: &Path, host: Option<&str>) -> String {
    let merge = format!("{} queue merge", program(host));
    if host.is_some() {
        return merge;
    }
    format!(
        "cd {} && {merge}",
        shell_words::quote(&repository.to_string_lossy())
    )
}

fn landed_words(task: &Task, is_merged: bool) -> String {
    let mut words = match task.state.ended() {
        Some(ended) if ended.cancelled => "cancelled after its work had landed".into(),
        _ if task.has_lost_follow_up() => "its follow-up was dropped".into(),
        _ if task.is_followed_up() => task.state.reason.clone() + OF_FOLLOW_UP,
        _ => task.state.reason.clone(),
    };
    if is_merged && task.works.iter().any(|work| !work.is_empty()) {
        words += "; merged";
    }
    if let WorktreeState::Kept { reason, .. } = &task.entry.worktree {
        words += &format!("; its worktree is kept: {reason}");
    }
    words
}

fn wait_words(reason: &WaitReason, branch: &str, now: Time) -> String {
    let at = |time: &Time| clock(*time, now);
    match reason {
        WaitReason::Held => "paused by a person; `resume` lets it go on".into(),
        WaitReason::BranchCheckedOut(folder) => format!(
            "{branch} is checked out in {}; switch to another branch there",
            folder.display()
        ),
        WaitReason::After(name) => format!("after {name}"),
        WaitReason::AfterCancelled(name) => {
            format!("after {name}, which was cancelled; `queue retry {name}` starts it anew")
        }
        WaitReason::AfterRemoved(name) => {
            format!("after {name}, which was removed; add {name} again, or cancel this one")
        }
        WaitReason::EnvironmentLost => {
            "its environment is lost, and the account may differ; `queue resume` gives it your terminal's"
                .into()
        }
        WaitReason::Budget => "the queue's budget is used up; `queue set --budget` gives more".into(),
        WaitReason::QueuePaused => "the queue is paused; `queue resume` lets it start".into(),
        WaitReason::TooLate(until) => format!(
            "nothing starts after {}; `queue set --until` moves that",
            at(until)
        ),
        WaitReason::NotBefore(time) => format!("starts at {}", at(time)),
        WaitReason::UsageLimit(time) => format!("a usage limit lasts until {}", at(time)),
        WaitReason::Reserve(time) => format!("only the reserve is left until {}", at(time)),
        WaitReason::ExtraUsage(time) => format!(
            "it would pay for extra usage until {}; `resume` or `queue set --budget` allows that",
            at(time)
        ),
        WaitReason::Room => "as many tasks are at work as --parallel allows".into(),
    }
}

impl QueueView {
    pub fn of(world: &World, outlook: &Outlook, now: Time) -> Self {
        let queue = &world.queue;
        let limits = queue.limits;
        let tasks = outlook.of_this_night();
        Self {
            paused: queue.is_paused,
            tasks: tasks.map(|task| TaskView::of(task, now)).collect(),
            at_rest: outlook.is_at_rest(),
            parallel: limits.parallel,
            budget: limits.budget,
            spent: queue.spent,
            until: limits.until,
            reserve: limits.reserve,
            used_percent: outlook.used_percent(),
        }
    }

    /// `1 needs you, 4 landed`
    pub fn tally(&self) -> String {
        if self.tasks.is_empty() {
            return "no tasks".into();
        }
        let mut counts = BTreeMap::<_, usize>::new();
        for task in &self.tasks {
            *counts.entry((task.state, task.label().0)).or_default() += 1;
        }
        let part = |((state, label), tasks)| match (state, tasks) {
            (TaskState::NeedsPerson, 2..) => format!("{tasks} need you"),
            _ => format!("{tasks} {label}"),
        };
        Vec::from_iter(counts.into_iter().map(part)).join(", ")
    }

    /// The limits in force, as one sentence.
    pub fn limits(&self, now: Time) -> String {
        let parts = [
            self.paused.then(|| "paused".into()),
            Some(format!("{} at a time", self.parallel)),
            self.budget
                .map(|budget| format!("{} of {} spent", dollars(self.spent), dollars(budget))),
            self.until
                .map(|until| format!("none starts after {}", clock(until, now))),
            self.reserve_words(),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    }

    fn reserve_words(&self) -> Option<String> {
        (self.reserve > 0).then(|| match self.used_percent {
            Some(used) => format!(
                "{used}% of the usage window used and {}% reserved",
                self.reserve
            ),
            None => format!(
                "a reserve of {}% that is not kept while the agent reports no usage",
                self.reserve
            ),
        })
    }

    pub fn headline(&self, now: Time) -> String {
        format!("Queue: {}; {}.", self.tally(), self.limits(now))
    }

    /// One for each repository with work that waits to be merged.
    pub fn merge_commands(&self) -> Vec<String> {
        let unmerged = self.tasks.iter().filter(|task| task.awaits_merge());
        let commands = unmerged.map(|task| merge_command(&task.repository, task.host.as_deref()));
        BTreeSet::from_iter(commands).into_iter().collect()
    }

    /// The body of a notice: a line for each task, those that need a person first.
    pub fn summary(&self) -> String {
        let mut tasks = Vec::from_iter(&self.tasks);
        tasks.sort_by_key(|task| task.state);
        let mut lines = Vec::from_iter(tasks.iter().take(SUMMED_UP).map(|task| task.line()));
        let more = tasks.len().saturating_sub(SUMMED_UP);
        lines.extend((more > 0).then(|| format!("and {}", count(more, "more task"))));
        lines.extend(self.reserve_words());
        let host = self.tasks.iter().find_map(|task| task.host.as_deref());
        lines.push(format!("\n{} report --queue", program(host)));
        lines.join("\n")
    }

    pub fn lines(&self, width: usize, now: Time) -> Vec<String> {
        let columns = [
            Column::words("TASK", width * 3 / 10),
            Column::words("STATE", 9),
            Column::words("WHY", usize::MAX),
        ];
        let row = |task: &TaskView| {
            let (label, tone) = task.label();
            [
                (task.name.to_string(), Tone::Plain),
                (label.into(), tone),
                (task.reason.clone(), Tone::Plain),
            ]
        };
        // A reason ends in its remedy, so it is not cut to the terminal's width.
        let mut lines = match self.tasks.as_slice() {
            [] => vec![r#"No tasks. Add one with: claude-watchdog queue add "your task" --verify "your test command""#.into()],
            tasks => table(&columns, &Vec::from_iter(tasks.iter().map(row)), usize::MAX),
        };
        lines.push(String::new());
        lines.extend(wrap(&self.headline(now), width));
        lines
    }
}
