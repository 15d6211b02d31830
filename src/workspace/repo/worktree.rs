//! Checkouts of our own: for a task or a second run in one repository, and for a web session's branch.

use std::fs;
use std::path::{Path, PathBuf};

use super::furnishing::{check_out_with_keys, furnish, update_submodules};
use super::git::Git;
use super::remote::Remote;
use super::{Error, Result, blocking, slots};
use crate::model::config::ProjectConfig;
use crate::model::queue::Worktree;
use crate::model::{Env, Profile};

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
    Ok(Worktree {
        root,
        folder,
        branch,
        slot,
        base,
    })
}

/// Checks its branch out, with what the person's checkout has that git does not.
pub async fn check_out(
    worktree: &Worktree,
    config: &ProjectConfig,
    env: &Env,
    agent: &Profile,
) -> Result<()> {
    let git = Git::new(&config.repo_path, env);
    if !worktree.root.join(".git").exists() {
        // --force only reuses the entry of a worktree whose folder was deleted by hand.
        let path = worktree.root.to_string_lossy();
        let add = ["worktree", "add", "--force", "--no-checkout", &path];
        git.run(&[&add[..], &[&worktree.branch]].concat()).await?;
        check_out_with_keys(&config.repo_path, &worktree.root, env).await?;
    }
    // A folder with no tracked file in it is not checked out.
    fs::create_dir_all(&worktree.folder).map_err(Error::at(&worktree.folder))?;
    furnish(worktree, config, env, agent).await
}

/// Removes it and its branch, unless that would lose a commit. Then it says why not.
pub async fn remove_worktree(
    worktree: &Worktree,
    config: &ProjectConfig,
    env: &Env,
) -> Result<Option<&'static str>> {
    let git = Git::new(&config.repo_path, env);
    let own = Git::new(&worktree.root, env);
    let [landing, branch] =
        [&config.queue.branch, &worktree.branch].map(|name| format!("refs/heads/{name}"));
    if worktree.root.exists() {
        if !git
            .contains(&landing, &own.run(&["rev-parse", "HEAD"]).await?)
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
        git.run(&[
            "worktree",
            "remove",
            "--force",
            &worktree.root.to_string_lossy(),
        ])
        .await?;
    }
    if git.contains(&landing, &branch).await? {
        git.run(&["branch", "--delete", "--force", &worktree.branch])
            .await?;
    }
    Ok(None)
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
