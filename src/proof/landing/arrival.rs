//! A task's part in its landing branch: where it begins, and how its commit gets there.

use anyhow::{Context, Result};

use super::{Excuse, Lander};
use crate::model::queue::{Flaw, LandedWork, QueueEntry, Span, TaskEvent, Worktree};
use crate::model::{Env, State, shipping};
use crate::workspace::{BranchSurvey, Change, GitError, LandingBranch, Landings};

/// One task, and the work of all that have begun to land.
pub struct Arrival<'a> {
    pub lander: Lander<'a>,
    pub state: &'a State,
    pub works: &'a [LandedWork],
    /// For git.
    pub env: &'a Env,
}

impl Arrival<'_> {
    fn entry(&self) -> Result<&QueueEntry> {
        self.state
            .entry
            .as_ref()
            .context("It is no task of the queue.")
    }

    fn branch(&self) -> Result<LandingBranch<'_>> {
        Ok(LandingBranch::new(
            &self.state.config,
            &self.entry()?.terms,
            self.env,
        ))
    }

    /// A branch that is gone, or that has nothing left to merge but is no part of its base, begins anew.
    async fn tip(&self, survey: &BranchSurvey<'_>) -> Result<String> {
        let branch = self.branch()?;
        match &survey.tips.branch {
            Some(tip) if !survey.changes.is_empty() || branch.is_in_base(&survey.tips).await? => {
                Ok(tip.clone())
            }
            _ => self.lander.follow_base(branch, self.works).await,
        }
    }

    async fn landed(&self, span: Span) -> Result<TaskEvent> {
        Ok(TaskEvent::TaskLanded {
            size: self.branch()?.size(&span).await?,
            span: Some(span),
        })
    }

    /// What can be told from the one commit that holds the task's changes.
    async fn flaw_in(&self, span: &Span) -> Result<Option<Flaw>> {
        let (entry, branch) = (self.entry()?, self.branch()?);
        let suspicion = branch.suspicion(span, entry.before_merge.as_ref());
        let (dangling, suspicion) = tokio::join!(branch.dangling_pointers(span), suspicion);
        Ok(match dangling? {
            None if !entry.is_flaw_accepted => suspicion?,
            flaw => flaw,
        })
    }
}

impl Landings for Arrival<'_> {
    /// What is pushed must hold no other task's work, unless it was told to come after that.
    async fn start(&self) -> Result<String> {
        let branch = self.branch()?;
        let tip = self.lander.follow_base(branch, self.works).await?;
        if shipping::pushes(&self.state.config) && self.entry()?.terms.after.is_empty() {
            return Ok(branch.tips().await?.base);
        }
        Ok(tip)
    }

    async fn land(&self, worktree: &Worktree, commit: &str) -> Result<TaskEvent> {
        let branch = self.branch()?;
        let mut works = self.works.iter();
        let work = works.rfind(|work| work.task == self.state.name);
        let work = work.context("Its landing is not on record.")?;
        let checkout = self.lander.clean_checkout(branch.repository()).await?;
        let (survey, holder, own) = tokio::join!(
            branch.survey(self.works),
            branch.holder(),
            branch.own_span(&worktree.base, commit)
        );
        let survey = survey?;
        // An attempt that a crash cut short has moved the branch.
        if let Some(change) = survey.changes.iter().find(|change| change.has(work)) {
            return self.landed(change.span.clone()).await;
        }
        if let Some(folder) = holder? {
            return Ok(TaskEvent::LandingBlocked { folder });
        }
        let tip = self.tip(&survey).await?;
        let own = own?;
        if tip == commit {
            return self.landed(own).await;
        }
        let [on_branch, began_with, left] = branch.trees([&tip, &own.from, commit]).await?;
        let is_behind = on_branch != began_with;
        let parent = if is_behind { &own.from } else { &tip };
        let tree = branch.without_loose_plan(&own, left).await?;
        let span = Span {
            from: parent.clone(),
            to: if tree == began_with {
                parent.clone()
            } else {
                branch.commit_work(work, &own, &tree, parent).await?
            },
        };
        if span.from != span.to
            && let Some(flaw) = self.flaw_in(&span).await?
        {
            return Ok(TaskEvent::LandingRefused { flaw });
        }
        if is_behind {
            let onto = branch.bridge(&own.from, &tip).await?;
            return Ok(TaskEvent::TaskFoundBehind { onto });
        }

        let owing = [&[work][..], &survey.on_branch].concat();
        let excuse = Excuse::ProjectsCheck(&tip);
        if let Some(mut flaw) = self
            .lander
            .prove(&checkout, &span.to, &owing, excuse)
            .await?
        {
            if let Flaw::CheckFails { ignored, .. } = &mut flaw {
                *ignored = checkout.lacks_of(worktree).await?;
                ignored.retain(|path| !shipping::is_scratch_file(path));
            }
            return Ok(TaskEvent::LandingRefused { flaw });
        }
        if span.from == span.to {
            return self.landed(span).await;
        }
        let change = Change {
            span,
            subject: String::new(),
            works: vec![work],
        };
        let folded = branch.folded(&survey.changes, &change).await?;
        let (new, span) = folded.unwrap_or((change.span.to.clone(), change.span));
        let (moved, landed) =
            tokio::join!(branch.move_to(&new, Some(&tip), None), self.landed(span));
        match moved {
            // The person has looked at the branch while its checks ran.
            Err(GitError::BranchCheckedOut(_, folder)) => Ok(TaskEvent::LandingBlocked { folder }),
            Err(error) => Err(error.into()),
            Ok(()) => landed,
        }
    }
}
