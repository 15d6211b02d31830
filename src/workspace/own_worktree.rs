//! The worktree that a task or a run has to itself: its making, its locks and its processes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Workspace;
use super::checkpoints::{Checkpoint, Paths, Point, Scope};
use super::repo::{self, Git, Unfinished};
use crate::model::Process;
use crate::model::queue::{TaskEvent, Worktree};
use crate::platform::{process, spawn_blocking};

impl Workspace {
    pub(super) async fn own_worktree(&self) -> Option<Worktree> {
        if let Some(entry) = &self.state.entry {
            return entry.worktree().cloned();
        }
        let slot = self.state.lead.as_ref()?.slot?;
        let folder = self.folder.clone();
        let noted = spawn_blocking(move || repo::worktree_around(&folder)).await;
        Some(Worktree {
            slot,
            ..noted.ok()??
        })
    }

    pub async fn has_lost_worktree(&self) -> bool {
        let Some(Worktree { root, .. }) = self.own_worktree().await else {
            return false;
        };
        let is_lost = spawn_blocking(move || !repo::is_whole(&root));
        is_lost.await.unwrap_or(false)
    }

    pub(super) async fn clear_stale_locks(&self) {
        if let Some(worktree) = self.own_worktree().await {
            let _ = spawn_blocking(move || repo::clear_stale_locks(&worktree)).await;
        }
    }

    pub(super) async fn end_processes(&self, spared: Option<Process>) {
        if let Some(Worktree { root, .. }) = self.own_worktree().await {
            let _ = spawn_blocking(move || process::end_those_of_worktree(&root, spared)).await;
        }
    }

    /// Makes a new worktree ready for its first session, or gives what came of the job instead.
    pub(super) async fn prepare(
        &self,
        worktree: &Worktree,
        set_up: impl AsyncFnOnce(&Path) -> Result<(), String>,
    ) -> Result<Option<TaskEvent>> {
        if let Some(changed) = reclaim_slot(worktree).await? {
            return Ok(Some(changed));
        }
        self.begin_checkout(worktree, &worktree.branch).await?;
        let failure = set_up(&worktree.folder).await.err();
        // A set-up that has failed was not cut short, and a person may mend it in the worktree.
        finish(worktree)?;
        repo::note_as_furnished(&worktree.root);
        Ok(failure.map(|output| TaskEvent::SetUpFailed { output }))
    }

    /// Makes a lost worktree again. The set-up runs on a fresh checkout, as it did the first time,
    /// and the checkpoint's files go on top. The start of the work stays where it is.
    pub(super) async fn remake(
        &self,
        worktree: &Worktree,
        set_up: impl AsyncFnOnce(&Path) -> Result<(), String>,
    ) -> Result<TaskEvent> {
        if let Some(changed) = reclaim_slot(worktree).await? {
            return Ok(changed);
        }
        // These come first, so that nothing is touched while the repository is out of reach.
        let last = self.last_checkpoint(worktree).await?;
        let git = Git::new(&self.state.config.repo_path, &self.env);
        let head = last.as_ref().and_then(|last| last.head.as_deref());
        let (start, newer) = starting_point(git, worktree, head).await?;

        self.end_processes(None).await;
        let remains = repo::set_remains_aside(&worktree.root)?;
        let checkpoint = last.as_ref().map(|last| last.id);
        Unfinished::of(&worktree.root).set(checkpoint)?;
        self.begin_checkout(worktree, &start).await?;
        if let Err(output) = set_up(&worktree.folder).await {
            return Ok(TaskEvent::SetUpFailed { output });
        }
        if let Some(last) = last {
            self.restore_all_but(newer, last).await?;
        }
        finish(worktree)?;
        Ok(TaskEvent::WorktreeRemade {
            checkpoint,
            remains,
        })
    }

    /// Puts the worktree back to a checkpoint. The restore first keeps the files as they are.
    pub async fn rewind(&self, checkpoint: u32) -> Result<()> {
        let worktree = self.own_worktree().await.context("it has no worktree")?;
        self.clear_stale_locks().await;
        let ledger = self.blocking(|own| own.store().ledger()).await?;
        let target = ledger.find(Point::Id(checkpoint))?.clone();
        let head = target.head.clone();
        self.restore_all_but(Vec::new(), target).await?;
        // The messages of the commits that are undone would otherwise land with the task.
        let git = Git::new(&worktree.root, &self.env);
        if let Some(head) = head
            && git.run(&["branch", "--show-current"]).await? == worktree.branch
        {
            git.run(&["reset", "--quiet", &head]).await?;
        }
        Ok(())
    }

    async fn begin_checkout(&self, worktree: &Worktree, start: &str) -> Result<()> {
        let config = &self.state.config;
        Ok(repo::begin_checkout(worktree, start, config, &self.env, self.profile).await?)
    }

    async fn last_checkpoint(&self, worktree: &Worktree) -> Result<Option<Checkpoint>> {
        let ledger = self.blocking(|own| own.store().ledger()).await?;
        let chosen = Unfinished::of(&worktree.root).checkpoint();
        let found = ledger.find(chosen.map_or(Point::Latest, Point::Id)).ok();
        let is_own =
            |point: &&Checkpoint| point.run == self.state.run_id() && point.root == worktree.root;
        Ok(found.filter(is_own).cloned())
    }

    async fn restore_all_but(&self, newer: Vec<PathBuf>, checkpoint: Checkpoint) -> Result<()> {
        let restored = self.blocking(move |own| {
            let newer = newer.iter().map(|path| repo::path_bytes(path));
            let paths = Paths {
                scope: Scope::AllBut(newer.collect()),
                ..Paths::default()
            };
            let settings = &own.state.config.checkpoints;
            own.store()
                .restore(&checkpoint, &paths, settings, false)
                .map(drop)
        });
        Ok(restored.await?)
    }
}

/// The set-up's variables hold the slot, so a job ends once that has changed, and is asked anew.
async fn reclaim_slot(worktree: &Worktree) -> Result<Option<TaskEvent>> {
    let worktree = worktree.clone();
    let slot = spawn_blocking(move || repo::reclaim_slot(&worktree)).await??;
    Ok(slot.map(|slot| TaskEvent::SlotChanged { slot }))
}

fn finish(worktree: &Worktree) -> Result<()> {
    Unfinished::of(&worktree.root).clear()?;
    ensure!(
        repo::is_whole(&worktree.root),
        "{} was removed while it was set up. See that worktree.setup leaves it and its .git alone.",
        worktree.root.display()
    );
    Ok(())
}

/// What to check out for a checkpoint that was taken at `head`, and the paths that were committed
/// since, which the checkpoint must not take back.
async fn starting_point(
    git: Git<'_>,
    worktree: &Worktree,
    head: Option<&str>,
) -> Result<(String, Vec<PathBuf>)> {
    let branch = format!("refs/heads/{}", worktree.branch);
    let head = match head {
        Some(head) => git.commit(head).await?,
        None => None,
    };
    if git.commit(&branch).await?.is_none() {
        let commit = head.as_ref().unwrap_or(&worktree.base);
        git.run(&["branch", "--no-track", &worktree.branch, commit])
            .await?;
    }
    let Some(head) = head else {
        return Ok((worktree.branch.clone(), Vec::new()));
    };
    // The session had left its branch.
    if !git.contains(&branch, &head).await? {
        return Ok((head, Vec::new()));
    }
    let changed = git.changed_paths(&head, &branch).await?;
    let newer = changed.into_iter().map(PathBuf::from).collect();
    Ok((worktree.branch.clone(), newer))
}
