//! Sends a message by `claude -p --cloud`, the route that is documented for scripts.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;

use super::{Error, SessionUrl};
use crate::agents::claude;
use crate::model::Env;
use crate::model::text::{clip, inert};
use crate::platform::{ChildError, ChildJob};

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default, Deserialize)]
struct Printed {
    ok: Option<bool>,
    error: Option<String>,
}

/// Fails only when the message was certainly not queued, since a failure is tried again.
pub async fn send(
    address: &SessionUrl,
    message: &str,
    folder: &Path,
    env: &Env,
) -> Result<(), Error> {
    let program = claude::program(env).map_err(|error| Error::NotSent(error.to_string()))?;
    let mut command = Command::new(program);
    command
        .args(["-p", &inert(message), "--cloud", &address.id()])
        .args(["--output-format", "json"])
        .current_dir(folder)
        .env_clear()
        .envs(claude::launch_env(env));
    let output = match ChildJob::new(command, PATIENCE).run().await {
        Ok(output) => output,
        Err(ChildError::CannotStart(error)) => {
            return Err(Error::NotSent(format!("cannot run claude: {error}")));
        }
        Err(error) => {
            tracing::warn!(
                "`claude --cloud` did not finish ({error}); the page will show whether it sent"
            );
            return Ok(());
        }
    };
    let answer: Printed = claude::lenient::parse(&output.stdout).unwrap_or_default();
    let was_killed = output.status.code().is_none();
    if answer.ok.unwrap_or(output.status.success() || was_killed) {
        return Ok(());
    }
    let printed = || String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    let why = clip(&answer.error.unwrap_or_else(printed), 300);
    Err(Error::NotSent(format!("`claude --cloud` said: {why}")))
}
