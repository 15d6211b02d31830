//! A worktree of ours whose project is gone: what it still holds, and its removal.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::git::Git;
use super::wholeness::{self, Unfinished};
use super::{CleanCheckout, Result, blocking, only_copies, slots};
use crate::model::Env;
use crate::platform::Home;

const OUR_BRANCHES: &str = "refs/heads/watchdog/";

/// A worktree of ours that no project uses, inspected so that removing it loses nothing.
pub struct Disused {
    root: PathBuf,
    git_dir: PathBuf,
    /// The branch that we made for it, if another here holds all of its commits.
    spare_branch: Option<String>,
    /// What it holds that is nowhere else.
    pub unlanded: Option<&'static str>,
}

impl Disused {
    /// `None` if it is not ours. `landing` are the branches that tasks land on, which may be named
    /// like a worktree's own but outlast it.
    pub async fn inspect(root: &Path, landing: &BTreeSet<&str>, env: &Env) -> Result<Option<Self>> {
        let git = Git::new(root, env);
        let head = git
            .run(&["rev-parse", "--symbolic-full-name", "HEAD"])
            .await?;
        let is_of_worktree = |name: &str| {
            name.starts_with(OUR_BRANCHES)
                && !landing.contains(name.trim_start_matches("refs/heads/"))
        };
        let follows_web =
            head == "HEAD" && root.parent().is_some_and(|parent| parent.ends_with("web"));
        if !is_of_worktree(&head) && !follows_web && !slots::has_slot(root) {
            return Ok(None);
        }
        let list = ["for-each-ref", "--contains=HEAD", "--format=%(refname)"];
        let holders = git
            .run(&[&list[..], &["refs/heads", "refs/remotes"]].concat())
            .await?;
        let holders = Vec::from_iter(
            holders
                .lines()
                .filter(|name| *name != head && !is_of_worktree(name)),
        );
        let status = [
            "status",
            "--porcelain",
            "--untracked-files=normal",
            "--ignore-submodules=none",
        ];
        let unpushed = "git rev-list -1 HEAD --not --remotes";
        let submodules = ["submodule", "--quiet", "foreach", "--recursive", unpushed];
        let unlanded = if holds_no_work(root) {
            None
        } else if wholeness::is_locked(root) {
            Some("a lock, by `git worktree lock`")
        } else if !git.run(&status).await?.is_empty() {
            Some("changes that are not committed")
        } else if holders.is_empty() {
            Some("commits that are neither merged nor pushed")
        } else if !git.run(&submodules).await?.is_empty() {
            Some("commits in a submodule that are not pushed")
        } else {
            None
        };
        let is_merged = holders.iter().any(|name| name.starts_with("refs/heads/"));
        let git_dir = git.common_dir().await?;
        let branch = head.strip_prefix("refs/heads/").map(String::from);
        Ok(Some(Self {
            root: root.into(),
            git_dir,
            spare_branch: branch.filter(|_| is_merged && is_of_worktree(&head)),
            unlanded,
        }))
    }

    /// Gives the folder to which its only copies of ignored files were moved, if it had any.
    pub async fn remove(&self, home: &Home, env: &Env) -> Result<Option<PathBuf>> {
        let mut kept = None;
        if !holds_no_work(&self.root) {
            let (root, home) = (self.root.clone(), home.clone());
            kept = blocking(move || only_copies::set_aside(&root, &home)).await?;
        }
        let git = Git::new(&self.git_dir, env);
        let (root, git_dir) = (self.root.clone(), self.git_dir.clone());
        blocking(move || wholeness::remove(&root, &git_dir)).await?;
        if let Some(branch) = &self.spare_branch {
            git.run(&["branch", "--delete", "--force", branch]).await?;
        }
        Ok(kept)
    }
}

/// The names of the branches that we have made in a repository, one a line.
pub fn our_branches(root: &Path) -> String {
    let list = ["for-each-ref", "--format=%(refname:short)", OUR_BRANCHES];
    Git::at_top(root).run_blocking(&list).unwrap_or_default()
}

fn holds_no_work(root: &Path) -> bool {
    Unfinished::of(root).is_set() || CleanCheckout::is_at(root)
}
