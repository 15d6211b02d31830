//! Tries the set-up and the checks of tasks that have not begun, in the clean checkout.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Lander;
use super::clean_proof::CleanSite;
use crate::model::Env;
use crate::model::proof::{CheckOutcome, Counts, paths};
use crate::model::queue::{LandedWork, OwedCheck};
use crate::proof::check::Ran;
use crate::workspace::LandingBranch;

/// What one task would meet at its start.
#[derive(Clone, Debug)]
pub enum Rehearsal {
    /// With the end of its output.
    SetUpFails(String),
    /// The set-up works. Each of its checks, with what that did.
    Checks(Vec<(String, CheckStart)>),
}

/// What a check does before the work.
#[derive(Clone, Debug, PartialEq)]
pub enum CheckStart {
    FailsTests(Counts),
    /// It counts no test, so only the end of its output tells whether it is as meant.
    Fails(String),
    /// It names a script, which the task may be meant to write.
    LacksScript,
    /// It passes, and fails without the code, or there is no code to take away.
    Passes,
    /// It passes even with every source file emptied.
    MissesCode,
    /// With the end of its output.
    CannotStart(String),
    TimesOut,
}

impl CheckStart {
    fn of(ran: Ran) -> Self {
        let ran = ran.unless_denied();
        match ran.outcome {
            CheckOutcome::Passed => Self::Passes,
            _ if ran.has_timed_out => Self::TimesOut,
            CheckOutcome::CannotStart {
                lacks_script: true, ..
            } => Self::LacksScript,
            CheckOutcome::CannotStart { reason, .. } => Self::CannotStart(reason),
            CheckOutcome::Failed { output, .. } if ran.results.lacks_runner => {
                Self::CannotStart(output)
            }
            CheckOutcome::Failed { output, .. } => ran
                .results
                .counts
                .map_or(Self::Fails(output), Self::FailsTests),
        }
    }
}

impl Lander<'_> {
    /// One for each of the `tasks`. Those that share a folder, a set-up and their variables are set up
    /// once, and each of their commands runs once. `landed` is the queue's work, and `env` is for git.
    pub async fn rehearse(
        &self,
        tasks: &[LandedWork],
        landed: &[LandedWork],
        env: &Env,
    ) -> Result<Vec<Rehearsal>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (index, task) in tasks.iter().enumerate() {
            let LandedWork { config, terms, .. } = task;
            let shared = (
                task.branch(),
                &config.repo_path,
                &config.worktree.setup,
                &terms.environment,
            );
            groups.entry(shared).or_default().push(index);
        }
        let mut all = BTreeMap::new();
        for indexes in groups.into_values() {
            let group = Vec::from_iter(indexes.iter().map(|index| &tasks[*index]));
            let branch = LandingBranch::of(group[0], env);
            let commit = self.follow_base(branch, landed).await?;
            let checkout = self.clean_checkout(branch.repository()).await?;
            let site = CleanSite {
                slot: checkout.slot().await?,
                checkout: &checkout,
            };
            let tried = Box::pin(self.try_group(site, &commit, &group)).await;
            checkout.end_processes().await;
            all.extend(indexes.into_iter().zip(tried?));
        }
        Ok(all.into_values().collect())
    }

    async fn try_group(
        &self,
        site: CleanSite<'_>,
        commit: &str,
        tasks: &[&LandedWork],
    ) -> Result<Vec<Rehearsal>> {
        let owed = OwedCheck::of(tasks);
        if let Err(output) = self.prepare(site, commit, &tasks[..1], &owed).await? {
            return Ok(vec![Rehearsal::SetUpFails(output); tasks.len()]);
        }
        let own = Vec::from_iter(owed.iter().filter(|check| !check.is_projects));
        let mut starts = BTreeMap::new();
        for check in &own {
            starts.insert(check.command, CheckStart::of(self.run(site, check).await));
        }
        let passing = Vec::from_iter(
            own.iter()
                .filter(|check| starts[check.command] == CheckStart::Passes),
        );
        // An empty script passes too, and would hide what the check does.
        let is_product = |path: &str| {
            let is_called = passing
                .iter()
                .any(|check| check.command.contains(paths::name(path)));
            let is_harness =
                paths::is_test(path, || None) || paths::is_plugin(path) || paths::is_manifest(path);
            paths::is_code(path) && !path.ends_with("sh") && !is_called && !is_harness
        };
        if !passing.is_empty() && site.checkout.empty_files(is_product)? > 0 {
            (self.progress)("Seeing whether what passes already would fail without the code.");
            for check in &passing {
                if self.run(site, check).await.outcome == CheckOutcome::Passed {
                    starts.insert(check.command, CheckStart::MissesCode);
                }
            }
        }
        let of_task = |task: &&LandedWork| {
            let start = |command: &String| (command.clone(), starts[command.as_str()].clone());
            Rehearsal::Checks(task.checks.iter().map(start).collect())
        };
        Ok(tasks.iter().map(of_task).collect())
    }
}
