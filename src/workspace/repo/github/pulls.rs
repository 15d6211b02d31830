//! Opens, updates and reads pull requests. Each looks first, so each can be repeated.

use std::collections::BTreeSet;

use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{CiFiles, GitHubClient, encode};
use crate::model::shipping::{Ci, Feedback, Proposal, PullRequest};
use crate::workspace::repo::{Error, Result};

/// We rewrite only what lies between these, and leave what people add.
const BEGIN: &str = "<!-- claude-watchdog -->";
const END: &str = "<!-- /claude-watchdog -->";

/// A pull request as GitHub gives it.
#[derive(Deserialize)]
pub struct Pull {
    number: u64,
    html_url: String,
    state: String,
    merged_at: Option<IgnoredAny>,
    body: Option<String>,
    /// Missing from lists, and `unknown` until GitHub has tried a merge.
    mergeable_state: Option<String>,
    head: Tip,
    base: Tip,
}

#[derive(Deserialize)]
struct Tip {
    #[serde(rename = "ref")]
    branch: String,
    sha: String,
}

impl Pull {
    pub fn base(&self) -> &str {
        &self.base.branch
    }

    pub fn is_merged(&self) -> bool {
        self.merged_at.is_some()
    }

    pub fn conflicts(&self) -> bool {
        self.mergeable_state.as_deref() == Some("dirty")
    }

    pub fn is_unstable(&self) -> bool {
        self.mergeable_state.as_deref() == Some("unstable")
    }

    /// Why it may not be merged as it is.
    pub fn hindrance(&self) -> Option<&'static str> {
        match self.mergeable_state.as_deref()? {
            "dirty" => Some("it conflicts with its base"),
            "behind" => Some("its base has moved on, and requires it to be up to date"),
            "blocked" => Some("its base requires a review, a check or a signature that it lacks"),
            _ => None,
        }
    }
}

impl GitHubClient {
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
                // That base was merged and deleted, or never pushed, so the next one is tried.
                Err(Error::GitHub { invalid_fields, .. })
                    if invalid_fields.contains(&"base".into()) => {}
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

    pub(super) async fn pull(&self, number: u64) -> Result<Pull> {
        self.get(&format!("/pulls/{number}")).await
    }

    pub async fn feedback(
        &self,
        number: u64,
        commit: &str,
        heard: &BTreeSet<String>,
        files: &CiFiles,
        had_ci: bool,
    ) -> Result<Feedback> {
        let pull = self.pull(number).await?;
        if pull.is_merged() {
            return Ok(Feedback::Merged);
        }
        if pull.state != "open" {
            return Ok(Feedback::Closed);
        }
        let checks = self.checks(commit).await?;
        let ci = match self.ci(&checks, &pull, files).await {
            Some(ci) => ci,
            // Checks take a moment to appear after a push.
            None if had_ci || files.any() || self.has_checks(&pull.base.sha).await? => Ci::Expected,
            None => Ci::Absent,
        };
        let (remarks, changes_requested) = self.reviews(number, heard).await?;
        Ok(Feedback::Open {
            head: pull.head.sha,
            ci,
            remarks,
            changes_requested,
            ran: checks.ran(),
        })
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
