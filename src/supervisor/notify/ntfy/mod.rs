//! ntfy: notices go to the topic, and its buttons post to `TOPIC-replies`, which we read.

mod posts;

use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{sleep, timeout};

pub(super) use self::posts::{posts, withdraw_approval};
use super::http::{self, Undelivered};
use super::tokens::ButtonPress;
use crate::model::config::Ntfy;

const LONGEST_TOPIC: usize = 64;
const LONGEST_LINE: usize = 64 * 1024;
/// The server sends a keepalive every 45 s.
const SILENCE: Duration = Duration::from_secs(100);
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

fn url(config: &Ntfy, path: &str) -> String {
    format!("{}/{path}", config.server.trim_end_matches('/'))
}

fn reply_topic(config: &Ntfy) -> String {
    const SUFFIX: &str = "-replies";
    let stem = config.topic.chars().take(LONGEST_TOPIC - SUFFIX.len());
    stem.chain(SUFFIX.chars()).collect()
}

fn request(config: &Ntfy, method: Method, path: &str) -> Result<RequestBuilder, Undelivered> {
    let request = http::client()?.request(method, url(config, path));
    Ok(match &config.token {
        Some(token) => request.bearer_auth(token),
        None => request,
    })
}

pub(super) async fn publish(config: &Ntfy, post: &Value) -> Result<(), Undelivered> {
    // Added only now, so that a waiting post follows a topic that was changed or corrected.
    let mut post = post.clone();
    post["topic"] = config.topic.as_str().into();
    http::send(request(config, Method::POST, "")?.json(&post)).await
}

pub(super) async fn check(config: &Ntfy) -> Result<(), Undelivered> {
    let replies = config.replies.then(|| reply_topic(config));
    for topic in replies.iter().chain([&config.topic]) {
        http::send(request(config, Method::GET, &format!("{topic}/auth"))?).await?;
    }
    Ok(())
}

/// A subscription to the reply topic that outlasts any outage.
pub struct Replies {
    config: Ntfy,
    /// The last message read. It starts at `all`, for answers given while we were down.
    since: String,
    stream: Option<Response>,
    unread: Vec<u8>,
}

#[derive(Deserialize)]
struct NtfyEvent {
    id: String,
    /// Only a message has one; the other lines keep the connection alive.
    message: Option<String>,
}

impl Replies {
    pub fn new(config: Ntfy) -> Self {
        Self {
            config,
            since: "all".into(),
            stream: None,
            unread: Vec::new(),
        }
    }

    /// The next post that has the form of a reply.
    pub async fn next(&mut self) -> ButtonPress {
        let mut wait = FIRST_WAIT;
        loop {
            if let Some(reply) = self.take_reply() {
                return reply;
            }
            let read = timeout(SILENCE, self.read()).await;
            let Err(error) = read.unwrap_or_else(|late| Err(Undelivered::for_now(late))) else {
                continue;
            };
            if wait == FIRST_WAIT {
                tracing::warn!("cannot read replies from ntfy, and will keep trying: {error}");
            }
            self.stream = None;
            self.unread.clear();
            sleep(wait).await;
            wait = LONGEST_WAIT.min(wait * 2);
        }
    }

    fn take_reply(&mut self) -> Option<ButtonPress> {
        while let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
            let line = serde_json::from_slice::<NtfyEvent>(&self.unread[..end]).ok();
            self.unread.drain(..=end);
            if let Some((id, message)) = line.and_then(|line| Some((line.id, line.message?))) {
                self.since = id;
                if let Some(reply) = ButtonPress::parse(&message) {
                    return Some(reply);
                }
            }
        }
        None
    }

    async fn read(&mut self) -> Result<(), Undelivered> {
        let Some(stream) = &mut self.stream else {
            let path = format!("{}/json", reply_topic(&self.config));
            let request = request(&self.config, Method::GET, &path)?;
            let response = request.query(&[("since", &self.since)]).send().await?;
            self.stream = Some(http::accepted(response)?);
            return Ok(());
        };
        if self.unread.len() > LONGEST_LINE {
            return Err(Undelivered::for_now("the server sent an endless line"));
        }
        let closed = || Undelivered::for_now("the server closed the connection");
        let chunk = stream.chunk().await?.ok_or_else(closed)?;
        self.unread.extend(chunk);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn noise_on_the_reply_topic_is_passed_over() {
        let mut replies = Replies::new(Ntfy::default());
        let reply = json!({"id": "c", "message": format!("{} shop", "0".repeat(64))});
        let noise = r#"{"id":"a","event":"open"}
            not json
            {"id":"b","message":"approve"}"#;
        replies.unread = format!("{noise}\n{reply}").into();
        assert!(replies.take_reply().is_none());
        assert_eq!(replies.since, "b");
        replies.unread.push(b'\n');
        assert_eq!(replies.take_reply().unwrap().project, "shop");
    }
}
