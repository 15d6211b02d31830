//! HEAD and the changed paths: from git2, or from the git program where git2 cannot tell.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use git2::{AttrCheckFlags, ErrorCode, Repository, StatusOptions};

use super::git::{Git, TIMEOUT};
use super::{Error, Result};
use crate::model::config::PROJECT_FOLDER;
use crate::platform::launch::output_within;
use crate::platform::process::own_environment;

/// Enough to list a few million files.
const LARGEST_OUTPUT: u64 = 256 << 20;

const OPERATIONS: [(&str, &str); 5] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase"),
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
];

#[derive(Debug, Default, PartialEq)]
pub struct Status {
    pub root: PathBuf,
    git_dir: PathBuf,
    pub head: Option<String>,
    pub branch: Option<String>,
    /// Staged, unstaged and untracked paths, relative to `root`.
    pub changes: BTreeSet<PathBuf>,
    conflicted: bool,
}

impl Status {
    pub fn require_settled(&self) -> Result<()> {
        let mut begun = OPERATIONS.iter();
        match begun.find(|(file, _)| self.git_dir.join(file).exists()) {
            Some((_, operation)) => Err(Error::Unsettled(operation)),
            None if self.conflicted => Err(Error::Unsettled("resolving a conflict")),
            None => Ok(()),
        }
    }

    fn add(&mut self, path: &Path) {
        if !path.iter().any(|part| part == PROJECT_FOLDER) {
            self.changes.insert(path.components().collect());
        }
    }
}

/// The top of the checkout that holds `folder`.
pub fn root(folder: &Path) -> Option<PathBuf> {
    match Repository::discover(folder) {
        Ok(repository) => workdir(&repository, folder),
        Err(error) if error.code() == ErrorCode::NotFound => None,
        Err(_) => locate(folder, "--show-toplevel").ok(),
    }
}

/// Whether the second folder lies in the checkout of the first. One without git is its own.
pub fn share_checkout(first: &Path, second: &Path) -> bool {
    let checkout = |folder: &Path| root(folder).unwrap_or_else(|| folder.into());
    let ours = checkout(first);
    second.starts_with(&ours) && checkout(second) == ours
}

/// Each tracked file, with whether it is executable and the id of its content.
pub fn index(root: &Path) -> Result<BTreeMap<String, (bool, String)>> {
    const EXECUTABLE: u32 = 0o100_755;
    let read = |index: git2::Index| {
        let file = |entry: git2::IndexEntry| {
            let path = String::from_utf8_lossy(&entry.path).into_owned();
            (path, (entry.mode == EXECUTABLE, entry.id.to_string()))
        };
        index.iter().map(file).collect()
    };
    if let Ok(index) = Repository::open(root).and_then(|repository| repository.index()) {
        return Ok(read(index));
    }
    let listed = ask(root, &["ls-files", "-z", "--stage"])?;
    let files = listed.split_terminator('\0').filter_map(|entry| {
        let (fields, path) = entry.split_once('\t')?;
        let id = fields.split(' ').nth(1)?;
        Some((path.into(), (fields.starts_with("100755"), id.into())))
    });
    Ok(files.collect())
}

/// `None` if `folder` is in no repository.
pub fn read(folder: &Path) -> Result<Option<Status>> {
    let Some(root) = root(folder) else {
        return Ok(None);
    };
    match with_git2(&root) {
        Ok(Some(status)) => Ok(Some(status)),
        Ok(None) | Err(_) => with_program(&root).map(Some),
    }
}

/// The branch that is checked out around `folder`.
pub fn branch(folder: &Path) -> Option<String> {
    let root = root(folder)?;
    let head = ask(&root, &["symbolic-ref", "--quiet", "HEAD"]).ok()?;
    Some(head.trim_end().strip_prefix("refs/heads/")?.into())
}

/// The tracked and untracked files under `folder`, relative to it, but not the ignored ones.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = ask(folder, &["ls-files", "-z", "-co", "--exclude-standard"])?;
    Ok(listed.split_terminator('\0').map(PathBuf::from).collect())
}

/// A folder that its repository ignores, say under a home kept in git, is not part of it.
fn workdir(repository: &Repository, folder: &Path) -> Option<PathBuf> {
    let root = dunce::canonicalize(repository.workdir()?).ok()?;
    let folder = dunce::canonicalize(folder).ok()?;
    let inside = folder.strip_prefix(&root).ok()?;
    let ignored = folder != root && repository.is_path_ignored(inside).unwrap_or(false);
    (!ignored).then_some(root)
}

/// `None` where git2 would be wrong: it knows neither sparse checkouts nor filters such as LFS.
fn with_git2(root: &Path) -> std::result::Result<Option<Status>, git2::Error> {
    let repository = Repository::open(root)?;
    if repository.path().join("info/sparse-checkout").exists() {
        return Ok(None);
    }
    let head = repository.find_reference("HEAD")?;
    let branch = head.symbolic_target()?;
    let mut status = Status {
        root: root.into(),
        git_dir: dunce::canonicalize(repository.path()).unwrap_or(repository.path().into()),
        head: match head.resolve() {
            Err(unborn) if unborn.code() == ErrorCode::NotFound => None,
            resolved => resolved?.target().map(|id| id.to_string()),
        },
        branch: branch.and_then(|name| Some(name.strip_prefix("refs/heads/")?.into())),
        ..Status::default()
    };
    let mut options = StatusOptions::new();
    options.include_untracked(true).recurse_untracked_dirs(true);
    for entry in repository.statuses(Some(&mut options))?.iter() {
        let delta = entry.index_to_workdir().or_else(|| entry.head_to_index());
        let Some(path) = delta.and_then(|delta| delta.new_file().path()) else {
            return Ok(None);
        };
        if entry.status().is_wt_modified()
            && (repository.get_attr_bytes(path, "filter", AttrCheckFlags::default())?).is_some()
        {
            return Ok(None);
        }
        status.conflicted |= entry.status().is_conflicted();
        status.add(path);
    }
    Ok(Some(status))
}

fn with_program(root: &Path) -> Result<Status> {
    let mut status = Status {
        root: root.into(),
        git_dir: locate(root, "--absolute-git-dir")?,
        ..Status::default()
    };
    let porcelain = [
        "status",
        "--porcelain=v2",
        "-z",
        "--branch",
        "--no-ahead-behind",
        "--no-renames",
        "--untracked-files=all",
    ];
    for entry in ask(root, &porcelain)?.split_terminator('\0') {
        if let Some(head) = entry.strip_prefix("# branch.oid ") {
            status.head = (head != "(initial)").then(|| head.into());
        } else if let Some(branch) = entry.strip_prefix("# branch.head ") {
            status.branch = (branch != "(detached)").then(|| branch.into());
        } else {
            let fields = match entry.chars().next() {
                Some('?') => 2,
                Some('1') => 9,
                Some('u') => 11,
                _ => continue,
            };
            status.conflicted |= entry.starts_with('u');
            status.add(Path::new(entry.splitn(fields, ' ').last().unwrap_or(entry)));
        }
    }
    Ok(status)
}

fn locate(folder: &Path, what: &str) -> Result<PathBuf> {
    let path = ask(folder, &["rev-parse", what])?;
    dunce::canonicalize(path.trim_end_matches(['\r', '\n']))
        .map_err(|error| Error::Unreadable(error.to_string()))
}

fn ask(folder: &Path, args: &[&str]) -> Result<String> {
    let env = own_environment();
    let git = Git::new(folder, &env);
    let output = output_within(&mut git.command(args), TIMEOUT, LARGEST_OUTPUT).map_err(
        |error| match error.kind() {
            io::ErrorKind::TimedOut => Error::GitTimedOut {
                command: args[0].into(),
                limit: TIMEOUT,
            },
            _ => Error::NoGit(error),
        },
    )?;
    if !output.status.success() {
        return Err(git.failure(args[0], &output));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
