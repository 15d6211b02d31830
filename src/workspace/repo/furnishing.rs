//! What a new worktree gets beyond its commit.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;

use super::git::Git;
use super::{Error, Result, blocking, ignored, status};
use crate::model::config::ProjectConfig;
use crate::model::queue::Worktree;
use crate::model::{Env, Profile};
use crate::platform::make_link;

/// The person's list of the ignored files that a worktree needs.
const INCLUDE_LIST: &str = ".worktreeinclude";

/// Gives a new worktree what a checkout needs beyond its commit.
pub async fn furnish(
    worktree: &Worktree,
    config: &ProjectConfig,
    env: &Env,
    agent: &Profile,
) -> Result<()> {
    let local_settings = agent.local_settings;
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
