//! What a new worktree gets beyond its commit.
//!
//! Invariant: nothing that is brought leads back to the person's files, or would be committed.

mod filters;
mod ignoring;
mod plan;
mod steering;
mod submodules;

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

pub use self::filters::check_out_with_keys;
pub use self::ignoring::{files, hide_folder, untracked_folders};
pub use self::submodules::update_submodules;
use super::git::Git;
use super::{Error, Result, blocking, ignored, status};
use crate::model::config::ProjectConfig;
use crate::model::queue::Worktree;
use crate::model::{Env, Profile};
use crate::workspace::WorktreeEnv;
use crate::workspace::checkpoints;
use crate::workspace::relocation::kinds::{is_script, is_virtualenv, name_of, spellings_in};
use crate::workspace::relocation::redirection::{Move, rebase};
use crate::workspace::relocation::transfer::{Entry, Transfer, redirect_file, small_text};

/// The person's list of the ignored files that a worktree needs.
pub(super) const INCLUDE_LIST: &str = ".worktreeinclude";

/// Gives a new worktree what a checkout needs beyond its commit.
pub async fn furnish(
    worktree: &Worktree,
    config: &ProjectConfig,
    env: &Env,
    agent: &Profile,
) -> Result<()> {
    let Worktree { root, folder, .. } = worktree.clone();
    let config = config.clone();
    let own_env = env.clone();
    let agent = *agent;
    let top = blocking(move || {
        let agent = &agent;
        let project =
            dunce::canonicalize(&config.repo_path).map_err(Error::at(&config.repo_path))?;
        let top = status::root(&project).ok_or_else(|| Error::NoCommit(project.clone()))?;
        let checkout = Move {
            from: top.clone(),
            to: root.clone(),
        };
        let ignored = ignored(&top);
        let mut wanted = included(&top, &ignored)?;
        wanted.extend(steering::ignored_files(&top, &project, &ignored, agent));
        let settings = [&top, &project].map(|place| local_settings(place, agent));
        let settings = Vec::from_iter(
            settings
                .into_iter()
                .flatten()
                .filter(|file| file.starts_with(&top)),
        );
        wanted.extend(settings.clone());
        let apart = agent.not_steering.iter();
        let apart = Vec::from_iter(apart.flat_map(|name| [top.join(name), project.join(name)]));
        let brought = bring(
            &checkout,
            wanted,
            &apart,
            &WorktreeEnv::new(&project, &folder, &own_env),
        )?;
        // They hold the commands that the person has allowed, and are wanted though not ignored.
        for own in settings.iter().map(|file| rebase(file, &top, &root)) {
            if brought.contains(&own) {
                ignoring::hide_file(&root, &own)?;
            }
        }
        ignoring::remove_unless_ignored(&root, &brought)?;
        steering::bring_instructions(&top, &root, agent)?;
        plan::copy_plan(&config, &folder)?;
        plan::select_tag(&config, &root, &folder)?;
        Ok(top)
    });
    update_submodules(&top.await?, &worktree.root, env).await
}

/// What a checkout needs in which no session works: the files of `INCLUDE_LIST`, and its submodules.
pub async fn furnish_for_checks(top: &Path, root: &Path, env: &Env) -> Result<()> {
    if top.join(INCLUDE_LIST).is_file() {
        let checkout = Move {
            from: top.into(),
            to: root.into(),
        };
        let env = env.clone();
        blocking(move || {
            let Move { from, to } = &checkout;
            let wanted = included(from, &ignored(from))?;
            let brought = bring(&checkout, wanted, &[], &WorktreeEnv::new(from, to, &env))?;
            ignoring::remove_unless_ignored(to, &brought)
        })
        .await?;
    }
    update_submodules(top, root, env).await
}

/// Their folder may be a link to another in the checkout.
fn local_settings(place: &Path, agent: &Profile) -> Option<PathBuf> {
    let file = place.join(agent.local_settings);
    Some(
        dunce::canonicalize(file.parent()?)
            .ok()?
            .join(file.file_name()?),
    )
}

/// What a worktree at `root`, with the variables `env`, will lack of this checkout, and the remedies.
pub fn shortcomings(
    top: &Path,
    project: &Path,
    root: &Path,
    env: &Env,
    agent: &Profile,
) -> Vec<String> {
    let mut warnings = steering::shortcomings(top, root, agent);
    warnings.extend(filters::shortcomings(top, env));
    let ignored = ignored(top);
    let settings = project.join(".env");
    if settings.is_file()
        && ignored.iter().any(|path| top.join(path) == settings)
        && !included(top, &ignored).is_ok_and(|files| files.contains(&settings))
    {
        warnings.push(format!(
            "a worktree will lack .env, which git ignores; if the work needs it, name it in {INCLUDE_LIST}"
        ));
    }
    warnings
}

/// The files that `INCLUDE_LIST` names. One that git does not ignore is left out, since the session
/// would commit it.
pub(super) fn included(top: &Path, ignored: &[PathBuf]) -> Result<Vec<PathBuf>> {
    if !top.join(INCLUDE_LIST).is_file() {
        return Ok(Vec::new());
    }
    let list = format!("--exclude-from={INCLUDE_LIST}");
    let named =
        Git::at_top(top).paths_blocking(&["ls-files", "-z", "--others", "--ignored", &list])?;
    let paths = named.iter().map(|path| path.to_path_lossy());
    let paths = paths.filter(|path| ignored.iter().any(|above| path.starts_with(above)));
    let paths = paths.map(|path| top.join(path));
    Ok(paths.filter(|path| !path.join(".git").exists()).collect())
}

/// Copies what the worktree lacks of these files and folders, with their paths redirected, and
/// gives the new files.
fn bring(
    checkout: &Move,
    wanted: Vec<PathBuf>,
    apart: &[PathBuf],
    worktree: &WorktreeEnv,
) -> Result<Vec<PathBuf>> {
    let own = |path: &Path| rebase(path, &checkout.from, &checkout.to);
    let mut transfer = Transfer::list(checkout.clone(), wanted, apart).map_err(failure)?;
    transfer
        .entries
        .sort_by(|one, other| one.path.cmp(&other.path));
    transfer
        .entries
        .dedup_by(|one, other| one.path == other.path);
    let is_behind_link = |path: &Path| {
        let mut above = path
            .ancestors()
            .skip(1)
            .take_while(|one| *one != checkout.from);
        above.any(|folder| folder.is_symlink() || own(folder).is_symlink())
    };
    transfer.entries.retain(|Entry { path, metadata }| {
        let is_their_virtualenv = metadata.is_symlink() && is_virtualenv(path);
        own(path).symlink_metadata().is_err() && !is_behind_link(path) && !is_their_virtualenv
    });
    // A `.env` that is a link becomes a file, so that it can be redirected.
    for Entry { path, metadata } in &mut transfer.entries {
        if name_of(path).starts_with(".env") && path.is_file() {
            *metadata = fs::metadata(&*path).map_err(Error::at(path))?;
        }
    }
    transfer.copy_files().map_err(failure)?;
    let scripts = transfer
        .entries
        .iter()
        .filter(|entry| is_script(&entry.path));
    let named = Vec::from_iter(scripts.filter_map(|entry| small_text(&own(&entry.path))));
    let redirection = worktree.redirection(&named.join("\n"));
    transfer.copy_links(&redirection).map_err(failure)?;
    for file in transfer.files() {
        if let Some(spellings) = spellings_in(&file) {
            redirect_file(&file, &redirection, spellings).map_err(Error::at(&file))?;
        }
    }
    let files = transfer
        .entries
        .iter()
        .filter(|entry| !entry.metadata.is_dir());
    Ok(files.map(|entry| own(&entry.path)).collect())
}

fn failure(error: checkpoints::Error) -> Error {
    match error {
        checkpoints::Error::File { path, cause } => Error::Worktree { path, cause },
        other => Error::Unreadable(other.to_string()),
    }
}
