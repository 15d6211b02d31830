//! Where each task stands, and what the queue therefore orders.
//!
//! Invariant: it follows from the world and the time alone, so a crash loses nothing of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use chrono::TimeDelta;

use super::landed::one_for_each_commit;
use super::quotas::Quotas;
use super::{Grant, LandedWork, Landing, Member, QueueEntry, Standing, Window};
use crate::model::{Command, Order, Profiles, ProjectName, State, Time, World};

/// A wait for the weekly window is longer, and is no part of this night.
const SHORT_WINDOW: TimeDelta = TimeDelta::hours(5);

/// The queue at one moment.
pub struct Outlook<'a> {
    world: &'a World,
    now: Time,
    /// In the order in which they were added.
    pub tasks: Vec<Task<'a>>,
    quotas: Quotas<'a>,
}

/// One task of an outlook.
pub struct Task<'a> {
    pub state: &'a State,
    pub entry: &'a QueueEntry,
    pub position: QueuePosition,
    /// Its landings, the oldest first.
    pub works: Vec<&'a LandedWork>,
    /// The work that it comes after, and that is on no branch.
    lacks: Option<WaitReason>,
}

impl<'a> Task<'a> {
    /// Its work that is on the landing branch or beyond, one for each commit.
    pub fn landed(&self) -> Vec<&'a LandedWork> {
        let works = self.works.iter().copied();
        one_for_each_commit(works.filter(|work| work.has_landed()).collect())
    }

    /// Whether it has landed files more than once in this run. Its verdict is then the follow-up's,
    /// which began with the earlier work in place.
    pub fn is_followed_up(&self) -> bool {
        let works = self.works.iter().filter(|work| work.is_of_run(self.state));
        works.filter(|work| !work.is_empty()).count() > 1
    }

    /// Whether its latest work was dropped or taken off, while earlier work stays.
    pub fn has_lost_follow_up(&self) -> bool {
        let is_gone =
            |work: &&LandedWork| matches!(work.standing, Standing::Dropped | Standing::TakenOff);
        self.position == QueuePosition::Landed && self.works.last().is_some_and(is_gone)
    }
}

/// Where a task stands.
#[derive(Clone, Debug, PartialEq)]
pub enum QueuePosition {
    Waiting(WaitReason),
    /// It is about to be admitted.
    Ready,
    Running,
    NeedsPerson,
    Landed,
    Cancelled,
}

/// What a task waits for.
#[derive(Clone, Debug, PartialEq)]
pub enum WaitReason {
    /// A person has paused this one.
    Held,
    BranchCheckedOut(PathBuf),
    After(ProjectName),
    AfterCancelled(ProjectName),
    AfterRemoved(ProjectName),
    EnvironmentLost,
    Budget,
    QueuePaused,
    /// It could start only after `--until`, which is this.
    TooLate(Time),
    NotBefore(Time),
    UsageLimit(Time),
    Reserve(Time),
    /// Until then its requests would be paid for, and it has no budget.
    ExtraUsage(Time),
    /// As many tasks are admitted as `--parallel` allows.
    Room,
}

impl WaitReason {
    /// When it ends by itself.
    pub fn end(&self) -> Option<Time> {
        match self {
            Self::NotBefore(time)
            | Self::UsageLimit(time)
            | Self::Reserve(time)
            | Self::ExtraUsage(time) => Some(*time),
            _ => None,
        }
    }
}

impl<'a> Outlook<'a> {
    pub fn of(world: &'a World, now: Time, profiles: Profiles) -> Self {
        let mut outlook = Self {
            world,
            now,
            tasks: Vec::new(),
            quotas: Quotas::of(world, now, profiles),
        };
        let mut works = BTreeMap::<_, Vec<_>>::new();
        for work in world.queue.landed.iter().filter(|work| !work.is_former) {
            works.entry(&work.task).or_default().push(work);
        }
        let task = |member: &'a Member| {
            let state = &**world.projects.get(&member.name)?;
            let mut task = Task {
                state,
                entry: state.entry.as_ref()?,
                position: QueuePosition::Ready,
                works: works.remove(&member.name).unwrap_or_default(),
                lacks: outlook.dependency(member),
            };
            task.position = outlook.position(&task);
            Some(task)
        };
        outlook.tasks = world.queue.members.iter().filter_map(task).collect();
        outlook.share_room();
        outlook
    }

    fn position(&self, task: &Task) -> QueuePosition {
        let Task { state, entry, .. } = task;
        match (state.hold(), &entry.landing) {
            _ if state.is_complete() && task.works.iter().any(|work| work.has_landed()) => {
                QueuePosition::Landed
            }
            // The events of its landing are lost, and only an old snapshot tells of it.
            (_, Landing::Landed { .. }) if task.works.is_empty() => QueuePosition::Landed,
            _ if state.is_complete() => QueuePosition::Cancelled,
            (Some(hold), _) if hold.needs_person() && !state.wants_admission() => {
                QueuePosition::NeedsPerson
            }
            (_, Landing::Blocked { folder }) => {
                QueuePosition::Waiting(WaitReason::BranchCheckedOut(folder.clone()))
            }
            _ if entry.is_admitted || state.is_landing() => QueuePosition::Running,
            _ if !state.wants_admission() => QueuePosition::Waiting(WaitReason::Held),
            _ => self
                .wait_reason(task)
                .map_or(QueuePosition::Ready, QueuePosition::Waiting),
        }
    }

    /// What keeps a task from working. A reason that needs a person is named before one that
    /// time will remove.
    fn wait_reason(&self, task: &Task) -> Option<WaitReason> {
        let Task { state, entry, .. } = task;
        let queue = &self.world.queue;
        if task.lacks.is_some() {
            return task.lacks.clone();
        }
        if queue.lost_environments.contains(&entry.terms.environment) {
            return Some(WaitReason::EnvironmentLost);
        }
        let spending = self.spending_wait(state);
        if spending == Some(WaitReason::Budget) {
            return spending;
        }
        let not_before = entry.terms.not_before.filter(|at| *at > self.now);
        let of_account = [
            self.quotas.limited_until(state).map(WaitReason::UsageLimit),
            spending,
        ];
        let has_to_wait = self.fallback_until(state).is_none();
        let of_account = of_account.into_iter().flatten().filter(|_| has_to_wait);
        let waits = not_before
            .map(WaitReason::NotBefore)
            .into_iter()
            .chain(of_account);
        let wait = waits.max_by_key(WaitReason::end);
        let start = wait.as_ref().and_then(WaitReason::end).unwrap_or(self.now);
        match queue.limits.until {
            // One that has started goes on when a person answers it, at whatever hour.
            _ if state.live_run().is_some() => wait,
            Some(until) if start >= until => Some(WaitReason::TooLate(until)),
            _ if queue.is_paused => Some(WaitReason::QueuePaused),
            _ => wait,
        }
    }

    /// Until when the task's account is out of use, if its standby should work meanwhile.
    fn fallback_until(&self, state: &State) -> Option<Time> {
        state.lead.as_ref()?.standby.as_ref()?;
        let ends = [
            self.quotas.limited_until(state),
            self.quotas.given_up_until(state),
            self.spending_wait(state).and_then(|reason| reason.end()),
        ];
        let until = ends.into_iter().flatten().max()?;
        (state.would_fall_back(until, self.now) && !state.only_has_to_land()).then_some(until)
    }

    fn dependency(&self, member: &Member) -> Option<WaitReason> {
        let reason = |name: &ProjectName| match self.world.projects.get(name) {
            Some(other) if other.entry.is_none() => WaitReason::AfterRemoved(name.clone()),
            Some(other) if other.is_complete() => WaitReason::AfterCancelled(name.clone()),
            Some(_) => WaitReason::After(name.clone()),
            None => WaitReason::AfterRemoved(name.clone()),
        };
        let reasons = member.awaits.iter().map(reason);
        reasons.min_by_key(|reason| matches!(reason, WaitReason::After(_)))
    }

    /// What stops even a task that is at work.
    fn spending_wait(&self, state: &State) -> Option<WaitReason> {
        let queue = &self.world.queue;
        if state.only_has_to_land() {
            return None;
        }
        if queue.is_over_budget() {
            return Some(WaitReason::Budget);
        }
        let reserve = queue.limits.reserve;
        let is_spent =
            |window: &&Window| reserve > 0 && window.used_percent.saturating_add(reserve) >= 100;
        let spent = self.quotas.windows_of(state).filter(is_spent);
        let resets = spent.map(|window| window.resets_at);
        let unpaid = self.quotas.unpaid_until(state);
        let unpaid = unpaid.filter(|_| queue.limits.budget.is_none());
        (resets.max().map(WaitReason::Reserve)).or(unpaid.map(WaitReason::ExtraUsage))
    }

    /// Whether an admitted task has something to say, and waits out a usage limit first.
    fn idles_in_its_room(&self, task: &Task) -> bool {
        let run = task.state.live_run();
        task.entry.is_admitted
            && !task.state.is_landing()
            && run.is_some_and(|run| run.pending.is_some() && run.waits_for_limit(self.now))
    }

    /// The fullest window that a session has reported, and that has not been reset since.
    pub fn used_percent(&self) -> Option<u32> {
        let windows = self.quotas.windows();
        windows.map(|window| window.used_percent).max()
    }

    /// Those that have started go first, since others may come after them.
    fn share_room(&mut self) {
        let admitted = self.tasks.iter().filter(|task| task.entry.is_admitted);
        let room = (self.world.queue.limits.parallel as usize).saturating_sub(admitted.count());
        let mut ready = Vec::from_iter(&mut self.tasks);
        ready.retain(|task| task.position == QueuePosition::Ready);
        ready.sort_by_key(|task| task.state.live_run().is_none());
        for task in ready.into_iter().skip(room) {
            task.position = QueuePosition::Waiting(WaitReason::Room);
        }
    }

    pub fn task(&self, name: &str) -> Option<&Task<'a>> {
        self.tasks.iter().find(|task| task.state.name == name)
    }

    pub fn orders(&self) -> Vec<Order> {
        let branch = |task: &Task<'a>| {
            (
                &task.entry.terms.repository,
                &task.state.config.queue.branch,
            )
        };
        let landing = self.tasks.iter().filter(|task| task.state.is_landing());
        let mut taken: BTreeSet<_> = landing.map(branch).collect();
        // A task that only lacks room could work now, so one that waits out a limit gives way to
        // it.
        let lacks_room = |task: &Task| task.position == QueuePosition::Waiting(WaitReason::Room);
        let is_room_wanted = self.tasks.iter().any(lacks_room);
        let order = |task: &Task<'a>| {
            let grant = match task.position {
                QueuePosition::Ready => self
                    .fallback_until(task.state)
                    .map_or(Grant::Work, Grant::FallBack),
                _ if task.entry.is_admitted && self.spending_wait(task.state).is_some() => {
                    Grant::Revoked
                }
                QueuePosition::Running if is_room_wanted && self.idles_in_its_room(task) => {
                    Grant::Revoked
                }
                // What it comes after has been taken off the branch while it worked.
                QueuePosition::Running
                    if task.entry.landing == Landing::Asked && task.lacks.is_some() =>
                {
                    Grant::Revoked
                }
                QueuePosition::Running
                    if task.entry.landing == Landing::Asked && taken.insert(branch(task)) =>
                {
                    Grant::Land
                }
                _ => return None,
            };
            Some(Order {
                project: task.state.name.clone(),
                command: Command::Grant(grant),
            })
        };
        self.tasks.iter().filter_map(order).collect()
    }

    /// When the time alone will next change it.
    pub fn next_change(&self) -> Option<Time> {
        let end = |task: &Task| match &task.position {
            QueuePosition::Waiting(reason) => reason.end(),
            _ => None,
        };
        self.tasks.iter().filter_map(end).min()
    }

    /// Whether nothing more will happen this night without a person.
    pub fn is_at_rest(&self) -> bool {
        self.tasks.iter().all(|task| match &task.position {
            QueuePosition::Ready | QueuePosition::Running => false,
            QueuePosition::Waiting(WaitReason::Reserve(reset) | WaitReason::ExtraUsage(reset)) => {
                *reset - self.now > SHORT_WINDOW
            }
            QueuePosition::Waiting(reason) => reason.end().is_none(),
            QueuePosition::Landed | QueuePosition::Cancelled => !task.entry.has_spent_worktree(),
            QueuePosition::NeedsPerson => !task.entry.is_admitted,
        })
    }

    /// The tasks that are unfinished or wait to be merged, and those that have ended since the night
    /// began.
    pub fn of_this_night(&self) -> impl Iterator<Item = &Task<'a>> {
        let began = self.world.queue.night_began;
        self.tasks.iter().filter(move |task| {
            task.state.ended().is_none_or(|ended| ended.at >= began)
                || task.works.iter().any(|work| work.is_on_branch())
        })
    }
}
