//! Runs the check on a scratch copy.

use super::harness::{CheckCalls, Reversal};

use crate::proof::Prover;
use crate::proof::check::Ran;
use crate::workspace::checkpoints::{self, Checkpoint, Error};
use crate::workspace::{ScratchCopy, Workspace};

/// Why a run on a copy shows nothing about the work.
#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error("its copy cannot be set up: {0}")]
    NoCopy(#[from] checkpoints::Error),
    #[error("it timed out on the copy")]
    TimedOut,
    #[error("the check fails on a copy even with the session's own tests and settings")]
    FailsAnyway,
}

/// On a copy of `checkpoint`, with the files of `reversals` as they were at `start`.
pub async fn run_on_copy(
    prover: &Prover,
    checkpoint: &Checkpoint,
    start: &Checkpoint,
    reversals: &[Reversal],
) -> Result<Ran, ReplayError> {
    let workspace = &prover.workspace;
    let checkpoint = checkpoint.clone();
    let start = start.clone();
    let reversals = reversals.to_vec();
    let env = prover.env.clone();
    let copying =
        workspace.blocking(move |own| make_copy(own, &env, &checkpoint, &start, &reversals));
    let copy = copying.await?;
    let commands = workspace.state.checks().into_iter();
    let commands = commands.map(|command| copy.redirect(command)).collect();
    let folder = copy.in_copy(&workspace.folder);
    let ran = prover.run(commands, &folder, &copy.env).await;
    if ran.has_timed_out {
        return Err(ReplayError::TimedOut);
    }
    Ok(ran)
}

fn make_copy(
    workspace: &Workspace,
    env: &crate::model::Env,
    checkpoint: &Checkpoint,
    start: &Checkpoint,
    reversals: &[Reversal],
) -> checkpoints::Result<ScratchCopy> {
    let store = workspace.store();
    let objects = store.objects(&store.ledger()?)?;
    let files = objects.open(checkpoint)?;
    let original = objects.open(start)?;
    let copy = workspace.copy(checkpoint, &files, env)?;
    for reversal in reversals {
        copy.revert(&reversal.path, &reversal.content, &original)?;
    }
    let folder = start.relative(&workspace.folder);
    let calls = CheckCalls::of(&original, &workspace.state.checks(), &folder);
    copy.redirect_files(&calls.scripts, &files)
        .map_err(Error::at(&copy.root))?;
    Ok(copy)
}
