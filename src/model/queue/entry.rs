//! A task's way from the queue to the landing branch: a fold of its project's events.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Flaw, Span, TaskEvent, TaskJob, Terms, Window, Worktree};
use crate::model::checkpoints::Content;
use crate::model::{
    Cause, CheckState, Event, FoldContext, HoldState, Lead, Release, Run, Stage, State, Time,
    command_line,
};

/// What a project has in addition when it is a task of the queue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QueueEntry {
    pub terms: Terms,
    /// It counts toward `--parallel`. Without this its session is sent nothing.
    pub is_admitted: bool,
    pub worktree: WorktreeState,
    pub landing: Landing,
    /// What came of the last merge of the landing branch into it.
    pub merge: Option<MergeState>,
    /// Its own changes, as they were before that merge.
    #[serde(default)]
    pub before_merge: Option<Span>,
    /// The session has had its turn to mend a flaw.
    #[serde(default)]
    pub has_returned_flaw: bool,
    /// A person has accepted what was suspect, and the session has done nothing since.
    #[serde(default)]
    pub is_flaw_accepted: bool,
    /// The times and reasons of the jobs that have failed in a row.
    pub failures: Vec<(Time, String)>,
    /// What its session last reported, and when.
    pub usage: Option<(Time, Vec<Window>)>,
}

/// How far a task's worktree has been made, or removed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum WorktreeState {
    #[default]
    None,
    Reserved(Worktree),
    Ready(Worktree),
    /// The task has landed, but the worktree holds something more.
    Kept {
        worktree: Worktree,
        reason: String,
    },
}

/// How far a task has got toward the landing branch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Landing {
    #[default]
    NotAsked,
    Asked,
    Granted,
    /// The changes up to this commit may be on the landing branch already.
    Advancing {
        commit: String,
    },
    /// The worktree may be away from this commit.
    MovingBase {
        commit: String,
    },
    Merging,
    Blocked {
        folder: PathBuf,
    },
    Refused(Flaw),
    /// The changes up to this commit of its worktree have gone on the landing branch.
    Landed {
        #[serde(default)]
        commit: String,
    },
}

/// What came of merging the landing branch into a task. The session gets one turn to mend it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Merge")]
pub enum MergeState {
    Clean,
    Conflicted(Vec<String>),
    /// The session has been given these conflicts.
    Resolving(Vec<String>),
    Unresolved(Vec<String>),
    /// It is committed, and the session has had its turn.
    Mended,
}

impl QueueEntry {
    pub fn worktree(&self) -> Option<&Worktree> {
        match &self.worktree {
            WorktreeState::None => None,
            WorktreeState::Reserved(worktree)
            | WorktreeState::Ready(worktree)
            | WorktreeState::Kept { worktree, .. } => Some(worktree),
        }
    }

    /// The commit of its worktree that has landed, unless the task has been taken up again since.
    pub fn landed_commit(&self) -> Option<&str> {
        match &self.landing {
            Landing::Landed { commit } => Some(commit),
            _ => None,
        }
    }

    pub fn has_landed(&self) -> bool {
        self.landed_commit().is_some()
    }

    /// Whether it has landed, and what becomes of its worktree is yet to be settled.
    pub fn has_spent_worktree(&self) -> bool {
        self.has_landed() && matches!(self.worktree, WorktreeState::Ready(_))
    }

    /// The job that must end before the worktree may be read, or the session told anything.
    pub fn unfinished_job(&self) -> Option<TaskJob> {
        let worktree = match &self.worktree {
            WorktreeState::None => return Some(TaskJob::Reserve),
            WorktreeState::Reserved(worktree) => return Some(TaskJob::Prepare(worktree.clone())),
            WorktreeState::Ready(worktree) | WorktreeState::Kept { worktree, .. } => {
                worktree.clone()
            }
        };
        match self.landing.clone() {
            Landing::Advancing { commit } => Some(TaskJob::Advance { worktree, commit }),
            Landing::MovingBase { commit } => Some(TaskJob::MoveBase { worktree, commit }),
            Landing::Merging => Some(TaskJob::Merge(worktree)),
            Landing::NotAsked
            | Landing::Asked
            | Landing::Granted
            | Landing::Blocked { .. }
            | Landing::Refused(_)
            | Landing::Landed { .. } => None,
        }
    }

    pub(in crate::model) fn apply(&mut self, at: Time, event: &Event) {
        match event {
            Event::Task(event) => self.apply_own(at, event),
            Event::InstructionPlanned { .. } | Event::TurnBegan => {
                self.is_flaw_accepted = false;
                self.give_way();
                match self.landing {
                    Landing::Blocked { .. } | Landing::Refused(_) => {
                        self.landing = Landing::NotAsked;
                    }
                    _ => self.go_on_from_landed(),
                }
            }
            Event::Held { .. } => self.give_way(),
            Event::Released { by } => self.release(*by),
            Event::RunCompleted { .. } => {
                self.is_admitted = false;
                self.give_way();
            }
            Event::RunReopened => self.reopen(),
            _ => {}
        }
    }

    fn apply_own(&mut self, at: Time, event: &TaskEvent) {
        match event.clone() {
            TaskEvent::TaskQueued { terms } => self.terms = terms,
            TaskEvent::TaskAdmitted => self.is_admitted = true,
            TaskEvent::TaskWithdrawn => {
                self.is_admitted = false;
                self.give_way();
            }
            TaskEvent::UsageReported { windows } => self.usage = Some((at, windows)),
            TaskEvent::TaskJobFailed { reason } => self.failures.push((at, reason)),
            TaskEvent::LandingAsked => {
                self.go_on_from_landed();
                self.landing = Landing::Asked;
            }
            TaskEvent::FlawReturned => self.has_returned_flaw = true,
            TaskEvent::FlawAccepted => self.is_flaw_accepted = true,
            TaskEvent::LandingGranted => self.landing = Landing::Granted,
            TaskEvent::LandingBegun { commit } => self.landing = Landing::Advancing { commit },
            TaskEvent::MergeReturned => {
                self.merge = Some(match self.merge.take() {
                    Some(MergeState::Conflicted(paths)) => MergeState::Resolving(paths),
                    _ => MergeState::Mended,
                });
            }
            outcome => {
                self.failures.clear();
                self.apply_outcome(outcome);
            }
        }
    }

    fn apply_outcome(&mut self, outcome: TaskEvent) {
        use {TaskEvent::*, WorktreeState::*};
        match (outcome, &mut self.worktree, &mut self.landing) {
            (WorktreeReserved { worktree }, state, _) => *state = Reserved(worktree),
            (WorktreeReady { .. }, Reserved(worktree), _) => {
                self.worktree = Ready(std::mem::take(worktree))
            }
            (SlotChanged { slot }, Reserved(worktree) | Ready(worktree), _) => worktree.slot = slot,
            (WorktreeRemoved, state, _) => *state = None,
            (WorktreeKept { reason }, Ready(worktree), Landing::Landed { .. }) => {
                let worktree = std::mem::take(worktree);
                self.worktree = Kept { worktree, reason };
            }
            (LandingBlocked { folder }, _, landing) => *landing = Landing::Blocked { folder },
            (LandingUnblocked, _, landing @ Landing::Blocked { .. }) => {
                *landing = Landing::NotAsked
            }
            (TaskFoundBehind { onto }, Ready(worktree), Landing::Advancing { commit }) => {
                let commit = std::mem::take(commit);
                self.before_merge = Some(Span {
                    from: std::mem::replace(&mut worktree.base, onto),
                    to: commit.clone(),
                });
                self.landing = Landing::MovingBase { commit };
            }
            (BaseMoved { .. }, _, landing) => *landing = Landing::Merging,
            (LandingBranchMerged { conflicts }, _, landing) => {
                *landing = if self.is_admitted {
                    Landing::Granted
                } else {
                    Landing::NotAsked
                };
                self.merge = Some(if conflicts.is_empty() {
                    MergeState::Clean
                } else {
                    MergeState::Conflicted(conflicts)
                });
            }
            (ConflictsChecked { left }, ..) => {
                self.merge = Some(if left.is_empty() {
                    MergeState::Mended
                } else {
                    MergeState::Unresolved(left)
                });
            }
            (LandingRefused { flaw }, _, landing) => *landing = Landing::Refused(flaw),
            (TaskLanded { .. }, _, Landing::Advancing { commit }) => {
                let commit = std::mem::take(commit);
                self.landing = Landing::Landed { commit };
            }
            // It came too late to matter, or changes nothing here.
            _ => {}
        }
    }

    /// Another task may land while this one's session, or a person, has work to do.
    fn give_way(&mut self) {
        if matches!(self.landing, Landing::Asked | Landing::Granted) {
            self.landing = Landing::NotAsked;
        }
    }

    /// A person's `resume` gives the session another try. Their own words are that try.
    fn release(&mut self, by: Release) {
        self.failures.clear();
        if matches!(self.landing, Landing::Refused(_)) {
            self.landing = Landing::NotAsked;
            self.has_returned_flaw = by != Release::Resume;
        }
        self.merge = self.merge.take().map(|merge| match (merge, by) {
            (MergeState::Unresolved(paths), Release::Resume) => MergeState::Conflicted(paths),
            (MergeState::Unresolved(paths), _) => MergeState::Resolving(paths),
            (MergeState::Mended, Release::Resume) => MergeState::Clean,
            (other, _) => other,
        });
    }

    fn reopen(&mut self) {
        if let WorktreeState::Kept { worktree, .. } = &mut self.worktree {
            self.worktree = WorktreeState::Ready(std::mem::take(worktree));
        }
        self.go_on_from_landed();
    }

    /// What comes after a landing is work of its own, which begins where that ended.
    fn go_on_from_landed(&mut self) {
        let Landing::Landed { commit } = &mut self.landing else {
            return;
        };
        if let WorktreeState::Ready(worktree) = &mut self.worktree {
            worktree.base = std::mem::take(commit);
        }
        (self.landing, self.merge, self.before_merge) = (Landing::NotAsked, None, None);
        (self.has_returned_flaw, self.is_flaw_accepted) = (false, false);
    }
}

impl State {
    /// Whether it is a task that may not work now.
    pub fn lacks_admission(&self) -> bool {
        self.entry.as_ref().is_some_and(|entry| !entry.is_admitted)
    }

    /// Whether its folder is missing, or is not as the session left it.
    pub fn is_in_job(&self) -> bool {
        self.entry
            .as_ref()
            .is_some_and(|entry| entry.unfinished_job().is_some())
    }

    /// Whether we made the folder that it works in, for a task or for `run --worktree`.
    pub fn has_own_worktree(&self) -> bool {
        self.lead.as_ref().is_some_and(Lead::has_own_worktree)
    }

    /// This machine's name after `--on`, if it is a task that was sent from another.
    pub fn host(&self) -> Option<&str> {
        self.entry.as_ref()?.terms.host()
    }

    /// A command about this project, as the person gives it.
    pub fn command_line(&self, verb: &str) -> String {
        command_line(verb, &self.name, self.host())
    }

    pub(in crate::model) fn apply_worktree_processes(&mut self, event: &Event) {
        match event {
            Event::RunCompleted {
                cancelled: true, ..
            }
            | Event::Task(TaskEvent::WorktreeKept { .. }) => {
                self.has_spent_processes = self.has_own_worktree();
            }
            Event::RunStarted { .. }
            | Event::RunReopened
            | Event::Task(TaskEvent::WorktreeProcessesEnded) => self.has_spent_processes = false,
            _ => {}
        }
    }

    /// Whether it has something to do that waits for no person.
    pub fn wants_admission(&self) -> bool {
        let is_blocked = |entry: &QueueEntry| matches!(entry.landing, Landing::Blocked { .. });
        let goes_on = match &self.hold {
            HoldState::Free | HoldState::Answered(_) => true,
            HoldState::Held(hold) => self.will_decline(hold) || !self.is_held_back(),
        };
        goes_on && !self.is_complete() && !self.entry.as_ref().is_some_and(is_blocked)
    }

    /// Whether its work is accepted, and what is left to do costs no tokens.
    pub(super) fn only_has_to_land(&self) -> bool {
        self.live_run().is_some_and(|run| {
            run.phase.stage == Stage::Closing && !run.turn.is_running() && run.pending.is_none()
        })
    }

    /// Whether no other task of its repository may land now.
    pub fn is_landing(&self) -> bool {
        let has_the_turn = |entry: &QueueEntry| {
            matches!(
                entry.landing,
                Landing::Granted
                    | Landing::Advancing { .. }
                    | Landing::MovingBase { .. }
                    | Landing::Merging
            )
        };
        let has_given_up = self.is_held_for(&Cause::Git) || self.is_held_for(&Cause::SetUp);
        !self.is_complete() && !has_given_up && self.entry.as_ref().is_some_and(has_the_turn)
    }
}

impl Run {
    pub(in crate::model) fn apply_task(&mut self, event: &TaskEvent, context: &FoldContext) {
        match event {
            TaskEvent::TaskAdmitted => self.cut_ordered_at = None,
            TaskEvent::WorktreeReady { protected } | TaskEvent::BaseMoved { protected } => {
                let trunk = context.entry.and_then(|entry| entry.terms.trunk.clone());
                self.shipping.move_base(protected, trunk);
                self.phase.audit.move_base(self.past_findings());
            }
            // The merge explains why the files changed, so the next check is no recheck.
            TaskEvent::LandingBranchMerged { .. } => {
                self.counters.rechecks = 0;
                self.phase.note_merge();
                self.turn.set_check(CheckState::Open);
            }
            _ => {}
        }
    }

    /// What the gates have accepted, if no turn has come since.
    pub fn proved_content(&self) -> Option<Content> {
        match self.turn.check()? {
            CheckState::Proved(pass) => Some(pass.scan().content),
            CheckState::Open | CheckState::Passed(_) | CheckState::Failed { .. } => None,
        }
    }
}
