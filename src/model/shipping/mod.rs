//! The way into a phase, and the way out: commit, push, pull request, CI, merge.
//!
//! [`open`], [`protect`] and [`close`] answer from the state alone, so asking again after a crash
//! gives the same [`GitJob`], and every job can be performed twice. Ask only while the session is at
//! rest or held in our hook, since a job may change the branch under it.

pub(super) mod close;
mod event;
mod follow;
pub(super) mod gates;
mod inspect;
mod publish;
mod shipment;
mod state;
#[cfg(test)]
mod tests;
mod wording;

use chrono::TimeDelta;

pub use self::close::close;
pub use self::event::*;

pub use self::inspect::protect;
pub use self::state::Shipping;
pub use self::wording::{commit_order, commit_reminder, is_scratch_file};
use super::Time;
use super::checkpoints::Tree;
use super::config::{Moment, PhaseConfig, ProjectConfig};
use super::plan::Todo;
use super::proof::{Finding, Verdict};
use super::queue::Terms;

/// The first try and two more, also for the git jobs of a task.
pub(super) const ATTEMPTS: u32 = 3;
pub(super) const RETRY_DELAY: TimeDelta = TimeDelta::seconds(3);
const RATE_LIMIT_WAITS: u32 = 10;

/// What the rules of shipping need to know of the run.
#[derive(Clone, Copy, Debug)]
pub struct PhaseFacts<'a> {
    pub config: &'a ProjectConfig,
    /// An index into `config.phases`.
    pub phase: usize,
    pub now: Time,
}

/// The evidence that a phase is done.
#[derive(Clone, Copy, Debug)]
pub struct ProvedWork<'a> {
    /// The tree that the check passed on.
    pub tree: Tree,
    /// The commands that passed.
    pub checks: &'a [&'a str],
    /// What the person asked for, if they gave a task.
    pub task: Option<&'a str>,
    pub todos: &'a [Todo],
    /// What the session has cost in this run, in US dollars.
    pub cost: Option<f64>,
    pub reply: &'a str,
    /// What the session's last `git commit` printed, if it failed.
    pub refused_commit: Option<&'a str>,
    /// The session's own summary of the work.
    pub summary: &'a str,
    pub verdict: Verdict,
    /// The tests that failed without the work, and pass with it.
    pub shown_by: &'a [String],
    pub findings: &'a [Finding],
    pub is_approved: bool,
    /// For a task of the queue.
    pub terms: Option<&'a Terms>,
}

/// One step of shipping. Record `events` in one batch with whatever `next` leads to.
#[derive(Clone, Debug, PartialEq)]
pub struct GitStep {
    pub events: Vec<ShippingEvent>,
    pub next: Next,
}

/// What shipping needs next.
#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    /// Perform this, record its outcome, and ask again.
    Do(GitJob),
    /// Send this to the session, and ask again once the phase is proved done anew.
    Tell(String),
    WaitUntil(Time),
    /// Pause, and ask again only after the person resumes.
    CallPerson(String),
    Opened {
        /// For the end of the first prompt.
        note: Option<String>,
        /// For the person.
        warning: Option<String>,
    },
    Finished {
        summary: String,
    },
}

impl<'a> PhaseFacts<'a> {
    pub fn new(config: &'a ProjectConfig, phase: usize, now: Time) -> Self {
        Self { config, phase, now }
    }

    fn settings(&self) -> Option<&'a PhaseConfig> {
        self.config.phases.get(self.phase)
    }

    fn name(&self) -> &'a str {
        self.settings()
            .map_or(&self.config.project_name, |phase| &phase.name)
    }

    fn survey(&self) -> GitJob {
        GitJob::Survey {
            phase: self.phase,
            branch: wording::branch_name(*self),
        }
    }

    /// Commits on a detached HEAD would be stranded, so they get a branch too.
    fn wants_branch(&self, checkout: &Checkout) -> bool {
        let named = self.config.commit_strategy.branch_naming.is_some();
        pushes(self.config) || commits(self.config) && (named || checkout.branch.is_none())
    }
}

impl GitStep {
    fn quiet(next: Next) -> Self {
        let events = Vec::new();
        Self { events, next }
    }

    fn after(event: ShippingEvent, next: Next) -> Self {
        let events = vec![event];
        Self { events, next }
    }

    fn halt(reason: String) -> Self {
        let next = Next::CallPerson(reason.clone());
        Self::after(ShippingEvent::TransitionHalted { reason }, next)
    }

    fn preceded_by(mut self, event: Option<ShippingEvent>) -> Self {
        self.events.splice(..0, event);
        self
    }
}

/// The step toward the phase's baseline, if it has none yet. It only reads, so it may be taken
/// while the session works.
pub fn survey(state: &Shipping, facts: PhaseFacts) -> Option<GitStep> {
    let is_due = state.record(facts.phase).is_none();
    is_due.then(|| attempt(state, facts, facts.survey()))
}

/// What comes next, before a phase's first prompt.
pub fn open(state: &Shipping, facts: PhaseFacts) -> GitStep {
    let Some(record) = state.record(facts.phase) else {
        return attempt(state, facts, facts.survey());
    };
    if let Some(checkout) = &record.baseline.checkout
        && record.branch.is_none()
        && facts.wants_branch(checkout)
    {
        let name = checkout.unused_branch.clone();
        return attempt(state, facts, GitJob::Branch { name });
    }
    GitStep::quiet(Next::Opened {
        note: wording::opening_note(state, record, facts),
        warning: wording::opening_warning(state, record, facts),
    })
}

/// What git has to add to the first prompt of any conversation in this phase.
pub fn note(state: &Shipping, facts: PhaseFacts) -> Option<String> {
    wording::opening_note(state, state.record(facts.phase)?, facts)
}

/// Performs a job, unless earlier failures call for a wait or a person.
fn attempt(state: &Shipping, facts: PhaseFacts, job: GitJob) -> GitStep {
    if let Some(setbacks) = &state.setbacks {
        if setbacks.failures >= ATTEMPTS || setbacks.rate_limits > RATE_LIMIT_WAITS {
            return GitStep::halt(format!("{} The work is kept.", setbacks.reason));
        }
        if facts.now < setbacks.retry_at {
            return GitStep::quiet(Next::WaitUntil(setbacks.retry_at));
        }
    }
    let intent = job
        .effect()
        .filter(|effect| state.planned.as_ref() != Some(effect));
    GitStep {
        events: Vec::from_iter(intent.map(|effect| ShippingEvent::GitStepPlanned { effect })),
        next: Next::Do(job),
    }
}

/// Whether the session is asked to commit each phase.
pub fn commits(config: &ProjectConfig) -> bool {
    config.automation.auto_commit && config.commit_strategy.frequency == Moment::PhaseCompletion
}

/// Whether each phase's branch goes to the remote.
pub fn pushes(config: &ProjectConfig) -> bool {
    config.commit_strategy.auto_push || config.wants_pull_request()
}

/// Whether a phase ends only once its work is in a commit, whoever makes it.
pub fn needs_commit(config: &ProjectConfig) -> bool {
    commits(config) || pushes(config)
}
