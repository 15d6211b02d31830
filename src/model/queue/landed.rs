//! What tasks have brought to their landing branches, and where that is now.
//!
//! Invariant: git has the last word. A standing here is what was last seen in the repository, and a
//! landing is on record before the branch moves, so that none goes unseen after a crash.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Size, Terms};
use crate::model::{Lead, Pinned, ProjectName, State, Time};

const ID_CHARS: usize = 12;

/// One landing of a task. A follow-up lands again, so a task may have several.
///
/// It has all that its checks need, since it outlasts a task whose name is given out again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LandedWork {
    /// Its commit's message holds this, so it is known after a rebase or a squash.
    pub id: String,
    pub task: ProjectName,
    pub at: Time,
    pub terms: Terms,
    pub config: Pinned,
    pub lead: Lead,
    pub checks: Vec<String>,
    /// What the task's worktree was based on. No commit of the work is older.
    pub began_on: String,
    pub span: Span,
    pub size: Size,
    pub standing: Standing,
    /// Its task has been forgotten, or another has that name now.
    pub is_former: bool,
    /// It was merged or dropped before this night, so its base is no longer searched for it.
    pub is_settled: bool,
}

/// The changes from one commit to another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub from: String,
    pub to: String,
}

/// Where a landing's changes are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Standing {
    /// The landing has begun, and is not known to have reached the branch.
    Unlanded,
    OnBranch,
    /// The base branch has them since this commit, or there were none.
    Merged {
        into: String,
    },
    /// By `queue drop`.
    Dropped,
    /// The person has taken them off with git.
    TakenOff,
}

/// Where a landing was seen to be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub task: ProjectName,
    pub id: String,
    pub span: Span,
    pub standing: Standing,
}

/// A command that must pass on a landing branch.
#[derive(Clone, Copy)]
pub struct OwedCheck<'a> {
    pub work: &'a LandedWork,
    pub command: &'a str,
    /// It is the project's, which its task has replaced by one of its own.
    pub is_projects: bool,
}

impl LandedWork {
    /// Whether it is of the task's latest run.
    pub(super) fn is_of_run(&self, task: &State) -> bool {
        self.at >= task.run_id()
    }

    pub fn id_of(commit: &str) -> String {
        commit.chars().take(ID_CHARS).collect()
    }

    /// What a task is to land, before it has any commit. It has enough to run that task's checks.
    pub fn foreseen(state: &State) -> Option<Self> {
        let checks = state.checks().into_iter().map(String::from).collect();
        let terms = state.entry.as_ref()?.terms.clone();
        Some(Self::new(
            state.config.clone(),
            state.lead.clone()?,
            terms,
            checks,
        ))
    }

    /// The same for a task that is yet to be added. Its config has its name.
    pub fn new(config: Pinned, lead: Lead, terms: Terms, checks: Vec<String>) -> Self {
        Self {
            id: String::new(),
            task: config.project_name.as_str().into(),
            at: Time::default(),
            terms,
            config,
            lead,
            checks,
            began_on: String::new(),
            span: Span::default(),
            size: Size::default(),
            standing: Standing::Unlanded,
            is_former: false,
            is_settled: false,
        }
    }

    /// For a task that is about to land this commit of its worktree.
    pub(super) fn begun(state: &State, commit: &str, at: Time) -> Option<Self> {
        let base = &state.entry.as_ref()?.worktree()?.base;
        Some(Self {
            id: Self::id_of(commit),
            task: state.name.clone(),
            at,
            began_on: base.clone(),
            span: Span {
                from: base.clone(),
                to: commit.into(),
            },
            ..Self::foreseen(state)?
        })
    }

    pub(super) fn arrive(&mut self, span: Option<&Span>, size: Size) {
        self.span = span.unwrap_or(&self.span).clone();
        self.size = size;
        self.standing = if self.is_empty() {
            let into = self.span.to.clone();
            Standing::Merged { into }
        } else {
            Standing::OnBranch
        };
    }

    /// Whether the task changed nothing, and so has no commit.
    pub fn is_empty(&self) -> bool {
        self.span.from == self.span.to
    }

    pub fn is_on_branch(&self) -> bool {
        self.standing == Standing::OnBranch
    }

    pub fn is_merged(&self) -> bool {
        matches!(self.standing, Standing::Merged { .. })
    }

    /// Whether it is on the landing branch or beyond.
    pub fn has_landed(&self) -> bool {
        self.is_on_branch() || self.is_merged()
    }

    pub fn branch(&self) -> (&Path, &str) {
        (&self.terms.repository, &self.config.queue.branch)
    }

    pub fn seen(&self, span: Span, standing: Standing) -> Sighting {
        Sighting {
            task: self.task.clone(),
            id: self.id.clone(),
            span,
            standing,
        }
    }

    pub fn is_seen_in(&self, sighting: &Sighting) -> bool {
        self.id == sighting.id && self.task == sighting.task
    }
}

impl<'a> OwedCheck<'a> {
    /// Each distinct command of a folder once: the tasks' own in this order, and then the project's.
    pub fn of(works: &[&'a LandedWork]) -> Vec<Self> {
        let check = |work, command: &'a String, is_projects| Self {
            work,
            command,
            is_projects,
        };
        let own = works.iter().flat_map(|&work| {
            let commands = work.checks.iter();
            commands.map(move |command| check(work, command, false))
        });
        let projects = (works.iter())
            .filter_map(|&work| Some(check(work, work.terms.project_check.as_ref()?, true)));
        let mut owed: Vec<Self> = Vec::new();
        for check in own.chain(projects) {
            let folder = &check.work.config.repo_path;
            let is_same = |other: &Self| {
                other.command == check.command && other.work.config.repo_path == *folder
            };
            if !owed.iter().any(is_same) {
                owed.push(check);
            }
        }
        owed
    }
}

/// One work for each commit. A follow-up that has joined the commit of what it follows stands for both.
pub(super) fn one_for_each_commit(mut works: Vec<&LandedWork>) -> Vec<&LandedWork> {
    works.reverse();
    works.dedup_by(|one, other| one.span == other.span);
    works.reverse();
    works
}
