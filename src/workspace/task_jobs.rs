//! A queued task's jobs: its worktree, and its landing.

use std::path::Path;
use std::time::Duration;

use super::Workspace;
use super::checkpoints::{Ledger, Why};
use super::repo::{self, LandingBranch};
use crate::model::Refusal;
use crate::model::checkpoints::Content;
use crate::model::queue::{TaskEvent, TaskJob, Worktree};
use crate::model::shipping::Protected;
use crate::model::text::secrets::{Filter, HoldsProse};

/// Nothing announces that a checkout has left a branch.
const BRANCH_POLL: Duration = Duration::from_secs(3);

impl Workspace {
    /// A failure is an outcome like any other. `set_up` makes a new worktree ready, and its error
    /// is the end of what it printed.
    pub async fn work_on_task(
        &self,
        job: TaskJob,
        set_up: impl AsyncFnOnce(&Path) -> Result<(), String>,
    ) -> TaskEvent {
        let failed = |error: Refusal| TaskEvent::TaskJobFailed {
            reason: error.to_string(),
        };
        let mut outcome = attempt(job, self, set_up).await.unwrap_or_else(failed);
        // The log redacts only the secrets that it has learnt, and a crash of ours loses those.
        outcome.redact(&mut Filter::new(&self.secrets()));
        outcome
    }
}

async fn attempt(
    job: TaskJob,
    workspace: &Workspace,
    set_up: impl AsyncFnOnce(&Path) -> Result<(), String>,
) -> Result<TaskEvent, Refusal> {
    let config = &workspace.state.config;
    let env = &workspace.env;
    let entry = workspace.state.entry.as_ref();
    let terms = entry.map(|entry| entry.terms.clone()).unwrap_or_default();
    let branch = LandingBranch::new(config, &terms, env);
    Ok(match job {
        TaskJob::Reserve => {
            let parent = repo::make_worktree_folder(&workspace.home)?;
            let worktree =
                repo::reserve_worktree(config, &branch.start().await?, &parent, env).await?;
            TaskEvent::WorktreeReserved { worktree }
        }
        TaskJob::Prepare(worktree) => {
            repo::check_out(&worktree, config, env, workspace.profile).await?;
            match set_up(&worktree.folder).await {
                Ok(()) => TaskEvent::WorktreeReady {
                    protected: start_anew(workspace, &branch, &worktree).await?,
                },
                Err(output) => TaskEvent::SetUpFailed { output },
            }
        }
        TaskJob::Advance { worktree, commit } => branch.advance(&worktree, &commit).await?,
        TaskJob::AwaitBranch => {
            while let Ok(Some(_)) = branch.holder().await {
                tokio::time::sleep(BRANCH_POLL).await;
            }
            TaskEvent::LandingUnblocked
        }
        TaskJob::MoveBase { worktree, commit } => {
            branch.visit_base(&worktree).await?;
            let protected = start_anew(workspace, &branch, &worktree).await;
            branch.return_to(&worktree, &commit).await?;
            TaskEvent::BaseMoved {
                protected: protected?,
            }
        }
        TaskJob::Merge(worktree) => TaskEvent::LandingBranchMerged {
            conflicts: branch.merge(&worktree).await?,
        },
        TaskJob::Conclude {
            worktree,
            conflicts,
        } => TaskEvent::ConflictsChecked {
            left: branch.conclude(&worktree, &conflicts).await?,
        },
        TaskJob::Remove { worktree, content } => {
            let obstacle =
                if worktree.root.exists() && Some(scan(workspace, &worktree).await?) != content {
                    Some("its files have changed since they were proved")
                } else {
                    repo::remove_worktree(&worktree, config, env).await?
                };
            obstacle.map_or(TaskEvent::WorktreeRemoved, |reason| {
                TaskEvent::WorktreeKept {
                    reason: reason.into(),
                }
            })
        }
    })
}

/// Takes the worktree's files, as they are now, for what the work is compared with.
async fn start_anew(
    workspace: &Workspace,
    branch: &LandingBranch<'_>,
    worktree: &Worktree,
) -> Result<Protected, Refusal> {
    scan(workspace, worktree).await?;
    workspace.annotate(Ledger::start_anew).await;
    Ok(branch.protected_files(worktree).await?)
}

async fn scan(workspace: &Workspace, worktree: &Worktree) -> Result<Content, Refusal> {
    let mut inside = workspace.clone();
    inside.folder.clone_from(&worktree.folder);
    Ok(inside.scan(Why::Turn).await?.content)
}
