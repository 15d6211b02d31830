//! Every project at a glance. Serialized, this is `status --json`, so its keys must not change.

use std::cmp::Reverse;
use std::path::PathBuf;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::describe::completion;
use super::queue::{DROPPED, OF_FOLLOW_UP};
use super::{QueueView, TaskState, TaskView, Tone};
use crate::agents;
use crate::model::checkpoints::Summary;
use crate::model::proof::{Proof, Verdict};
use crate::model::queue::Outlook;
use crate::model::text::{clip, one_line, span};
use crate::model::{
    AgentKind, CANCELLED, Cause, CheckStatus, Goal, Hold, LeadKind, Lifecycle, Run, State, Status,
    Time, World,
};

const ARCHIVE_AFTER: TimeDelta = TimeDelta::days(30);
/// How long `status` shows a finished project: long enough to cover a weekend.
const LATELY: TimeDelta = TimeDelta::days(3);
const MOST_FINISHED: usize = 10;

/// All that `status` shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    pub supervisor: SupervisorView,
    pub guard: bool,
    /// Those that need a person come first, and finished ones last, the newest of them first.
    pub projects: Vec<ProjectView>,
    /// How many finished ones `recent` has left out. The JSON has them all, so it lacks this.
    #[serde(skip)]
    pub archived: usize,
    #[serde(default)]
    pub queue: QueueView,
}

/// Whether the supervisor runs, and can work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SupervisorView {
    pub running: bool,
    pub pid: Option<u32>,
    /// Why it can do nothing, as when the disk is full.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trouble: Option<String>,
}

/// How one project stands, in the terms that every view and script is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProjectView {
    pub name: String,
    pub state: Lifecycle,
    pub status: Status,
    pub reason: String,
    /// Whether its status is that of the first check running, or of a check that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckStatus>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cancelled: bool,
    /// It is a task that counts as cancelled because its landed work was taken off.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dropped: bool,
    /// When it came to stand as it does.
    pub since: Time,
    pub folder: PathBuf,
    pub phase: Option<String>,
    pub phases: Tally,
    pub todos: Tally,
    pub session: Option<SessionView>,
    pub cost: Cost,
    pub hold: Option<HoldView>,
    pub next: Option<NextAction>,
    pub warnings: Vec<String>,
    #[serde(default)]
    pub checkpoints: Option<Summary>,
    #[serde(default)]
    pub proof: Option<Proof>,
    /// How many tests failed at its last check, if any did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failures: Option<u32>,
    /// What its plan leaves to a person.
    #[serde(default, rename = "forPerson", skip_serializing_if = "Vec::is_empty")]
    pub for_person: Vec<String>,
    /// Where it stands in the queue, if it is a task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskState>,
    /// This machine's name after `--on`, if it is a task that was sent from another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
}

/// How many phases or todos are done, and of how many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub completed: usize,
    pub total: usize,
}

/// The session that a project drives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionView {
    #[serde(default)]
    pub agent: AgentKind,
    pub kind: LeadKind,
    pub pid: Option<u32>,
    pub id: String,
}

/// What a project has cost, in US dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub judge: f64,
    pub session: f64,
}

/// What a paused project waits for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HoldView {
    pub id: u64,
    pub detail: String,
    /// Whether `approve` and `deny` apply.
    pub answerable: bool,
    pub commands: Vec<String>,
    /// A person ran `pause`, which the hold's title says.
    #[serde(skip)]
    is_pause: bool,
}

/// What the supervisor will do for a project at a time that is already known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NextAction {
    pub at: Time,
    pub action: String,
}

impl Overview {
    /// `pid` is the supervisor's, if it runs.
    pub fn of(world: &World, pid: Option<u32>, now: Time) -> Self {
        let outlook = Outlook::of(world, now, agents::profile);
        let project = |state: &State| ProjectView::of(state, world.budget.spent(Some(&state.name)));
        let others = world
            .projects
            .values()
            .filter(|state| state.entry.is_none());
        let tasks = outlook.tasks.iter();
        let tasks = tasks.map(|task| project(task.state).in_queue(TaskView::of(task, now)));
        let mut projects: Vec<_> = others.map(|state| project(state)).chain(tasks).collect();
        projects.sort_by_key(|project| (project.rank(), Reverse(project.finished_at())));
        Self {
            supervisor: SupervisorView {
                running: pid.is_some(),
                pid,
                trouble: None,
            },
            guard: world.guard,
            queue: QueueView::of(world, &outlook, now),
            archived: 0,
            projects,
        }
    }

    /// Only what is live, and what has finished lately.
    #[must_use]
    pub fn recent(mut self, now: Time) -> Self {
        let all = self.projects.len();
        let mut finished = 0;
        self.projects.retain(|project| {
            project.finished_at().is_none_or(|at| {
                finished += 1;
                finished <= MOST_FINISHED && now - at <= LATELY
            })
        });
        self.archived += all - self.projects.len();
        self
    }
}

/// Whether it finished so long ago that only a report that names it still shows it.
pub fn is_archived(state: &State, now: Time) -> bool {
    state
        .ended()
        .is_some_and(|ended| now - ended.at > ARCHIVE_AFTER)
}

impl ProjectView {
    pub fn of(state: &State, judge_cost: f64) -> Self {
        let ended = state.ended();
        let (reason, since) = match (state.hold(), ended) {
            (Some(hold), _) => (hold.title.clone(), hold.since),
            (None, Some(ended)) => (completion(ended.verified, &ended.summary).into(), ended.at),
            (None, None) => (state.reason.clone(), state.status_since),
        };
        let (phase, phases) = phases(state);
        Self {
            name: state.name.to_string(),
            state: state.lifecycle(),
            status: state.status,
            reason,
            check: state.check_status.filter(|_| state.hold().is_none()),
            cancelled: ended.is_some_and(|ended| ended.cancelled),
            dropped: false,
            since,
            folder: state.folder().into(),
            phase,
            phases,
            todos: Tally {
                completed: state.todos.len() - state.open_todos().count(),
                total: state.todos.len(),
            },
            session: state.lead.as_ref().map(|lead| SessionView {
                agent: lead.agent,
                kind: lead.kind(),
                pid: lead.process().map(|process| process.pid),
                id: lead.conversation.to_string(),
            }),
            cost: Cost {
                judge: judge_cost,
                session: state.spend,
            },
            hold: state.hold().map(|hold| HoldView::of(hold, state)),
            next: state.next_action().map(|(at, action)| NextAction {
                at,
                action: action.into(),
            }),
            warnings: state.warnings.clone(),
            proof: state.proof(),
            failures: state.live_run().and_then(Run::failures),
            for_person: state.plan.for_person(),
            task: None,
            host: state.host().map(String::from),
            checkpoints: state.run.latest().and_then(|run| run.checkpoints.summary),
        }
    }

    /// Adds its place in the queue. A task's own state does not say what it waits for; `task` does.
    #[must_use]
    pub fn in_queue(mut self, task: TaskView) -> Self {
        match task.state {
            TaskState::Waiting => (self.reason, self.next) = (task.reason, None),
            TaskState::Landed | TaskState::Cancelled => {
                // Its run's verdict is on the latest work, so it goes when that does.
                if task.has_lost_follow_up {
                    self.proof = None;
                }
                let was_cancelled = self.cancelled;
                self.cancelled = task.state == TaskState::Cancelled;
                self.dropped = task.dropped;
                if self.cancelled || was_cancelled || task.has_lost_follow_up {
                    self.reason = task.reason;
                } else if task.is_followed_up {
                    self.reason += OF_FOLLOW_UP;
                }
            }
            TaskState::Running | TaskState::NeedsPerson => {}
        }
        self.task = Some(task.state);
        self
    }

    /// Whether `approve` and `deny` apply.
    pub(super) fn is_answerable(&self) -> bool {
        self.hold.as_ref().is_some_and(|hold| hold.answerable)
    }

    fn finished_at(&self) -> Option<Time> {
        (self.state == Lifecycle::Complete).then_some(self.since)
    }

    pub(super) fn rank(&self) -> u8 {
        match self.state {
            Lifecycle::PausedForHuman => 0,
            Lifecycle::Active if self.task == Some(TaskState::Waiting) => 2,
            Lifecycle::Active => 1,
            Lifecycle::Paused => 3,
            Lifecycle::Complete => 4,
        }
    }

    /// Its state and status in a word or two.
    pub(super) fn label(&self) -> (&'static str, Tone) {
        match (self.state, self.status.for_person(self.check)) {
            (Lifecycle::Complete, _) if self.dropped => (DROPPED, Tone::Quiet),
            (Lifecycle::Complete, _) if self.cancelled => (CANCELLED, Tone::Quiet),
            (Lifecycle::Complete, _) => {
                let word = self.task.map_or("done", |task| task.label().0);
                match self.proof.as_ref().and_then(|proof| proof.verdict) {
                    Some(verdict) if verdict < Verdict::NothingBroke => (word, Tone::Warning),
                    Some(_) | None => (word, Tone::Good),
                }
            }
            (Lifecycle::Paused, _) => ("paused", Tone::Quiet),
            _ if self.task == Some(TaskState::Waiting) => TaskState::Waiting.label(),
            (Lifecycle::PausedForHuman, _) | (_, Status::NeedsHuman) => {
                (Status::NeedsHuman.label(), Tone::Urgent)
            }
            _ if self.session.is_none() => ("ready", Tone::Quiet),
            (
                _,
                status @ (Status::InProgress
                | Status::HasTodos
                | Status::WaitingForInput
                | Status::PhaseComplete),
            ) => (status.label(), Tone::Plain),
            (
                _,
                status @ (Status::Error
                | Status::RateLimited
                | Status::Idle
                | Status::Exited
                | Status::Unknown),
            ) => (status.label(), Tone::Warning),
        }
    }

    /// The reason, after the label unless the reason itself says how the project stands.
    pub fn outcome(&self) -> String {
        let speaks_for_itself = match self.state {
            Lifecycle::Complete => self.cancelled || self.task.is_none(),
            Lifecycle::Paused => self.hold.as_ref().is_some_and(|hold| hold.is_pause),
            Lifecycle::Active => {
                self.status == Status::InProgress && self.task != Some(TaskState::Waiting)
            }
            Lifecycle::PausedForHuman => false,
        };
        match one_line(&self.reason) {
            reason if speaks_for_itself => reason,
            reason => format!("{}: {reason}", self.label().0),
        }
    }

    /// What comes next if that is known, and otherwise why it stands as it does.
    pub(super) fn latest(&self, width: usize, now: Time) -> String {
        let reason = match (self.failures, self.check) {
            // The reason of a failed check has the number already.
            (None, _) | (_, Some(CheckStatus::Failed)) => self.reason.clone(),
            (Some(failures), _) => format!("{failures} failed; {}", self.reason),
        };
        self.countdown(width, now)
            .unwrap_or_else(|| clip(&reason, width))
    }

    /// `in 42s: retry`. The time goes first, since a narrow column cuts the end.
    pub(super) fn countdown(&self, width: usize, now: Time) -> Option<String> {
        let next = self.next.as_ref().filter(|next| next.at > now)?;
        Some(clip(
            &format!("in {}: {}", span(next.at - now), next.action),
            width,
        ))
    }
}

fn phases(state: &State) -> (Option<String>, Tally) {
    let total = state.config.phases.len();
    let completed = if state.ended().is_some_and(|ended| !ended.cancelled) {
        total
    } else {
        state.phase_index().min(total)
    };
    let name = match &state.goal {
        Goal::Plan { .. } => state.phase_config().map(|phase| phase.name.clone()),
        Goal::Loop(_) => Some("loop".into()),
        Goal::Guard => Some("guard".into()),
    };
    (name, Tally { completed, total })
}

impl HoldView {
    fn of(hold: &Hold, state: &State) -> Self {
        Self {
            id: hold.id,
            detail: hold.detail.clone(),
            answerable: hold.is_answerable(),
            is_pause: hold.cause == Cause::Paused,
            commands: hold.remedy(state).lines().map(Into::into).collect(),
        }
    }
}

impl Tally {
    /// `3/5`, or nothing where there is nothing to count.
    pub(super) fn fraction(self) -> String {
        match self.total {
            0 => String::new(),
            total => format!("{}/{total}", self.completed),
        }
    }
}

impl Cost {
    pub(super) fn total(self) -> f64 {
        self.judge + self.session
    }
}
