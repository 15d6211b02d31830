//! What an agent's sandbox must open for a commit.

use std::path::{Path, PathBuf};

use super::status::git_path;
use super::wholeness::git_dir;

/// The folders that git writes for a commit in a worktree of `checkout`. The repository's config
/// and hooks are in none of them, and neither is what a session could point the worktree at.
pub fn commit_folders(checkout: &Path, worktree: &Path) -> Vec<PathBuf> {
    let all = git_path(checkout, "worktrees");
    let own = worktree.ancestors().find_map(git_dir);
    let own = own.and_then(|own| dunce::canonicalize(own).ok());
    let own = own.filter(|own| own.parent() == all.as_deref());
    let Some(common) = all.as_deref().and_then(Path::parent) else {
        return Vec::new();
    };
    let stores = ["objects", "refs", "reftable", "logs", "lfs"].map(|name| common.join(name));
    stores
        .into_iter()
        .filter(|store| store.is_dir())
        .chain(own)
        .collect()
}
