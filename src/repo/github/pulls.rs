//! Opens, updates, reads and merges pull requests. Each looks first, so each can be repeated.

use std::collections::BTreeSet;

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{GitHub, encode};
use crate::model::transition::{Ci, Feedback, Proposal, PullRequest};
use crate::repo::{Error, Result};

/// We rewrite only what lies between these, and leave what people add.
const BEGIN: &str = "<!-- claude-watchdog -->";
const END: &str = "<!-- /claude-watchdog -->";

#[derive(Deserialize)]
struct Pull {
    number: u64,
    html_url: String,
    state: String,
    merged_at: Option<IgnoredAny>,
    body: Option<String>,
    head: Tip,
    base: Tip,
}

#[derive(Deserialize)]
struct Tip {
    #[serde(rename = "ref")]
    branch: String,
    sha: String,
}

impl GitHub {
    /// `any_base` allows the default branch as the last resort.
    pub async fn propose(&self, proposal: &Proposal, any_base: bool) -> Result<PullRequest> {
        let known = match proposal.number {
            Some(number) => Some(self.pull(number).await?),
            None => self.find(proposal).await?,
        };
        let pull = match known {
            Some(pull) => pull,
            None => match self.create(proposal, any_base).await {
                Ok(pull) => pull,
                Err(error @ Error::RateLimited { .. }) => return Err(error),
                // It may exist all the same: someone was quicker, or only the answer was lost.
                Err(error) => self.find(proposal).await.ok().flatten().ok_or(error)?,
            },
        };
        let old = pull.body.as_deref().unwrap_or_default();
        let body = with_our_part(old, &proposal.body);
        if body != old {
            let path = format!("/pulls/{}", pull.number);
            let IgnoredAny = self
                .write(Method::PATCH, &path, json!({"body": body}))
                .await?;
        }
        Ok(PullRequest {
            number: pull.number,
            url: pull.html_url,
            base: pull.base.branch,
            commit: proposal.commit.clone(),
        })
    }

    /// A closed one counts only if it is of this very commit: a branch's name can be reused.
    async fn find(&self, proposal: &Proposal) -> Result<Option<Pull>> {
        let head = encode(&format!("{}:{}", self.owner, proposal.branch));
        let mut pulls: Vec<Pull> = self
            .list("/pulls", &format!("head={head}&state=all&"))
            .await?;
        pulls.retain(|pull| pull.head.branch == proposal.branch);
        pulls.sort_by_key(|pull| pull.state != "open");
        let ours = |pull: &Pull| pull.state == "open" || pull.head.sha == proposal.commit;
        Ok(pulls.into_iter().find(ours))
    }

    async fn create(&self, proposal: &Proposal, any_base: bool) -> Result<Pull> {
        for base in &proposal.bases {
            match self.create_on(base, proposal).await {
                // Merged and deleted, or never pushed.
                Err(Error::GitHub { said, .. }) if said.contains("base is invalid") => {}
                outcome => return outcome,
            }
        }
        if !any_base {
            return Err(Error::NoBase(proposal.bases.last().cloned()));
        }
        let base = self.repository().await?.default_branch;
        self.create_on(&base, proposal).await
    }

    async fn create_on(&self, base: &str, proposal: &Proposal) -> Result<Pull> {
        let request = json!({
            "title": proposal.title,
            "head": proposal.branch,
            "base": base,
            "body": with_our_part("", &proposal.body),
        });
        self.write(Method::POST, "/pulls", request).await
    }

    async fn pull(&self, number: u64) -> Result<Pull> {
        self.get(&format!("/pulls/{number}")).await
    }

    pub async fn feedback(
        &self,
        number: u64,
        commit: &str,
        heard: &BTreeSet<String>,
        expect_ci: bool,
    ) -> Result<Feedback> {
        let pull = self.pull(number).await?;
        if pull.merged_at.is_some() {
            return Ok(Feedback::Merged);
        }
        if pull.state != "open" {
            return Ok(Feedback::Closed);
        }
        let ci = match self.ci(commit).await? {
            Some(ci) => ci,
            // Checks take a moment to appear after a push.
            None if expect_ci || self.has_checks(&pull.base.sha).await? => Ci::Expected,
            None => Ci::Absent,
        };
        let (remarks, changes_requested) = self.reviews(number, heard).await?;
        Ok(Feedback::Open {
            head: pull.head.sha,
            ci,
            remarks,
            changes_requested,
        })
    }

    /// GitHub refuses if the head is no longer `commit`.
    pub async fn merge(&self, number: u64, commit: &str) -> Result<()> {
        if self.pull(number).await?.merged_at.is_some() {
            return Ok(());
        }
        // Only a merge commit keeps this phase out of the diff of the next, which is stacked on it.
        let repository = self.repository().await?;
        let method = match (repository.allow_merge_commit, repository.allow_squash_merge) {
            (Some(false), Some(false)) => "rebase",
            (Some(false), _) => "squash",
            _ => "merge",
        };
        let request = json!({"sha": commit, "merge_method": method});
        let path = format!("/pulls/{number}/merge");
        let IgnoredAny = self.write(Method::PUT, &path, request).await?;
        Ok(())
    }
}

fn with_our_part(body: &str, ours: &str) -> String {
    let around = body
        .split_once(BEGIN)
        .and_then(|(before, rest)| Some((before.to_owned(), rest.rsplit_once(END)?.1)));
    let (before, after) = match around {
        Some(around) => around,
        None if body.is_empty() => (String::new(), ""),
        None => (format!("{body}\n\n"), ""),
    };
    format!("{before}{BEGIN}\n{ours}\n{END}{after}")
}
