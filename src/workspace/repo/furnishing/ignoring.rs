//! Keeps what a worktree was given out of its commits.
//!
//! All worktrees share the repository's `info/exclude` and its config, so neither is used for this.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::workspace::relocation::kinds::name_of;
use crate::workspace::repo::{Error, Git, Result};

fn list(top: &Path, options: &[&str]) -> Result<Vec<PathBuf>> {
    let command = [&["ls-files", "-z", "--exclude-standard"], options].concat();
    let paths = Git::at_top(top).paths_blocking(&command)?;
    Ok(paths
        .iter()
        .map(|path| path.to_path_lossy().components().collect())
        .collect())
}

/// The `--cached` or the `--others` files, from the top. `None` if that is no repository.
pub fn files(top: &Path, which: &str) -> Option<Vec<PathBuf>> {
    list(top, &[which]).ok()
}

/// The folders that are not ignored, and in which nothing is tracked. A link is no folder.
pub fn untracked_folders(root: &Path) -> Result<Vec<PathBuf>> {
    let paths = list(root, &["--others", "--directory", "--no-empty-directory"])?;
    let paths = paths.into_iter().map(|path| root.join(path));
    Ok(paths
        .filter(|path| path.is_dir() && !path.is_symlink())
        .collect())
}

fn is_ignored(root: &Path, path: &Path) -> bool {
    let question = ["check-ignore", "--quiet", &path.to_string_lossy()];
    Git::at_top(root).run_blocking(&question).is_ok()
}

/// Unless git ignores it already, makes a folder that ignores all in it.
pub fn hide_folder(root: &Path, folder: &Path) -> Result<()> {
    let rules = folder.join(".gitignore");
    if rules.exists() || is_ignored(root, &rules) {
        return Ok(());
    }
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(&rules, "*\n"));
    written.map_err(Error::at(&rules))
}

/// Has git pass over a file, or over our change to it if it is tracked.
pub fn hide_file(root: &Path, file: &Path) -> Result<()> {
    let skip = ["update-index", "--skip-worktree", &file.to_string_lossy()];
    let rules = file.with_file_name(".gitignore");
    if is_ignored(root, file) || Git::at_top(root).run_blocking(&skip).is_ok() || rules.exists() {
        return Ok(());
    }
    fs::write(&rules, format!("/.gitignore\n/{}\n", name_of(file))).map_err(Error::at(&rules))
}

/// The rule that ignores a file in the checkout may not be committed, and the file may be a secret.
pub fn remove_unless_ignored(root: &Path, brought: &[PathBuf]) -> Result<()> {
    if brought.is_empty() {
        return Ok(());
    }
    let untracked = list(root, &["--others"])?;
    let untracked: HashSet<_> = untracked.iter().map(|path| root.join(path)).collect();
    let mut exposed = brought.iter().filter(|file| untracked.contains(*file));
    exposed.try_for_each(|file| fs::remove_file(file).map_err(Error::at(file)))
}
