//! Requests to services whose addresses are secrets.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, RequestBuilder, Response, StatusCode};

use crate::platform::http as platform;
use crate::platform::http::{built_once, cause, retry_after};

const TIMEOUT: Duration = Duration::from_secs(15);

/// Why something did not arrive. It never holds the address.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Undelivered {
    /// Worth another try, no sooner than `wait`.
    #[error("{cause}")]
    ForNow { cause: String, wait: Duration },
    #[error("{0}")]
    Refused(String),
}

impl Undelivered {
    pub(super) fn for_now(cause: impl ToString) -> Self {
        Self::ForNow {
            cause: cause.to_string(),
            wait: Duration::ZERO,
        }
    }
}

impl From<reqwest::Error> for Undelivered {
    fn from(error: reqwest::Error) -> Self {
        if error.is_builder() {
            Self::Refused(cause(error))
        } else {
            Self::for_now(cause(error))
        }
    }
}

pub(super) fn client() -> Result<&'static Client, Undelivered> {
    static CLIENT: OnceLock<Client> = OnceLock::new();
    // Any other redirect turns a POST into a GET, whose success would pass for a delivery.
    let keep_method = |attempt: Attempt| match attempt.status() {
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => {
            Policy::default().redirect(attempt)
        }
        _ => attempt.stop(),
    };
    let builder = || platform::client().redirect(Policy::custom(keep_method));
    Ok(built_once(&CLIENT, builder)?)
}

/// The answer, whatever its status, if one comes in time.
pub(super) async fn ask(request: RequestBuilder) -> Result<Response, Undelivered> {
    Ok(request.timeout(TIMEOUT).send().await?)
}

pub(super) async fn send(request: RequestBuilder) -> Result<(), Undelivered> {
    accepted(ask(request).await?).map(drop)
}

pub(super) fn accepted(response: Response) -> Result<Response, Undelivered> {
    let status = response.status();
    let cause = format!("the server answered {status}");
    let is_passing = status.is_server_error()
        || [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS].contains(&status);
    if status.is_success() {
        Ok(response)
    } else if status.is_redirection() {
        let remedy = "give the address that it redirects to";
        Err(Undelivered::Refused(format!("{cause}; {remedy}")))
    } else if is_passing {
        let wait = retry_after(response.headers()).unwrap_or_default();
        Err(Undelivered::ForNow { cause, wait })
    } else {
        Err(Undelivered::Refused(cause))
    }
}

/// Tells a dead-man service that we are alive.
pub async fn ping(url: &str) -> Result<(), Undelivered> {
    // It has a client of its own, because a GET may follow any redirect.
    static CLIENT: OnceLock<Client> = OnceLock::new();
    send(built_once(&CLIENT, platform::client)?.get(url)).await
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(status: u16, retry_after: &str) -> Result<(), Undelivered> {
        let response = http::Response::builder().status(status);
        let response = response
            .header("retry-after", retry_after)
            .body("")
            .unwrap();
        accepted(response.into()).map(drop)
    }

    #[test]
    fn only_what_may_heal_is_tried_again() {
        let wait = |status, header| match verdict(status, header) {
            Err(Undelivered::ForNow { wait, .. }) => Some(wait.as_millis()),
            _ => None,
        };
        assert_eq!(verdict(204, ""), Ok(()));
        assert_eq!(wait(429, "1.5"), Some(1500));
        assert_eq!(wait(503, "-1"), Some(0));
        assert!(matches!(verdict(404, ""), Err(Undelivered::Refused(_))));
    }
}
