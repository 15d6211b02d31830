//! Runs the check on a scratch copy.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;

use super::copy::Copy;
use super::means::{Means, Reversal};
use crate::model::Env;
use crate::model::proof::CheckOutcome;
use crate::platform::Home;
use crate::proof::check::{Check, Pool, Ran};
use crate::workspace::checkpoints::{self, Checkpoint, Error, Store};

/// How a project's check is run.
#[derive(Clone)]
pub struct Runner {
    pub pool: Pool,
    pub home: Home,
    pub store: Store,
    pub commands: Vec<String>,
    /// Where they run in the checkout.
    pub folder: PathBuf,
    pub env: Arc<Env>,
    pub timeout: Duration,
}

impl Runner {
    /// In the checkout. It stops at the first command that does not pass.
    pub async fn run(&self) -> Ran {
        let mut all = Ran::default();
        for command in &self.commands {
            let check = Check {
                command: command.clone(),
                folder: self.folder.clone(),
                env: (*self.env).clone(),
                timeout: self.timeout,
            };
            let mut ran = self.pool.run(check).await;
            ran.results.add(all.results);
            all = ran;
            if all.outcome != CheckOutcome::Passed {
                break;
            }
        }
        all
    }

    /// On a copy of `checkpoint`, with the files of `reversals` as they were at `start`.
    pub async fn run_on_copy(
        &self,
        checkpoint: &Checkpoint,
        start: &Checkpoint,
        reversals: &[Reversal],
    ) -> Result<Ran, String> {
        let runner = self.clone();
        let checkpoint = checkpoint.clone();
        let start = start.clone();
        let reversals = reversals.to_vec();
        let copy = spawn_blocking(move || runner.copy(&checkpoint, &start, &reversals)).await;
        let copy = copy
            .map_err(|it| it.to_string())?
            .map_err(|it| format!("its copy cannot be set up: {it}"))?;
        let inside = self.moved_to(&copy);
        let _deleted_after = Scratch(Some(copy));
        let ran = inside.run().await;
        if ran.has_timed_out {
            Err("it timed out on the copy".into())
        } else {
            Ok(ran)
        }
    }

    fn copy(
        &self,
        checkpoint: &Checkpoint,
        start: &Checkpoint,
        reversals: &[Reversal],
    ) -> checkpoints::Result<Copy> {
        let objects = self.store.objects(&self.store.ledger()?)?;
        let files = objects.open(checkpoint)?;
        let original = objects.open(start)?;
        let copy = Copy::of(&self.home, checkpoint, &files)?;
        reversals
            .iter()
            .try_for_each(|it| copy.reverse(it, &original))?;
        let means = Means::new(
            &original,
            &files,
            &[],
            &self.commands,
            &start.relative(&self.folder),
        );
        copy.redirect_files(means.scripts(), &files)
            .map_err(Error::at(&copy.root))?;
        Ok(copy)
    }

    fn moved_to(&self, copy: &Copy) -> Self {
        let mut env: Env = self
            .env
            .iter()
            .map(|(name, value)| (name.clone(), copy.redirect(value)))
            .collect();
        // An editable install still imports from the checkout, and would write its bytecode there.
        env.insert("PYTHONDONTWRITEBYTECODE".into(), "1".into());
        // In a shared folder, what the copy builds would pass for the checkout's.
        env.retain(|name, value| {
            name != "CARGO_TARGET_DIR" || Path::new(value).starts_with(&copy.root)
        });
        Self {
            commands: self.commands.iter().map(|it| copy.redirect(it)).collect(),
            folder: copy.in_copy(&self.folder),
            env: env.into(),
            ..self.clone()
        }
    }
}

/// Deletes the copy off the supervisor's thread, however the check ends.
struct Scratch(Option<Copy>);

impl Drop for Scratch {
    fn drop(&mut self) {
        let copy = self.0.take();
        std::thread::spawn(move || drop(copy));
    }
}
