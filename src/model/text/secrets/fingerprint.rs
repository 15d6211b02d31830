//! Recognises a secret without holding it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// What is stored in a secret's place. It finds the secret in a text, and cannot give it back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    length: usize,
    /// The sum of its bytes, which spares nearly every place in a text the hash.
    sum: u8,
    /// So that no table of hashes that was made beforehand fits.
    salt: u64,
    hash: u64,
}

impl Fingerprint {
    pub(super) fn of(secret: &str, salt: u64) -> Self {
        let bytes = secret.as_bytes();
        Self {
            length: bytes.len(),
            sum: sum(bytes),
            salt,
            hash: hash(bytes, salt),
        }
    }

    pub(super) fn is_of(&self, value: &str) -> bool {
        self.length == value.len() && *self == Self::of(value, self.salt)
    }

    pub(super) fn places_in(&self, text: &str) -> Vec<Range<usize>> {
        let bytes = text.as_bytes();
        let Some(lead_in) = self.length.checked_sub(1).and_then(|end| bytes.get(..end)) else {
            return Vec::new();
        };
        let mut rolling = sum(lead_in);
        let mut places = Vec::new();
        for (start, window) in bytes.windows(self.length).enumerate() {
            rolling = rolling.wrapping_add(window[self.length - 1]);
            if rolling == self.sum && hash(window, self.salt) == self.hash {
                places.push(start..start + self.length);
            }
            rolling = rolling.wrapping_sub(window[0]);
        }
        places
    }
}

fn sum(bytes: &[u8]) -> u8 {
    bytes.iter().copied().fold(0, u8::wrapping_add)
}

fn hash(bytes: &[u8], salt: u64) -> u64 {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&salt.to_le_bytes()).update(bytes);
    let mut first = [0; 8];
    hasher.finalize_xof().fill(&mut first);
    u64::from_le_bytes(first)
}
