//! Makes a branch of a checkpoint in the person's repository, with an index of its own.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;

use bstr::ByteSlice;

use super::{Checkpoint, EntryKind, Error, Result, Store};
use crate::workspace::repo::{self, Git};

/// Few enough for one command line on every system.
const PATHS_PER_CALL: usize = 100;

impl Store {
    /// One commit on the checkpoint's HEAD, in the repository whose top is `checkout`. No file, and
    /// nothing staged, is touched.
    pub fn branch(
        &self,
        checkpoint: &Checkpoint,
        checkout: &Path,
        name: &str,
        message: &str,
    ) -> Result<()> {
        let objects = self.objects(&self.ledger()?)?;
        let snapshot = objects.open(checkpoint)?;
        let copy = tempfile::tempdir_in(self.path()).map_err(Error::at(self.path()))?;
        snapshot.extract(copy.path())?;
        let own = Git::at_top(checkout);
        require_free(own, name)?;
        let scratch = tempfile::tempdir().map_err(repo::Error::NoScratch)?;
        let git_dir = own.run_blocking(&["rev-parse", "--absolute-git-dir"])?;
        let variables = [
            ("GIT_DIR", Path::new(&git_dir)),
            ("GIT_WORK_TREE", copy.path()),
            ("GIT_INDEX_FILE", &scratch.path().join("index")),
        ];
        let git = Git::local(copy.path()).with(&variables);
        let is_known = |commit: &&str| own.run_blocking(&["cat-file", "-e", commit]).is_ok();
        let parent = checkpoint.head.as_deref().filter(is_known);
        git.run_blocking(&["read-tree", parent.unwrap_or("--empty")])?;

        // The copy lacks what the checkpoint left out, so those files stay as the parent has them.
        let left_out: HashSet<_> = snapshot.paths_of(EntryKind::LeftOut).collect();
        // Neither a submodule nor a file outside a sparse checkout is deleted by being absent.
        let entries = own.paths_blocking(&["ls-files", "-z", "-t", "--stage"])?;
        let absent = entries
            .iter()
            .filter(|entry| entry.starts_with(b"S ") || entry[2..].starts_with(b"160000"));
        let absent: HashSet<_> = absent
            .filter_map(|entry| Some(entry.split_once_str("\t")?.1))
            .collect();
        for (listing, action) in [
            ("--deleted", "--force-remove"),
            ("--modified", "--remove"),
            ("--others", "--add"),
        ] {
            let mut paths =
                git.paths_blocking(&["ls-files", "-z", "--exclude-standard", listing])?;
            paths.retain(|path| !left_out.contains(path) && !absent.contains(path.as_slice()));
            for paths in paths.chunks(PATHS_PER_CALL) {
                let words = ["update-index", "--replace", action, "--"].map(OsString::from);
                let paths = paths.iter().map(|path| path.to_os_str_lossy().into_owned());
                git.bytes_blocking(&words.into_iter().chain(paths).collect::<Vec<_>>())?;
            }
        }
        let tree = git.run_blocking(&["write-tree"])?;
        let mut commit = vec!["commit-tree", &tree, "-m", message];
        commit.extend(parent.into_iter().flat_map(|parent| ["-p", parent]));
        own.run_blocking(&["branch", name, &own.run_blocking(&commit)?])?;
        Ok(())
    }
}

fn require_free(git: Git, name: &str) -> repo::Result<()> {
    let reference = format!("refs/heads/{name}");
    let succeeds = |args: &[&str]| git.run_blocking(args).is_ok();
    let unusable = |why| Err(repo::Error::BranchUnusable(name.into(), why));
    if !repo::is_top(git.folder) {
        Err(repo::Error::NoRepository(git.folder.into()))
    } else if name.starts_with('-') || !succeeds(&["check-ref-format", &reference]) {
        unusable("git does not allow that name")
    } else if succeeds(&["show-ref", "--verify", &reference]) {
        unusable("it exists already")
    } else {
        Ok(())
    }
}
