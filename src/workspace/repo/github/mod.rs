//! One repository on GitHub, through its REST API.

mod checks;
mod ci;
mod issues;
mod merging;
mod pulls;
mod reviews;
mod token;

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use reqwest::header::{ACCEPT, HeaderMap};
use reqwest::{Client, Method, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::Instant;
use url::form_urlencoded::byte_serialize;

pub use self::ci::CiFiles;
pub use self::issues::{IssueText, Issues, Vouching};
use super::git::Git;
use super::remote::{Remote, is_github};
use super::{Error, Result};
use crate::model::config::ProjectConfig;
use crate::model::{Time, text};
use crate::platform::http;

/// GitHub itself gives up on a request after ten seconds.
const TIMEOUT: Duration = Duration::from_secs(15);
const WRITE_SPACING: Duration = Duration::from_secs(1);
const OTHER_FORGES: [&str; 5] = ["gitlab", "bitbucket", "codeberg", "gitea", "dev.azure.com"];
const MOST_PAGES: u32 = 30;
const LARGEST_REPLY: usize = 16 << 20;

/// A signed-in client for one repository.
pub struct GitHubClient {
    client: Client,
    /// The REST API's address, with no slash at its end.
    api: String,
    token: SecretString,
    owner: String,
    name: String,
}

struct ApiReply {
    headers: HeaderMap,
    body: String,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
    default_branch: String,
    permissions: Option<Permissions>,
    allow_merge_commit: Option<bool>,
    allow_squash_merge: Option<bool>,
    allow_rebase_merge: Option<bool>,
}

#[derive(Deserialize)]
struct Permissions {
    push: bool,
}

impl GitHubClient {
    /// Under its present name. After a rename or a transfer GitHub redirects the old one, but our
    /// client cannot send a write again, and a filter by the old owner would find nothing.
    pub async fn connect(git: Git<'_>, config: &ProjectConfig) -> Result<Self> {
        let mut github = Self::as_remote_names_it(git, config).await?;
        if let Some((owner, name)) = github.repository().await?.full_name.split_once('/') {
            (github.owner, github.name) = (owner.into(), name.into());
        }
        Ok(github)
    }

    async fn as_remote_names_it(git: Git<'_>, config: &ProjectConfig) -> Result<Self> {
        let address = Remote::choose(git, config).await?.address;
        let unknown = || Error::NotGitHub(address.to_string());
        let (owner, name) = address.owner_and_name().ok_or_else(unknown)?;
        let api = api_url(config, address.host.as_deref()).ok_or_else(unknown)?;
        let token = token::find(git.env, address.host.as_deref()).await?;
        Ok(Self {
            client: http::client().referer(false).build().map_err(unreachable)?,
            api: api.trim_end_matches('/').into(),
            token,
            owner: owner.into(),
            name: name.into(),
        })
    }

    /// `commit` is any that GitHub has, on which to try reading CI.
    pub async fn require_access(&self, commit: Option<&str>) -> Result<()> {
        if let Some(Permissions { push: false }) = self.repository().await?.permissions {
            return Err(Error::ReadOnly(format!("{}/{}", self.owner, self.name)));
        }
        if let Some(commit) = commit {
            self.has_checks(commit).await?;
        }
        Ok(())
    }

    async fn repository(&self) -> Result<Repository> {
        self.get("").await
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(Method::GET, path, None).await?.json()
    }

    async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Value,
    ) -> Result<T> {
        tokio::time::sleep_until(next_write()).await;
        self.send(method, path, Some(body)).await?.json()
    }

    /// Every page. Only the query of a `Link` is used, so that the token goes to no other host.
    async fn pages<T: DeserializeOwned>(&self, path: &str, filter: &str) -> Result<Vec<T>> {
        let mut pages = Vec::new();
        let mut query = format!("{filter}per_page=100");
        for _ in 0..MOST_PAGES {
            let reply = self
                .send(Method::GET, &format!("{path}?{query}"), None)
                .await?;
            pages.push(reply.json()?);
            match next_query(&reply.headers) {
                Some(next) => query = next.into(),
                None => return Ok(pages),
            }
        }
        Err(Error::GitHubUnreachable(format!(
            "{path} has over {MOST_PAGES} pages"
        )))
    }

    async fn list<T: DeserializeOwned>(&self, path: &str, filter: &str) -> Result<Vec<T>> {
        let pages: Vec<Vec<T>> = self.pages(path, filter).await?;
        Ok(pages.into_iter().flatten().collect())
    }

    async fn send(&self, method: Method, path: &str, body: Option<Value>) -> Result<ApiReply> {
        let uri = format!(
            "/repos/{}/{}{path}",
            encode(&self.owner),
            encode(&self.name)
        );
        self.exchange(&self.api, method, &uri, body).await
    }

    /// The part of a GraphQL query's data at `pointer`. GitHub answers 200 to a query that fails.
    async fn query<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: Value,
        pointer: &str,
    ) -> Result<T> {
        let body = Some(json!({"query": query, "variables": variables}));
        // An Enterprise Server has it beside the REST API's path, and not below it.
        let base = self.api.trim_end_matches("/v3");
        let reply = self.exchange(base, Method::POST, "/graphql", body);
        let reply: Value = reply.await?.json()?;
        let data = reply["data"].pointer(pointer);
        data.and_then(|data| T::deserialize(data).ok())
            .ok_or_else(|| Error::GitHubUnreachable(complaint(&reply)))
    }

    /// A redirect to another host, as for a job's log, goes without the token.
    async fn exchange(
        &self,
        base: &str,
        method: Method,
        uri: &str,
        body: Option<Value>,
    ) -> Result<ApiReply> {
        let request = format!("{method} {uri}");
        let mut outgoing = (self.client.request(method, format!("{base}{uri}")))
            .bearer_auth(self.token.expose_secret())
            .header(ACCEPT, "application/vnd.github+json");
        if let Some(body) = &body {
            outgoing = outgoing.json(body);
        }
        let exchange = async {
            let response = outgoing.send().await.map_err(unreachable)?;
            let status = response.status();
            let headers = response.headers().clone();
            let body = read_body(response).await?;
            Ok::<_, Error>((status, ApiReply { headers, body }))
        };
        let (status, reply) = tokio::time::timeout(TIMEOUT, exchange)
            .await
            .map_err(|_| Error::GitHubUnreachable(format!("no answer within {TIMEOUT:?}")))??;
        if status.is_success() {
            return Ok(reply);
        }
        let body: Value = serde_json::from_str(&reply.body).unwrap_or_default();
        let said = complaint(&body) + &lacking_permission(status, &reply.headers);
        if let Some(until) = rate_limit(status, &reply.headers, &said, Utc::now()) {
            return Err(Error::RateLimited { until });
        }
        let errors = body["errors"].as_array().into_iter().flatten();
        let invalid = errors.filter(|error| error["code"] == "invalid");
        let fields = invalid.filter_map(|error| error["field"].as_str());
        Err(Error::GitHub {
            request,
            status: status.as_u16(),
            said,
            invalid_fields: fields.map(String::from).collect(),
        })
    }
}

impl ApiReply {
    fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.body).map_err(|error| {
            Error::GitHubUnreachable(format!("the reply is not GitHub's: {error}"))
        })
    }
}

/// It counts what arrives, since a reply need not tell its length.
async fn read_body(mut response: Response) -> Result<String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        if body.len() + chunk.len() > LARGEST_REPLY {
            let cause = format!("its reply is over {} MiB", LARGEST_REPLY >> 20);
            return Err(Error::GitHubUnreachable(cause));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(String::from_utf8_lossy(&body).into())
}

/// `None` where the token may not read it, or where this GitHub has no such route.
fn if_allowed<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::GitHub {
            status: 403 | 404, ..
        }) => Ok(None),
        other => other.map(Some),
    }
}

/// A token goes to a host other than GitHub's own only if the config names it.
fn api_url(config: &ProjectConfig, host: Option<&str>) -> Option<String> {
    config.github.api_url.clone().or_else(|| match host? {
        host if is_github(host) => Some(format!("https://api.{host}")),
        host if OTHER_FORGES.iter().any(|forge| host.contains(forge)) => None,
        host => (config.repo_url.as_ref()).map(|_| format!("https://{host}/api/v3")),
    })
}

/// GitHub's secondary limit counts the writes of all our projects together.
fn next_write() -> Instant {
    static FREE_AT: Mutex<Option<Instant>> = Mutex::new(None);
    let mut free_at = FREE_AT.lock().unwrap_or_else(PoisonError::into_inner);
    let turn = free_at.map_or(Instant::now(), |at| at.max(Instant::now()));
    *free_at = Some(turn + WRITE_SPACING);
    turn
}

fn next_query(headers: &HeaderMap) -> Option<&str> {
    let mut links = headers.get("link")?.to_str().ok()?.split('<');
    let next = links.find(|link| link.contains(r#"rel="next""#))?;
    Some(next.split_once('>')?.0.split_once('?')?.1)
}

fn rate_limit(status: StatusCode, headers: &HeaderMap, said: &str, now: Time) -> Option<Time> {
    if ![StatusCode::FORBIDDEN, StatusCode::TOO_MANY_REQUESTS].contains(&status) {
        return None;
    }
    let seconds = if let Some(seconds) = number(headers, "retry-after") {
        seconds
    } else if number(headers, "x-ratelimit-remaining") == Some(0) {
        let reset = number(headers, "x-ratelimit-reset").and_then(DateTime::from_timestamp_secs);
        reset.map_or(60, |reset| (reset - now).num_seconds() + 1)
    } else if status == StatusCode::TOO_MANY_REQUESTS || said.contains("rate limit") {
        60
    } else {
        return None;
    };
    Some(now + TimeDelta::seconds(seconds.clamp(1, 3600)))
}

fn number(headers: &HeaderMap, name: &str) -> Option<i64> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}

/// GitHub tells a fine-grained token which permission the route takes.
fn lacking_permission(status: StatusCode, headers: &HeaderMap) -> String {
    let accepted = headers.get("x-accepted-github-permissions");
    match accepted.and_then(|value| value.to_str().ok()) {
        Some(needed) if status == StatusCode::FORBIDDEN => {
            format!(" (it takes the permission {})", text::clip(needed, 100))
        }
        _ => String::new(),
    }
}

/// An error reply's message, with each of its `errors`: those without one read "base is invalid".
fn complaint(reply: &Value) -> String {
    let errors = reply["errors"].as_array().into_iter().flatten();
    let described = |error: &Value| match error["message"].as_str().or(error.as_str()) {
        Some(message) => Some(message.to_owned()),
        None => Some(format!(
            "{} is {}",
            error["field"].as_str()?,
            error["code"].as_str()?
        )),
    };
    let parts: Vec<_> = [reply, &reply["details"]]
        .into_iter()
        .chain(errors)
        .filter_map(described)
        .collect();
    match parts.join("; ").trim_end_matches('.') {
        "" => "no reason given".into(),
        said => text::clip(said, 400),
    }
}

/// The error for a request that got no answer, with its cause cut short.
fn unreachable(error: reqwest::Error) -> Error {
    Error::GitHubUnreachable(text::clip(&http::cause(error), 200))
}

fn encode(part: &str) -> String {
    byte_serialize(part.as_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_api_follows_from_the_host() {
        let mut config = ProjectConfig::default();
        let api = |config: &_, host| api_url(config, Some(host));
        assert_eq!(
            api(&config, "github.com").unwrap(),
            "https://api.github.com"
        );
        assert_eq!(api(&config, "a.ghe.com").unwrap(), "https://api.a.ghe.com");
        assert_eq!(api(&config, "git.example"), None);
        config.repo_url = Some("git.example/acme/shop".into());
        assert_eq!(
            api(&config, "git.example").unwrap(),
            "https://git.example/api/v3"
        );
        assert_eq!(api(&config, "gitlab.com"), None);
    }

    #[tokio::test]
    async fn a_reply_that_tells_no_length_is_bounded_too() {
        let read = |length| read_body(::http::Response::new(vec![b' '; length]).into());
        assert_eq!(read(LARGEST_REPLY).await.unwrap().len(), LARGEST_REPLY);
        let error = read(LARGEST_REPLY + 1).await.unwrap_err().to_string();
        assert!(error.contains("over 16 MiB"), "{error}");
    }

    #[test]
    fn a_rate_limit_is_told_from_a_refusal() {
        let wait = |status, headers: &[(&'static str, &str)], said| {
            let headers = headers.iter().map(|(name, value)| {
                (
                    reqwest::header::HeaderName::from_static(name),
                    value.parse().unwrap(),
                )
            });
            let status = StatusCode::from_u16(status).unwrap();
            let until = rate_limit(status, &headers.collect(), said, DateTime::UNIX_EPOCH);
            until.map(|until| until.timestamp())
        };
        let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "99")];
        assert_eq!(wait(403, &[("retry-after", "7"), spent[0]], ""), Some(7));
        assert_eq!(wait(403, &spent, ""), Some(100));
        assert_eq!(wait(403, &[], "a secondary rate limit"), Some(60));
        assert_eq!(
            wait(429, &[("retry-after", "99999999999999999")], ""),
            Some(3600)
        );
        assert_eq!(wait(403, &[], "Resource not accessible"), None);
        assert_eq!(wait(404, &spent, ""), None);
    }
}
