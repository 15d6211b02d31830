//! HTTP clients that trust the system's certificates and follow its proxy settings.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};

const USER_AGENT: &str = concat!("claude-watchdog/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The caller sets the timeout for a whole request.
pub fn client() -> reqwest::ClientBuilder {
    install_tls();
    reqwest::Client::builder()
        .user_agent(USER_AGENT)
        .connect_timeout(CONNECT_TIMEOUT)
}

/// The client that is `kept`. It is built once, since that reads every certificate on the machine.
pub fn built_once(
    kept: &OnceLock<reqwest::Client>,
    builder: impl FnOnce() -> reqwest::ClientBuilder,
) -> reqwest::Result<&reqwest::Client> {
    if let Some(client) = kept.get() {
        return Ok(client);
    }
    let client = builder().build()?;
    Ok(kept.get_or_init(|| client))
}

/// Chooses rustls's cryptography, which a client needs first.
#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but needs only a C compiler"
)]
fn install_tls() {
    // This fails only when it has been done already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// The innermost cause, without the address, which may be a secret.
pub fn cause(error: reqwest::Error) -> String {
    let error = anyhow::Error::from(error.without_url());
    error.root_cause().to_string()
}

/// How long a server asks to be left alone.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds = headers.get(RETRY_AFTER)?.to_str().ok()?;
    Duration::try_from_secs_f64(seconds.trim().parse().ok()?).ok()
}
