//! Runs of GitHub Actions workflows, and which of their jobs still count.
//!
//! A job that needs another has no check until that one ends, and a workflow that cannot start has
//! none at all. Only the run shows either.

use serde::Deserialize;

use super::checks::{Check, CheckState};

#[derive(Deserialize)]
pub struct WorkflowRun {
    pub id: u64,
    pub check_suite_id: Option<u64>,
    pub event: String,
    workflow_id: u64,
    path: String,
    status: Option<String>,
    conclusion: Option<String>,
    html_url: Option<String>,
    #[serde(skip)]
    pub jobs: Vec<Check>,
}

impl WorkflowRun {
    pub fn state(&self) -> CheckState {
        let status = self.status.as_deref().unwrap_or_default();
        CheckState::of(status, self.conclusion.as_deref())
    }

    /// The workflow's file, since a run's own name can differ from one commit to the next.
    pub fn file(&self) -> &str {
        let path = self.path.split('@').next().unwrap_or_default();
        path.rsplit('/').next().unwrap_or(path)
    }

    /// Labellers and the like run on other events, and do not see the commit's code.
    pub fn tests_the_commit(&self) -> bool {
        matches!(self.event.as_str(), "push" | "pull_request")
    }

    /// Whether a commit sets it off, as opposed to a review, a clock or a person.
    pub fn follows_every_commit(&self) -> bool {
        self.tests_the_commit()
            || matches!(self.event.as_str(), "pull_request_target" | "workflow_run")
    }

    /// Its jobs, and the run itself unless a job already says that it failed.
    pub fn checks(&self) -> impl Iterator<Item = Check> {
        let is_explained =
            self.state().is_failure() && self.jobs.iter().any(|job| job.state.is_failure());
        let details = [&self.conclusion, &self.html_url];
        let whole = (!is_explained).then(|| Check::new(self.state(), self.file(), &details));
        self.jobs.iter().cloned().chain(whole)
    }

    fn state_of(&self, name: &str) -> Option<CheckState> {
        let namesake = self.checks().find(|check| check.name() == name);
        namesake.map(|check| check.state)
    }

    /// Whether `other` speaks for one of our checks. A job that it skipped has proved nothing.
    fn yields(&self, check: &Check, other: &Self) -> bool {
        let namesake = other.state_of(check.name());
        if other.id == self.id
            || other.workflow_id != self.workflow_id
            || [Some(other.state()), namesake].contains(&Some(CheckState::Skipped))
        {
            return false;
        }
        let is_newer = other.id > self.id;
        match (self.state(), other.state()) {
            (CheckState::Pending, _) => false,
            (CheckState::Cancelled, CheckState::Cancelled) => is_newer,
            // `concurrency` cancels across events, and not always the older of two runs.
            (CheckState::Cancelled, _) => true,
            (_, CheckState::Cancelled) => false,
            _ => is_newer && other.event == self.event && namesake.is_some(),
        }
    }
}

/// The checks of these runs that no other run has superseded.
pub fn standing_checks(runs: &[WorkflowRun]) -> impl Iterator<Item = Check> {
    runs.iter().flat_map(|run| {
        run.checks()
            .filter(|check| !runs.iter().any(|other| run.yields(check, other)))
    })
}
