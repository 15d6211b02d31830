//! Gives a copy its own folders for Cargo, with the dependencies that the person's have built.
//!
//! Invariant: nothing that was built from the project's own code is copied. Cargo goes by times, and
//! could take it for a build of the copy's.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::draft::CopyDraft;
use crate::workspace::checkpoints::{Error, Result};
use crate::workspace::relocation::kinds::{
    CARGO_FOLDERS, is_cargo_profile, is_cargo_target, name_of,
};
use crate::workspace::relocation::redirection::Move;
use crate::workspace::relocation::transfer::Transfer;

/// A project may hold hundreds of small workspaces as fixtures, and Cargo is asked about each.
const MOST_WORKSPACES: usize = 4;

/// A workspace's folders, as `cargo metadata` gives them.
#[derive(Deserialize)]
struct Folders {
    workspace_root: PathBuf,
    target_directory: PathBuf,
    /// Older versions build in the target folder.
    build_directory: Option<PathBuf>,
}

impl Folders {
    fn of(package: &Path, draft: &CopyDraft) -> Self {
        let question = ["metadata", "--format-version=1", "--no-deps", "--offline"];
        let answer = draft
            .program("cargo")
            .and_then(|cargo| draft.ask(&cargo, &question, package).ok());
        // A manifest that Cargo cannot read is the check's to report.
        answer
            .and_then(|json| serde_json::from_str(&json).ok())
            .unwrap_or_else(|| Self {
                workspace_root: package.into(),
                target_directory: package.join("target"),
                build_directory: None,
            })
    }

    fn build(&self) -> &Path {
        self.build_directory
            .as_ref()
            .unwrap_or(&self.target_directory)
    }
}

pub fn plan(draft: &mut CopyDraft) -> Result<()> {
    let mut packages = draft.folders_with("Cargo.toml");
    // The check's own workspace comes first, then those that have been built.
    packages.sort_by_cached_key(|package| {
        (
            !draft.folder.starts_with(package),
            !package.join("target").exists(),
        )
    });
    let is_root =
        |(rank, package): &(usize, &PathBuf)| *rank == 0 || package.join("Cargo.lock").is_file();
    let roots = packages
        .iter()
        .enumerate()
        .filter(is_root)
        .take(MOST_WORKSPACES);
    let workspaces: Vec<_> = roots
        .map(|(_, package)| Folders::of(package, draft))
        .collect();
    let (target, build) = match workspaces.first() {
        Some(first) => (
            own_folder(&first.target_directory, draft),
            own_folder(first.build(), draft),
        ),
        None if CARGO_FOLDERS
            .iter()
            .any(|name| draft.env.contains_key(*name)) =>
        {
            (draft.outside.join("cargo"), draft.outside.join("cargo"))
        }
        None => return Ok(()),
    };
    for (name, folder) in CARGO_FOLDERS.into_iter().zip([&target, &target, &build]) {
        draft.set(name, folder);
    }
    // A link may lead to it, and Cargo cannot make a folder through a link.
    if target.starts_with(&draft.outside) {
        fs::create_dir_all(&target).map_err(Error::at(&target))?;
    }
    // A `--target-dir` outranks the variables.
    let named = draft
        .commands
        .iter()
        .flat_map(|command| draft.redirection.paths_in(command));
    let named: Vec<_> = named.filter(|path| is_cargo_target(path)).collect();
    for folder in named {
        own_folder(&folder, draft);
    }
    let dependencies = workspaces
        .iter()
        .flat_map(|one| dependencies(&one.workspace_root))
        .collect();
    let seeds: BTreeSet<_> = workspaces.iter().map(Folders::build).collect();
    for from in seeds {
        for profile in profiles(from) {
            let folder = Move {
                from: from.into(),
                to: build.clone(),
            };
            let seed = Transfer::list(folder, built(&profile, &dependencies), &draft.apart)?;
            draft.optional.push(seed);
        }
    }
    Ok(())
}

/// The folder that stands for one of Cargo's in the copy.
fn own_folder(theirs: &Path, draft: &mut CopyDraft) -> PathBuf {
    let real = dunce::canonicalize(theirs).unwrap_or_else(|_| theirs.into());
    if let Some(own) = draft.redirection.path(&real) {
        return own;
    }
    let own = draft.place_for(&real);
    // A folder as wide as the home holds much that is not Cargo's.
    if !draft.checkout.from.starts_with(&real) && !own.starts_with(&real) {
        draft.redirection.add(&real, &own);
    }
    own
}

/// The names of the packages that come from a registry or from git.
fn dependencies(workspace: &Path) -> BTreeSet<String> {
    let text = fs::read_to_string(workspace.join("Cargo.lock")).unwrap_or_default();
    let lock: toml_edit::DocumentMut = text.parse().unwrap_or_default();
    let packages = lock
        .get("package")
        .and_then(toml_edit::Item::as_array_of_tables);
    let names = |has_source: bool| -> BTreeSet<String> {
        let chosen = packages
            .into_iter()
            .flatten()
            .filter(|package| package.contains_key("source") == has_source);
        chosen
            .filter_map(|package| Some(package.get("name")?.as_str()?.into()))
            .collect()
    };
    &names(true) - &names(false)
}

/// Folders such as `debug`, and `<platform>/debug`.
fn profiles(build: &Path) -> Vec<PathBuf> {
    let with_children = |folder: PathBuf| {
        if is_cargo_profile(&folder) {
            vec![folder]
        } else {
            children(&folder)
        }
    };
    let candidates = children(build).into_iter().flat_map(with_children);
    candidates
        .filter(|folder| is_cargo_profile(folder))
        .collect()
}

/// What a profile's folder holds of these packages. Each thing that Cargo builds has a folder named
/// `<package>-<hash>`, and files in `deps` with the same hash.
fn built(profile: &Path, packages: &BTreeSet<String>) -> Vec<PathBuf> {
    let is_wanted = |unit: &PathBuf| {
        let name = name_of(unit);
        packages.contains(name)
            || name
                .rsplit_once('-')
                .is_some_and(|(package, _)| packages.contains(package))
    };
    let hash = |path: &Path| {
        Some(
            name_of(path)
                .split('.')
                .next()?
                .rsplit_once('-')?
                .1
                .to_owned(),
        )
    };
    let units = [".fingerprint", "build"]
        .iter()
        .flat_map(|name| children(&profile.join(name)));
    let mut paths: Vec<_> = units.filter(is_wanted).collect();
    let hashes: BTreeSet<_> = paths.iter().filter_map(|unit| hash(unit)).collect();
    let outputs = children(&profile.join("deps")).into_iter();
    paths.extend(outputs.filter(|output| hash(output).is_some_and(|hash| hashes.contains(&hash))));
    paths
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect()
}
