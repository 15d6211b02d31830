//! Issues that are to become tasks. Anyone can open one, so only a label can vouch for it.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::reviews::User;
use super::{GitHubClient, encode};
use crate::model::config::ProjectConfig;
use crate::model::queue::Issue;
use crate::model::{Env, Time};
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
    updated_at: Time,
    /// GitHub lists pull requests among the issues.
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct IssueEvent {
    event: Option<String>,
    actor: Option<User>,
    label: Option<Label>,
    created_at: Time,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Edit {
    edited_at: Time,
    editor: Option<User>,
}

/// What a label says of an issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vouching {
    Vouched,
    /// Nobody with write access gave it.
    NoWriter,
    /// Someone without write access has changed the title or the text since.
    EditedSince,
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

    /// Whether someone with write access gave the label to the words that the issue has now. An
    /// issue template labels in the author's name.
    pub async fn vouching(&self, issue: &IssueText, label: &str) -> Result<Vouching> {
        let path = format!("/issues/{}/events", issue.number);
        let changes: Vec<IssueEvent> = self.0.list(&path, "").await?;
        let gives_it = |change: &IssueEvent| {
            change.event.as_deref() == Some("labeled")
                && change
                    .label
                    .as_ref()
                    .is_some_and(|given| given.name.to_lowercase() == label.to_lowercase())
        };
        let Some(place) = changes.iter().rposition(gives_it) else {
            return Ok(Vouching::NoWriter);
        };
        let labelling = &changes[place];
        if !self.is_writer(labelling.actor.as_ref()).await? {
            return Ok(Vouching::NoWriter);
        }
        let is_rename = |change: &&IssueEvent| change.event.as_deref() == Some("renamed");
        let renames = changes[place..].iter().filter(is_rename);
        let mut editors = Vec::from_iter(renames.map(|change| change.actor.as_ref()));
        let edits = if issue.updated_at > labelling.created_at {
            self.edits(issue.number).await?
        } else {
            Vec::new()
        };
        let later = (edits.iter()).filter(|edit| edit.edited_at >= labelling.created_at);
        editors.extend(later.map(|edit| edit.editor.as_ref()));
        for editor in editors {
            if !self.is_writer(editor).await? {
                return Ok(Vouching::EditedSince);
            }
        }
        Ok(Vouching::Vouched)
    }

    /// An account that has been deleted is nobody.
    async fn is_writer(&self, user: Option<&User>) -> Result<bool> {
        match user {
            Some(user) => self.0.may_write(&user.login).await,
            None => Ok(false),
        }
    }

    /// The edits of its text, which the REST API does not tell. GitHub keeps the last hundred.
    async fn edits(&self, number: u64) -> Result<Vec<Edit>> {
        const QUERY: &str = "query($owner: String!, $name: String!, $number: Int!) { \
            repository(owner: $owner, name: $name) { issue(number: $number) { \
            userContentEdits(first: 100) { nodes { editedAt editor { login } } } } } }";
        let variables = json!({"owner": self.0.owner, "name": self.0.name, "number": number});
        let nodes = "/repository/issue/userContentEdits/nodes";
        self.0.query(QUERY, variables, nodes).await
    }
}
