//! Reads, keeps and moves the work's files. Nothing else scans, diffs, copies or calls git.
//!
//! A `Workspace` is a run's folder. The functions beside it answer for a folder that has no run yet.

mod check_output;
pub mod checkpoints;
mod copy;
mod ignored;
mod own_worktree;
mod relocation;
pub mod repo;
mod scanning;
mod secrets;
mod strays;
mod task_jobs;
mod tools;
mod worktrees;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use self::checkpoints::{Checkpoint, CheckpointDiff, Error, Ledger, Result, Store, Why};
pub use self::copy::{Reverted, ScratchCopy, remove_leftovers};
pub use self::relocation::kinds::virtualenv_around;
pub use self::repo::{
    BranchSurvey, Byproducts, Change, CleanCheckout, Conflict, Disused, Error as GitError,
    FilePatch, Holdings, IssueText, Issues, LandingBranch, Mirror, Original, Parcel, Vouching,
    Writer, announce_making, branch, branch_at_work, check_out, commit_folders, fetch_branch,
    git_dir, is_making, make_worktree_folder, our_branches, preflight, reserve_worktree, root,
    share_branches, share_checkout, tracks_any, uncommitted, unmatched_globs,
};
pub use self::scanning::Scans;
pub use self::secrets::{keep_fingerprints, secrets_around, secrets_in_env_files, secrets_of};
pub use self::strays::persons_checkout;
pub use self::task_jobs::Landings;
pub use self::tools::changed_tools;
pub use self::worktrees::{Preview, SetUp, WorktreeEnv, set_up, set_up_unnoted};
use crate::model::checkpoints::Content;
use crate::model::shipping::{GitJob, ShippingEvent};
use crate::model::text::secrets::Secrets;
use crate::model::{Env, Profile, Run, State};
use crate::platform::{Home, spawn_blocking};

/// A file's time can trail the clock by a tick.
pub const CLOCK_TICK: Duration = Duration::from_millis(10);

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

    /// Whether we made the folder, for a task or for `run --worktree`.
    pub fn is_own_worktree(&self) -> bool {
        self.state.has_own_worktree()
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

    /// Whether a task's worktree may hold what a session wrote and the person has not merged.
    pub async fn may_hold_sessions_work(&self, worktree: &Path) -> bool {
        let is_untouched = !self.state.run.latest().is_some_and(Run::has_had_turn);
        let Some(entry) = self.state.entry.as_ref().filter(|_| is_untouched) else {
            return true;
        };
        let Ok(Some(head)) = repo::Git::new(worktree, &self.env).commit("HEAD").await else {
            return true;
        };
        let persons = repo::Git::new(&entry.terms.repository, &self.env);
        let trunk = entry.terms.trunk.as_deref().unwrap_or("HEAD");
        !persons.contains(trunk, &head).await.unwrap_or(false)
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
        self.clear_stale_locks().await;
        if let GitJob::Inspect(against) = &job {
            match self.scan(Why::Turn).await {
                Ok(scan) if scan.tree == against.tree => {}
                Ok(_) => return failed(repo::Error::TreeMoved.to_string()),
                Err(refusal) => return failed(refusal.to_string()),
            }
            if self.is_own_worktree() && self.state.commits_work() {
                match Byproducts::uncommit(&self.folder, &self.env).await {
                    Ok(false) => {}
                    Ok(true) => return failed(repo::Error::ByproductsLeftOut.to_string()),
                    Err(error) => return failed(error.to_string()),
                }
            }
        }
        let mut outcome =
            repo::perform(job, &self.folder, &self.state.git_config(), &self.env).await;
        if let ShippingEvent::WorkInspected { inspection } = &mut outcome
            && let Some(work) = &mut inspection.work
        {
            for paths in [&mut work.uncommitted, &mut work.disturbed] {
                *paths = self.without_check_output(std::mem::take(paths)).await;
            }
        }
        outcome
    }
}
