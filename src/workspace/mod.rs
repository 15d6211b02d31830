//! Reads, keeps and moves the work's files. Nothing else scans, diffs, copies or calls git.
//!
//! A `Workspace` is a run's folder. The functions beside it answer for a folder that has no run yet.

pub mod checkpoints;
mod copy;
mod ignored;
mod relocation;
pub mod repo;
mod scanning;
mod task_jobs;
mod worktrees;

use std::path::PathBuf;
use std::sync::Arc;

use tokio::task::spawn_blocking;

use self::checkpoints::{Checkpoint, CheckpointDiff, Error, Ledger, Result, Store, Why};
pub use self::copy::{Reverted, ScratchCopy, remove_leftovers};
pub use self::repo::{
    Disused, IssueText, Issues, LandingBranch, announce_making, branch, check_out, fetch_branch,
    is_making, make_worktree_folder, preflight, reserve_worktree, root, share_checkout,
    uncommitted, unmatched_globs,
};
pub use self::scanning::Scans;
pub use self::worktrees::{Rehearsal, SetUp, WorktreeEnv, set_up};
use crate::model::checkpoints::Content;
use crate::model::shipping::{GitJob, ShippingEvent};
use crate::model::text::secrets::Secrets;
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

    /// Does `work` on a thread that may block.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let own = self.clone();
        spawn_blocking(move || work(&own)).await?
    }

    /// The first checkpoint of a phase of this run.
    pub async fn opening(&self, phase: usize) -> Option<Checkpoint> {
        let ledger = self.blocking(|own| own.store().ledger()).await.ok()?;
        ledger.opening(self.state.run_id(), phase).cloned()
    }

    /// Gives `read` what has changed from the opening of a phase up to `content`. It may block.
    pub async fn read_changes<T: Send + 'static>(
        &self,
        phase: usize,
        content: Content,
        read: impl FnOnce(&CheckpointDiff, &Ledger) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let work = move |own: &Self| {
            let store = own.store();
            let ledger = store.ledger()?;
            let first = ledger.opening(own.state.run_id(), phase);
            let (first, last) = first.zip(ledger.holding(content)).ok_or(Error::NotKept)?;
            read(&store.objects(&ledger)?.compare(first, last)?, &ledger)
        };
        self.blocking(work).await
    }

    /// The secrets in its environment.
    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        secrets.learn_env(&self.env);
        secrets
    }

    /// Takes the work a step toward a merged pull request. A failure is an outcome like any other.
    pub async fn ship(&self, job: GitJob) -> ShippingEvent {
        let failed = |reason| ShippingEvent::GitStepFailed { reason };
        if let GitJob::Inspect(against) = &job {
            match self.scan(Why::Turn).await {
                Ok(scan) if scan.tree == against.tree => {}
                Ok(_) => return failed(repo::Error::TreeMoved.to_string()),
                Err(refusal) => return failed(refusal.to_string()),
            }
        }
        repo::perform(job, &self.folder, &self.state.git_config(), &self.env).await
    }
}
