//! Merges a pull request, or hands it to the merge queue. A refusal is an outcome, not a failure.

use std::time::Duration;

use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{GitHubClient, Repository, encode, if_allowed};
use crate::model::shipping::ShippingEvent;
use crate::model::text;
use crate::workspace::repo::{Error, Result};

const QUEUE_POLLS: u32 = 10;
const QUEUE_POLL: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
struct Rule {
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Deserialize)]
struct MergeRequest {
    status: String,
    details: Details,
}

#[derive(Deserialize)]
struct Details {
    message: String,
    uuid: Option<String>,
}

impl Repository {
    /// After a squash or a rebase, the next phase's diff shows this one again. So a merge comes first.
    fn merge_methods(&self) -> impl Iterator<Item = &'static str> + use<> {
        let methods = [
            ("merge", self.allow_merge_commit),
            ("squash", self.allow_squash_merge),
            ("rebase", self.allow_rebase_merge),
        ];
        let allowed = methods.into_iter().filter(|(_, flag)| *flag != Some(false));
        allowed.map(|(method, _)| method)
    }
}

impl GitHubClient {
    /// GitHub refuses if the head is no longer `commit`.
    pub async fn merge(&self, number: u64, commit: &str) -> Result<ShippingEvent> {
        let pull = self.pull(number).await?;
        if pull.is_merged() {
            return Ok(ShippingEvent::PullRequestMerged { number });
        }
        // An administrator's token would pass the branch's rules by, so we hold to them ourselves.
        if self.has_merge_queue(pull.base()).await? {
            return self.enqueue(number, commit).await;
        }
        match pull.hindrance() {
            Some(reason) => Ok(refused(number, reason)),
            None => self.merge_directly(number, commit).await,
        }
    }

    async fn has_merge_queue(&self, branch: &str) -> Result<bool> {
        let path = format!("/rules/branches/{}", encode(branch));
        let rules = if_allowed(self.list::<Rule>(&path, "").await)?.unwrap_or_default();
        Ok(rules.iter().any(|rule| rule.kind == "merge_queue"))
    }

    async fn merge_directly(&self, number: u64, commit: &str) -> Result<ShippingEvent> {
        let path = format!("/pulls/{number}/merge");
        let mut reason = String::from("the repository allows no way of merging");
        for method in self.repository().await?.merge_methods() {
            let request = json!({"sha": commit, "merge_method": method});
            reason = match self.write(Method::PUT, &path, request).await {
                Ok(IgnoredAny) => return Ok(ShippingEvent::PullRequestMerged { number }),
                // A refusal, unless the base has just moved: that stays an error, to be tried again.
                Err(Error::GitHub {
                    status: 405 | 409,
                    said,
                    ..
                }) if !said.contains("Base branch was modified") => said,
                Err(error) => return Err(error),
            };
            let said = reason.to_lowercase();
            // The older branch protection can ask for a queue too, and is not among the rules.
            if said.contains("merge queue") {
                return self.enqueue(number, commit).await;
            }
            if !said.contains("merge commits") && !said.contains("merges are not allowed") {
                break;
            }
        }
        Ok(refused(number, &reason))
    }

    /// The queue has its own method of merging, and refuses a request that names one.
    async fn enqueue(&self, number: u64, commit: &str) -> Result<ShippingEvent> {
        let path = format!("/pulls/{number}/merge-async");
        let body = json!({"sha": commit, "merge_action": "merge_queue"});
        let queued = ShippingEvent::MergeQueued { number };
        let mut request: MergeRequest = match self.write(Method::PUT, &path, body).await {
            Ok(request) => request,
            // An earlier request is still pending.
            Err(Error::GitHub { status: 409, .. }) => return Ok(queued),
            Err(Error::GitHub { status: 404, .. }) => {
                return Ok(refused(number, "add it to the merge queue yourself"));
            }
            Err(Error::GitHub {
                status: 400 | 422,
                said,
                ..
            }) => return Ok(refused(number, &said)),
            Err(error) => return Err(error),
        };
        // The branch's rules are applied only after the request has been accepted.
        for _ in 0..QUEUE_POLLS {
            let ("pending", Some(uuid)) = (request.status.as_str(), &request.details.uuid) else {
                break;
            };
            tokio::time::sleep(QUEUE_POLL).await;
            request = self.get(&format!("{path}/{}", encode(uuid))).await?;
        }
        Ok(match request.status.as_str() {
            "merged" => ShippingEvent::PullRequestMerged { number },
            "failed" => refused(number, &request.details.message),
            _ => queued,
        })
    }
}

fn refused(number: u64, reason: &str) -> ShippingEvent {
    let reason = text::clip(reason.trim_end_matches('.'), 400);
    ShippingEvent::MergeRefused { number, reason }
}
