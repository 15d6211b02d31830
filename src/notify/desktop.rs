//! This machine's own notifications: the session bus, Notification Center or a toast.

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use notify_rust::{Notification, Timeout};
use serde_json::{Value, json};

use super::http::Undelivered;
use super::message::Message;
use crate::model::notice::NoticeKind;
use crate::model::text::escape_markup;

const BODY_CHARACTERS: usize = 600;
const TIMEOUT: Duration = Duration::from_secs(10);
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

fn uses_session_bus() -> bool {
    !matches!(env::consts::OS, "macos" | "windows")
}

pub(super) fn is_present() -> bool {
    let has_bus = |folder| Path::new(&folder).join("bus").exists();
    !uses_session_bus()
        || env::var_os("DBUS_SESSION_BUS_ADDRESS").is_some()
        || env::var_os("XDG_RUNTIME_DIR").is_some_and(has_bus)
}

/// Whether anything there shows notifications. A login over SSH has a session bus too. It blocks.
pub(super) fn answers() -> bool {
    let (answer, answered) = mpsc::channel();
    thread::spawn(move || answer.send(has_server()));
    answered.recv_timeout(PROBE_TIMEOUT).unwrap_or(false)
}

#[cfg(all(unix, not(target_os = "macos")))]
fn has_server() -> bool {
    notify_rust::get_server_information().is_ok()
}

#[cfg(not(all(unix, not(target_os = "macos"))))]
fn has_server() -> bool {
    true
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
