//! The Executor's part in a queued task: its worktree, and its landing.

use std::time::Duration;

use super::checkpoints::{Ledger, Why};
use super::repo::{self, LandingBranch};
use crate::agents::claude;
use crate::agents::claude::session::LeadContext;
use crate::model::checkpoints::Content;
use crate::model::queue::{TaskEvent, TaskJob, Worktree};
use crate::model::shipping::Protected;
use crate::model::text::secrets::{Filter, HoldsProse, Secrets};
use crate::proof::check::Pool;

/// Nothing announces that a checkout has left a branch.
const BRANCH_POLL: Duration = Duration::from_secs(3);

/// A failure is an outcome like any other.
pub async fn perform(job: TaskJob, context: &LeadContext, pool: &Pool) -> TaskEvent {
    let failed = |error: anyhow::Error| TaskEvent::TaskJobFailed {
        reason: error.to_string(),
    };
    let mut outcome = attempt(job, context, pool).await.unwrap_or_else(failed);
    // After a crash of ours, the log has yet to learn this environment's secrets.
    let mut secrets = Secrets::default();
    secrets.learn_env(&context.env());
    outcome.redact(&mut Filter::new(&secrets));
    outcome
}

async fn attempt(job: TaskJob, context: &LeadContext, pool: &Pool) -> anyhow::Result<TaskEvent> {
    let (config, env) = (&context.state.config, context.env());
    let terms = context
        .state
        .entry
        .as_ref()
        .map(|it| it.terms.clone())
        .unwrap_or_default();
    let branch = LandingBranch::new(config, &terms, &env);
    Ok(match job {
        TaskJob::Reserve => {
            let parent = context.settings.home.worktrees();
            let worktree =
                repo::reserve_worktree(config, &branch.start().await?, &parent, &env).await?;
            TaskEvent::WorktreeReserved { worktree }
        }
        TaskJob::Furnish(worktree) => {
            repo::check_out(&worktree, config, &env).await?;
            match pool
                .set_up(config, &worktree.folder, claude::launch_env(&env))
                .await
            {
                Ok(()) => TaskEvent::WorktreeReady {
                    protected: start_anew(context, &branch, &worktree).await?,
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
            let protected = start_anew(context, &branch, &worktree).await;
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
                if worktree.root.exists() && Some(scan(context, &worktree).await?) != content {
                    Some("its files have changed since they were proved")
                } else {
                    repo::remove_worktree(&worktree, config, &env).await?
                };
            obstacle.map_or(TaskEvent::WorktreeRemoved, |it| TaskEvent::WorktreeKept {
                reason: it.into(),
            })
        }
    })
}

/// Takes the worktree's files, as they are now, for what the work is compared with.
async fn start_anew(
    context: &LeadContext,
    branch: &LandingBranch<'_>,
    worktree: &Worktree,
) -> anyhow::Result<Protected> {
    scan(context, worktree).await?;
    context.annotate(Ledger::start_anew).await;
    Ok(branch.protected_files(worktree).await?)
}

async fn scan(context: &LeadContext, worktree: &Worktree) -> anyhow::Result<Content> {
    let scan = context.scan(worktree.folder.clone(), Why::Turn).await;
    Ok(scan.map_err(anyhow::Error::msg)?.content)
}
