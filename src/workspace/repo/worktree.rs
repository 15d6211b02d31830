//! Checkouts of our own: for a task or a second run in one repository, and for a web session's branch.

use std::fs;
use std::path::{Path, PathBuf};

use super::furnishing::{check_out_with_keys, furnish, update_submodules};
use super::git::Git;
use super::remote::Remote;
use super::wholeness::{self, Unfinished, is_whole};
use super::{Error, Result, blocking, locks, only_copies, slots};
use crate::model::config::ProjectConfig;
use crate::model::queue::Worktree;
use crate::model::{Env, Profile};
use crate::platform::{Home, process};

/// Takes a folder under `parent`, a slot, and a new branch at `base`.
pub async fn reserve_worktree(
    config: &ProjectConfig,
    base: &str,
    parent: &Path,
    env: &Env,
) -> Result<Worktree> {
    let git = Git::new(&config.repo_path, env);
    let base = git
        .commit(base)
        .await?
        .ok_or_else(|| Error::NoCommit(git.folder.into()))?;
    let name = config
        .project_name
        .replace(|c: char| !c.is_alphanumeric(), "-");
    let branch = git
        .unused_branch(&format!("watchdog/{name}"), Some(&config.queue.branch))
        .await?;
    let inside = git.run(&["rev-parse", "--show-prefix"]).await?;
    git.run(&["branch", "--no-track", &branch, &base]).await?;
    let parent = parent.to_owned();
    let (root, slot) =
        blocking(move || slots::claim(&parent, &name).map_err(Error::at(&parent))).await?;
    let folder = root.join(inside).components().collect();
    let worktree = Worktree {
        root,
        folder,
        branch,
        slot,
        base,
    };
    slots::note(&worktree).map_err(Error::at(&worktree.root))?;
    Ok(worktree)
}

/// Checks its branch out, with what the person's checkout has that git does not. If that fails,
/// nothing of the worktree is left.
pub async fn check_out(
    worktree: &Worktree,
    config: &ProjectConfig,
    env: &Env,
    agent: &Profile,
) -> Result<()> {
    if let Err(error) = begin_checkout(worktree, &worktree.branch, config, env, agent).await {
        let git = Git::new(&config.repo_path, env);
        remove_with_branch_in(&worktree.base, worktree, git).await?;
        return Err(error);
    }
    only_copies::note_as_furnished(&worktree.root);
    Unfinished::of(&worktree.root).clear()
}

/// The same for a branch or a commit, but the worktree stays marked as unfinished. What an earlier
/// attempt has left is taken away, unless that was whole. If this one fails, the folder is empty.
pub async fn begin_checkout(
    worktree: &Worktree,
    start: &str,
    config: &ProjectConfig,
    env: &Env,
    agent: &Profile,
) -> Result<()> {
    let git = Git::new(&config.repo_path, env);
    let was_whole = is_whole(&worktree.root);
    let mark = Unfinished::of(&worktree.root);
    mark.set(mark.checkpoint())?;
    let made = async {
        if was_whole {
            let root = worktree.root.clone();
            blocking(move || {
                process::end_those_of_worktree(&root, None);
                Ok(())
            })
            .await?;
        } else {
            empty(worktree, git).await?;
            // The branch may still count as checked out, by an entry that git had just begun.
            let path = worktree.root.to_string_lossy();
            git.run(&[
                "worktree",
                "add",
                "--quiet",
                "--force",
                "--no-checkout",
                &path,
                start,
            ])
            .await?;
            check_out_with_keys(&config.repo_path, &worktree.root, env).await?;
        }
        // A folder with no tracked file in it is not checked out.
        fs::create_dir_all(&worktree.folder).map_err(Error::at(&worktree.folder))?;
        furnish(worktree, config, env, agent).await
    };
    let Err(error) = Box::pin(made).await else {
        return Ok(());
    };
    // The mark stays, so whatever cannot be removed now is removed by the next attempt.
    let _ = empty(worktree, git).await;
    Err(match error {
        Error::Git { said, .. } => Error::CheckoutFailed(said),
        Error::GitTimedOut { limit, .. } => Error::CheckoutTimedOut(limit),
        other => other,
    })
}

async fn empty(worktree: &Worktree, git: Git<'_>) -> Result<()> {
    let common_dir = git.common_dir().await?;
    let worktree = worktree.clone();
    blocking(move || {
        wholeness::empty(&worktree.root, &common_dir)?;
        locks::clear_stale_branch_lock(&worktree, &common_dir);
        Ok(())
    })
    .await
}

/// Removes it and its branch, unless that would lose a commit after the one that has `landed`. Then
/// it says why not.
pub async fn remove_worktree(
    worktree: &Worktree,
    landed: &str,
    config: &ProjectConfig,
    home: &Home,
    env: &Env,
) -> Result<Option<&'static str>> {
    let git = Git::new(&config.repo_path, env);
    let own = Git::new(&worktree.root, env);
    if worktree.root.exists() && !Unfinished::of(&worktree.root).is_set() {
        if !git
            .contains(landed, &own.run(&["rev-parse", "HEAD"]).await?)
            .await?
        {
            return Ok(Some("it has a commit that the landing branch lacks"));
        }
        let changes = own
            .run(&["diff-tree", "-r", &worktree.base, "HEAD"])
            .await?;
        if changes
            .lines()
            .any(|line| line.get(8..14) == Some("160000"))
        {
            return Ok(Some(
                "it moved a submodule, whose commits may be nowhere else",
            ));
        }
        if wholeness::is_locked(&worktree.root) {
            return Ok(Some("it is locked, by `git worktree lock`"));
        }
        let (root, home) = (worktree.root.clone(), home.clone());
        blocking(move || only_copies::set_aside(&root, &home)).await?;
    }
    remove_with_branch_in(landed, worktree, git).await?;
    Ok(None)
}

/// Its branch goes too, if `holder` has all of its commits.
async fn remove_with_branch_in(holder: &str, worktree: &Worktree, git: Git<'_>) -> Result<()> {
    let common_dir = git.common_dir().await?;
    let own = worktree.clone();
    blocking(move || {
        wholeness::remove(&own.root, &common_dir)?;
        locks::clear_stale_branch_lock(&own, &common_dir);
        Ok(())
    })
    .await?;
    let branch = format!("refs/heads/{}", worktree.branch);
    if git.contains(holder, &branch).await? {
        git.run(&["branch", "--delete", "--force", &worktree.branch])
            .await?;
    }
    Ok(())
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
    // The name comes from a web page, so it is checked before git acts on it.
    let source = format!("refs/heads/{branch}");
    if !git.succeeds(&["check-ref-format", &source]).await? {
        return Err(Error::UnfetchableBranch(branch.into()));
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
    let top = git.run(&["rev-parse", "--show-toplevel"]).await?;
    update_submodules(Path::new(&top), worktree, env).await?;

    let inside = worktree.join(git.run(&["rev-parse", "--show-prefix"]).await?);
    // A folder with no tracked file in it is not checked out.
    let made = fs::create_dir_all(&inside).and_then(|()| dunce::canonicalize(inside));
    made.map(Some).map_err(Error::at(worktree))
}
