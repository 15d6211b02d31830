//! This machine's own notifications: the session bus, Notification Center or a toast.

mod lane;
#[cfg(not(target_os = "macos"))]
mod library;
#[cfg(any(target_os = "macos", all(unix, test)))]
mod osascript;

use std::path::Path;
use std::sync::{LazyLock, mpsc};
use std::time::Duration;
use std::{env, io, thread};

use serde::Deserialize;
use serde_json::{Value, json};

use self::lane::DesktopThread;
#[cfg(not(target_os = "macos"))]
use self::library as system;
#[cfg(target_os = "macos")]
use self::osascript as system;
use super::http::Undelivered;
use super::message::OutgoingNotice;
use crate::model::project::notice::NoticeKind;
use crate::model::text::escape_markup;

const SWITCH: &str = "WATCHDOG_NO_DESKTOP";
const BODY_CHARACTERS: usize = 600;
const TIMEOUT: Duration = Duration::from_secs(10);
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Toast {
    title: String,
    body: String,
    /// It is not to go before the person has seen it. macOS leaves that to their settings.
    #[cfg(not(target_os = "macos"))]
    stays: bool,
}

fn uses_session_bus() -> bool {
    !matches!(env::consts::OS, "macos" | "windows")
}

/// Why nothing can be shown, if that is known without trying.
fn absence() -> Option<String> {
    if env::var_os(SWITCH).is_some_and(|value| !value.is_empty()) {
        return Some(format!("{SWITCH} is set"));
    }
    let has_bus = |folder| Path::new(&folder).join("bus").exists();
    let has_session = !uses_session_bus()
        || env::var_os("DBUS_SESSION_BUS_ADDRESS").is_some()
        || env::var_os("XDG_RUNTIME_DIR").is_some_and(has_bus);
    (!has_session).then(|| "there is no desktop session".into())
}

pub(super) fn is_present() -> bool {
    absence().is_none()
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

pub(super) fn toast(message: &OutgoingNotice) -> Value {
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
    static THREAD: LazyLock<io::Result<DesktopThread>> =
        LazyLock::new(|| DesktopThread::start(system::shower));
    if let Some(why) = absence() {
        return Err(Undelivered::Refused(why));
    }
    let refused = |error: &dyn ToString| Undelivered::Refused(error.to_string());
    let toast = Toast::deserialize(toast).map_err(|error| refused(&error))?;
    let lane = THREAD.as_ref().map_err(|error| refused(error))?;
    lane.show(toast, TIMEOUT).await
}

pub(super) async fn check() -> Result<(), Undelivered> {
    show(&json!({"title": "claude-watchdog", "body": "Notifications reach this desktop."})).await
}
