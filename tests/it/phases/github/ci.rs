//! CI as GitHub runs and lists it.

use serde_json::{Value, json};

use super::{Commit, Reply, State, Token, parameter};
use crate::support::http::Request;

pub const JOB_LOG: &str = "2026-01-01T00:00:00.0000000Z FAILED test_total: 4 != 5\n\
    2026-01-01T00:00:01.0000000Z ##[error]Process completed with exit code 1.\n\
    2026-01-01T00:00:02.0000000Z Cleaning up orphan processes\n";
/// The last request in each reading of a pull request.
pub const READING: &str = "get /pulls/{pull_number}/reviews";

#[derive(Default)]
pub struct Checks {
    /// Oldest first.
    pub workflows: Vec<Workflow>,
    /// Those of other apps than GitHub Actions.
    pub runs: Vec<Value>,
    pub statuses: Vec<Value>,
}

#[derive(Clone)]
pub struct Workflow {
    pub file: &'static str,
    pub event: &'static str,
    /// Its `branches` filter, which for a pull request names the base.
    pub only_into: Option<&'static str>,
    /// `None` while it runs, which it also does between two jobs.
    pub conclusion: Option<&'static str>,
    /// Those that have begun, each with its conclusion.
    pub jobs: Vec<(&'static str, Option<&'static str>)>,
}

impl Workflow {
    /// A run for a pull request, with the one job `unit`.
    pub fn new(file: &'static str, conclusion: Option<&'static str>) -> Self {
        Self {
            file,
            event: "pull_request",
            only_into: None,
            conclusion,
            jobs: vec![("unit", conclusion)],
        }
    }

    fn show_jobs(&self, run: usize) -> Vec<Value> {
        let jobs = self.jobs.iter().zip(run * 100..);
        jobs.map(|((name, conclusion), id)| {
            let mut job = check_run(name, *conclusion);
            job["id"] = id.into();
            job
        })
        .collect()
    }
}

impl<const N: usize> From<[Workflow; N]> for Checks {
    fn from(workflows: [Workflow; N]) -> Self {
        Self {
            workflows: workflows.into(),
            ..Self::default()
        }
    }
}

pub fn check_run(name: &str, conclusion: Option<&str>) -> Value {
    json!({"name": name, "status": status(conclusion), "conclusion": conclusion})
}

fn status(conclusion: Option<&str>) -> &'static str {
    conclusion.map_or("in_progress", |_| "completed")
}

fn suite_of(run: usize) -> usize {
    run + 1000
}

impl State {
    /// No workflow runs for a pull request that conflicts, or whose base it filters out.
    fn checks(&self, id: &str) -> Checks {
        let remote = &self.remote;
        let reading = self.log.iter().filter(|entry| entry.0 == READING).count();
        let mut checks = (self.ci)(&Commit {
            remote,
            id,
            reading,
        });
        let mut pulls = self.pulls.iter();
        let pull = pulls.find(|pull| remote.tip(&pull.head).as_deref() == Some(id));
        let pull = pull.filter(|pull| self.merged_tree(pull).is_some());
        checks.workflows.retain(|run| {
            run.event != "pull_request"
                || pull.is_some_and(|pull| run.only_into.is_none_or(|base| base == pull.base))
        });
        checks
    }

    /// Each run has a suite of its own, so one that was superseded is still listed.
    fn check_runs(&self, id: &str) -> Vec<Value> {
        let checks = self.checks(id);
        let mut runs = checks.runs;
        for (workflow, run) in checks.workflows.iter().zip(1..) {
            for mut job in workflow.show_jobs(run) {
                job["app"] = json!({"slug": "github-actions"});
                job["check_suite"] = json!({"id": suite_of(run)});
                runs.push(job);
            }
        }
        runs
    }

    pub(super) fn has_all_passed(&self, id: &str) -> bool {
        let passed = |run: &Value| run["conclusion"] == "success" || run["conclusion"] == "skipped";
        self.check_runs(id).iter().all(passed)
    }

    pub(super) fn list_check_runs(&self, id: &str) -> Reply {
        if self.token != Token::Classic {
            return Reply::lacking("checks=read");
        }
        let runs = self.check_runs(id);
        Reply::new(200, json!({"total_count": runs.len(), "check_runs": runs}))
    }

    pub(super) fn list_workflow_runs(&mut self, request: &Request) -> Reply {
        if self.token == Token::FineGrainedWithoutActions {
            return Reply::lacking("actions=read");
        }
        self.listed_runs = self
            .checks(&parameter(request, "head_sha").unwrap())
            .workflows;
        let listed = &self.listed_runs;
        let show = |(index, run): (usize, &Workflow)| {
            json!({
                "id": index + 1,
                "workflow_id": listed.iter().position(|other| other.file == run.file),
                "check_suite_id": suite_of(index + 1),
                "path": format!(".github/workflows/{}", run.file),
                "event": run.event,
                "status": status(run.conclusion),
                "conclusion": run.conclusion,
            })
        };
        let runs: Vec<_> = listed.iter().enumerate().rev().map(show).collect();
        Reply::new(
            200,
            json!({"total_count": runs.len(), "workflow_runs": runs}),
        )
    }

    pub(super) fn list_jobs(&self, run: usize) -> Value {
        let jobs = self.listed_runs[run - 1].show_jobs(run);
        json!({"total_count": jobs.len(), "jobs": jobs})
    }

    pub(super) fn combined_status(&self, id: &str) -> Value {
        let statuses = self.checks(id).statuses;
        let any = |state| statuses.iter().any(|status| status["state"] == state);
        let state = if any("failure") || any("error") {
            "failure"
        } else if any("pending") || statuses.is_empty() {
            "pending"
        } else {
            "success"
        };
        json!({"state": state, "total_count": statuses.len(), "statuses": statuses})
    }
}
