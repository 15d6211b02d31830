//! Makes a branch from a copy of the files, with an index of its own.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;

use bstr::{BString, ByteSlice};

use super::plumbing::Plumbing;
use super::{Error, Result, status};

/// Few enough for one command line on every system.
const PATHS_PER_CALL: usize = 100;

pub struct BranchSource<'a> {
    pub files: &'a Path,
    pub parent: Option<&'a str>,
    /// These stay as the parent has them, though `files` lacks them.
    pub unchanged: HashSet<BString>,
    pub message: &'a str,
}

pub fn make_branch(root: &Path, name: &str, source: &BranchSource) -> Result<()> {
    if !status::is_top(root) {
        return Err(Error::NoRepository(root.into()));
    }
    let own = Plumbing::at_top(root);
    let reference = format!("refs/heads/{name}");
    if name.starts_with('-') || own.text(&["check-ref-format", &reference]).is_err() {
        return Err(Error::BranchUnusable(
            name.into(),
            "git does not allow that name",
        ));
    }
    if own.text(&["show-ref", "--verify", &reference]).is_ok() {
        return Err(Error::BranchUnusable(name.into(), "it exists already"));
    }
    let scratch = tempfile::tempdir().map_err(Error::NoScratch)?;
    let git = Plumbing::new(source.files)
        .with("GIT_DIR", own.text(&["rev-parse", "--absolute-git-dir"])?)
        .with("GIT_WORK_TREE", source.files)
        .with("GIT_INDEX_FILE", scratch.path().join("index"));
    let is_known = |commit: &&str| own.text(&["cat-file", "-e", commit]).is_ok();
    let parent = source.parent.filter(is_known);
    git.text(&["read-tree", parent.unwrap_or("--empty")])?;

    // Neither a submodule nor a file outside a sparse checkout is deleted by being absent.
    let entries = own.paths(&["ls-files", "-z", "-t", "--stage"])?;
    let absent = entries
        .iter()
        .filter(|it| it.starts_with(b"S ") || it[2..].starts_with(b"160000"));
    let absent: HashSet<_> = absent
        .filter_map(|it| Some(it.split_once_str("\t")?.1))
        .collect();
    for (listing, action) in [
        ("--deleted", "--force-remove"),
        ("--modified", "--remove"),
        ("--others", "--add"),
    ] {
        let mut paths = git.paths(&["ls-files", "-z", "--exclude-standard", listing])?;
        paths.retain(|it| !source.unchanged.contains(it) && !absent.contains(it.as_slice()));
        for paths in paths.chunks(PATHS_PER_CALL) {
            let words = ["update-index", "--replace", action, "--"].map(OsString::from);
            let paths = paths.iter().map(|it| it.to_os_str_lossy().into_owned());
            git.bytes(&words.into_iter().chain(paths).collect::<Vec<_>>())?;
        }
    }
    let tree = git.text(&["write-tree"])?;
    let mut commit = vec!["commit-tree", &tree, "-m", source.message];
    commit.extend(parent.into_iter().flat_map(|parent| ["-p", parent]));
    own.text(&["branch", name, &own.text(&commit)?]).map(drop)
}
