//! Runs the check on a scratch copy.

use std::path::PathBuf;

use bstr::BString;

use super::harness::CheckCalls;
use crate::model::Env;

use crate::proof::Prover;
use crate::proof::check::Ran;
use crate::workspace::checkpoints::{self, Checkpoint, Error};
use crate::workspace::{Reverted, ScratchCopy, Workspace};

/// A file of a copy, and what it is put back to.
pub type Edit = (BString, Reverted);

/// Why a run on a copy shows nothing about the work.
#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error("its copy cannot be set up: {0}")]
    NoCopy(#[from] checkpoints::Error),
    #[error("it timed out on the copy")]
    TimedOut,
    #[error("confinement kept it from using {} on the copy; confinement.allow can open that", .0.display())]
    Denied(PathBuf),
}

/// On a copy of `checkpoint`, with some files edited. An original is taken from `start`.
pub async fn run_on_copy(
    prover: &Prover,
    checkpoint: &Checkpoint,
    start: &Checkpoint,
    edits: Vec<Edit>,
) -> Result<Ran, ReplayError> {
    let workspace = &prover.workspace;
    let checkpoint = checkpoint.clone();
    let start = start.clone();

    let env = prover.env.clone();
    let copying = workspace.blocking(move |own| make_copy(own, &env, &checkpoint, &start, &edits));
    let copy = copying.await?;
    let commands = workspace.checks().into_iter();
    let commands = commands.map(|command| copy.redirect(&command)).collect();
    let folder = copy.in_copy(&workspace.folder);
    let ran = prover
        .run(commands, &folder, &copy.env, Some(copy.private_folder()))
        .await;
    if ran.has_timed_out {
        return Err(ReplayError::TimedOut);
    }
    match ran.denied {
        Some(path) => Err(ReplayError::Denied(path)),
        None => Ok(ran),
    }
}

fn make_copy(
    workspace: &Workspace,
    env: &Env,
    checkpoint: &Checkpoint,
    start: &Checkpoint,
    edits: &[Edit],
) -> checkpoints::Result<ScratchCopy> {
    let store = workspace.store();
    let objects = store.objects(&store.ledger()?)?;
    let files = objects.open(checkpoint)?;
    let original = objects.open(start)?;
    let copy = workspace.copy(checkpoint, &files, env)?;
    for (path, content) in edits {
        copy.revert(path, content, &original)?;
    }
    let folder = start.relative(&workspace.folder);
    let calls = CheckCalls::of(&original, &workspace.state.checks(), &folder);
    copy.redirect_files(&calls.scripts)
        .map_err(Error::at(&copy.root))?;
    Ok(copy)
}
