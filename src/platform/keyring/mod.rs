//! Our secrets: from a variable, or else from the Secret Service, Keychain or Credential Manager.

mod turns;

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fmt};

use keyring::Entry;
use secrecy::{ExposeSecret, SecretString};

use self::turns::OneAtATime;
use crate::platform::ChildJob;

/// When it is set and not empty, the keyring is never reached.
pub const OFF_VARIABLE: &str = "WATCHDOG_NO_KEYRING";
const SERVICE: &str = "claude-watchdog";
/// A locked keyring waits for a password, and there may be nobody to type it.
const READ_TIMEOUT: Duration = Duration::from_secs(5);

/// No test may reach the developer's keys, and a scratch home does not hide those on every system.
static IS_OFF: AtomicBool = AtomicBool::new(cfg!(test));

/// Does for this process what [`OFF_VARIABLE`] does, for tests that call the library.
pub fn switch_off() {
    IS_OFF.store(true, Ordering::Relaxed);
}

fn is_off() -> bool {
    IS_OFF.load(Ordering::Relaxed)
        || env::var_os(OFF_VARIABLE).is_some_and(|value| !value.is_empty())
}

/// One of the secrets that we keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Credential {
    Api,
    GitHub,
}

impl Credential {
    pub const ALL: [Self; 2] = [Self::Api, Self::GitHub];

    pub fn variable(self) -> &'static str {
        match self {
            Self::Api => "WATCHDOG_API_KEY",
            Self::GitHub => "GITHUB_TOKEN",
        }
    }

    /// As `key set` and `key delete` name it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Api => "api",
            Self::GitHub => "github",
        }
    }

    /// The only way to the keyring.
    fn entry(self) -> Result<Entry, Error> {
        if is_off() {
            return Err(Error::Off);
        }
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

impl fmt::Display for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Api => "API key",
            Self::GitHub => "GitHub token",
        })
    }
}

/// Why the keyring did not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no keyring is used, since {OFF_VARIABLE} is set")]
    Off,
    #[error("this login session has no keyring ({0})")]
    Absent(String),
    #[error("the keyring gave no answer within {READ_TIMEOUT:?}, so it may be locked")]
    Silent,
    #[error("the keyring refused ({0})")]
    Refused(String),
}

impl Error {
    /// Whether there is a keyring, which may hold a key that we were not given.
    pub fn may_hide_a_key(&self) -> bool {
        matches!(self, Self::Silent | Self::Refused(_))
    }
}

/// What to do about a keyring that [may hide a key](Error::may_hide_a_key).
pub fn remedy(key: Credential) -> String {
    let unlock = format!("unlock it, or set {}", key.variable());
    if cfg!(target_os = "macos") {
        // The Keychain knows a program by its signature, which changes with each build.
        let set = format!("claude-watchdog key set {}", key.word());
        format!("{unlock}. After an upgrade, run `{set}` again")
    } else {
        unlock
    }
}

impl From<keyring::Error> for Error {
    // Only the message is kept: some variants carry the secret.
    fn from(error: keyring::Error) -> Self {
        Self::Refused(error.to_string())
    }
}

/// The key's variable, or else the keyring's entry. Blocks for a few seconds at most.
pub fn get(key: Credential) -> Option<SecretString> {
    let report = |error: &Error| {
        if error.may_hide_a_key() {
            tracing::warn!("going on without a stored {key}: {error}; {}", remedy(key));
        } else {
            tracing::debug!("no {key}: {error}");
        }
    };
    from_variable(key).or_else(|| stored(key).inspect_err(report).ok()?)
}

pub fn from_variable(key: Credential) -> Option<SecretString> {
    let value = env::var(key.variable()).ok()?;
    Some(value.trim())
        .filter(|value| !value.is_empty())
        .map(SecretString::from)
}

pub fn stored(key: Credential) -> Result<Option<SecretString>, Error> {
    static READS: OneAtATime = OneAtATime::new();
    let read = move || match key.entry()?.get_password() {
        Ok(secret) => Ok(Some(secret.into())),
        Err(keyring::Error::NoEntry) => Ok(None),
        Err(error) => Err(error.into()),
    };
    READS
        .within(READ_TIMEOUT, read)
        .unwrap_or(Err(Error::Silent))
}

/// Whether macOS keeps the Keychain from this login, as it does from one over SSH. All that we start
/// is kept from it too, and Claude Code has its sign-in there.
pub fn is_closed_to_this_login() -> bool {
    const INTERACTION_NOT_ALLOWED: i32 = 36;
    if !cfg!(target_os = "macos") || is_off() {
        return false;
    }
    let mut ask = Command::new("/usr/bin/security");
    ask.arg("show-keychain-info");
    ChildJob::new(ask, READ_TIMEOUT)
        .run_blocking()
        .is_ok_and(|answer| answer.status.code() == Some(INTERACTION_NOT_ALLOWED))
}

pub fn set(key: Credential, secret: &SecretString) -> Result<(), Error> {
    Ok(key.entry()?.set_password(secret.expose_secret())?)
}

/// Returns whether there was one to delete.
pub fn delete(key: Credential) -> Result<bool, Error> {
    match key.entry()?.delete_credential() {
        Ok(()) => Ok(true),
        Err(keyring::Error::NoEntry) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_test_cannot_reach_the_keyring() {
        assert!(matches!(stored(Credential::Api), Err(Error::Off)));
    }
}
