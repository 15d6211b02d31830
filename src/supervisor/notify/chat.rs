//! Slack's and Discord's incoming webhooks.

use reqwest::StatusCode;
use serde_json::{Value, json};

use super::http::{self, Undelivered};
use super::message::{OutgoingNotice, Part, Room};
use crate::model::config::Webhook;
use crate::model::text::{self, escape_markup};

/// Each service's limit, less room for an escaped title and a link.
const SLACK_ROOM: Room = Room::even(4, 38_000);
const DISCORD_ROOM: Room = Room::even(4, 1_370);
/// The error for a post to a forum or media channel that names no thread.
const DISCORD_NEEDS_THREAD: u32 = 220_001;
const DISCORD_THREAD_NAME: usize = 100;
const DISCORD_SUPPRESS_EMBEDS: u32 = 1 << 2;

pub(super) fn slack(message: &OutgoingNotice) -> Vec<Value> {
    let weigh = |c| if matches!(c, '&' | '<' | '>') { 5 } else { 1 };
    let post = |part: Part| {
        let text = format!("{}\n{}{}", part.title, part.body, link(message, &part));
        json!({
            "text": escape_markup(&text),
            "mrkdwn": false,
            "unfurl_links": false,
            "unfurl_media": false,
        })
    };
    let parts = message.parts(SLACK_ROOM, weigh);
    parts.into_iter().map(post).collect()
}

pub(super) fn discord(message: &OutgoingNotice) -> Vec<Value> {
    let weigh = |c: char| c.len_utf16() + usize::from(c.is_ascii_punctuation());
    let post = |part: Part| {
        let [title, body] = [&part.title, &part.body].map(|words| text::escape_markdown(words));
        json!({
            "content": format!("**{title}**\n{body}{}", link(message, &part)),
            "allowed_mentions": {"parse": []},
            "flags": DISCORD_SUPPRESS_EMBEDS,
            "thread_name": thread_name(&part.title),
        })
    };
    let parts = message.parts(DISCORD_ROOM, weigh);
    parts.into_iter().map(post).collect()
}

fn thread_name(title: &str) -> String {
    let mut length = 0;
    let fits = |c: &char| {
        length += c.len_utf16();
        length <= DISCORD_THREAD_NAME
    };
    title.chars().take_while(fits).collect()
}

fn link(message: &OutgoingNotice, part: &Part) -> String {
    match &message.link {
        Some(link) if part.is_last => format!("\n{link}"),
        _ => String::new(),
    }
}

pub(super) async fn post_to_slack(hook: &Webhook, post: &Value) -> Result<(), Undelivered> {
    http::send(http::client()?.post(&hook.url).json(post)).await
}

/// A forum channel requires a thread's name, and any other refuses one. Only a post shows which
/// kind a webhook has.
pub(super) async fn post_to_discord(hook: &Webhook, post: &Value) -> Result<(), Undelivered> {
    let client = http::client()?;
    // Without `wait`, a message that Discord loses is no error.
    let request = |post| client.post(&hook.url).query(&[("wait", "true")]).json(post);
    let mut plain = post.as_object().cloned().unwrap_or_default();
    plain.remove("thread_name");
    let plain = Value::Object(plain);
    let response = http::ask(request(&plain)).await?;
    if response.status() != StatusCode::BAD_REQUEST {
        return http::accepted(response).map(drop);
    }
    let refusal: Value = response.json().await.unwrap_or_default();
    if refusal["code"] == DISCORD_NEEDS_THREAD {
        return http::send(request(post)).await;
    }
    let reason = text::clip(refusal["message"].as_str().unwrap_or("no reason"), 200);
    Err(Undelivered::Refused(format!(
        "the server answered 400: {reason}"
    )))
}

/// A live webhook refuses an empty message with 400; a dead one gives 403, 404 or 410.
pub(super) async fn check_slack(hook: &Webhook) -> Result<(), Undelivered> {
    let response = http::ask(http::client()?.post(&hook.url).json(&json!({}))).await?;
    match response.status() {
        StatusCode::BAD_REQUEST => Ok(()),
        _ => http::accepted(response).map(drop),
    }
}

pub(super) async fn check_discord(hook: &Webhook) -> Result<(), Undelivered> {
    http::send(http::client()?.get(&hook.url)).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::project::notice::{Notice, NoticeKind};

    #[test]
    fn slack_gets_no_mention_or_link() {
        let message = OutgoingNotice::saying(NoticeKind::Error, "<!channel> <https://x|y> & co");
        let post = &slack(&message)[0];
        let text = "shop: Title\n&lt;!channel&gt; &lt;https://x|y&gt; &amp; co";
        assert_eq!(post["text"], text);
        assert_eq!(post["mrkdwn"], false);
    }

    #[test]
    fn discord_gets_no_mention_or_markdown() {
        let message = OutgoingNotice::saying(NoticeKind::Error, "@everyone [a](http://x) `b`");
        let post = &discord(&message)[0];
        let body = post["content"].as_str().unwrap().lines().last().unwrap();
        assert_eq!(body, r"\@everyone \[a\](http\://x) \`b\`");
        assert_eq!(post["allowed_mentions"], json!({"parse": []}));
    }

    #[test]
    fn the_worst_text_fits_discord() {
        for filler in ["*", "😀", "a"] {
            let long = filler.repeat(9000);
            let link = format!("https://h/{}", "a".repeat(390));
            let notice = Notice::new(NoticeKind::NeedsPerson, &long, &long).with_link(Some(link));
            for post in discord(&OutgoingNotice::new(None, &notice, None)) {
                assert!(post["content"].as_str().unwrap().encode_utf16().count() <= 2000);
            }
        }
    }
}
