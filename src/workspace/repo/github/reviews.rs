//! What people with write access have said. Anyone can review a public pull request.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::{GitHubClient, encode};
use crate::model::shipping::Remark;
use crate::model::text;
use crate::workspace::repo::{Error, Result};

const MOST_REMARKS: usize = 30;
const LONGEST_EXCERPT: usize = 2_000;

#[derive(Deserialize)]
struct PullReview {
    id: u64,
    user: Option<User>,
    state: String,
    body: Option<String>,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    pull_request_review_id: Option<u64>,
    user: Option<User>,
    path: String,
    line: Option<u64>,
    body: String,
}

/// An account on GitHub.
#[derive(Deserialize)]
pub(super) struct User {
    pub login: String,
}

#[derive(Deserialize)]
struct Access {
    permission: String,
}

impl PullReview {
    fn remark(&self) -> Option<Remark> {
        let body = self.body.as_deref().filter(|body| !body.trim().is_empty());
        let text = match self.state.as_str() {
            "CHANGES_REQUESTED" => body.unwrap_or("Changes requested."),
            "COMMENTED" => body?,
            _ => return None,
        };
        Some(Remark {
            id: format!("review-{}", self.id),
            author: self.user.as_ref()?.login.clone(),
            text: excerpt(text),
        })
    }

    fn is_void(&self) -> bool {
        matches!(self.state.as_str(), "PENDING" | "DISMISSED")
    }
}

impl Comment {
    fn remark(self) -> Option<Remark> {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        Some(Remark {
            id: format!("comment-{}", self.id),
            author: self.user?.login,
            text: excerpt(&format!("{}{line}: {}", self.path, self.body)),
        })
    }
}

impl GitHubClient {
    /// The remarks that are not in `heard`, and whether a request for changes still stands.
    pub(super) async fn reviews(
        &self,
        number: u64,
        heard: &BTreeSet<String>,
    ) -> Result<(Vec<Remark>, bool)> {
        let reviews: Vec<PullReview> = self.list(&format!("/pulls/{number}/reviews"), "").await?;
        if reviews.is_empty() {
            return Ok((Vec::new(), false));
        }
        let mut comments: Vec<Comment> =
            self.list(&format!("/pulls/{number}/comments"), "").await?;
        let void: BTreeSet<_> = reviews
            .iter()
            .filter(|review| review.is_void())
            .map(|review| review.id)
            .collect();
        comments.retain(|comment| {
            !comment
                .pull_request_review_id
                .is_some_and(|id| void.contains(&id))
        });
        let mut remarks: Vec<_> = reviews.iter().filter_map(PullReview::remark).collect();
        remarks.extend(comments.into_iter().filter_map(Comment::remark));
        remarks.retain(|remark| !heard.contains(&remark.id));

        let objectors = objectors(&reviews);
        let mut writers = BTreeSet::new();
        let authors = remarks.iter().map(|remark| remark.author.as_str());
        for author in authors
            .chain(objectors.iter().copied())
            .collect::<BTreeSet<_>>()
        {
            if self.may_write(author).await? {
                writers.insert(author.to_owned());
            }
        }
        remarks.retain(|remark| writers.contains(&remark.author));
        remarks.truncate(MOST_REMARKS);
        Ok((
            remarks,
            objectors.iter().any(|login| writers.contains(*login)),
        ))
    }

    /// A review's `author_association` is no permission: a member may have none.
    pub(super) async fn may_write(&self, login: &str) -> Result<bool> {
        let path = format!("/collaborators/{}/permission", encode(login));
        match self.get::<Access>(&path).await {
            Ok(access) => Ok(matches!(access.permission.as_str(), "admin" | "write")),
            Err(Error::GitHub { status: 404, .. }) => Ok(false),
            Err(error) => Err(error),
        }
    }
}

/// Those whose last word, comments aside, asks for changes. Reviews come oldest first.
fn objectors(reviews: &[PullReview]) -> Vec<&str> {
    let decisive = reviews
        .iter()
        .filter(|review| !matches!(review.state.as_str(), "COMMENTED" | "PENDING"));
    let last: BTreeMap<_, _> = decisive
        .filter_map(|review| Some((review.user.as_ref()?.login.as_str(), &review.state)))
        .collect();
    let objecting = last
        .into_iter()
        .filter(|(_, state)| *state == "CHANGES_REQUESTED");
    objecting.map(|(login, _)| login).collect()
}

pub fn excerpt(words: &str) -> String {
    text::inert(words).chars().take(LONGEST_EXCERPT).collect()
}
