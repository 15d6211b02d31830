//! The supervisor's end.

use std::io;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, ReadHalf, WriteHalf};

use super::protocol::{self, Partial};
use super::{Error, LockRole, RoleLock, SOCKET};
use crate::model::Process;
use crate::platform::Home;
use crate::platform::socket::{self, Stream};

/// Small, since every resting session may have a hook waiting on a connection.
const BUFFER_BYTES: usize = 2 * 1024;
/// A client that has stopped reading is given up after this.
const SEND_TIMEOUT: Duration = Duration::from_secs(30);

const LOCK_POLL: Duration = Duration::from_secs(1);

/// The home's socket and its lock. Whoever holds this is the only supervisor of that home.
pub struct Server {
    socket: socket::SocketListener,
    /// Dropped last, so that we never remove a successor's socket.
    lock: RoleLock,
}

impl Server {
    /// Needs a tokio runtime.
    pub fn bind(home: &Home) -> Result<Self, Error> {
        let lock = RoleLock::acquire(home, LockRole::Supervisor)?;
        let path = home.join(SOCKET);
        let socket = socket::SocketListener::bind(&path).map_err(Error::unusable(&path))?;
        Ok(Self { socket, lock })
    }

    /// Resolves once the home has been deleted.
    pub async fn homeless(&self) {
        while self.lock.is_in_place() {
            tokio::time::sleep(LOCK_POLL).await;
        }
    }

    pub async fn accept(&self) -> io::Result<Connection> {
        let (stream, peer) = self.socket.accept().await?;
        let (input, output) = tokio::io::split(stream);
        let input = BufReader::with_capacity(BUFFER_BYTES, input);
        let reader = RequestReader {
            input,
            partial: Partial::default(),
        };
        Ok(Connection {
            peer,
            reader,
            writer: ReplyWriter(output),
        })
    }
}

/// One caller's connection. It closes once both halves are dropped.
pub struct Connection {
    /// The caller, as the system tells it. None if that has already exited.
    pub peer: Option<Process>,
    pub reader: RequestReader,
    pub writer: ReplyWriter,
}

/// The half of a connection that reads.
pub struct RequestReader {
    input: BufReader<ReadHalf<Stream>>,
    partial: Partial,
}

impl RequestReader {
    /// None once the client has hung up. Safe to cancel.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Error> {
        let mut bounded = (&mut self.input).take(self.partial.room());
        bounded.read_until(b'\n', &mut self.partial.0).await?;
        self.partial.decode()
    }

    /// Resolves when the client is gone, discarding whatever it says until then.
    pub async fn hung_up(&mut self) {
        let _ = tokio::io::copy_buf(&mut self.input, &mut tokio::io::sink()).await;
    }
}

/// The half of a connection that writes.
pub struct ReplyWriter(WriteHalf<Stream>);

impl ReplyWriter {
    pub async fn send(&mut self, message: &impl Serialize) -> Result<(), Error> {
        let line = protocol::encode(message)?;
        let sent = tokio::time::timeout(SEND_TIMEOUT, self.0.write_all(&line)).await;
        Ok(sent.map_err(io::Error::from)??)
    }
}
