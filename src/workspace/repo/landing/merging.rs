//! Merges the landing branch into a task's worktree. These commits never land, so they run no hook.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;

use super::LandingBranch;
use crate::model::proof::paths::is_manifest;
use crate::model::queue::Worktree;
use crate::model::shipping::Protected;
use crate::workspace::repo::furnishing::update_submodules;
use crate::workspace::repo::git::Git;
use crate::workspace::repo::{Error, Result, blocking, protected, wholeness};

/// A file in a worktree's git folder, for as long as git moves the worktree between two commits.
const MOVING: &str = "watchdog-moving";

impl<'a> LandingBranch<'a> {
    /// Does `moves`, which take the worktree between its base and its `own` commit or branch.
    ///
    /// A move that was cut short has left files of both, which would pass for the task's work. So
    /// the next one first forces the worktree to each in turn, which leaves only the task's own.
    pub async fn moving<T, E: From<Error>>(
        &self,
        worktree: &Worktree,
        own: &str,
        moves: impl Future<Output = std::result::Result<T, E>>,
    ) -> std::result::Result<T, E> {
        let git_dir = wholeness::git_dir(&worktree.root);
        let mark = git_dir.unwrap_or(worktree.root.join(".git")).join(MOVING);
        if mark.exists() {
            let git = self.inside(worktree);
            let force = ["checkout", "--quiet", "--force", "--no-recurse-submodules"];
            for target in [
                &["--detach", &worktree.base][..],
                &["-B", &worktree.branch, own],
            ] {
                git.run(&[&force, target, &["--"]].concat()).await?;
            }
        }
        fs::write(&mark, "").map_err(Error::at(&mark))?;
        let outcome = moves.await?;
        fs::remove_file(&mark).map_err(Error::at(&mark))?;
        Ok(outcome)
    }

    /// Puts the worktree's files as its base has them.
    pub async fn visit_base(&self, worktree: &Worktree) -> Result<()> {
        self.switch(worktree, &["--detach", &worktree.base]).await
    }

    pub async fn return_to(&self, worktree: &Worktree, commit: &str) -> Result<()> {
        self.switch(worktree, &["--force-create", &worktree.branch, commit])
            .await
    }

    async fn switch(&self, worktree: &Worktree, target: &[&str]) -> Result<()> {
        let switch = ["switch", "--quiet", "--no-recurse-submodules"];
        self.inside(worktree)
            .run(&[&switch, target].concat())
            .await
            .map(drop)
    }

    pub async fn protected_files(&self, worktree: &Worktree) -> Result<Protected> {
        let folder = worktree.folder.clone();
        let globs = self.config.protected_paths.clone();
        blocking(move || protected::record(&folder, &globs)).await
    }

    /// Merges the base into the worktree, and gives the paths in conflict.
    pub async fn merge(&self, worktree: &Worktree) -> Result<Vec<String>> {
        let git = self.inside(worktree).without_hooks();
        if git.commit("MERGE_HEAD").await?.is_none() {
            let message = format!(
                "Merge {} into {}",
                self.config.queue.branch, worktree.branch
            );
            let merge = [
                "merge",
                "--ff",
                "--no-edit",
                "--no-autostash",
                // The landing branch holds only what we have proved, and that need not be signed.
                "--no-verify-signatures",
                "-m",
                &message,
                &worktree.base,
            ];
            if let Err(error) = git.run(&merge).await
                && git.commit("MERGE_HEAD").await?.is_none()
            {
                return Err(error);
            }
        }
        let conflicts = unmerged(git).await?.into_iter().map(|(path, _)| path);
        let conflicts = Vec::from_iter(conflicts);
        if conflicts.is_empty() {
            self.commit_merge(worktree).await?;
        }
        Ok(conflicts)
    }

    /// Whether the merge at the worktree's HEAD has changed which packages the project needs.
    pub async fn has_merged_manifests(&self, worktree: &Worktree) -> bool {
        let changed = self.inside(worktree).changed_paths("HEAD^", "HEAD").await;
        changed.is_ok_and(|paths| paths.iter().any(|path| is_manifest(path)))
    }

    /// Gives the paths that are still in conflict. With none, the merge is committed.
    pub async fn conclude(&self, worktree: &Worktree, conflicts: &[String]) -> Result<Vec<String>> {
        let git = self.inside(worktree);
        if git.commit("MERGE_HEAD").await?.is_none()
            && !git.contains("HEAD", &worktree.base).await?
        {
            return Ok(conflicts.into());
        }
        let unmerged = unmerged(git).await?;
        let mut left = Vec::new();
        for path in conflicts {
            let text = read_if_text(&worktree.root.join(path));
            let is_left = match unmerged.iter().find(|(other, _)| other == path) {
                // Git leaves our side as it was where it writes no markers, as in a `-merge` file.
                Some((_, in_both)) => {
                    let path = format!(":(literal){path}");
                    !in_both
                        || text.is_none_or(|text| has_markers(&text))
                        || git
                            .succeeds(&["diff", "--quiet", "HEAD", "--", &path])
                            .await?
                }
                None => text.is_some_and(|text| has_markers(&text)),
            };
            left.extend(is_left.then(|| path.clone()));
        }
        if left.is_empty() {
            for (path, _) in &unmerged {
                git.run(&["add", "--", &format!(":(literal){path}")])
                    .await?;
            }
            self.commit_merge(worktree).await?;
        }
        Ok(left)
    }

    async fn commit_merge(&self, worktree: &Worktree) -> Result<()> {
        let git = self.inside(worktree);
        if git.commit("MERGE_HEAD").await?.is_some() {
            git.without_hooks()
                .run(&["commit", "--no-edit", "--cleanup=strip"])
                .await?;
        }
        update_submodules(&self.terms.repository, &worktree.root, git.env).await
    }

    fn inside(&self, worktree: &'a Worktree) -> Git<'a> {
        Git::new(&worktree.root, self.git.env)
    }
}

/// Each path, and whether both sides have it.
async fn unmerged(git: Git<'_>) -> Result<Vec<(String, bool)>> {
    let listed = git
        .run(&[
            "status",
            "--porcelain=v2",
            "-z",
            "--no-renames",
            "--untracked-files=no",
        ])
        .await?;
    let conflict = |entry: &str| {
        let sides = entry.strip_prefix("u ")?.get(..2)?;
        Some((
            entry.splitn(11, ' ').last()?.to_owned(),
            matches!(sides, "UU" | "AA"),
        ))
    };
    Ok(listed.split_terminator('\0').filter_map(conflict).collect())
}

fn read_if_text(file: &Path) -> Option<Vec<u8>> {
    let is_plain = file.symlink_metadata().is_ok_and(|found| found.is_file());
    fs::read(file)
        .ok()
        .filter(|bytes| is_plain && !bytes.contains(&0))
}

/// The attribute `conflict-marker-size` gives them any length, but the first always names HEAD.
fn has_markers(text: &[u8]) -> bool {
    let has = |marker: &[u8]| text.lines().any(|line| line.starts_with(marker));
    let is_first =
        |line: &[u8]| line.starts_with(b"<") && line.trim_start_with(|c| c == '<') == b" HEAD";
    text.lines().any(is_first) || has(b"<<<<<<< ") && has(b">>>>>>> ")
}
