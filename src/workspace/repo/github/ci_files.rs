//! What CI a commit's own files set up.

use crate::workspace::repo::Result;
use crate::workspace::repo::git::Git;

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
