//! Requests to services whose addresses are secrets.

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::RETRY_AFTER;
use reqwest::{Client, RequestBuilder, Response, StatusCode};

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
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        let root = causes.last().unwrap_or(&error).to_string();
        if error.is_builder() {
            Self::Refused(root)
        } else {
            Self::for_now(root)
        }
    }
}

pub(super) fn client() -> Result<&'static Client, Undelivered> {
    static CLIENT: OnceLock<Client> = OnceLock::new();
    if let Some(client) = CLIENT.get() {
        return Ok(client);
    }
    let client = crate::platform::http::client().build()?;
    Ok(CLIENT.get_or_init(|| client))
}

/// The status of an answer that comes in time.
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
    } else if is_passing {
        let wait = retry_after(&response).unwrap_or_default();
        Err(Undelivered::ForNow { cause, wait })
    } else {
        Err(Undelivered::Refused(cause))
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    Duration::try_from_secs_f64(seconds.parse().ok()?).ok()
}

/// Tells a dead-man service that we are alive.
pub async fn ping(url: &str) -> Result<(), Undelivered> {
    send(client()?.get(url)).await
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(status: u16, retry_after: &str) -> Result<(), Undelivered> {
        let response = http::Response::builder().status(status);
        let response = response.header(RETRY_AFTER, retry_after).body("").unwrap();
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
