//! How commands and hooks reach the supervisor: one JSON message a line, over a local socket.

pub(crate) mod build;
mod client;
mod launch;
mod lock;
pub mod protocol;
mod server;
#[cfg(test)]
mod tests;

use std::io;
use std::path::PathBuf;

pub use self::client::Client;
pub(crate) use self::client::ping;
pub(crate) use self::launch::{ensure_running, last_error};
pub use self::lock::LockRole;
pub(crate) use self::lock::{RoleLock, is_on_its_way, supervisor};
pub(super) use self::server::{Connection, Server};

const SOCKET: &str = "supervisor.sock";

/// Why the supervisor could not be reached or started.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the supervisor is not running; start it with `claude-watchdog start`")]
    NotRunning,
    #[error(
        "a supervisor is already running{}; see `claude-watchdog status`, \
         or end it with `claude-watchdog stop`",
        pid.map(|pid| format!(" (pid {pid})")).unwrap_or_default()
    )]
    AlreadyRunning { pid: Option<u32> },
    #[error("the supervisor did not start: {reason}; its output is in {}", output.display())]
    DidNotStart { reason: String, output: PathBuf },
    #[error("the supervisor did not answer in time; `claude-watchdog doctor` may show why")]
    TimedOut,
    #[error("the connection closed early; see `claude-watchdog status`")]
    HungUp,
    #[error("a message is over the limit of {} MB; put long text in a file and name that", protocol::MAX_BYTES >> 20)]
    TooLong,
    #[error(
        "a message was not understood ({0}); if the program was upgraded, \
         run `claude-watchdog stop` and start it again"
    )]
    Malformed(serde_json::Error),
    #[error("cannot use {}: {cause}; check WATCHDOG_HOME and its permissions", path.display())]
    Unusable { path: PathBuf, cause: io::Error },
    #[error("the connection failed: {0}; `claude-watchdog doctor` may show why")]
    Io(io::Error),
}

impl Error {
    fn unusable(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Unusable {
            path: path.into(),
            cause,
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::TimedOut => Self::TimedOut,
            io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => Self::HungUp,
            _ => Self::Io(error),
        }
    }
}
