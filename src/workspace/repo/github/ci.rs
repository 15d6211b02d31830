//! CI on one commit. GitHub keeps it in three lists: workflow runs, check runs and statuses.

use std::collections::BTreeSet;

use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::checks::{CiCheck, CiCheckRun, CiState, CommitStatus, WorkflowRun, standing_checks};
use super::pulls::Pull;
use super::{GitHubClient, if_allowed};
use crate::model::shipping::{Ci, FailedCheck};
use crate::model::text;
use crate::workspace::repo::git::Git;
use crate::workspace::repo::{Error, Result};

const MOST_FAILURES: usize = 10;
const MOST_NAMED: usize = 50;
const LOG_LINES: usize = 40;

/// The overall `state` beside the statuses is of no use: it is `pending` when there are none.
#[derive(Deserialize)]
struct ListPage<T> {
    #[serde(
        alias = "workflow_runs",
        alias = "jobs",
        alias = "check_runs",
        alias = "statuses"
    )]
    items: Vec<T>,
}

#[derive(Deserialize)]
struct Count {
    total_count: u64,
}

/// All the checks on one commit.
pub struct CiChecks {
    workflows: Vec<WorkflowRun>,
    /// Those that belong to none of `workflows`.
    others: Vec<CiCheck>,
    /// The token may not read check runs, so those of other apps are missing.
    is_partial: bool,
}

impl CiChecks {
    /// The names of the workflows, and of the other checks, that were not skipped.
    pub fn ran(&self) -> BTreeSet<String> {
        let workflows = self.workflows.iter();
        let files = workflows
            .filter(|run| run.follows_every_commit())
            .map(|run| (run.state(), run.file()));
        let others = self.others.iter().map(|check| (check.state, check.name()));
        let ran = files
            .chain(others)
            .filter(|(state, _)| *state != CiState::Skipped);
        let names: BTreeSet<_> = ran.map(|(_, name)| text::clip(name, 100)).collect();
        names.into_iter().take(MOST_NAMED).collect()
    }

    /// Where workflow runs cannot be read, any job has to count.
    fn has_workflow(&self, wanted: impl Fn(&WorkflowRun) -> bool) -> bool {
        self.workflows.iter().any(wanted) || self.others.iter().any(|check| check.job.is_some())
    }

    /// GitHub calls a pull request unstable while any check, even a superseded one, has not passed.
    fn hides_one_that_has_not_passed(&self, pull: &Pull) -> bool {
        let jobs = self.workflows.iter().flat_map(WorkflowRun::checks);
        let mut seen = jobs.chain(self.others.iter().cloned());
        self.is_partial
            && pull.is_unstable()
            && seen.all(|check| matches!(check.state, CiState::Passed | CiState::Skipped))
    }

    fn standing(&self) -> Vec<CiCheck> {
        let jobs = standing_checks(&self.workflows);
        jobs.chain(self.others.iter().cloned()).collect()
    }

    /// What CI comes to once no check runs or has failed. `None` if it has not begun.
    fn outcome(&self, pull: &Pull, files: &CiFiles) -> Option<Ci> {
        let standing = self.standing();
        let first = |state| standing.iter().find(|check| check.state == state);
        if let Some(check) = first(CiState::NeedsPerson) {
            let reason = format!("{:?} waits for a person on GitHub", check.name());
            return Some(Ci::Blocked { reason });
        }
        if files.has_pull_request_workflow
            && pull.conflicts()
            && !self.has_workflow(|run| run.event == "pull_request")
        {
            let reason = "its workflows do not run while it conflicts with its base".into();
            return Some(Ci::Blocked { reason });
        }
        // A labeller or a signature bot passes any code, so its success alone is not green.
        let needs_workflow = files.has_pull_request_workflow && !files.has_other_service;
        let is_tested =
            self.has_workflow(|run| run.tests_the_commit() && run.state() != CiState::Skipped);
        if first(CiState::Passed).is_some() && (is_tested || !needs_workflow) {
            Some(Ci::Green)
        } else {
            self.has_workflow(WorkflowRun::tests_the_commit)
                .then_some(Ci::Absent)
        }
    }
}

impl GitHubClient {
    /// `None` if CI has not begun.
    pub(super) async fn ci(&self, checks: &CiChecks, pull: &Pull, files: &CiFiles) -> Option<Ci> {
        let standing = checks.standing();
        let is_running = standing.iter().any(|check| check.state == CiState::Pending);
        let failures = standing
            .into_iter()
            .filter(|check| check.state.is_failure());
        let failed: Vec<_> = failures.take(MOST_FAILURES).collect();
        if is_running || checks.hides_one_that_has_not_passed(pull) {
            let failed = failed.into_iter().map(|check| check.report).collect();
            Some(Ci::Running { failed })
        } else if failed.is_empty() {
            checks.outcome(pull, files)
        } else {
            let failed = self.with_logs(failed).await;
            Some(Ci::Red { failed })
        }
    }

    pub(super) async fn checks(&self, commit: &str) -> Result<CiChecks> {
        // The runs are read first, so that one which has ended lacks none of its jobs.
        let filter = format!("head_sha={commit}&");
        let workflows = if_allowed(self.items::<WorkflowRun>("/actions/runs", &filter).await)?;
        let path = format!("/commits/{commit}/check-runs");
        let runs = if_allowed(self.items::<CiCheckRun>(&path, "").await)?;
        if workflows.is_none() && runs.is_none() {
            return Err(Error::CiUnreadable);
        }
        let is_partial = runs.is_none();
        let mut workflows = workflows.unwrap_or_default();
        let mut runs = runs.unwrap_or_default();
        for workflow in &mut workflows {
            let jobs: Vec<CiCheckRun> = if is_partial {
                let path = format!("/actions/runs/{}/jobs", workflow.id);
                self.items(&path, "").await?
            } else {
                let suite = workflow.check_suite_id;
                let is_its = |run: &mut CiCheckRun| suite.is_some() && run.suite() == suite;
                runs.extract_if(.., is_its).collect()
            };
            workflow.jobs = jobs.iter().map(CiCheckRun::to_job).collect();
        }
        let path = format!("/commits/{commit}/status");
        let statuses: Vec<CommitStatus> = self.items(&path, "").await?;
        let standing = runs
            .iter()
            .filter(|run| !runs.iter().any(|other| run.is_replaced_by(other)));
        let others = standing.map(CiCheckRun::to_check);
        Ok(CiChecks {
            workflows,
            others: others
                .chain(statuses.into_iter().map(CiCheck::from))
                .collect(),
            is_partial,
        })
    }

    /// It only counts, since the tip of a trunk may have had a scheduled run every few minutes.
    pub(super) async fn has_checks(&self, commit: &str) -> Result<bool> {
        let count = async |path: String| {
            let page: Count = self.get(&format!("{path}per_page=1")).await?;
            Ok(page.total_count)
        };
        let runs = match if_allowed(count(format!("/commits/{commit}/check-runs?")).await)? {
            Some(runs) => runs,
            None => if_allowed(count(format!("/actions/runs?head_sha={commit}&")).await)?
                .ok_or(Error::CiUnreadable)?,
        };
        Ok(runs + count(format!("/commits/{commit}/status?")).await? > 0)
    }

    async fn items<T: DeserializeOwned>(&self, path: &str, filter: &str) -> Result<Vec<T>> {
        let pages: Vec<ListPage<T>> = self.pages(path, filter).await?;
        Ok(pages.into_iter().flat_map(|page| page.items).collect())
    }

    async fn with_logs(&self, failed: Vec<CiCheck>) -> Vec<FailedCheck> {
        let mut reports = Vec::new();
        for CiCheck {
            mut report, job, ..
        } in failed
        {
            if let Some(job) = job {
                report.details += &self.log_tail(job).await;
            }
            reports.push(report);
        }
        reports
    }

    /// Empty if the token may not read logs: the failure is worth reporting without one.
    async fn log_tail(&self, job: u64) -> String {
        let path = format!("/actions/jobs/{job}/logs");
        let Ok(log) = self.send(Method::GET, &path, None).await else {
            return String::new();
        };
        let lines: Vec<_> = log.body.lines().collect();
        // What follows the last error is the runner tidying up.
        let last_error = lines.iter().rposition(|line| line.contains("##[error]"));
        let end = last_error.map_or(lines.len(), |index| index + 1);
        let tail = lines[end.saturating_sub(LOG_LINES)..end].iter();
        let untimed = tail.map(|line| line.split_once("Z ").map_or(*line, |(_, rest)| rest));
        untimed
            .flat_map(|line| ["\n".into(), text::clip(line, 200)])
            .collect()
    }
}

const WORKFLOWS: &str = ".github/workflows";
const OTHER_SERVICES: [&str; 6] = [
    ".buildkite",
    ".circleci",
    ".travis.yml",
    "Jenkinsfile",
    "appveyor.yml",
    "azure-pipelines.yml",
];
/// The event's name, outside a comment or an expression, and not `pull_request_target`.
const PULL_REQUEST_TRIGGER: &str = "^[^#$.]*pull_request([^_]|$)";

/// The CI that a commit's own files set up, which tells whether to wait for checks to appear.
pub struct CiFiles {
    pub has_workflow: bool,
    pub has_pull_request_workflow: bool,
    pub has_other_service: bool,
}

impl CiFiles {
    pub async fn of(git: Git<'_>, commit: &str) -> Result<Self> {
        let list = ["ls-tree", "--full-tree", "--name-only", commit, "--"];
        let found = git
            .run(&[&list[..], &[WORKFLOWS], &OTHER_SERVICES].concat())
            .await?;
        let has_workflow = found.lines().any(|path| path == WORKFLOWS);
        let files = format!(":(top,glob){WORKFLOWS}/*.y*ml");
        let search = ["grep", "-qE", PULL_REQUEST_TRIGGER, commit, "--", &files];
        Ok(Self {
            has_workflow,
            has_pull_request_workflow: has_workflow && git.succeeds(&search).await?,
            has_other_service: found.lines().any(|path| path != WORKFLOWS),
        })
    }

    pub fn any(&self) -> bool {
        self.has_workflow || self.has_other_service
    }
}
