//! CI on one commit. GitHub keeps it in two places: check runs, and the older statuses.

use http::Method;
use serde::Deserialize;

use super::GitHub;
use crate::model::text;
use crate::model::transition::{Ci, FailedCheck};
use crate::repo::Result;
use crate::repo::git::Git;

const MOST_FAILURES: usize = 10;
const LOG_LINES: usize = 40;
const CI_FILES: [&str; 7] = [
    ".github/workflows",
    ".buildkite",
    ".circleci",
    ".travis.yml",
    "Jenkinsfile",
    "appveyor.yml",
    "azure-pipelines.yml",
];

#[derive(Deserialize)]
struct Runs {
    check_runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    id: u64,
    name: String,
    status: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    #[serde(default)]
    output: Output,
    app: Option<App>,
}

#[derive(Default, Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

/// Its overall `state` is of no use: that is `pending` when there are no statuses at all.
#[derive(Deserialize)]
struct Statuses {
    statuses: Vec<Status>,
}

#[derive(Deserialize)]
struct Status {
    context: String,
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum CheckState {
    Pending,
    Passed,
    Skipped,
    Failed,
}

struct Check {
    verdict: CheckState,
    report: FailedCheck,
    /// The GitHub Actions job, whose log is all that says why it failed.
    job: Option<u64>,
}

impl From<Run> for Check {
    fn from(run: Run) -> Self {
        let verdict = match run.conclusion.as_deref() {
            _ if run.status != "completed" => CheckState::Pending,
            None => CheckState::Pending,
            Some("success") => CheckState::Passed,
            Some("neutral" | "skipped") => CheckState::Skipped,
            Some(_) => CheckState::Failed,
        };
        let slug = run.app.and_then(|app| app.slug);
        let Output {
            title,
            summary,
            text,
        } = run.output;
        Self {
            verdict,
            report: report(
                &run.name,
                [run.conclusion, run.html_url, title, summary, text],
            ),
            job: (slug.as_deref() == Some("github-actions")).then_some(run.id),
        }
    }
}

impl From<Status> for Check {
    fn from(status: Status) -> Self {
        let verdict = match status.state.as_str() {
            "pending" => CheckState::Pending,
            "success" => CheckState::Passed,
            _ => CheckState::Failed,
        };
        let parts = [Some(status.state), status.target_url, status.description];
        Self {
            verdict,
            report: report(&status.context, parts),
            job: None,
        }
    }
}

fn report(name: &str, parts: impl IntoIterator<Item = Option<String>>) -> FailedCheck {
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    FailedCheck {
        name: text::clip(name, 100),
        details: super::reviews::excerpt(&parts.join("\n")),
    }
}

impl GitHub {
    /// `None` if the commit has no checks.
    pub(super) async fn ci(&self, commit: &str) -> Result<Option<Ci>> {
        let checks = self.checks(commit).await?;
        let any = |verdict| checks.iter().any(|check| check.verdict == verdict);
        let mut failed = Vec::new();
        let failures = checks.iter().filter(|it| it.verdict == CheckState::Failed);
        for check in failures.take(MOST_FAILURES) {
            let mut report = check.report.clone();
            if !any(CheckState::Pending)
                && let Some(job) = check.job
            {
                report.details += &self.log_tail(job).await;
            }
            failed.push(report);
        }
        Ok(if any(CheckState::Pending) {
            Some(Ci::Running { failed })
        } else if any(CheckState::Failed) {
            Some(Ci::Red { failed })
        } else if any(CheckState::Passed) {
            Some(Ci::Green)
        } else {
            any(CheckState::Skipped).then_some(Ci::Absent)
        })
    }

    pub(super) async fn has_checks(&self, commit: &str) -> Result<bool> {
        Ok(!self.checks(commit).await?.is_empty())
    }

    async fn checks(&self, commit: &str) -> Result<Vec<Check>> {
        let runs: Vec<Runs> = self
            .pages(&format!("/commits/{commit}/check-runs"), "")
            .await?;
        let statuses: Vec<Statuses> = self.pages(&format!("/commits/{commit}/status"), "").await?;
        let runs = runs.into_iter().flat_map(|page| page.check_runs);
        let statuses = statuses.into_iter().flat_map(|page| page.statuses);
        Ok(runs
            .map(Check::from)
            .chain(statuses.map(Check::from))
            .collect())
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

pub async fn configures_ci(git: Git<'_>, commit: &str) -> Result<bool> {
    let args = [&["ls-tree", "--full-tree", commit, "--"][..], &CI_FILES].concat();
    Ok(!git.run(&args).await?.is_empty())
}
