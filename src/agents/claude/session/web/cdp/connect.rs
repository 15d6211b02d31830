//! From the configured address to an open WebSocket.

use std::fmt::Display;
use std::time::Duration;

use serde_json::Value;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config, tungstenite};
use url::{Host, Url};

use crate::agents::claude::session::web::{Error, PATIENCE};
use crate::platform::http;

/// Chrome sends a whole tree as one frame.
const LARGEST_ANSWER: usize = 64 << 20;
/// Chrome may hold the handshake while it asks the person to allow the connection.
const CONSENT: Duration = Duration::from_mins(1);

/// The WebSocket to the browser.
pub type Stream = WebSocketStream<TcpStream>;

pub fn unreachable(why: impl Display) -> Error {
    Error::Unreachable(why.to_string())
}

/// Chrome refuses a request that names it by anything but an IP address or `localhost`. A proxy in
/// front of it may need the name, so that is tried first.
pub async fn connect(url: &str) -> Result<Stream, Error> {
    let mut url = Url::parse(url).map_err(unreachable)?;
    let address = dial(&url).await?.peer_addr().map_err(unreachable)?.ip();
    let by_name = open(url.clone()).await;
    let is_named = matches!(url.host(), Some(Host::Domain(_)));
    match by_name {
        Err(ConnectFailure::Refused(_)) if is_named && url.set_ip_host(address).is_ok() => {
            open(url).await
        }
        outcome => outcome,
    }
    .map_err(|(ConnectFailure::Refused(error) | ConnectFailure::Other(error))| error)
}

enum ConnectFailure {
    /// The server answered as Chrome does to a host name.
    Refused(Error),
    Other(Error),
}

impl From<Error> for ConnectFailure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

fn silence(url: &Url) -> Error {
    unreachable(format!("nothing answers at {}", url.authority()))
}

async fn dial(url: &Url) -> Result<TcpStream, Error> {
    let place = url.host_str().zip(url.port_or_known_default());
    let (host, port) = place.ok_or_else(|| silence(url))?;
    let stream = timeout(PATIENCE, TcpStream::connect(format!("{host}:{port}"))).await;
    stream.ok().and_then(Result::ok).ok_or_else(|| silence(url))
}

async fn open(url: Url) -> Result<Stream, ConnectFailure> {
    let url = locate(url).await?;
    let stream = dial(&url).await?;
    stream.set_nodelay(true).map_err(unreachable)?;
    let limits = WebSocketConfig::default().max_frame_size(Some(LARGEST_ANSWER));
    let handshake = client_async_with_config(url.as_str(), stream, Some(limits));
    match timeout(CONSENT, handshake).await {
        Ok(Ok((stream, _))) => Ok(stream),
        Ok(Err(tungstenite::Error::Http(answer))) if answer.status().is_server_error() => Err(
            ConnectFailure::Refused(unreachable(format!("it answered {}", answer.status()))),
        ),
        Ok(Err(error)) => Err(unreachable(error).into()),
        Err(_) => Err(unreachable("the connection was not allowed in time").into()),
    }
}

/// The socket's path changes with every start of the browser. Its host is always the one set.
async fn locate(mut url: Url) -> Result<Url, ConnectFailure> {
    if url.scheme() == "ws" {
        return Ok(url);
    }
    url.set_path("/json/version");
    let client = http::client().no_proxy().build().map_err(unreachable)?;
    let answer = client.get(url.clone()).timeout(PATIENCE).send().await;
    let answer = answer.map_err(|_| silence(&url))?;
    let no_port = || unreachable(format!("{} is no debugging port", url.authority()));
    if answer.status().is_server_error() {
        return Err(ConnectFailure::Refused(no_port()));
    }
    let version: Value = answer.json().await.unwrap_or_default();
    let socket = version["webSocketDebuggerUrl"].as_str().map(Url::parse);
    let socket = socket.and_then(Result::ok).ok_or_else(no_port)?;
    let socket = format!("ws://{}{}", url.authority(), socket.path());
    Ok(Url::parse(&socket).map_err(unreachable)?)
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    /// It refuses `localhost` too, unlike Chrome, since no other name leads here on every machine.
    async fn serve_by_address_only(mut stream: TcpStream) -> Option<()> {
        let mut request = [0; 4096];
        let length = stream.peek(&mut request).await.ok()?;
        let head = String::from_utf8_lossy(&request[..length]).to_lowercase();
        let (status, body) = if !head.contains("host: 127.0.0.1:") {
            (
                500,
                "Host header is specified and is not an IP address or localhost.",
            )
        } else if head.starts_with("get /json/version") {
            (
                200,
                r#"{"webSocketDebuggerUrl": "ws://127.0.0.1/devtools/browser/1"}"#,
            )
        } else {
            return tokio_tungstenite::accept_async(stream).await.ok().map(drop);
        };
        stream.read_exact(&mut request[..length]).await.ok()?;
        let answer = format!(
            "HTTP/1.1 {status} X\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(answer.as_bytes()).await.ok()
    }

    #[tokio::test]
    async fn a_browser_that_refuses_its_name_is_reached_by_its_address() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve_by_address_only(stream));
            }
        });
        for url in [
            format!("http://localhost:{port}"),
            format!("ws://localhost:{port}/devtools/browser/1"),
        ] {
            connect(&url).await.unwrap();
        }
    }
}
