//! Checkouts of our own: for a second run in one repository, and for a web session's branch.

use std::fs;
use std::path::{Path, PathBuf};

use super::git::Git;
use super::remote::Remote;
use super::{Error, Result};
use crate::model::Env;
use crate::model::config::ProjectConfig;

/// Checks HEAD out under `parent`, on a new branch, and returns what corresponds to `folder` there.
pub async fn add_worktree(folder: &Path, parent: &Path, name: &str, env: &Env) -> Result<PathBuf> {
    let git = Git::new(folder, env);
    if !git.succeeds(&["rev-parse", "--verify", "HEAD"]).await? {
        return Err(Error::NoCommit(folder.into()));
    }
    let name = name.replace(|c: char| !c.is_alphanumeric(), "-");
    let branch = git.unused_branch(&format!("watchdog/{name}"), None).await?;
    let mut worktree = parent.join(&name);
    let mut number = 1;
    while worktree.exists() {
        number += 1;
        worktree = parent.join(format!("{name}-{number}"));
    }
    // --force only reuses the entry of a worktree whose folder was deleted by hand.
    let path = worktree.to_string_lossy();
    git.run(&["worktree", "add", "--force", "-b", &branch, &path, "HEAD"])
        .await?;
    counterpart(git, &worktree).await
}

/// Brings `worktree` to the tip of a pushed branch, and returns what corresponds to `folder`
/// there. `None` if the branch has not been pushed. The person's own checkout is not touched.
pub async fn fetch_branch(
    folder: &Path,
    branch: &str,
    worktree: &Path,
    env: &Env,
) -> Result<Option<PathBuf>> {
    let git = Git::new(folder, env);
    // The name comes from a web page.
    let source = format!("refs/heads/{branch}");
    if !git.succeeds(&["check-ref-format", &source]).await? {
        return Err(Error::BadBranch(branch.into()));
    }
    let remote = Remote::choose(git, &ProjectConfig::default()).await?;
    if !remote.advertised(git, Some(branch)).await?.has(branch) {
        return Ok(None);
    }
    let tip = format!("refs/remotes/{}/{branch}", remote.name);
    let refspec = format!("+{source}:{tip}");
    git.run(&[
        "fetch",
        "--no-tags",
        "--no-write-fetch-head",
        &remote.name,
        &refspec,
    ])
    .await?;
    if worktree.join(".git").exists() {
        let ours = Git::new(worktree, env);
        ours.run(&["checkout", "--force", "--detach", &tip]).await?;
        ours.run(&["clean", "--force", "-d"]).await?;
    } else {
        let path = worktree.to_string_lossy();
        git.run(&["worktree", "add", "--force", "--detach", &path, &tip])
            .await?;
    }
    counterpart(git, worktree).await.map(Some)
}

async fn counterpart(git: Git<'_>, worktree: &Path) -> Result<PathBuf> {
    let inside = worktree.join(git.run(&["rev-parse", "--show-prefix"]).await?);
    // A folder with no tracked file in it is not checked out.
    let made = fs::create_dir_all(&inside).and_then(|()| dunce::canonicalize(inside));
    made.map_err(|error| Error::Unreadable(error.to_string()))
}
