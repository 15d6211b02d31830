//! Reaching a person, and taking their answer back to the session.

mod answers;
mod channels;
mod desktop;
mod health;
mod ntfy;

use claude_watchdog::model::Event;
use claude_watchdog::model::project::notice::{Notice, NoticeKind};

use crate::support::http::Server;

fn notice(kind: NoticeKind, title: &str) -> Event {
    Event::Notified(Notice::new(kind, title, "Details"))
}

/// The first line of each message that a Slack double was sent.
fn headlines(slack: &Server) -> Vec<String> {
    let texts = slack
        .requests()
        .into_iter()
        .map(|request| request.json()["text"].clone());
    texts
        .filter_map(|text| Some(text.as_str()?.lines().next()?.to_owned()))
        .collect()
}
