//! The checks on a commit: check runs, the older statuses, and runs of GitHub Actions workflows.

use serde::Deserialize;

use crate::model::shipping::FailedCheck;
use crate::model::text;

/// How far a check on GitHub has come.
#[derive(Clone, Copy, PartialEq)]
pub enum CiState {
    Pending,
    Passed,
    Skipped,
    Cancelled,
    Failed,
    NeedsPerson,
}

/// One check on a commit, whichever of the three lists it comes from.
#[derive(Clone)]
pub struct CiCheck {
    pub state: CiState,
    pub report: FailedCheck,
    /// The GitHub Actions job, whose log is all that says why it failed.
    pub job: Option<u64>,
}

/// A check as the checks API reports it.
/// Also a job of a workflow, which has the same id and the same first five fields.
#[derive(Deserialize)]
pub struct CiCheckRun {
    pub id: u64,
    pub name: String,
    status: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    #[serde(default)]
    output: CheckRunOutput,
    app: Option<App>,
    check_suite: Option<Suite>,
}

#[derive(Default, Deserialize)]
struct CheckRunOutput {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

#[derive(Deserialize)]
struct Suite {
    id: u64,
}

/// A check as GitHub's older status API reports it.
#[derive(Deserialize)]
pub struct CommitStatus {
    context: String,
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl CiState {
    pub fn of(status: &str, conclusion: Option<&str>) -> Self {
        match conclusion {
            _ if status != "completed" => Self::Pending,
            None => Self::Pending,
            Some("success") => Self::Passed,
            Some("neutral" | "skipped") => Self::Skipped,
            Some("cancelled") => Self::Cancelled,
            Some("action_required") => Self::NeedsPerson,
            Some(_) => Self::Failed,
        }
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Cancelled)
    }
}

impl CiCheck {
    pub fn new(state: CiState, name: &str, details: &[&Option<String>]) -> Self {
        let details: Vec<_> = details
            .iter()
            .filter_map(|detail| detail.as_deref())
            .collect();
        Self {
            state,
            report: FailedCheck {
                name: text::clip(name, 100),
                details: super::reviews::excerpt(&details.join("\n")),
            },
            job: None,
        }
    }

    pub fn name(&self) -> &str {
        &self.report.name
    }
}

impl CiCheckRun {
    fn state(&self) -> CiState {
        CiState::of(&self.status, self.conclusion.as_deref())
    }

    fn app(&self) -> Option<&str> {
        self.app.as_ref()?.slug.as_deref()
    }

    pub fn suite(&self) -> Option<u64> {
        self.check_suite.as_ref().map(|suite| suite.id)
    }

    /// Its workflow is unknown, so a later run of the same name may be another workflow's job.
    /// Such a run therefore replaces only one that was cancelled.
    pub fn is_replaced_by(&self, other: &Self) -> bool {
        self.state() == CiState::Cancelled
            && other.state() != CiState::Skipped
            && other.id > self.id
            && (other.app(), &other.name) == (self.app(), &self.name)
    }

    pub fn to_check(&self) -> CiCheck {
        let details = [
            &self.conclusion,
            &self.html_url,
            &self.output.title,
            &self.output.summary,
            &self.output.text,
        ];
        CiCheck {
            job: (self.app() == Some("github-actions")).then_some(self.id),
            ..CiCheck::new(self.state(), &self.name, &details)
        }
    }

    pub fn to_job(&self) -> CiCheck {
        CiCheck {
            job: Some(self.id),
            ..self.to_check()
        }
    }
}

impl From<CommitStatus> for CiCheck {
    fn from(status: CommitStatus) -> Self {
        let state = match status.state.as_str() {
            "pending" => CiState::Pending,
            "success" => CiState::Passed,
            _ => CiState::Failed,
        };
        let details = [&Some(status.state), &status.target_url, &status.description];
        Self::new(state, &status.context, &details)
    }
}

/// One run of a workflow. A job that needs another has no check until that one ends, and a workflow
/// that cannot start has none at all, so only the run shows either.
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
    pub jobs: Vec<CiCheck>,
}

impl WorkflowRun {
    pub fn state(&self) -> CiState {
        let status = self.status.as_deref().unwrap_or_default();
        CiState::of(status, self.conclusion.as_deref())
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
    pub fn checks(&self) -> impl Iterator<Item = CiCheck> {
        let is_explained =
            self.state().is_failure() && self.jobs.iter().any(|job| job.state.is_failure());
        let details = [&self.conclusion, &self.html_url];
        let whole = (!is_explained).then(|| CiCheck::new(self.state(), self.file(), &details));
        self.jobs.iter().cloned().chain(whole)
    }

    fn state_of(&self, name: &str) -> Option<CiState> {
        let namesake = self.checks().find(|check| check.name() == name);
        namesake.map(|check| check.state)
    }

    /// Whether `other` supersedes one of our checks. A skipped job proves nothing, so it does not.
    fn yields(&self, check: &CiCheck, other: &Self) -> bool {
        let namesake = other.state_of(check.name());
        if other.id == self.id
            || other.workflow_id != self.workflow_id
            || [Some(other.state()), namesake].contains(&Some(CiState::Skipped))
        {
            return false;
        }
        let is_newer = other.id > self.id;
        match (self.state(), other.state()) {
            (CiState::Pending, _) => false,
            (CiState::Cancelled, CiState::Cancelled) => is_newer,
            // `concurrency` cancels across events, and not always the older of two runs.
            (CiState::Cancelled, _) => true,
            (_, CiState::Cancelled) => false,
            _ => is_newer && other.event == self.event && namesake.is_some(),
        }
    }
}

/// The checks of these runs that no other run has superseded.
pub fn standing_checks(runs: &[WorkflowRun]) -> impl Iterator<Item = CiCheck> {
    runs.iter().flat_map(|run| {
        run.checks()
            .filter(|check| !runs.iter().any(|other| run.yields(check, other)))
    })
}
