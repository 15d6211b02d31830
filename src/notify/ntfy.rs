//! ntfy: notices go to the topic, and its buttons post to `TOPIC-replies`, which we read.

use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::http::{self, Undelivered};
use super::message::{Message, Part};
use super::ticket::Reply;
use crate::model::config::Ntfy;
use crate::model::notice::NoticeKind;

/// ntfy turns a body of over 4,096 bytes into an attachment.
const BODY_BYTES: usize = 4000;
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

pub(super) fn posts(config: &Ntfy, message: &Message) -> Vec<Value> {
    let (priority, tag) = match message.kind {
        NoticeKind::NeedsPerson => (4, "raising_hand"),
        NoticeKind::Error | NoticeKind::Health => (3, "warning"),
        NoticeKind::CostThreshold => (3, "moneybag"),
        NoticeKind::PhaseComplete | NoticeKind::ProjectComplete => (3, "white_check_mark"),
        NoticeKind::Recovery => (2, "arrows_counterclockwise"),
        NoticeKind::DailySummary => (2, "calendar"),
    };
    let post = |part: Part| {
        json!({
            "title": part.title,
            // For an empty message, ntfy would say "triggered".
            "message": if part.body.is_empty() { &part.title } else { &part.body },
            "priority": priority,
            "tags": [tag],
            "click": message.link,
            "actions": actions(config, message, &part),
        })
    };
    // The JSON has a limit of its own, so a character weighs what it does there.
    let weigh = |c: char| c.len_utf8() + usize::from(matches!(c, '"' | '\\' | '\n'));
    let parts = message.parts(BODY_BYTES, weigh);
    parts.into_iter().map(post).collect()
}

/// Every subscriber can read the actions, so the access token is not among them.
fn actions(config: &Ntfy, message: &Message, part: &Part) -> Vec<Value> {
    let mut actions = Vec::new();
    if !part.is_last {
        return actions;
    }
    if let Some(ticket) = &message.ticket {
        let button = |label, reply: String| {
            json!({
                "action": "http",
                "label": label,
                "url": url(config, &reply_topic(config)),
                "method": "POST",
                "body": reply,
                "clear": true,
            })
        };
        // Nobody should approve what they could not read to its end.
        actions.extend(part.is_whole.then(|| button("Approve", ticket.approval())));
        actions.push(button("Deny", ticket.denial()));
    }
    let open = |link| json!({"action": "view", "label": "Open", "url": link});
    actions.extend(message.link.as_ref().map(open));
    actions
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
struct Line {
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
    pub async fn next(&mut self) -> Reply {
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

    fn take_reply(&mut self) -> Option<Reply> {
        while let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
            let line = serde_json::from_slice::<Line>(&self.unread[..end]).ok();
            self.unread.drain(..=end);
            if let Some((id, message)) = line.and_then(|line| Some((line.id, line.message?))) {
                self.since = id;
                if let Some(reply) = Reply::parse(&message) {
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
    use super::*;
    use crate::notify::Key;
    use crate::platform::Home;

    fn config() -> Ntfy {
        Ntfy {
            server: "https://ntfy.example/".into(),
            topic: "night".into(),
            token: Some("tk_secret".into()),
            replies: true,
        }
    }

    fn question(body: &str) -> Vec<Value> {
        let folder = tempfile::tempdir().unwrap();
        let key = Key::load(&Home::at(folder.path())).unwrap();
        let mut message = Message::saying(NoticeKind::NeedsPerson, body);
        message.ticket = Some(key.ticket("shop", 1));
        posts(&config(), &message)
    }

    fn labels(post: &Value) -> Vec<&str> {
        let actions = post["actions"].as_array().unwrap().iter();
        actions.map(|it| it["label"].as_str().unwrap()).collect()
    }

    #[test]
    fn buttons_follow_the_whole_question_and_hold_no_access_token() {
        let posts = question(&"x".repeat(5000));
        assert!(labels(&posts[0]).is_empty());
        assert_eq!(labels(&posts[1]), ["Approve", "Deny"]);
        let url = &posts[1]["actions"][0]["url"];
        assert_eq!(url, "https://ntfy.example/night-replies");
        assert!(!posts[1].to_string().contains("tk_secret"));
    }

    #[test]
    fn a_question_that_was_cut_short_cannot_be_approved() {
        let posts = question(&"x".repeat(50_000));
        assert_eq!(labels(posts.last().unwrap()), ["Deny"]);
    }

    #[test]
    fn noise_on_the_reply_topic_is_passed_over() {
        let mut replies = Replies::new(config());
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
