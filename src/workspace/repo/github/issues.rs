//! Issues that are to become tasks. Anyone can open one, so only a label can vouch for it.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::reviews::User;
use super::{GitHubClient, encode};
use crate::model::Env;
use crate::model::config::ProjectConfig;
use crate::model::queue::Issue;
use crate::workspace::repo::git::Git;
use crate::workspace::repo::{Error, Result};

/// The issues of a checkout's repository.
pub struct Issues(GitHubClient);

/// An issue as GitHub gives it.
#[derive(Deserialize)]
pub struct IssueText {
    pub number: u64,
    pub title: String,
    pub body: Option<String>,
    state: String,
    /// GitHub lists pull requests among the issues.
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct IssueEvent {
    event: Option<String>,
    actor: Option<User>,
    label: Option<Label>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

impl Issues {
    pub async fn of(config: &ProjectConfig, env: &Env) -> Result<Self> {
        // An issue's id holds the repository's name, and must outlast a rename. So the remote's name
        // is used, which GitHub redirects for reading.
        GitHubClient::as_remote_names_it(Git::new(&config.repo_path, env), config)
            .await
            .map(Self)
    }

    pub fn id(&self, number: u64) -> Issue {
        let repository = format!("{}/{}", self.0.owner, self.0.name).to_lowercase();
        Issue { repository, number }
    }

    pub async fn get(&self, number: u64) -> Result<IssueText> {
        let unfit = |why| Err(Error::UnfitIssue(number, why));
        match self.0.get::<IssueText>(&format!("/issues/{number}")).await {
            Ok(issue) if issue.pull_request.is_some() => unfit("it is a pull request"),
            Ok(issue) if issue.state != "open" => unfit("it is closed. Reopen it first"),
            Err(Error::GitHub {
                status: 404 | 410, ..
            }) => unfit(
                "GitHub has no such issue. Check the number, and that the token may read issues",
            ),
            other => other,
        }
    }

    /// The open ones, oldest first.
    pub async fn labelled(&self, label: &str) -> Result<Vec<IssueText>> {
        let filter = format!("state=open&labels={}&", encode(label));
        let mut issues: Vec<IssueText> = self.0.list("/issues", &filter).await?;
        issues.retain(|issue| issue.pull_request.is_none());
        issues.sort_by_key(|issue| issue.number);
        Ok(issues)
    }

    /// Whether whoever last gave the label may write. An issue template labels in the author's name.
    pub async fn is_vouched_for(&self, number: u64, label: &str) -> Result<bool> {
        let changes: Vec<IssueEvent> = self.0.list(&format!("/issues/{number}/events"), "").await?;
        let gives_it = |change: &IssueEvent| {
            change.event.as_deref() == Some("labeled")
                && change
                    .label
                    .as_ref()
                    .is_some_and(|given| given.name.to_lowercase() == label.to_lowercase())
        };
        match changes
            .into_iter()
            .rfind(gives_it)
            .and_then(|change| change.actor)
        {
            Some(actor) => self.0.may_write(&actor.login).await,
            None => Ok(false),
        }
    }
}
