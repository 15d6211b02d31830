//! Why no answer came, and whether asking again may help.

use std::io;
use std::time::Duration;

use crate::model::judge::NoJudge;
use crate::platform::http;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "api.via is \"api\", but there is no key; run `claude-watchdog key set` or set WATCHDOG_API_KEY"
    )]
    NoKey,
    #[error("the API answered {status}: {message}{}", remedy(*status))]
    Status {
        status: u16,
        message: String,
        /// The `x-should-retry` header.
        should_retry: Option<bool>,
        retry_after: Option<Duration>,
    },
    #[error(
        "the API account is at its spend limit; raise it in the Claude Console, or with your contract"
    )]
    AccountCapped,
    #[error("the API could not be reached ({0}); check the network and api.baseUrl")]
    Transport(String),
    #[error("no request could be made ({0}); check the key and api.baseUrl")]
    BadRequest(String),
    #[error("no answer came within {0:?}")]
    TimedOut(Duration),
    #[error("the answer ended with {0}")]
    Stopped(String),
    #[error("the answer could not be read: {0}")]
    Unreadable(String),
    #[error("`claude` could not be run ({0}); put it on the PATH or set WATCHDOG_CLAUDE_BIN")]
    NoClaude(io::Error),
    #[error("the session's account cannot be used: {0}")]
    NoAccount(String),
    #[error("`claude -p` failed: {0}")]
    Claude(String),
}

impl Error {
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Status {
                status,
                should_retry,
                ..
            } => should_retry.unwrap_or(matches!(status, 408 | 409 | 429 | 500..)),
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
        let is_ours = error.is_builder();
        let cause = http::cause(error);
        if is_ours {
            Self::BadRequest(cause)
        } else {
            Self::Transport(cause)
        }
    }
}

fn remedy(status: u16) -> &'static str {
    match status {
        401 => "; run `claude-watchdog key set`, or correct WATCHDOG_API_KEY",
        402 => "; check the account's billing",
        404 => "; check api.model and api.baseUrl",
        _ => "",
    }
}
