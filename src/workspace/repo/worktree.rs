//! Checkouts of our own: for a task or a second run in one repository, and for a web session's branch.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::git::Git;
use super::remote::Remote;
use super::{Error, Result, blocking, ignored, slots, status};
use crate::model::config::ProjectConfig;
use crate::model::queue::Worktree;
use crate::model::{Env, Profile};
use crate::platform::make_link;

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
        git.run(&["worktree", "add", "--force", &path, &worktree.branch])
            .await?;
    }
    // A folder with no tracked file in it is not checked out.
    fs::create_dir_all(&worktree.folder).map_err(Error::at(&worktree.folder))?;
    prepare(worktree, config, env, agent.local_settings).await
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

/// The person's list of the ignored files that a worktree needs.
const INCLUDE_LIST: &str = ".worktreeinclude";

/// Gives a new worktree what a checkout needs beyond its commit.
async fn prepare(
    worktree: &Worktree,
    config: &ProjectConfig,
    env: &Env,
    local_settings: &'static str,
) -> Result<()> {
    let own = worktree.clone();
    let config = config.clone();
    let top = blocking(move || {
        let top = status::root(&config.repo_path)
            .ok_or_else(|| Error::NoCommit(config.repo_path.clone()))?;
        copy_included(&top, &own.root)?;
        copy_local_settings(&top, &own.root, local_settings)?;
        copy_local_settings(&config.repo_path, &own.folder, local_settings)?;
        copy_plan(&config, &own.folder)?;
        Ok(top)
    });
    update_submodules(&top.await?, &worktree.root, env).await
}

/// Copies the files that `INCLUDE_LIST` names. One that git does not ignore is left out, since
/// the session would commit it.
fn copy_included(top: &Path, root: &Path) -> Result<()> {
    if !top.join(INCLUDE_LIST).is_file() {
        return Ok(());
    }
    let list = format!("--exclude-from={INCLUDE_LIST}");
    let named =
        Git::at_top(top).paths_blocking(&["ls-files", "-z", "--others", "--ignored", &list])?;
    let ignored = ignored(top);
    let paths = named.iter().map(|path| path.to_path_lossy());
    paths
        .filter(|path| {
            ignored.iter().any(|above| path.starts_with(above))
                && !top.join(path).join(".git").exists()
        })
        .try_for_each(|path| copy(&top.join(&path), &root.join(&path)))
}

/// The agent's local settings hold the commands that the person has allowed, and are not committed.
fn copy_local_settings(from: &Path, to: &Path, name: &str) -> Result<()> {
    let original = from.join(name);
    let own = to.join(name);
    if !original.is_file() || own.exists() {
        return Ok(());
    }
    copy(&original, &own)?;
    let rules = own.with_file_name(".gitignore");
    let is_ignored = Git::local(to)
        .run_blocking(&["check-ignore", "--quiet", name])
        .is_ok();
    if is_ignored || rules.exists() {
        return Ok(());
    }
    let file = own.file_name().unwrap_or_default().display();
    fs::write(&rules, format!("/.gitignore\n/{file}\n")).map_err(Error::at(&rules))
}

/// The plan may not be committed, or not as it stands now.
fn copy_plan(config: &ProjectConfig, folder: &Path) -> Result<()> {
    let Some(plan) = config.todo_file.as_ref().filter(|file| file.is_relative()) else {
        return Ok(());
    };
    let original = config.repo_path.join(plan);
    let own = folder.join(plan);
    let unchanged = ["diff", "--quiet", "HEAD", "--", &plan.to_string_lossy()];
    let is_committed = own.exists()
        && Git::local(&config.repo_path)
            .run_blocking(&unchanged)
            .is_ok();
    if is_committed || !original.is_file() {
        return Ok(());
    }
    let made = own.parent().map_or(Ok(()), fs::create_dir_all);
    let copied = made.and_then(|()| fs::copy(&original, &own));
    copied.map(drop).map_err(Error::at(&original))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        to.parent().map(fs::create_dir_all).transpose()?;
        match fs::read_link(from) {
            _ if to.symlink_metadata().is_ok() => Ok(()),
            // Its target may be relative to the person's checkout.
            Ok(target) if to.with_file_name(&target).exists() => make_link(&target, to),
            Ok(target) => make_link(&from.with_file_name(target), to),
            Err(_) => fs::copy(from, to).map(drop),
        }
    };
    copy().map_err(Error::at(from))
}

/// Checks out the submodules that the person has, from their clones, so that it needs no network.
pub async fn update_submodules(top: &Path, root: &Path, env: &Env) -> Result<()> {
    let git = Git::new(root, env);
    let listing = [
        "config",
        "-z",
        "--file",
        ".gitmodules",
        "--get-regexp",
        r"^submodule\..*\.path$",
    ];
    if !root.join(".gitmodules").is_file() {
        return Ok(());
    }
    let listed = git.output(&listing).await?.stdout;
    for entry in listed.to_str_lossy().split_terminator('\0') {
        let Some((key, path)) = entry.split_once(".path\n") else {
            continue;
        };
        let original = top.join(path);
        if status::is_top(&original) && root.join(path).is_dir() {
            let url = format!("{key}.url={}", original.display());
            let update = ["submodule", "update", "--init", "--", path];
            let settings = ["-c", "protocol.file.allow=always", "-c", &url];
            git.run(&[&settings[..], &update].concat()).await?;
            Box::pin(update_submodules(&original, &root.join(path), env)).await?;
        }
    }
    Ok(())
}
