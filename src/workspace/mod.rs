//! Reads, keeps and moves the work's files. Nothing else scans, diffs, copies or calls git.
//!
//! A `Workspace` is a run's folder. The functions beside it answer for a folder that has no run yet.

pub mod checkpoints;
pub mod repo;
mod scanning;
mod task_jobs;

use std::path::PathBuf;
use std::sync::Arc;

use self::checkpoints::{Store, Why};
pub use self::repo::{
    Disused, IssueText, Issues, LandingBranch, announce_making, branch, check_out, fetch_branch,
    is_making, preflight, reserve_worktree, root, share_checkout, slot_variables, uncommitted,
    unmatched_globs,
};
pub use self::scanning::Scans;
use crate::model::shipping::{Job, ShippingEvent};
use crate::model::{Env, Profile, State};
use crate::platform::Home;

/// The folder that a project's session works in, with its checkpoints and the environment in which
/// git runs there.
#[derive(Clone)]
pub struct Workspace {
    pub folder: PathBuf,
    pub env: Arc<Env>,
    pub home: Home,
    pub state: Arc<State>,
    /// Of the agent that works there.
    pub profile: &'static Profile,
    pub scans: Scans,
}

impl Workspace {
    pub fn store(&self) -> Store {
        Store::of(&self.home, &self.state)
    }

    /// Takes the work a step toward a merged pull request. A failure is an outcome like any other.
    pub async fn ship(&self, job: Job) -> ShippingEvent {
        let failed = |reason| ShippingEvent::GitStepFailed { reason };
        if let Job::Inspect(against) = &job {
            match self.scan(Why::Turn).await {
                Ok(scan) if scan.tree == against.tree => {}
                Ok(_) => return failed(repo::Error::TreeMoved.to_string()),
                Err(refusal) => return failed(refusal.to_string()),
            }
        }
        repo::perform(job, &self.folder, &self.state.git_config(), &self.env).await
    }
}
