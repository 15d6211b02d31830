//! This machine's own notifications: the session bus, Notification Center or a toast.

use std::env;
use std::path::Path;
use std::time::Duration;

use notify_rust::{Notification, Timeout};
use serde_json::{Value, json};

use super::http::Undelivered;
use super::message::Message;
use crate::model::notice::NoticeKind;
use crate::model::text::escape_markup;

const BODY_CHARACTERS: usize = 600;
const TIMEOUT: Duration = Duration::from_secs(10);

fn uses_session_bus() -> bool {
    !matches!(env::consts::OS, "macos" | "windows")
}

pub(super) fn is_present() -> bool {
    let has_bus = |folder| Path::new(&folder).join("bus").exists();
    !uses_session_bus()
        || env::var_os("DBUS_SESSION_BUS_ADDRESS").is_some()
        || env::var_os("XDG_RUNTIME_DIR").is_some_and(has_bus)
}

pub(super) fn toast(message: &Message) -> Value {
    let mut body: String = message.body.chars().take(BODY_CHARACTERS).collect();
    if body.len() < message.body.len() {
        body.push('…');
    }
    if let Some(link) = &message.link {
        body = format!("{body}\n{link}");
    }
    json!({
        "title": message.title,
        "body": if uses_session_bus() { escape_markup(&body) } else { body },
        "stays": message.kind == NoticeKind::NeedsPerson,
    })
}

pub(super) async fn show(toast: &Value) -> Result<(), Undelivered> {
    if !is_present() {
        return Err(Undelivered::Refused("there is no desktop session".into()));
    }
    let mut notification = Notification::new();
    notification
        .appname("claude-watchdog")
        .summary(toast["title"].as_str().unwrap_or_default())
        .body(toast["body"].as_str().unwrap_or_default());
    if toast["stays"] == true {
        notification.timeout(Timeout::Never);
    }
    let showing = tokio::task::spawn_blocking(move || match notification.show() {
        Ok(_) => Ok(()),
        Err(error) => Err(Undelivered::for_now(error)),
    });
    match tokio::time::timeout(TIMEOUT, showing).await {
        Ok(shown) => shown.map_err(Undelivered::for_now)?,
        // The call cannot be cancelled, so another try would only strand another thread.
        Err(_) => Err(Undelivered::Refused("the desktop did not answer".into())),
    }
}

pub(super) async fn check() -> Result<(), Undelivered> {
    show(&json!({"title": "claude-watchdog", "body": "Notifications reach this desktop."})).await
}
