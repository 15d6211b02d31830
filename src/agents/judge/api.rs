//! The Messages API, with structured output.

use std::sync::OnceLock;

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Client, Response, Url, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Attempt, Error, LONGEST_ANSWER_BYTES, Question};
use crate::agents::claude::price::{self, Usage};
use crate::model::config::Api;
use crate::model::judge::Case;
use crate::model::text::clip;
use crate::model::text::secrets::Secrets;
use crate::platform;

/// What the API adds to a prompt to describe the schema.
const FRAMING_TOKENS: u64 = 500;
/// These answer 400 to a request that names an effort.
const WITHOUT_EFFORT: [&str; 2] = ["claude-haiku-4-5", "claude-sonnet-4-5"];
const ACCOUNT_CAPS: [&str; 2] = [
    "enforced_spend_limit_reached",
    "contract_spend_limit_reached",
];

pub(super) fn worst_cost(api: &Api, question: &Question) -> f64 {
    let usage = Usage {
        input: question.most_tokens() + FRAMING_TOKENS,
        output: api.max_tokens.into(),
        ..Usage::default()
    };
    usage.cost(&question.model, &api.prices)
}

/// No temperature, prefill or tool_choice: current models refuse them.
fn request(question: &Question) -> Value {
    let mut output = json!({"format": {"type": "json_schema", "schema": question.schema}});
    if !WITHOUT_EFFORT.contains(&price::listed(&question.model)) {
        output["effort"] = "low".into();
    }
    json!({
        "model": question.model,
        "system": question.system,
        "messages": [{"role": "user", "content": question.input}],
        "output_config": output,
    })
}

pub(super) async fn ask(api: &Api, key: &SecretString, question: &Question) -> Attempt {
    let mut body = request(question);
    body["max_tokens"] = api.max_tokens.into();
    let response = match post(api, key, "messages", &body).await {
        Ok(response) if response.status().is_success() => response,
        Ok(response) => return Attempt::unbilled(refusal(response).await),
        Err(error) if error.is_connect() || error.is_builder() => {
            return Attempt::unbilled(error.into());
        }
        Err(error) => return Attempt::lost(error.into()),
    };
    match read::<ApiMessage>(response).await {
        Ok(message) => Attempt {
            cost: message
                .usage
                .map(|usage| usage.cost(&question.model, &api.prices)),
            answer: message.answer(),
        },
        Err(error) => Attempt::lost(error),
    }
}

/// Counting tokens is free, and refuses what a real question would be refused for.
pub(super) async fn check(api: &Api, key: &SecretString) -> Result<(), Error> {
    let question = Question::decide(&api.model, &Case::default(), &[], &Secrets::default());
    let body = request(&question);
    let response = post(api, key, "messages/count_tokens", &body).await?;
    if response.status().is_success() {
        Ok(())
    } else {
        Err(refusal(response).await)
    }
}

async fn post(
    api: &Api,
    key: &SecretString,
    path: &str,
    body: &Value,
) -> reqwest::Result<Response> {
    let client = client(is_local(&api.base_url))?;
    let base = api.base_url.trim_end_matches('/').trim_end_matches("/v1");
    let request = client.post(format!("{base}/v1/{path}")).json(body);
    let mut request = request.header("x-api-key", key.expose_secret().trim());
    if let Some(workspace) = &api.workspace_id {
        request = request.header("anthropic-workspace-id", workspace);
    }
    request
        .header("anthropic-version", "2023-06-01")
        .send()
        .await
}

fn client(is_local: bool) -> reqwest::Result<&'static Client> {
    static DIRECT: OnceLock<Client> = OnceLock::new();
    static PROXIED: OnceLock<Client> = OnceLock::new();
    platform::http::built_once(if is_local { &DIRECT } else { &PROXIED }, || {
        let builder = platform::http::client()
            // A redirect would carry the key to whatever host it names.
            .redirect(redirect::Policy::none())
            // Calls are minutes apart, and one sent down a stale connection would count as billed.
            .pool_max_idle_per_host(0);
        if is_local {
            builder.no_proxy()
        } else {
            builder
        }
    })
}

fn is_local(url: &str) -> bool {
    let url = Url::parse(url).ok();
    let host = url.as_ref().and_then(Url::host_str);
    matches!(host, Some("localhost" | "127.0.0.1" | "[::1]"))
}

async fn read<T: for<'de> Deserialize<'de>>(mut response: Response) -> Result<T, Error> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend(chunk);
        if body.len() > LONGEST_ANSWER_BYTES {
            return Err(Error::Unreadable("it is too long".into()));
        }
    }
    serde_json::from_slice(&body).map_err(|error| Error::Unreadable(error.to_string()))
}

async fn refusal(response: Response) -> Error {
    let status = response.status();
    let headers = response.headers().clone();
    let body: Value = read(response).await.unwrap_or_default();
    let error = &body["error"];
    if ACCOUNT_CAPS
        .iter()
        .any(|cap| error["details"]["error_code"] == *cap)
    {
        return Error::AccountCapped;
    }
    let message = error["message"].as_str().or(status.canonical_reason());
    Error::Status {
        status: status.as_u16(),
        message: clip(message.unwrap_or("no reason"), 300),
        should_retry: header(&headers, "x-should-retry"),
        retry_after: platform::http::retry_after(&headers),
    }
}

fn header<T: std::str::FromStr>(headers: &HeaderMap, name: &str) -> Option<T> {
    let text = headers.get(name).map(HeaderValue::to_str)?.ok()?;
    text.trim().parse().ok()
}

#[derive(Deserialize)]
struct ApiMessage {
    content: Vec<ApiBlock>,
    stop_reason: Option<String>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ApiBlock {
    Text {
        text: String,
    },
    #[serde(other)]
    Other,
}

impl ApiMessage {
    fn answer(self) -> Result<String, Error> {
        let reason = self.stop_reason.as_deref().unwrap_or("no reason");
        if reason != "end_turn" {
            return Err(Error::Stopped(clip(reason, 60)));
        }
        let text = self.content.into_iter().filter_map(|block| match block {
            ApiBlock::Text { text } => Some(text),
            ApiBlock::Other => None,
        });
        Ok(text.collect())
    }
}
