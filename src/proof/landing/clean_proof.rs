//! Runs the set-up and the owed checks on one commit, in the clean checkout.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Lander;
use crate::model::Env;
use crate::model::config::ProjectConfig;
use crate::model::proof::CheckOutcome;
use crate::model::queue::{Flaw, LandedWork, OwedCheck};
use crate::model::text::one_line;
use crate::proof::check::{Bounds, Check, Ran};
use crate::workspace::{self, CleanCheckout, WorktreeEnv};

/// Which checks need not pass, if they fail no less on this earlier commit.
#[derive(Clone, Copy)]
pub(super) enum Excuse<'a> {
    /// Each task of a night may mend its own part of a failing project.
    ProjectsCheck(&'a str),
    /// A branch that is broken already must not keep the person from dropping a task.
    AnyCheck(&'a str),
}

/// A check that has not passed.
struct Failure {
    flaw: Flaw,
    tests: BTreeSet<String>,
    /// It started, and ended within its time.
    has_run: bool,
}

impl Failure {
    /// A check that has stopped naming its failures, or running at all, may hide any number of them.
    fn is_no_worse_than(&self, before: &Self) -> bool {
        self.tests.is_subset(&before.tests)
            && self.tests.is_empty() == before.tests.is_empty()
            && (self.has_run || !before.has_run)
    }
}

/// The clean checkout, and the number of its ports.
#[derive(Clone, Copy)]
pub(super) struct CleanSite<'a> {
    pub checkout: &'a CleanCheckout,
    pub slot: u32,
}

impl Lander<'_> {
    /// `None` if the checks of `works` pass on the commit. They run in that order.
    pub(super) async fn prove(
        &self,
        checkout: &CleanCheckout,
        commit: &str,
        works: &[&LandedWork],
        excuse: Excuse<'_>,
    ) -> Result<Option<Flaw>> {
        let owed = OwedCheck::of(works);
        if owed.is_empty() {
            return Ok(None);
        }
        let slot = checkout.slot().await?;
        let flaw =
            Box::pin(self.find_flaw(CleanSite { checkout, slot }, commit, &owed, excuse)).await;
        checkout.end_processes().await;
        flaw
    }

    async fn find_flaw(
        &self,
        site: CleanSite<'_>,
        commit: &str,
        owed: &[OwedCheck<'_>],
        excuse: Excuse<'_>,
    ) -> Result<Option<Flaw>> {
        let works = Vec::from_iter(owed.iter().map(|check| check.work));
        if let Err(output) = self.prepare(site, commit, &works, owed).await? {
            return Ok(Some(Flaw::SetUpFails { output }));
        }
        let (Excuse::ProjectsCheck(earlier) | Excuse::AnyCheck(earlier)) = excuse;
        let mut in_doubt = Vec::new();
        for check in owed {
            match self.failure_of(site, check).await {
                None => {}
                Some(failure) if check.is_projects || matches!(excuse, Excuse::AnyCheck(_)) => {
                    in_doubt.push((check, failure));
                }
                Some(failure) => return Ok(Some(failure.flaw)),
            }
        }
        if in_doubt.is_empty() {
            return Ok(None);
        }
        (self.progress)("A check fails. Seeing whether it did before.");
        let is_ready = self.prepare(site, earlier, &works, owed).await?.is_ok();
        for (check, now) in in_doubt {
            let before = if is_ready {
                self.failure_of(site, check).await
            } else {
                None
            };
            if before.is_none_or(|before| !now.is_no_worse_than(&before)) {
                return Ok(Some(now.flaw));
            }
        }
        Ok(None)
    }

    /// Checks the commit out, and sets up the folder of each work. The inner error is the end of a
    /// set-up's output.
    pub(super) async fn prepare(
        &self,
        site: CleanSite<'_>,
        commit: &str,
        works: &[&LandedWork],
        owed: &[OwedCheck<'_>],
    ) -> Result<Result<(), String>> {
        site.checkout.end_processes().await;
        site.checkout
            .switch_to(commit, works, &self.env(site, works[0]))
            .await?;
        let mut done = BTreeSet::new();
        for work in works {
            let folder = site.checkout.folder_of(work);
            let mut config = (*work.config).clone();
            if !done.insert((&work.config.repo_path, &work.config.worktree.setup)) {
                continue;
            }
            // The choice of a set-up depends on the checks that are to run.
            let beside = owed
                .iter()
                .filter(|check| check.work.config.repo_path == config.repo_path);
            config.verify = Some(Vec::from_iter(beside.map(|check| check.command)).join("\n"));
            let env = self.env(site, work);
            let run = async |config: &ProjectConfig, env| {
                if let Some(command) = &config.worktree.setup {
                    (self.progress)(&format!("Setting up: {}", one_line(command)));
                }
                self.pool.set_up(bounds(work), config, &folder, env).await
            };
            if let Err(output) = workspace::set_up_unnoted(&config, &folder, env, run).await {
                site.checkout.spoil()?;
                return Ok(Err(self.without_secrets(site, work, &output)));
            }
        }
        Ok(Ok(()))
    }

    /// Its output has no secrets.
    pub(super) async fn run(&self, site: CleanSite<'_>, owed: &OwedCheck<'_>) -> Ran {
        let OwedCheck { work, command, .. } = *owed;
        (self.progress)(&format!("Checking: {}", one_line(command)));
        let folder = site.checkout.folder_of(work);
        let env = self.env(site, work);
        let check = Check {
            command: WorktreeEnv::new(&work.config.repo_path, &folder, &env).command(command),
            folder,
            env,
            timeout: work.config.verify_timeout,
            bounds: bounds(work),
            is_set_up: false,
        };
        let mut ran = self.pool.run(check).await;
        if let CheckOutcome::Failed { output, .. }
        | CheckOutcome::CannotStart { reason: output, .. } = &mut ran.outcome
        {
            *output = self.without_secrets(site, work, output);
        }
        ran
    }

    async fn failure_of(&self, site: CleanSite<'_>, owed: &OwedCheck<'_>) -> Option<Failure> {
        let Ran {
            outcome,
            results,
            has_timed_out,
            ..
        } = self.run(site, owed).await;
        let has_run = !has_timed_out && !matches!(outcome, CheckOutcome::CannotStart { .. });
        let output = match outcome {
            CheckOutcome::Passed => return None,
            CheckOutcome::Failed { output, .. }
            | CheckOutcome::CannotStart { reason: output, .. } => output,
        };
        Some(Failure {
            has_run,
            flaw: Flaw::CheckFails {
                command: owed.command.into(),
                task: (!owed.is_projects).then(|| owed.work.task.clone()),
                output,
                ignored: Vec::new(),
            },
            tests: results
                .failing()
                .chain(&results.unloaded)
                .cloned()
                .collect(),
        })
    }

    fn without_secrets(&self, site: CleanSite<'_>, work: &LandedWork, output: &str) -> String {
        let mut secrets = workspace::secrets_in_env_files(&[&work.config.repo_path]);
        secrets.learn_env(&self.env(site, work));
        secrets.redact(output).into_owned()
    }

    /// It is worked out for each use, since a set-up may have made the virtualenv that it names.
    fn env(&self, site: CleanSite<'_>, work: &LandedWork) -> Env {
        let (folder, theirs) = (site.checkout.folder_of(work), (self.variables)(work));
        let own = WorktreeEnv::new(&work.config.repo_path, &folder, &theirs);
        own.variables(site.slot, (self.profiles)(work.lead.agent))
    }
}

fn bounds(work: &LandedWork) -> Option<Bounds> {
    Bounds::new(&work.config, Some(&work.lead), None)
}
