//! What a worktree's set-up and its check have written there, which is no part of the work.
//!
//! Invariant: a file that the session has edited is work, whatever else writes to it. The one exception
//! is a file that the check writes anew, such as a coverage report.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::git::Git;
use super::protected::digest;
use super::{Error, Result, blocking, path_bytes, status, wholeness};
use crate::model::Env;
use crate::model::proof::paths;
use crate::platform::write_atomically;

/// In the worktree's own git folder, so that it goes when the worktree does.
const RECORD: &str = "watchdog-byproducts.json";
const PATHS_PER_COMMAND: usize = 200;
pub(super) const MESSAGE: &str = "Leave out what the set-up and the check wrote";

/// One worktree's byproducts, by their paths from its root.
pub struct Byproducts {
    root: PathBuf,
    record: PathBuf,
    files: BTreeMap<String, Byproduct>,
}

#[derive(Serialize, Deserialize)]
struct Byproduct {
    /// Of the file as the set-up or the check left it.
    digest: u64,
    /// A commit from before it was first written, and whether that has such a file.
    commit: String,
    is_tracked: bool,
}

/// What ran in a worktree.
#[derive(Clone, Copy, PartialEq)]
pub enum Writer {
    /// The set-up, or the check before the work.
    Preparation,
    /// A later check. What it makes of the work, such as a lockfile or a snapshot, belongs to the work.
    Check,
}

impl Byproducts {
    /// `None` unless `folder` is in a linked worktree. It blocks, as all but `uncommit` do.
    pub fn of(folder: &Path) -> Option<Self> {
        let root = status::root(folder)?;
        let record = wholeness::git_dir(&root)?.join(RECORD);
        let files = fs::read(&record)
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        Some(Self {
            root,
            record,
            files: files.unwrap_or_default(),
        })
    }

    /// Notes what `run` writes in the worktree around `folder`. Without that note its files are taken
    /// for work, so a failure to make it loses nothing.
    pub async fn noting<T>(folder: &Path, writer: Writer, run: impl Future<Output = T>) -> T {
        let folder = folder.to_owned();
        let before = blocking(move || Ok(Self::of(&folder).map(|own| (own.digests(), own)))).await;
        let outcome = run.await;
        if let Ok(Some((Ok(before), own))) = before
            && let Err(error) = blocking(move || own.note(&before, writer)).await
        {
            tracing::warn!("what the check wrote was not noted: {error}");
        }
        outcome
    }

    /// Whether a file is one, and is still as it was left.
    pub fn has(&self, path: &str) -> bool {
        (self.files.get(path)).is_some_and(|file| file.digest == digest(&self.root.join(path)))
    }

    /// Of each file that is a byproduct or is not committed.
    fn digests(&self) -> Result<BTreeMap<String, u64>> {
        let changes = status::read_at(&self.root)?.changes;
        let paths = changes.iter().map(|path| path_bytes(path).to_string());
        let with_digest = |path: String| (path.clone(), digest(&self.root.join(path)));
        Ok(paths
            .chain(self.files.keys().cloned())
            .map(with_digest)
            .collect())
    }

    fn note(mut self, before: &BTreeMap<String, u64>, writer: Writer) -> Result<()> {
        let mut written = self.digests()?;
        written.retain(|path, now| before.get(path) != Some(now));
        if written.is_empty() {
            return Ok(());
        }
        let tracked = self.tracked("HEAD")?;
        let commit = status::head(&self.root).ok_or_else(|| Error::NoCommit(self.root.clone()))?;
        for (path, digest) in written {
            let is_tracked = tracked.contains(&path);
            let byproduct = match self.files.remove(&path) {
                Some(known) if known.is_tracked && before.get(&path) != Some(&known.digest) => {
                    continue;
                }
                Some(known) => Byproduct { digest, ..known },
                None if before.contains_key(&path) => continue,
                None if writer == Writer::Check
                    && (is_tracked || paths::follows_from_work(&path)) =>
                {
                    continue;
                }
                None => Byproduct {
                    digest,
                    commit: commit.clone(),
                    is_tracked,
                },
            };
            self.files.insert(path, byproduct);
        }
        self.save()
    }

    /// Adds files that are known to be the check's, with their digests. The session may have run the
    /// check and committed them, so they are compared with `base`, where its work began.
    pub fn add(mut self, files: &BTreeMap<String, u64>, base: &str) -> Result<()> {
        let tracked = self.tracked(base)?;
        for (path, &digest) in files {
            let byproduct = Byproduct {
                digest,
                commit: base.into(),
                is_tracked: tracked.contains(path),
            };
            self.files.insert(path.clone(), byproduct);
        }
        self.save()
    }

    fn tracked(&self, commit: &str) -> Result<BTreeSet<String>> {
        let listed = Git::at_top(&self.root).paths_blocking(&[
            "ls-tree",
            "-r",
            "-z",
            "--name-only",
            commit,
        ])?;
        Ok(listed.iter().map(ToString::to_string).collect())
    }

    fn save(&self) -> Result<()> {
        let json = serde_json::to_vec(&self.files).map_err(std::io::Error::from);
        json.and_then(|json| write_atomically(&self.record, json))
            .map_err(Error::at(&self.record))
    }

    /// Those that differ between two commits.
    fn among_changes(&self, from: &str, to: &str) -> Result<Vec<String>> {
        if self.files.is_empty() {
            return Ok(Vec::new());
        }
        let changes = Git::at_top(&self.root).changed_paths_blocking(from, to)?;
        let paths = changes.iter().map(ToString::to_string);
        Ok(paths.filter(|path| self.has(path)).collect())
    }

    /// Those that the session has committed, by the commit that has them as they were.
    fn committed(&self) -> Result<BTreeMap<String, Vec<String>>> {
        let mut committed = BTreeMap::new();
        for commit in BTreeSet::from_iter(self.files.values().map(|file| &file.commit)) {
            let mut paths = self.among_changes(commit, "HEAD")?;
            paths.retain(|path| self.files[path].commit == *commit);
            committed.extend((!paths.is_empty()).then(|| (commit.clone(), paths)));
        }
        Ok(committed)
    }

    /// Takes those that the session has committed out again, with one more commit. The files stay as
    /// they are. Returns whether there were any.
    pub async fn uncommit(folder: &Path, env: &Env) -> Result<bool> {
        let folder = folder.to_owned();
        let with_committed = |own: Self| Ok((own.committed()?, own));
        let found = blocking(move || Self::of(&folder).map(with_committed).transpose()).await?;
        let Some((committed, own)) = found.filter(|(committed, _)| !committed.is_empty()) else {
            return Ok(false);
        };
        // An index of our own, so that nothing else which the session has staged is committed.
        let index = own.record.with_extension("index");
        let variables = [("GIT_INDEX_FILE", &*index)];
        let git = Git::new(&own.root, env);
        let apart = git.with(&variables);
        let head = git.run(&["rev-parse", "HEAD"]).await?;
        apart.run(&["read-tree", &head]).await?;
        for (original, paths) in &committed {
            for paths in paths.chunks(PATHS_PER_COMMAND) {
                let mut reset = vec!["--literal-pathspecs", "reset", "--quiet", original, "--"];
                reset.extend(paths.iter().map(String::as_str));
                apart.run(&reset).await?;
                git.run(&reset).await?;
            }
        }
        let tree = apart.run(&["write-tree"]).await?;
        let commit = git
            .commit_tree(&tree, &head, &format!("{MESSAGE}\n"))
            .await?;
        git.run(&["update-ref", "-m", MESSAGE, "HEAD", &commit, &head])
            .await?;
        Ok(true)
    }

    /// Puts those that `commit` changes back as HEAD has them, since git would refuse to merge over
    /// them. They are ordinary files from then on.
    pub fn give_way_to(mut self, commit: &str) -> Result<()> {
        let paths = self.among_changes("HEAD", commit)?;
        if paths.is_empty() {
            return Ok(());
        }
        let tracked = self.tracked("HEAD")?;
        for path in paths {
            if tracked.contains(&path) {
                Git::at_top(&self.root).run_blocking(&[
                    "--literal-pathspecs",
                    "checkout",
                    "HEAD",
                    "--",
                    &path,
                ])?;
            } else {
                let file = self.root.join(&path);
                fs::remove_file(&file).map_err(Error::at(&file))?;
            }
            self.files.remove(&path);
        }
        self.save()
    }
}
