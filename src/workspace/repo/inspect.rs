//! Takes a phase's baseline, and later says what has changed since.

use std::path::{Path, PathBuf};

use super::git::Git;
use super::protected::{self, digest};
use super::status::{self, CheckoutStatus};
use super::{Error, Result, blocking, path_bytes};
use crate::model::config::ProjectConfig;
use crate::model::proof::paths::is_test;
use crate::model::shipping::{
    Changes, Checkout, Comparison, Diff, Digests, Inspection, Survey, needs_commit,
};

const MOST_EARLIER_CHANGES: usize = 2_000;
const MOST_NAMED: usize = 100;

pub async fn survey(git: Git<'_>, config: &ProjectConfig, branch: &str) -> Result<Survey> {
    let folder = git.folder.to_owned();
    let owned = config.clone();
    let mut baseline = blocking(move || {
        Ok(Survey {
            checkout: checkout(&folder, &owned)?,
            protected: protected::record(&folder, &owned.protected_paths)?,
        })
    })
    .await?;
    if needs_commit(config)
        && let Some(checkout) = &mut baseline.checkout
    {
        checkout.unused_branch = git.unused_branch(branch, config.branch.as_deref()).await?;
    }
    Ok(baseline)
}

/// An unreadable or unsettled repository is an error only for a run that will commit.
fn checkout(folder: &Path, config: &ProjectConfig) -> Result<Option<Checkout>> {
    let committing = needs_commit(config);
    let status = match status::read(folder) {
        Ok(Some(status)) => status,
        Err(error) if committing => return Err(error),
        Ok(None) | Err(_) => return Ok(None),
    };
    if committing {
        status.require_settled()?;
        if status.changes.len() > MOST_EARLIER_CHANGES {
            return Err(Error::TooManyChanges(MOST_EARLIER_CHANGES));
        }
    }
    let most = if committing { usize::MAX } else { MOST_NAMED };
    let changes = status.changes.iter().take(most);
    Ok(Some(Checkout {
        plan: plan_name(&status, folder, config),
        uncommitted: changes
            .map(|path| {
                (
                    path_bytes(path).to_string(),
                    digest(&status.root.join(path)),
                )
            })
            .collect(),
        head: status.head,
        branch: status.branch,
        unused_branch: String::new(),
    }))
}

pub async fn compare(
    git: Git<'_>,
    config: &ProjectConfig,
    against: Comparison,
) -> Result<Inspection> {
    let folder = git.folder.to_owned();
    let config = config.clone();
    let since = against.since.clone();
    let mut inspection = blocking(move || compare_files(&folder, &config, &against)).await?;
    if let Some(work) = &mut inspection.work
        && let Some(head) = &work.head
    {
        work.committed = diff(git, since, head).await?;
    }
    Ok(inspection)
}

fn compare_files(
    folder: &Path,
    config: &ProjectConfig,
    against: &Comparison,
) -> Result<Inspection> {
    let status = if needs_commit(config) {
        status::read(folder)?
    } else {
        None
    };
    let mut protected = protected::changed(folder, &against.protected, &config.protected_paths)?;
    protected.truncate(MOST_NAMED);
    let work = status
        .map(|status| {
            let plan = plan_name(&status, folder, config);
            work(
                status,
                &against.earlier_changes,
                plan,
                &config.checkpoints.own_output,
            )
        })
        .transpose()?;
    Ok(Inspection {
        tree: against.tree,
        protected,
        work,
    })
}

/// The `todoFile` from the top of the checkout. It need not exist, since the session may move it.
fn plan_name(status: &CheckoutStatus, folder: &Path, config: &ProjectConfig) -> Option<String> {
    let path = dunce::canonicalize(folder)
        .ok()?
        .join(config.todo_file.as_ref()?);
    let path = dunce::canonicalize(&path).unwrap_or(path);
    let inside = path.strip_prefix(&status.root).ok()?.to_str()?;
    Some(inside.replace(std::path::MAIN_SEPARATOR, "/"))
}

fn work(
    status: CheckoutStatus,
    earlier: &Digests,
    plan: Option<String>,
    own_output: &[PathBuf],
) -> Result<Changes> {
    status.require_settled()?;
    let mut disturbed = earlier.clone();
    let mut uncommitted = Vec::new();
    for change in &status.changes {
        let name = path_bytes(change).to_string();
        let path = status.root.join(change);
        match earlier.get(&name) {
            None => uncommitted.push(name),
            Some(before) if *before == digest(&path) => drop(disturbed.remove(&name)),
            Some(_) => {}
        }
    }
    // The session was given the plan to tick, so it may leave it changed or commit it.
    disturbed.retain(|name, _| {
        Some(name) != plan.as_ref() && !own_output.contains(&status.root.join(name))
    });
    uncommitted.truncate(MOST_NAMED);
    Ok(Changes {
        lock: status.index_lock(),
        head: status.head,
        branch: status.branch,
        uncommitted,
        disturbed: disturbed.into_keys().collect(),
        committed: Diff::default(),
    })
}

pub async fn diff(git: Git<'_>, since: Option<String>, head: &str) -> Result<Diff> {
    let since = match since {
        Some(commit) => commit,
        None => git.run(&["hash-object", "-t", "tree", "--stdin"]).await?,
    };
    let mut diff = counts(git, &since, head).await?;
    let between = ["diff-tree", "-r", "--find-renames", &since, head];
    let only_deleted = ["--diff-filter=D", "--name-only", "-z"];
    let deleted = git.run(&[&between[..], &only_deleted].concat()).await?;
    let tests = deleted.split('\0').filter(|path| is_test(path, || None));
    diff.deleted_tests = tests.take(MOST_NAMED).map(String::from).collect();
    Ok(diff)
}

/// The files and lines that differ.
pub async fn counts(git: Git<'_>, from: &str, to: &str) -> Result<Diff> {
    let mut diff = Diff::default();
    let counts = git
        .run(&["diff-tree", "-r", "--find-renames", "--numstat", from, to])
        .await?;
    for line in counts.lines() {
        // A binary file has dashes for counts.
        let mut counts = line.split('\t').map(|count| count.parse().unwrap_or(0));
        diff.files += 1;
        diff.insertions += counts.next().unwrap_or(0);
        diff.deletions += counts.next().unwrap_or(0);
    }
    Ok(diff)
}
