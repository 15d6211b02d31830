//! The landing branch: where a task begins, and how its commit gets there.
//!
//! Invariant: the branch is moved only from a known commit, and only while no checkout has it.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::furnishing::update_submodules;
use super::git::Git;
use super::{Error, Result, blocking, inspect, protected, wholeness};
use crate::model::Env;
use crate::model::config::ProjectConfig;
use crate::model::proof::paths::is_manifest;
use crate::model::queue::{Size, TaskEvent, Terms, Worktree};
use crate::model::shipping::{self, Protected};

/// A file in a worktree's git folder, for as long as git moves the worktree between two commits.
const MOVING: &str = "watchdog-moving";

/// The branch on which a queue's tasks land, as one task uses it.
pub struct LandingBranch<'a> {
    config: &'a ProjectConfig,
    terms: &'a Terms,
    /// In the person's checkout.
    git: Git<'a>,
    reference: String,
}

impl<'a> LandingBranch<'a> {
    pub fn new(config: &'a ProjectConfig, terms: &'a Terms, env: &'a Env) -> Self {
        Self {
            config,
            terms,
            git: Git::new(&terms.repository, env),
            reference: format!("refs/heads/{}", config.queue.branch),
        }
    }

    /// Refuses a branch that cannot serve, and gives what else would stop or surprise a task.
    pub async fn preflight(&self) -> Result<Vec<String>> {
        let git = self.git;
        let name = &self.config.queue.branch;
        let head = self.persons_head().await?;
        if name.starts_with('-') || !git.succeeds(&["check-ref-format", &self.reference]).await? {
            return Err(Error::BadLandingBranch(name.clone()));
        }
        if let Some(existing) = git.branch_in_the_way(name).await? {
            let wanted = name.clone();
            return Err(Error::BranchInTheWay { wanted, existing });
        }
        let mut warnings = Vec::new();
        if !git.succeeds(&["var", "GIT_AUTHOR_IDENT"]).await?
            || !git.succeeds(&["var", "GIT_COMMITTER_IDENT"]).await?
        {
            warnings.push("git has no identity, so the task cannot commit; set it with `git config --global user.name` and `user.email`".into());
        }
        if let Some(folder) = self.holder().await? {
            warnings.push(format!(
                "{name} is checked out in {}, so nothing lands until you switch to another branch",
                folder.display()
            ));
        } else if let Some(tip) = git.commit(&self.reference).await?
            && !git.contains(&tip, &head).await?
            && !self.is_merged(&tip, &head).await?
        {
            warnings.push(format!("{name} holds work that you have not merged, and lacks your latest commits; tasks begin from it until you merge or delete it"));
        }
        Ok(warnings)
    }

    /// The branch that the task was added on, wherever that is now.
    async fn persons_head(&self) -> Result<String> {
        let trunk = self
            .terms
            .trunk
            .iter()
            .map(|name| format!("refs/heads/{name}"));
        for name in trunk.chain(["HEAD".into()]) {
            if let Some(commit) = self.git.commit(&name).await? {
                return Ok(commit);
            }
        }
        Err(Error::NoCommit(self.git.folder.into()))
    }

    /// A squash or a rebase leaves no ancestry, but then merging again would change nothing.
    async fn is_merged(&self, tip: &str, head: &str) -> Result<bool> {
        if self.git.contains(head, tip).await? {
            return Ok(true);
        }
        let merged = self
            .git
            .run(&["merge-tree", "--write-tree", head, tip])
            .await
            .ok();
        let own = self
            .git
            .run(&["rev-parse", &format!("{head}^{{tree}}")])
            .await?;
        Ok(merged == Some(own) && !self.git.contains(tip, head).await?)
    }

    async fn move_from(&self, old: Option<&str>, new: &str) -> Result<bool> {
        let update = [
            "update-ref",
            "--create-reflog",
            "-m",
            "claude-watchdog",
            &self.reference,
            new,
            old.unwrap_or_default(),
        ];
        match self.git.run(&update).await {
            Ok(_) => Ok(true),
            Err(_) if self.git.commit(&self.reference).await?.as_deref() != old => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Its commit. It begins at the person's HEAD, and begins there again once they have merged it.
    async fn tip(&self) -> Result<String> {
        let head = self.persons_head().await?;
        let old = self.git.commit(&self.reference).await?;
        let begins_anew = match &old {
            Some(tip) => {
                *tip != head && self.is_merged(tip, &head).await? && self.holder().await?.is_none()
            }
            None => true,
        };
        if begins_anew {
            self.move_from(old.as_deref(), &head).await?;
        }
        self.git
            .run(&["rev-parse", "--verify", &self.reference])
            .await
    }

    /// The commit that a task is cut from. What is pushed must hold no other task's work, unless it
    /// was told to come after that.
    pub async fn start(&self) -> Result<String> {
        let tip = self.tip().await?;
        if shipping::pushes(self.config) && self.terms.after.is_empty() {
            return self.persons_head().await;
        }
        Ok(tip)
    }

    /// The checkout that has it, if one does.
    pub async fn holder(&self) -> Result<Option<PathBuf>> {
        let listed = self.git.run(&["worktree", "list", "--porcelain"]).await?;
        let branch = format!("branch {}", self.reference);
        let entry = listed
            .split("\n\n")
            .find(|entry| entry.lines().any(|line| line == branch));
        Ok(entry
            .and_then(|entry| entry.lines().next()?.strip_prefix("worktree "))
            .map(PathBuf::from))
    }

    pub async fn advance(&self, worktree: &Worktree, commit: &str) -> Result<TaskEvent> {
        let tip = match self.git.commit(&self.reference).await? {
            Some(tip) => tip,
            None => self.tip().await?,
        };
        if !self.git.contains(&tip, commit).await? {
            if let Some(folder) = self.holder().await? {
                return Ok(TaskEvent::LandingBlocked { folder });
            }
            if !self.git.contains(commit, &tip).await? {
                return Ok(TaskEvent::TaskFoundBehind { onto: tip });
            }
            if !self.move_from(Some(&tip), commit).await? {
                return Err(Error::BranchMoved(self.config.queue.branch.clone()));
            }
        }
        let diff = inspect::diff(self.git, Some(worktree.base.clone()), commit).await?;
        let size = Size {
            files: diff.files,
            insertions: diff.insertions,
            deletions: diff.deletions,
        };
        Ok(TaskEvent::TaskLanded { size })
    }

    /// Does `moves`, which take the worktree between its base and its `own` commit or branch.
    ///
    /// A move that was cut short has left files of both, which would pass for the task's work. So
    /// the next one first forces the worktree to each in turn, which leaves only the task's own.
    pub async fn moving<T, E: From<Error>>(
        &self,
        worktree: &Worktree,
        own: &str,
        moves: impl Future<Output = std::result::Result<T, E>>,
    ) -> std::result::Result<T, E> {
        let git_dir = wholeness::git_dir(&worktree.root);
        let mark = git_dir.unwrap_or(worktree.root.join(".git")).join(MOVING);
        if mark.exists() {
            let git = self.inside(worktree);
            let force = ["checkout", "--quiet", "--force", "--no-recurse-submodules"];
            for target in [
                &["--detach", &worktree.base][..],
                &["-B", &worktree.branch, own],
            ] {
                git.run(&[&force, target, &["--"]].concat()).await?;
            }
        }
        fs::write(&mark, "").map_err(Error::at(&mark))?;
        let outcome = moves.await?;
        fs::remove_file(&mark).map_err(Error::at(&mark))?;
        Ok(outcome)
    }

    /// Puts the worktree's files as its base has them.
    pub async fn visit_base(&self, worktree: &Worktree) -> Result<()> {
        self.switch(worktree, &["--detach", &worktree.base]).await
    }

    pub async fn return_to(&self, worktree: &Worktree, commit: &str) -> Result<()> {
        self.switch(worktree, &["--force-create", &worktree.branch, commit])
            .await
    }

    async fn switch(&self, worktree: &Worktree, target: &[&str]) -> Result<()> {
        let switch = ["switch", "--quiet", "--no-recurse-submodules"];
        self.inside(worktree)
            .run(&[&switch, target].concat())
            .await
            .map(drop)
    }

    pub async fn protected_files(&self, worktree: &Worktree) -> Result<Protected> {
        let folder = worktree.folder.clone();
        let globs = self.config.protected_paths.clone();
        blocking(move || protected::record(&folder, &globs)).await
    }

    /// Merges the base into the worktree, and gives the paths in conflict.
    pub async fn merge(&self, worktree: &Worktree) -> Result<Vec<String>> {
        let git = self.inside(worktree);
        if git.commit("MERGE_HEAD").await?.is_none() {
            let message = format!(
                "Merge {} into {}",
                self.config.queue.branch, worktree.branch
            );
            let merge = [
                "merge",
                "--ff",
                "--no-edit",
                "--no-autostash",
                // The landing branch holds only what we have proved, and that need not be signed.
                "--no-verify-signatures",
                "-m",
                &message,
                &worktree.base,
            ];
            if let Err(error) = git.run(&merge).await
                && git.commit("MERGE_HEAD").await?.is_none()
            {
                return Err(error);
            }
        }
        let conflicts = unmerged(git).await?.into_iter().map(|(path, _)| path);
        let conflicts = Vec::from_iter(conflicts);
        if conflicts.is_empty() {
            self.commit_merge(worktree).await?;
        }
        Ok(conflicts)
    }

    /// Whether the merge at the worktree's HEAD has changed which packages the project needs.
    pub async fn has_merged_manifests(&self, worktree: &Worktree) -> bool {
        let changes = ["diff-tree", "-r", "-z", "--name-only", "HEAD^", "HEAD"];
        let changed = self.inside(worktree).run(&changes).await;
        changed.is_ok_and(|paths| paths.split('\0').any(is_manifest))
    }

    /// Gives the paths that are still in conflict. With none, the merge is committed.
    pub async fn conclude(&self, worktree: &Worktree, conflicts: &[String]) -> Result<Vec<String>> {
        let git = self.inside(worktree);
        if git.commit("MERGE_HEAD").await?.is_none()
            && !git.contains("HEAD", &worktree.base).await?
        {
            return Ok(conflicts.into());
        }
        let unmerged = unmerged(git).await?;
        let is_left = |path: &&String| {
            let text = text_of(&worktree.root.join(path));
            match unmerged.iter().find(|(other, _)| other == *path) {
                // Git puts markers only in text that both sides changed. So only there does
                // their absence show that the conflict was resolved.
                Some((_, in_both)) => !in_both || text.is_none_or(|text| has_markers(&text)),
                None => text.is_some_and(|text| has_markers(&text)),
            }
        };
        let left = Vec::from_iter(conflicts.iter().filter(is_left).cloned());
        if left.is_empty() {
            for (path, _) in &unmerged {
                git.run(&["add", "--", &format!(":(literal){path}")])
                    .await?;
            }
            self.commit_merge(worktree).await?;
        }
        Ok(left)
    }

    async fn commit_merge(&self, worktree: &Worktree) -> Result<()> {
        let git = self.inside(worktree);
        if git.commit("MERGE_HEAD").await?.is_some() {
            git.run(&["commit", "--no-edit", "--cleanup=strip"]).await?;
        }
        update_submodules(&self.terms.repository, &worktree.root, git.env).await
    }

    fn inside(&self, worktree: &'a Worktree) -> Git<'a> {
        Git::new(&worktree.root, self.git.env)
    }
}

/// Each path, and whether both sides have it.
async fn unmerged(git: Git<'_>) -> Result<Vec<(String, bool)>> {
    let listed = git
        .run(&[
            "status",
            "--porcelain=v2",
            "-z",
            "--no-renames",
            "--untracked-files=no",
        ])
        .await?;
    let conflict = |entry: &str| {
        let sides = entry.strip_prefix("u ")?.get(..2)?;
        Some((
            entry.splitn(11, ' ').last()?.to_owned(),
            matches!(sides, "UU" | "AA"),
        ))
    };
    Ok(listed.split_terminator('\0').filter_map(conflict).collect())
}

fn text_of(file: &Path) -> Option<Vec<u8>> {
    let is_plain = file.symlink_metadata().is_ok_and(|found| found.is_file());
    fs::read(file)
        .ok()
        .filter(|bytes| is_plain && !bytes.contains(&0))
}

fn has_markers(text: &[u8]) -> bool {
    let has = |marker: &[u8]| text.lines().any(|line| line.starts_with(marker));
    has(b"<<<<<<< ") && has(b">>>>>>> ")
}
