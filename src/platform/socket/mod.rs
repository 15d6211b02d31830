//! Local sockets, or named pipes on Windows.
//!
//! Invariant: both ends of our socket run as the same user. Each end checks the other.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use interprocess::local_socket::GenericFilePath;
pub use interprocess::local_socket::tokio::Stream;
use interprocess::local_socket::tokio::prelude::*;
pub use os::BlockingStream;
use tokio::io::AsyncWriteExt;

use super::process;
use crate::model::Process;

const POST_TIMEOUT: Duration = Duration::from_secs(5);

/// A socket that only our own user can connect to.
pub struct SocketListener {
    inner: interprocess::local_socket::tokio::Listener,
    /// Dropped last: the listener removes its file by this address.
    _address: os::SocketName,
}

impl SocketListener {
    /// Replaces any socket that is at `path` already. Needs a tokio runtime.
    pub fn bind(path: &Path) -> io::Result<Self> {
        let address = os::SocketName::of(path)?;
        Ok(Self {
            inner: os::listen(&address)?,
            _address: address,
        })
    }

    /// The next connection of our own user, and the process that made it if that still lives.
    pub async fn accept(&self) -> io::Result<(Stream, Option<Process>)> {
        loop {
            let stream = self.inner.accept().await?;
            match os::peer_pid(&stream) {
                Ok(pid) => return Ok((stream, pid.and_then(process::identify))),
                Err(error) => tracing::debug!("turned a connection away: {error}"),
            }
        }
    }
}

/// Writes one line to another program's socket and hangs up.
pub async fn post_line(socket: &Path, line: &str) -> io::Result<()> {
    let post = async {
        let mut stream = Stream::connect(socket.to_fs_name::<GenericFilePath>()?).await?;
        os::peer_pid(&stream)?;
        stream
            .write_all(format!("{}\n", line.trim_end_matches('\n')).as_bytes())
            .await
    };
    tokio::time::timeout(POST_TIMEOUT, post).await?
}

fn time_left(deadline: Option<Instant>) -> io::Result<Option<Duration>> {
    match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
        Some(Duration::ZERO) => Err(io::ErrorKind::TimedOut.into()),
        left => Ok(left),
    }
}

fn require_same_user(same: bool) -> io::Result<()> {
    let refusal = || {
        io::Error::new(
            io::ErrorKind::PermissionDenied,
            "it belongs to another user",
        )
    };
    same.then_some(()).ok_or_else(refusal)
}

/// A short name for a socket that cannot live at its path, however its folder is spelled.
#[cfg(not(target_os = "linux"))]
fn digest(path: &Path) -> io::Result<String> {
    let parts = path.parent().zip(path.file_name());
    let (folder, name) = parts.ok_or(io::ErrorKind::InvalidFilename)?;
    let path = folder.canonicalize()?.join(name);
    Ok(blake3::hash(path.as_os_str().as_encoded_bytes()).to_hex()[..24].to_owned())
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn a_posted_line_arrives_whole_from_a_known_process() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("inbox");
        let listener = SocketListener::bind(&path).unwrap();
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);

        let line = "long ".repeat(200_000);
        let receive = async {
            let (mut stream, peer) = listener.accept().await.unwrap();
            let mut text = String::new();
            stream.read_to_string(&mut text).await.unwrap();
            (text, peer)
        };
        let (posted, (text, peer)) = tokio::join!(post_line(&path, &line), receive);

        posted.unwrap();
        assert!(text == line + "\n");
        assert_eq!(peer, process::current());
    }
}
