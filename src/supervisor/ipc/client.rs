//! The calling end. Every hook uses it, so it starts no runtime and no thread, and reads no file.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::protocol::{self, Partial, SocketRequest};
use super::{Error, SOCKET};
use crate::platform::Home;
use crate::platform::socket::BlockingStream;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

/// A blocking connection to the supervisor.
pub struct Client {
    stream: BufReader<BlockingStream>,
    partial: Partial,
}

impl Client {
    pub fn connect(home: &Home) -> Result<Self, Error> {
        let path = home.join(SOCKET);
        let stream =
            BlockingStream::connect(&path, CONNECT_TIMEOUT).map_err(|error| {
                match error.kind() {
                    ErrorKind::NotFound | ErrorKind::ConnectionRefused => Error::NotRunning,
                    ErrorKind::TimedOut => Error::TimedOut,
                    _ => Error::unusable(path)(error),
                }
            })?;
        Ok(Self {
            stream: BufReader::new(stream),
            partial: Partial::default(),
        })
    }

    pub fn send(&mut self, message: &impl Serialize, timeout: Duration) -> Result<(), Error> {
        let stream = self.stream.get_mut();
        stream.deadline = Instant::now().checked_add(timeout);
        Ok(stream.write_all(&protocol::encode(message)?)?)
    }

    /// After [`Error::TimedOut`] it may be called again.
    pub fn receive<T: DeserializeOwned>(&mut self, timeout: Option<Duration>) -> Result<T, Error> {
        self.stream.get_mut().deadline = timeout.and_then(|left| Instant::now().checked_add(left));
        let mut bounded = self.stream.by_ref().take(self.partial.room());
        bounded.read_until(b'\n', &mut self.partial.0)?;
        self.partial.decode()?.ok_or(Error::HungUp)
    }

    /// Sends a request and reads one reply, both within `timeout`.
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        timeout: Duration,
    ) -> Result<T, Error> {
        let began = Instant::now();
        self.send(request, timeout)?;
        self.receive(Some(timeout.saturating_sub(began.elapsed())))
    }
}

/// Succeeds if the supervisor is reading its mail.
pub fn ping(home: &Home, timeout: Duration) -> Result<(), Error> {
    Client::connect(home)?
        .ask(&SocketRequest::Ping, timeout)
        .map(|IgnoredAny| ())
}
