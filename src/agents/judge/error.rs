//! Why no answer came, and whether asking again may help.

use std::io;
use std::time::Duration;

use crate::agents::claude::status_may_pass;
use crate::model::Refusal;
use crate::model::judge::NoJudge;
use crate::platform::http;

/// Why the judge gave no answer.
#[derive(Debug, thiserror::Error)]
#[error("{}", self.refusal())]
pub enum Error {
    NoKey,
    Status {
        status: u16,
        message: String,
        /// The `x-should-retry` header.
        should_retry: Option<bool>,
        retry_after: Option<Duration>,
    },
    AccountCapped,
    Transport(String),
    BadRequest(String),
    TimedOut(Duration),
    Stopped(String),
    Unreadable(String),
    NoClaude(io::Error),
    NoFile(io::Error),
    NoAccount(String),
    Claude(String),
    Codex(String),
}

impl Error {
    pub fn refusal(&self) -> Refusal {
        let because = Refusal::unavailable;
        match self {
            Self::NoKey => because("api.via is \"api\", but there is no key".into())
                .hint("run `claude-watchdog key set` or set WATCHDOG_API_KEY"),
            Self::Status {
                status, message, ..
            } => {
                let refusal = because(format!("the API answered {status}: {message}"));
                match status {
                    401 => {
                        refusal.hint("run `claude-watchdog key set`, or correct WATCHDOG_API_KEY")
                    }
                    402 => refusal.hint("check the account's billing"),
                    404 => refusal.hint("check api.model and api.baseUrl"),
                    _ => refusal,
                }
            }
            Self::AccountCapped => because("the API account is at its spend limit".into())
                .hint("raise it in the Claude Console, or with your contract"),
            Self::Transport(cause) => because(format!("the API could not be reached ({cause})"))
                .hint("check the network and api.baseUrl"),
            Self::BadRequest(cause) => because(format!("no request could be made ({cause})"))
                .hint("check the key and api.baseUrl"),
            Self::TimedOut(limit) => because(format!("no answer came within {limit:?}")),
            Self::Stopped(reason) => because(format!("the answer ended with {reason}")),
            Self::Unreadable(cause) => because(format!("the answer could not be read: {cause}")),
            Self::NoClaude(cause) => because(format!("`claude` could not be run ({cause})"))
                .hint("put it on the PATH or set WATCHDOG_CLAUDE_BIN"),
            Self::NoFile(cause) => {
                because(format!("a temporary file could not be written ({cause})"))
                    .hint("check the free space, and the rights to TMPDIR and WATCHDOG_HOME")
            }
            Self::NoAccount(cause) => {
                because(format!("the session's account cannot be used: {cause}"))
            }
            Self::Claude(cause) => because(format!("`claude -p` failed: {cause}")),
            Self::Codex(cause) => because(format!("Codex failed: {cause}")),
        }
    }

    pub fn may_pass(&self) -> bool {
        match self {
            Self::Status {
                status,
                should_retry,
                ..
            } => should_retry.unwrap_or(status_may_pass(*status)),
            other => matches!(other, Self::Transport(_)),
        }
    }

    /// How long the API asked to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Status { retry_after, .. } => *retry_after,
            _ => None,
        }
    }
}

impl From<Error> for NoJudge {
    fn from(error: Error) -> Self {
        Self::Unusable(error.to_string())
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let is_unsent = error.is_builder();
        let cause = http::cause(error);
        if is_unsent {
            Self::BadRequest(cause)
        } else {
            Self::Transport(cause)
        }
    }
}
