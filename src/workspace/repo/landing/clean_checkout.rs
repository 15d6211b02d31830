//! The checkout in which a commit is proved before it lands, or is merged.
//!
//! Invariant: it has the commit's files, what `.worktreeinclude` names, and packages that were
//! installed from the same manifests. Nothing else that git does not hold can make a check pass.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::model::proof::paths::is_manifest;
use crate::model::queue::{LandedWork, Worktree};
use crate::model::{Env, project_stem, text};
use crate::platform::{Home, process, spawn_blocking};
use crate::workspace::relocation::kinds::is_cargo_target;
use crate::workspace::relocation::redirection::rebase;
use crate::workspace::repo::git::Git;
use crate::workspace::repo::make_worktree_folder;
use crate::workspace::repo::wholeness::{self, Unfinished};
use crate::workspace::repo::{Error, Result, blocking, furnishing, ignored, locks, slots};
use crate::workspace::worktrees::package_folders;

/// The ending of its folder's name. No task's worktree has a dot in its name.
const ENDING: &str = "clean";
const LOCK_POLL: Duration = Duration::from_millis(100);

/// A checkout that no session has worked in. A repository has one, so that its packages stay
/// installed, and only one process at a time holds it.
pub struct CleanCheckout {
    worktree: Worktree,
    repository: PathBuf,
    /// The second keeps `prune` away.
    _locks: [File; 2],
}

impl CleanCheckout {
    /// Calls `on_wait` if another holds it.
    pub async fn acquire(home: &Home, repository: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        let parent = make_worktree_folder(home)?;
        let parent = dunce::canonicalize(&parent).map_err(Error::at(&parent))?;
        let digest = text::digest(&repository.to_string_lossy());
        let root = parent.join(format!("{}-{digest:.8}.{ENDING}", project_stem(repository)));
        let file = slots::file_beside(&root, "lock");
        let lock = File::create(&file).map_err(Error::at(&file))?;
        let mut on_wait = Some(on_wait);
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) => on_wait.take().into_iter().for_each(|call| call()),
                Err(TryLockError::Error(cause)) => return Err(Error::at(&file)(cause)),
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
        let making = slots::announce_making(&parent).map_err(Error::at(&parent))?;
        Ok(Self {
            worktree: Worktree {
                folder: root.clone(),
                root,
                ..Worktree::default()
            },
            repository: repository.into(),
            _locks: [lock, making],
        })
    }

    pub fn is_at(root: &Path) -> bool {
        root.extension().is_some_and(|ending| ending == ENDING)
    }

    /// Makes its folder if need be, and gives the number of its ports.
    pub async fn slot(&self) -> Result<u32> {
        let worktree = self.worktree.clone();
        blocking(move || Ok(slots::reclaim_slot(&worktree)?.unwrap_or_default())).await
    }

    /// What corresponds to the folder that a task was added in.
    pub fn folder_of(&self, work: &LandedWork) -> PathBuf {
        let folder = rebase(
            &work.config.repo_path,
            &self.repository,
            &self.worktree.root,
        );
        folder.components().collect()
    }

    /// Gives it the files of `commit`, for the checks of `works`.
    pub async fn switch_to(&self, commit: &str, works: &[&LandedWork], env: &Env) -> Result<()> {
        let root = &self.worktree.root;
        let was_whole = wholeness::is_whole(root);
        let mark = Unfinished::of(root);
        mark.set(None)?;
        // It holds nothing of value, so whatever is wrong with it is cured by making it anew.
        if !was_whole || self.update(commit, works, env).await.is_err() {
            self.make(commit, env).await?;
        }
        for work in works {
            let folder = self.folder_of(work);
            fs::create_dir_all(&folder).map_err(Error::at(&folder))?;
        }
        furnishing::furnish_for_checks(&self.repository, root, env).await?;
        mark.clear()
    }

    async fn make(&self, commit: &str, env: &Env) -> Result<()> {
        let git = Git::new(&self.repository, env);
        let (root, common_dir) = (self.worktree.root.clone(), git.common_dir().await?);
        blocking(move || wholeness::empty(&root, &common_dir)).await?;
        let path = self.worktree.root.to_string_lossy();
        let add = [
            "worktree",
            "add",
            "--quiet",
            "--force",
            "--no-checkout",
            "--detach",
        ];
        git.run(&[&add[..], &[&path, commit]].concat()).await?;
        furnishing::check_out_with_keys(&self.repository, &self.worktree.root, env).await
    }

    async fn update(&self, commit: &str, works: &[&LandedWork], env: &Env) -> Result<()> {
        let worktree = self.worktree.clone();
        blocking(move || {
            locks::clear_stale_locks(&worktree);
            Ok(())
        })
        .await?;
        let root = &self.worktree.root;
        let git = Git::new(root, env);
        let changed = git.changed_paths("HEAD", commit).await?;
        // An installer seldom removes a package that is no longer named, but Cargo needs none removed.
        let are_packages_current = !changed.iter().any(|path| is_manifest(path));
        let packages = package_folders().filter(|_| are_packages_current);
        let folders = works
            .iter()
            .map(|work| self.folder_of(work))
            .chain([root.clone()]);
        let has_cargo = folders
            .into_iter()
            .any(|folder| is_cargo_target(&folder.join("target")));
        let kept = packages.chain(has_cargo.then_some("target"));
        let kept = Vec::from_iter(kept.map(|name| format!("--exclude={name}/")));
        let checkout = [
            "checkout",
            "--quiet",
            "--force",
            "--no-recurse-submodules",
            "--detach",
        ];
        let mut clean = vec!["clean", "--quiet", "-ffdx"];
        clean.extend(kept.iter().map(String::as_str));
        // The cleaning comes first, since what a post-checkout hook brings must stay.
        git.run(&clean).await?;
        git.run(&[&checkout[..], &[commit, "--"]].concat()).await?;
        if root.join(".gitmodules").is_file() {
            let each = "git reset --quiet --hard && git clean --quiet -ffdx";
            git.run(&["submodule", "--quiet", "foreach", "--recursive", each])
                .await?;
        }
        Ok(())
    }

    /// Empties the committed files that `is_chosen` accepts, until the next `switch_to`. Gives how many.
    pub fn empty_files(&self, is_chosen: impl Fn(&str) -> bool) -> Result<usize> {
        let root = &self.worktree.root;
        let committed = furnishing::files(root, "--cached").unwrap_or_default();
        let chosen = committed
            .iter()
            .filter(|path| is_chosen(&path.to_string_lossy()));
        let is_plain = |file: &PathBuf| file.symlink_metadata().is_ok_and(|found| found.is_file());
        let files = Vec::from_iter(chosen.map(|path| root.join(path)).filter(is_plain));
        for file in &files {
            fs::write(file, "").map_err(Error::at(file))?;
        }
        Ok(files.len())
    }

    /// Has it made anew at its next use, since a set-up that failed may have left half a package.
    pub fn spoil(&self) -> Result<()> {
        Unfinished::of(&self.worktree.root).set(None)
    }

    /// Ends what a set-up has started in it.
    pub async fn end_processes(&self) {
        let root = self.worktree.root.clone();
        let _ = spawn_blocking(move || process::end_those_of_worktree(&root, None)).await;
    }

    /// What git ignores in a task's worktree, and this checkout lacks.
    pub async fn lacks_of(&self, worktree: &Worktree) -> Result<Vec<String>> {
        let (theirs, own) = (worktree.root.clone(), self.worktree.root.clone());
        blocking(move || {
            let lacking = ignored(&theirs)
                .into_iter()
                .filter(|path| !own.join(path).exists());
            Ok(lacking.map(|path| path.to_string_lossy().into()).collect())
        })
        .await
    }

    /// The base commit that the landing branch last failed to follow, so that each task of a night
    /// does not try that again.
    pub fn unfollowed(&self) -> Option<String> {
        fs::read_to_string(self.unfollowed_file()).ok()
    }

    pub fn set_unfollowed(&self, base: Option<&str>) -> Result<()> {
        let file = self.unfollowed_file();
        fs::write(&file, base.unwrap_or_default()).map_err(Error::at(&file))
    }

    fn unfollowed_file(&self) -> PathBuf {
        slots::file_beside(&self.worktree.root, "unfollowed")
    }
}
