//! A queued task's jobs: its worktree, and its landing.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::Workspace;
use super::checkpoints::{Ledger, Why};
use super::repo::{self, Error, LandingBranch, Unfinished};
use crate::model::checkpoints::Content;
use crate::model::queue::{QueueEntry, TaskEvent, TaskJob, Worktree};
use crate::model::shipping::Protected;
use crate::model::text::secrets::{Filter, HoldsProse};

/// Nothing announces that a checkout has left a branch.
const BRANCH_POLL: Duration = Duration::from_secs(3);

/// The jobs that may have to prove a commit, which is done above this layer.
pub trait Landings {
    /// The commit that the task is cut from.
    fn start(&self) -> impl Future<Output = Result<String>>;

    fn land(&self, worktree: &Worktree, commit: &str) -> impl Future<Output = Result<TaskEvent>>;
}

impl Workspace {
    /// A failure is an outcome like any other. `set_up` makes a new worktree ready, and its error
    /// is the end of what it printed.
    pub async fn work_on_task(
        &self,
        job: TaskJob,
        landings: &impl Landings,
        set_up: impl AsyncFnOnce(&Path) -> Result<(), String>,
    ) -> TaskEvent {
        let failed = |error: anyhow::Error| {
            let reason = error.to_string();
            // What hangs would keep the task's place for as long again. A run counts no failures.
            let has_hung = matches!(
                error.downcast_ref(),
                Some(Error::GitTimedOut { .. } | Error::CheckoutTimedOut(_))
            );
            if has_hung || self.state.entry.is_none() {
                TaskEvent::WorktreeStuck { reason }
            } else {
                TaskEvent::TaskJobFailed { reason }
            }
        };
        let mut outcome = attempt(job, self, landings, set_up)
            .await
            .unwrap_or_else(failed);
        // The log redacts only the secrets that it has learnt, and a crash of ours loses those.
        outcome.redact(&mut Filter::new(&self.secrets()));
        outcome
    }
}

async fn attempt(
    job: TaskJob,
    workspace: &Workspace,
    landings: &impl Landings,
    set_up: impl AsyncFnOnce(&Path) -> Result<(), String>,
) -> Result<TaskEvent> {
    let config = &workspace.state.config;
    let env = &workspace.env;
    let entry = workspace.state.entry.as_ref();
    let terms = entry.map(|entry| entry.terms.clone()).unwrap_or_default();
    let branch = LandingBranch::new(config, &terms, env);
    let needs_files = matches!(
        job,
        TaskJob::Remake | TaskJob::MoveBase { .. } | TaskJob::Merge(_) | TaskJob::Conclude { .. }
    );
    if needs_files {
        if workspace.has_lost_worktree().await {
            let worktree = workspace
                .own_worktree()
                .await
                .context("It has no worktree.")?;
            return Box::pin(workspace.remake(&worktree, set_up)).await;
        }
        workspace.clear_stale_locks().await;
    }
    Ok(match job {
        TaskJob::Reserve => {
            let parent = repo::make_worktree_folder(&workspace.home)?;
            let start = Box::pin(landings.start()).await?;
            let worktree = repo::reserve_worktree(config, &start, &parent, env).await?;
            TaskEvent::WorktreeReserved { worktree }
        }
        TaskJob::Prepare(worktree) => match Box::pin(workspace.prepare(&worktree, set_up)).await? {
            Some(outcome) => outcome,
            None => TaskEvent::WorktreeReady {
                protected: start_anew(workspace, &branch, &worktree).await?,
            },
        },
        // A person has put it back meanwhile.
        TaskJob::Remake => TaskEvent::WorktreeRemade {
            checkpoint: None,
            remains: None,
        },
        TaskJob::EndProcesses => {
            // A headless session has been ended by now, and one in a terminal is the person's.
            let session = workspace
                .state
                .lead
                .as_ref()
                .and_then(|lead| lead.process());
            workspace.end_processes(session).await;
            TaskEvent::WorktreeProcessesEnded
        }
        TaskJob::Advance { worktree, commit } => {
            Box::pin(landings.land(&worktree, &commit)).await?
        }
        TaskJob::AwaitBranch => {
            while let Ok(Some(_)) = branch.holder().await {
                tokio::time::sleep(BRANCH_POLL).await;
            }
            TaskEvent::LandingUnblocked
        }
        TaskJob::MoveBase { worktree, commit } => {
            let (root, base) = (worktree.root.clone(), worktree.base.clone());
            let give_way =
                move || repo::Byproducts::of(&root).map_or(Ok(()), |own| own.give_way_to(&base));
            repo::blocking(give_way).await?;
            let there_and_back = async {
                branch.visit_base(&worktree).await?;
                let protected = start_anew(workspace, &branch, &worktree).await;
                branch.return_to(&worktree, &commit).await?;
                protected
            };
            let protected = branch.moving(&worktree, &commit, there_and_back).await?;
            // A lost worktree is made from the latest checkpoint, which must not be the base's.
            scan(workspace, &worktree).await?;
            TaskEvent::BaseMoved { protected }
        }
        TaskJob::Merge(worktree) => {
            let own = format!("refs/heads/{}", worktree.branch);
            let merge = branch.merge(&worktree);
            let conflicts = branch.moving(&worktree, &own, merge).await?;
            if conflicts.is_empty()
                && branch.has_merged_manifests(&worktree).await
                && let Err(output) = set_up(&worktree.folder).await
            {
                return Ok(TaskEvent::SetUpFailed { output });
            }
            TaskEvent::LandingBranchMerged { conflicts }
        }
        TaskJob::Conclude {
            worktree,
            conflicts,
        } => TaskEvent::ConflictsChecked {
            left: branch.conclude(&worktree, &conflicts).await?,
        },
        TaskJob::Remove { worktree, content } => {
            workspace.end_processes(None).await;
            let has_files = worktree.root.exists() && !Unfinished::of(&worktree.root).is_set();
            let obstacle = if has_files && Some(scan(workspace, &worktree).await?) != content {
                Some("its files have changed since they were proved")
            } else {
                let landed = entry
                    .and_then(QueueEntry::landed_commit)
                    .context("It has not landed.")?;
                repo::remove_worktree(&worktree, landed, config, &workspace.home, env).await?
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
) -> Result<Protected> {
    scan(workspace, worktree).await?;
    workspace.annotate(Ledger::start_anew).await;
    Ok(branch.protected_files(worktree).await?)
}

async fn scan(workspace: &Workspace, worktree: &Worktree) -> Result<Content> {
    let mut inside = workspace.clone();
    inside.folder.clone_from(&worktree.folder);
    Ok(inside.scan(Why::Turn).await?.content)
}
