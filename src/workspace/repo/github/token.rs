//! The GitHub token: from `GITHUB_TOKEN`, the keyring, or `gh auth token`.

use std::process::Command;

use secrecy::SecretString;

use super::TIMEOUT;
use crate::model::Env;
use crate::platform::ChildJob;
use crate::platform::keyring::{self, Credential};
use crate::workspace::repo::{Error, Result, blocking};

pub async fn find(env: &Env, host: Option<&str>) -> Result<SecretString> {
    if let Some(token) = env.get("GITHUB_TOKEN").and_then(|token| usable(token)) {
        return Ok(token);
    }
    match blocking(|| Ok(keyring::get(Credential::GitHub))).await? {
        Some(token) => Ok(token),
        None => from_gh(env, host).await.ok_or(Error::NoToken),
    }
}

async fn from_gh(env: &Env, host: Option<&str>) -> Option<SecretString> {
    let mut gh = Command::new("gh");
    gh.args(["auth", "token"]).env_clear().envs(env);
    gh.args(host.into_iter().flat_map(|host| ["--hostname", host]));
    let output = ChildJob::new(gh, TIMEOUT).run().await.ok()?;
    if !output.status.success() {
        return None;
    }
    usable(str::from_utf8(&output.stdout).ok()?)
}

fn usable(token: &str) -> Option<SecretString> {
    let token = token.trim();
    let fits_a_header = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
    fits_a_header.then(|| token.into())
}
