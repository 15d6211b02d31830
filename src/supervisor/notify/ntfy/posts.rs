//! A message as posts that reach a phone whole.
//!
//! Invariant: Approve follows only a question of which every character was sent. ntfy's server
//! pushes a post through Firebase in at most 4,000 bytes of JSON, which hold every field once for
//! Android and once for iOS. Past that it cuts the text, and keeps the buttons.

use serde_json::{Value, json};

use super::{LONGEST_TOPIC, reply_topic, url};
use crate::model::config::Ntfy;
use crate::model::project::notice::NoticeKind;
use crate::supervisor::notify::message::{OutgoingNotice, Part, Room};

const PUSH_BYTES: usize = 4000;
/// The push's keys, ids, time and tag, and the topic three times.
const FRAME_BYTES: usize = 650 + 3 * LONGEST_TOPIC;
/// iOS also gets the first 100 bytes of the text by themselves.
const PREVIEW_BYTES: usize = 100 * ESCAPE_BYTES;
/// The server adds an id and defaults to each action.
const ACTION_BYTES: usize = 40;
/// The server writes each of these as `\u00XX`.
const ESCAPED: [char; 3] = ['<', '>', '&'];
const ESCAPE_BYTES: usize = 6;
/// A last part with less room than this is not worth its link or buttons.
const LEAST_ROOM: usize = 200;
const MOST_PARTS: usize = 8;
const APPROVE: &str = "Approve";

pub fn posts(config: &Ntfy, message: &OutgoingNotice) -> Vec<Value> {
    let (priority, tag) = match message.kind {
        NoticeKind::NeedsPerson => (4, "raising_hand"),
        NoticeKind::Error | NoticeKind::Health => (3, "warning"),
        NoticeKind::CostThreshold => (3, "moneybag"),
        NoticeKind::PhaseComplete | NoticeKind::ProjectComplete => (3, "white_check_mark"),
        NoticeKind::Recovery => (2, "arrows_counterclockwise"),
        NoticeKind::DailySummary => (2, "calendar"),
    };
    let mut message = message.clone();
    // For an empty message, ntfy would say "triggered".
    if message.body.is_empty() {
        message.body.clone_from(&message.title);
    }
    if room(config, &message).last < LEAST_ROOM {
        message.link = None;
    }
    if room(config, &message).last < LEAST_ROOM {
        message.tokens = None;
    }
    let post = |part: Part| {
        let mut post = json!({
            "title": part.title,
            "message": part.body,
            "priority": priority,
            "tags": [tag],
            "click": message.link,
            "actions": if part.is_last { actions(config, &message) } else { Vec::new() },
        });
        if !part.is_whole {
            withdraw_approval(&mut post);
        }
        post
    };
    let parts = message.parts(room(config, &message), weigh);
    parts.into_iter().map(post).collect()
}

pub fn withdraw_approval(post: &mut Value) {
    if let Some(Value::Array(actions)) = post.get_mut("actions") {
        actions.retain(|action| action["label"] != APPROVE);
    }
}

/// Every subscriber can read the actions, so the access token is not among them.
fn actions(config: &Ntfy, message: &OutgoingNotice) -> Vec<Value> {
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
    let buttons = message.tokens.iter().flat_map(|tokens| {
        [
            button(APPROVE, tokens.approval()),
            button("Deny", tokens.denial()),
        ]
    });
    let open = |link| json!({"action": "view", "label": "Open", "url": link});
    buttons.chain(message.link.as_ref().map(open)).collect()
}

/// What is left of a push for one copy of the text.
fn room(config: &Ntfy, message: &OutgoingNotice) -> Room {
    let title = weight(&message.title) + " (8/8)".len();
    let link = weight(message.link.as_deref().unwrap_or_default());
    let taken = FRAME_BYTES + PREVIEW_BYTES + 3 * title + 2 * link;
    let each = PUSH_BYTES.saturating_sub(taken) / 2;
    // The actions are JSON within a JSON string, so their escapes are escaped again.
    let action_weight = |action: &Value| {
        let json = action.to_string();
        weight(&json) + json.matches(ESCAPED).count() + ACTION_BYTES
    };
    let buttons = actions(config, message).iter().map(action_weight).sum();
    Room {
        parts: MOST_PARTS,
        each,
        last: each.saturating_sub(buttons),
    }
}

fn weigh(c: char) -> usize {
    match c {
        _ if ESCAPED.contains(&c) => ESCAPE_BYTES,
        '"' | '\\' | '\n' => 2,
        _ => c.len_utf8(),
    }
}

fn weight(text: &str) -> usize {
    text.chars().map(weigh).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::project::notice::Notice;
    use crate::platform::Home;
    use crate::supervisor::notify::TokenKey;

    fn config() -> Ntfy {
        Ntfy {
            server: "https://ntfy.example/".into(),
            topic: "night".into(),
            token: Some("tk_secret".into()),
            replies: true,
        }
    }

    fn asking(project: &str, notice: &Notice) -> OutgoingNotice {
        let folder = tempfile::tempdir().unwrap();
        let key = TokenKey::load(&Home::at(folder.path())).unwrap();
        OutgoingNotice::new(Some(project), notice, Some(key.tokens(project, 1)))
    }

    fn question(body: &str) -> Vec<Value> {
        let notice = Notice::new(NoticeKind::NeedsPerson, "Bash needs permission", body);
        posts(&config(), &asking("shop", &notice))
    }

    /// JSON as Go writes it.
    fn marshal(value: &Value) -> String {
        let escape = |text: String, c| text.replace(c, &format!("\\u{:04x}", c as u32));
        ['<', '>', '&'].into_iter().fold(value.to_string(), escape)
    }

    /// The size of the message that ntfy's server hands to Firebase for this post.
    fn pushed_bytes(post: &Value) -> usize {
        let topic = "t".repeat(LONGEST_TOPIC);
        let text = post["message"].as_str().unwrap();
        let mut actions = post["actions"].clone();
        for action in actions.as_array_mut().unwrap() {
            action["id"] = "0123456789".into();
            action["clear"] = false.into();
        }
        let data = json!({
            "id": "0123456789ab", "sequence_id": "0123456789ab", "time": "1798199403",
            "event": "message", "topic": topic, "priority": "4", "tags": post["tags"][0],
            "click": post["click"].as_str().unwrap_or_default(), "icon": "",
            "title": post["title"], "message": text, "content_type": "", "encoding": "",
            "actions": marshal(&actions),
        });
        let preview = format!(
            "{}...",
            &text[..text.ceil_char_boundary(text.len().min(97))]
        );
        let mut payload = data.clone();
        payload["aps"] =
            json!({"alert": {"title": post["title"], "body": preview}, "mutable-content": 1});
        let android = json!({"priority": "high"});
        let push =
            json!({"topic": topic, "data": data, "android": android, "apns": {"payload": payload}});
        marshal(&push).len()
    }

    fn labels(post: &Value) -> Vec<&str> {
        let actions = post["actions"].as_array().unwrap().iter();
        actions
            .map(|action| action["label"].as_str().unwrap())
            .collect()
    }

    #[test]
    fn buttons_follow_the_whole_question_and_hold_no_access_token() {
        let posts = question(&"x".repeat(1500));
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
    fn approve_follows_only_text_that_the_push_carries_whole() {
        for filler in ["x", "&", "\"", "語", "a && b\nc"] {
            for length in (1..=600).step_by(7).chain([1000, 2000, 3900]) {
                let body = filler.repeat(length);
                let posts = question(&body);
                let longest = posts.iter().map(pushed_bytes).max().unwrap();
                assert!(longest <= PUSH_BYTES, "{length} of {filler}: {longest}");
                let shown =
                    String::from_iter(posts.iter().flat_map(|post| post["message"].as_str()));
                let can_approve = labels(posts.last().unwrap()).contains(&APPROVE);
                assert_eq!(can_approve, shown == body, "{length} of {filler}");
                assert!(can_approve || weight(&body) > 8000, "{length} of {filler}");
            }
        }
    }

    #[test]
    fn the_heaviest_title_link_and_server_still_fit_the_push() {
        let heavy = "&".repeat(9000);
        let mut far = config();
        far.server += &"a".repeat(900);
        for (config, title, link) in [
            (config(), "Title", 20),
            (config(), "Title", 380),
            (config(), &*heavy, 380),
            (far, "Title", 0),
        ] {
            let link = format!("https://h/?{}", "&".repeat(link));
            for (kind, body) in [
                (NoticeKind::NeedsPerson, &*heavy),
                (NoticeKind::Recovery, ""),
            ] {
                let notice = Notice::new(kind, title, body).with_link(Some(link.clone()));
                for post in posts(&config, &asking("shop", &notice)) {
                    assert!(pushed_bytes(&post) <= PUSH_BYTES, "{post}");
                }
            }
        }
    }
}
