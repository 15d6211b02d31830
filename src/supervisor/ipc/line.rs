//! A message as a line of bounded length.

use std::mem;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Error;

pub const MAX_BYTES: usize = 16 << 20;

pub fn encode(message: &impl Serialize) -> Result<Vec<u8>, Error> {
    let mut line = serde_json::to_vec(message).map_err(Error::Malformed)?;
    if line.len() >= MAX_BYTES {
        return Err(Error::TooLong);
    }
    // Embedded raw JSON keeps its layout. In JSON a bare line break is only ever white space.
    line.iter_mut()
        .filter(|byte| **byte == b'\n')
        .for_each(|byte| *byte = b' ');
    line.push(b'\n');
    Ok(line)
}

/// A line so far. It is kept between reads, so one that times out or is cancelled loses nothing.
#[derive(Default)]
pub struct Partial(pub Vec<u8>);

impl Partial {
    pub fn room(&self) -> u64 {
        MAX_BYTES.saturating_sub(self.0.len()) as u64
    }

    /// Call it when reading has stopped. None means that the peer hung up between messages.
    pub fn decode<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Error> {
        match self.0.last() {
            None => Ok(None),
            Some(b'\n') => serde_json::from_slice(&mem::take(&mut self.0))
                .map(Some)
                .map_err(Error::Malformed),
            Some(_) if self.room() == 0 => Err(Error::TooLong),
            Some(_) => Err(Error::HungUp),
        }
    }
}
