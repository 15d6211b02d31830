//! Our secrets: from a variable, or else from the Secret Service, Keychain or Credential Manager.

use std::sync::mpsc;
use std::time::Duration;
use std::{env, fmt, thread};

use keyring::Entry;
use secrecy::{ExposeSecret, SecretString};

const SERVICE: &str = "claude-watchdog";
/// A locked keyring waits for a password, and there may be nobody to type it.
const READ_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Api,
    GitHub,
}

impl Key {
    pub const ALL: [Self; 2] = [Self::Api, Self::GitHub];

    pub fn variable(self) -> &'static str {
        match self {
            Self::Api => "WATCHDOG_API_KEY",
            Self::GitHub => "GITHUB_TOKEN",
        }
    }

    fn entry(self) -> Result<Entry, Error> {
        if let Err(cause) = Entry::store_status() {
            return Err(Error::Absent(cause.to_string()));
        }
        let account = match self {
            Self::Api => "anthropic-api-key",
            Self::GitHub => "github-token",
        };
        Ok(Entry::new(SERVICE, account)?)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Api => "API key",
            Self::GitHub => "GitHub token",
        })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this login session has no keyring ({0})")]
    Absent(String),
    #[error("the keyring gave no answer within {READ_TIMEOUT:?}, so it may be locked")]
    Silent,
    #[error("the keyring refused ({0})")]
    Refused(String),
}

impl From<keyring::Error> for Error {
    // Only the message is kept: some variants carry the secret.
    fn from(error: keyring::Error) -> Self {
        Self::Refused(error.to_string())
    }
}

/// The key's variable, or else the keyring's entry. Blocks for a few seconds at most.
pub fn get(key: Key) -> Option<SecretString> {
    from_variable(key).or_else(|| {
        stored(key)
            .inspect_err(|error| tracing::debug!("no {key}: {error}"))
            .ok()?
    })
}

pub fn from_variable(key: Key) -> Option<SecretString> {
    let value = env::var(key.variable()).ok()?;
    Some(value.trim())
        .filter(|value| !value.is_empty())
        .map(SecretString::from)
}

pub fn stored(key: Key) -> Result<Option<SecretString>, Error> {
    let read = move || match key.entry()?.get_password() {
        Ok(secret) => Ok(Some(secret.into())),
        Err(keyring::Error::NoEntry) => Ok(None),
        Err(error) => Err(error.into()),
    };
    let (reply, answer) = mpsc::channel();
    thread::spawn(move || reply.send(read()));
    answer
        .recv_timeout(READ_TIMEOUT)
        .unwrap_or(Err(Error::Silent))
}

pub fn set(key: Key, secret: &SecretString) -> Result<(), Error> {
    Ok(key.entry()?.set_password(secret.expose_secret())?)
}

/// Returns whether there was one to delete.
pub fn delete(key: Key) -> Result<bool, Error> {
    match key.entry()?.delete_credential() {
        Ok(()) => Ok(true),
        Err(keyring::Error::NoEntry) => Ok(false),
        Err(error) => Err(error.into()),
    }
}
