//! HEAD and the changed paths.
//!
//! They come from the git program, since libgit2 reads some ignore rules, encodings and index flags
//! otherwise, and says nothing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use git2::Repository;

use super::git::Git;
use super::{Byproducts, Error, Result, path_bytes};
use crate::model::config::PROJECT_FOLDER;
use crate::platform::{FileStat, FileType};

const OPERATIONS: [(&str, &str); 5] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase"),
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
];

/// What `git status` says of a checkout.
#[derive(Debug, Default, PartialEq)]
pub struct CheckoutStatus {
    pub root: PathBuf,
    git_dir: PathBuf,
    pub head: Option<String>,
    pub branch: Option<String>,
    /// Staged, unstaged and untracked paths, relative to `root`.
    pub changes: BTreeSet<PathBuf>,
    conflicted: bool,
}

impl CheckoutStatus {
    pub fn index_lock(&self) -> Option<String> {
        let lock = self.git_dir.join("index.lock");
        lock.exists().then(|| lock.to_string_lossy().into())
    }

    pub fn require_settled(&self) -> Result<()> {
        let mut begun = OPERATIONS.iter();
        match begun.find(|(file, _)| self.git_dir.join(file).exists()) {
            Some((_, operation)) => Err(Error::Unsettled(operation)),
            None if self.conflicted => Err(Error::Unsettled("resolving a conflict")),
            None => Ok(()),
        }
    }

    fn add(&mut self, path: &Path) {
        let metadata = self.root.join(path).symlink_metadata();
        let is_placeholder = metadata.is_ok_and(|metadata| is_placeholder(path, &metadata.into()));
        if !is_placeholder && !path.iter().any(|part| part == PROJECT_FOLDER) {
            self.changes.insert(path.components().collect());
        }
    }
}

/// The top of the checkout that holds `folder`. A folder that its repository ignores, say under a
/// home kept in git, is not part of it.
pub fn root(folder: &Path) -> Option<PathBuf> {
    let folder = dunce::canonicalize(folder).ok()?;
    let top = folder.ancestors().find(|above| is_top(above))?;
    let is_ignored = || {
        Git::local(&folder)
            .run_blocking(&["check-ignore", "--quiet", "."])
            .is_ok()
    };
    (top == folder || !is_ignored()).then(|| top.into())
}

pub fn is_top(folder: &Path) -> bool {
    let git = folder.join(".git");
    git.is_file() || git.join("HEAD").is_file()
}

/// Whether the second folder lies in the checkout of the first. One without git is its own.
pub fn share_checkout(first: &Path, second: &Path) -> bool {
    let checkout = |folder: &Path| root(folder).unwrap_or_else(|| folder.into());
    let ours = checkout(first);
    second.starts_with(&ours) && checkout(second) == ours
}

/// `None` if `folder` is in no repository. Git's refusal to read one is an error.
pub fn read(folder: &Path) -> Result<Option<CheckoutStatus>> {
    root(folder).map(|root| read_work(&root)).transpose()
}

/// Without what a worktree's set-up or check wrote.
fn read_work(root: &Path) -> Result<CheckoutStatus> {
    let mut status = read_at(root)?;
    if !status.changes.is_empty()
        && let Some(byproducts) = Byproducts::of(root)
    {
        status
            .changes
            .retain(|path| !byproducts.has(&path_bytes(path).to_string()));
    }
    Ok(status)
}

/// Whether a file is a mount point of the agent's sandbox. While a command runs there, the folder has an
/// empty file that nobody may write under each name that the command must not make, such as `.bashrc`.
pub(super) fn is_placeholder(path: &Path, stat: &FileStat) -> bool {
    let is_hidden = || {
        path.iter()
            .any(|part| part.as_encoded_bytes().starts_with(b"."))
    };
    stat.file_type == FileType::Plain && stat.length == 0 && stat.is_read_only && is_hidden()
}

/// The staged, unstaged and untracked files. Without a repository, none is known to be.
pub fn uncommitted(root: &Path) -> Result<Vec<String>> {
    if !is_top(root) {
        return Ok(Vec::new());
    }
    let mut paths = Vec::new();
    for change in read_at(root)?.changes {
        let name = path_bytes(&change).to_string();
        if is_top(&root.join(&change)) {
            let nested = uncommitted(&root.join(change)).unwrap_or_default();
            paths.extend(nested.iter().map(|path| format!("{name}/{path}")));
        } else {
            paths.push(name);
        }
    }
    Ok(paths)
}

/// Every scan asks this, so git2 answers it without a process, where it knows the format.
pub fn head(root: &Path) -> Option<String> {
    if !is_top(root) {
        return None;
    }
    match Repository::open(root) {
        Ok(repository) => Some(repository.refname_to_id("HEAD").ok()?.to_string()),
        Err(_) => Git::at_top(root)
            .run_blocking(&["rev-parse", "--verify", "--quiet", "HEAD"])
            .ok(),
    }
}

/// The branch that is checked out around `folder`.
pub fn branch(folder: &Path) -> Option<String> {
    let head = Git::at_top(&root(folder)?)
        .run_blocking(&["symbolic-ref", "--quiet", "HEAD"])
        .ok()?;
    Some(head.strip_prefix("refs/heads/")?.into())
}

pub(super) fn read_at(root: &Path) -> Result<CheckoutStatus> {
    let git = Git::at_top(root);
    let mut status = CheckoutStatus {
        root: root.into(),
        git_dir: git
            .run_blocking(&["rev-parse", "--absolute-git-dir"])?
            .into(),
        ..CheckoutStatus::default()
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
    for entry in git.run_blocking(&porcelain)?.split_terminator('\0') {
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

/// Where the repository at `root` keeps one of its own files, such as `info/exclude`.
pub fn git_path(root: &Path, name: &str) -> Option<PathBuf> {
    let path = Git::at_top(root).run_blocking(&["rev-parse", "--git-path", name]);
    dunce::canonicalize(root.join(path.ok()?)).ok()
}
