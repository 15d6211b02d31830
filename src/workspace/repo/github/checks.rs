//! One check on a commit, as a check run or as one of the older statuses.

use serde::Deserialize;

use crate::model::shipping::FailedCheck;
use crate::model::text;

#[derive(Clone, Copy, PartialEq)]
pub enum CheckState {
    Pending,
    Passed,
    Skipped,
    Cancelled,
    Failed,
    NeedsPerson,
}

#[derive(Clone)]
pub struct Check {
    pub state: CheckState,
    pub report: FailedCheck,
    /// The GitHub Actions job, whose log is all that says why it failed.
    pub job: Option<u64>,
}

/// Also a job of a workflow, which has the same id and the same first five fields.
#[derive(Deserialize)]
pub struct CheckRun {
    pub id: u64,
    pub name: String,
    status: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    #[serde(default)]
    output: Output,
    app: Option<App>,
    check_suite: Option<Suite>,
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

#[derive(Deserialize)]
struct Suite {
    id: u64,
}

#[derive(Deserialize)]
pub struct Status {
    context: String,
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl CheckState {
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

impl Check {
    pub fn new(state: CheckState, name: &str, details: &[&Option<String>]) -> Self {
        let details: Vec<_> = details.iter().filter_map(|it| it.as_deref()).collect();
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

impl CheckRun {
    fn state(&self) -> CheckState {
        CheckState::of(&self.status, self.conclusion.as_deref())
    }

    fn app(&self) -> Option<&str> {
        self.app.as_ref()?.slug.as_deref()
    }

    pub fn suite(&self) -> Option<u64> {
        self.check_suite.as_ref().map(|suite| suite.id)
    }

    /// Without its workflow, a later namesake may be another workflow's job, so it replaces only
    /// what was cancelled.
    pub fn is_replaced_by(&self, other: &Self) -> bool {
        self.state() == CheckState::Cancelled
            && other.state() != CheckState::Skipped
            && other.id > self.id
            && (other.app(), &other.name) == (self.app(), &self.name)
    }

    pub fn to_check(&self) -> Check {
        let details = [
            &self.conclusion,
            &self.html_url,
            &self.output.title,
            &self.output.summary,
            &self.output.text,
        ];
        Check {
            job: (self.app() == Some("github-actions")).then_some(self.id),
            ..Check::new(self.state(), &self.name, &details)
        }
    }

    pub fn to_job(&self) -> Check {
        Check {
            job: Some(self.id),
            ..self.to_check()
        }
    }
}

impl From<Status> for Check {
    fn from(status: Status) -> Self {
        let state = match status.state.as_str() {
            "pending" => CheckState::Pending,
            "success" => CheckState::Passed,
            _ => CheckState::Failed,
        };
        let details = [&Some(status.state), &status.target_url, &status.description];
        Self::new(state, &status.context, &details)
    }
}
