//! Runs the check on a scratch copy.

use std::path::Path;

use super::harness::{CheckCalls, Reversal};
use crate::model::Env;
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
    let copying = workspace.blocking(move |own| make_copy(own, &checkpoint, &start, &reversals));
    let copy = copying.await?;
    let commands = workspace.state.checks().into_iter();
    let commands = commands.map(|command| copy.redirect(command)).collect();
    let folder = copy.in_copy(&workspace.folder);
    let ran = prover
        .run(commands, &folder, &env_in(&copy, &prover.env))
        .await;
    if ran.has_timed_out {
        return Err(ReplayError::TimedOut);
    }
    Ok(ran)
}

fn make_copy(
    workspace: &Workspace,
    checkpoint: &Checkpoint,
    start: &Checkpoint,
    reversals: &[Reversal],
) -> checkpoints::Result<ScratchCopy> {
    let store = workspace.store();
    let objects = store.objects(&store.ledger()?)?;
    let files = objects.open(checkpoint)?;
    let original = objects.open(start)?;
    let copy = workspace.copy(checkpoint, &files)?;
    for reversal in reversals {
        copy.revert(&reversal.path, &reversal.content, &original)?;
    }
    let folder = start.relative(&workspace.folder);
    let calls = CheckCalls::of(&original, &workspace.state.checks(), &folder);
    copy.redirect_files(&calls.scripts, &files)
        .map_err(Error::at(&copy.root))?;
    Ok(copy)
}

fn env_in(copy: &ScratchCopy, env: &Env) -> Env {
    let redirect = |(name, value): (&String, &String)| (name.clone(), copy.redirect(value));
    let mut env: Env = env.iter().map(redirect).collect();
    // An editable install still imports from the checkout, and would write its bytecode there.
    env.insert("PYTHONDONTWRITEBYTECODE".into(), "1".into());
    // If both built into one folder, the copy's build could later pass for the checkout's.
    env.retain(|name, value| {
        name != "CARGO_TARGET_DIR" || Path::new(value).starts_with(&copy.root)
    });
    env
}
