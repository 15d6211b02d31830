//! The message that a session's inbox socket takes.

use serde_json::json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// Waits for the turn's next pause.
    Queued,
    /// Aborts the request in flight. It also dismisses an open permission dialog.
    Now,
}

/// One line, without its newline. Claude Code drops it if the session has since been cleared.
pub fn line(session_id: &str, text: &str, priority: Priority) -> String {
    let mut message = json!({
        "type": "user",
        "from": "watchdog",
        "session_id": session_id,
        "message": {"role": "user", "content": text},
    });
    if priority == Priority::Now {
        message["priority"] = "now".into();
    }
    message.to_string()
}
