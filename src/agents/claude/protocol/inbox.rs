//! What a session's inbox socket takes.

use std::fs::{self, DirEntry};

use serde_json::{Value, json};

use crate::agents::claude::ConfigDir;
use crate::agents::claude::lenient::read_small;

/// When a message in the inbox reaches the model.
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

/// The line that must come first on Windows, and may elsewhere. Its token is in the registry, in
/// `PID.DIGEST.key`.
pub fn auth_line(config: &ConfigDir, pid: u32) -> Option<String> {
    let prefix = format!("{pid}.");
    let is_its_key = |file: &DirEntry| {
        let name = file.file_name().to_string_lossy().into_owned();
        name.starts_with(&prefix) && name.ends_with(".key")
    };
    let keys = fs::read_dir(config.sessions()).ok()?.flatten();
    // A killed process with the same pid may have left one behind.
    let written = |file: &DirEntry| file.metadata().and_then(|data| data.modified()).ok();
    let newest = keys.filter(is_its_key).max_by_key(written)?;
    let key: Value = read_small(&newest.path()).ok()?.parse().ok()?;
    Some(json!({"type": "auth", "token": key["peerToken"].as_str()?}).to_string())
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn the_auth_line_has_the_token_of_the_process_that_has_the_pid_now() {
        let folder = tempfile::tempdir().unwrap();
        let config = ConfigDir::at(folder.path());
        fs::create_dir(config.sessions()).unwrap();
        for (second, pid, token) in [(1, 41, "stale"), (2, 41, "own"), (3, 412, "other")] {
            let file = config.sessions().join(format!("{pid}.{second:064x}.key"));
            let key = json!({"peerToken": token, "pidDomain": "win32:desk"});
            fs::write(&file, key.to_string()).unwrap();
            let written = SystemTime::UNIX_EPOCH + Duration::from_secs(second);
            let file = File::options().write(true).open(file).unwrap();
            file.set_modified(written).unwrap();
        }
        let line = auth_line(&config, 41).unwrap();
        assert_eq!(line, r#"{"type":"auth","token":"own"}"#);
        assert_eq!(auth_line(&config, 4), None);
    }
}
