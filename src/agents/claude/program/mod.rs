//! The `claude` program: where it is, whether it is signed in, and the environment to start it in.

pub mod commands;
pub mod config_dir;
mod shim;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::flags::Flags;
use crate::agents::scripted;
use crate::model::{Env, Lead, Refusal};
use crate::platform::ChildJob;
use crate::platform::keyring::Credential;

const STATUS_TIMEOUT: Duration = Duration::from_secs(20);
/// Windows allows 32,767 characters for a whole command line, and Linux 128 KB for one argument.
const LONGEST_ARGUMENT: usize = 30_000;
/// cmd allows 8,191 for a whole line.
const LONGEST_BATCH_ARGUMENT: usize = 2_000;

/// What a session sets for its children. A session that inherited them would take itself for one.
const SESSION_VARIABLES: &[&str] = &[
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_NOTES_DIR",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_CODE_PERSONS_COREDUMP_FILTER",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SESSION_KIND",
    "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
    "CLAUDE_EFFORT",
    "CLAUDE_ENV_FILE",
    "CLAUDE_JOB_DIR",
    "CLAUDE_PID",
    "CLAUDE_PLUGIN_DATA",
    "CLAUDE_PLUGIN_ROOT",
    "CLAUDE_PROJECT_DIR",
    "NoDefaultCurrentDirectoryInExePath",
    "WATCHDOG_CLAUDE_PID",
];

/// `env` without the marks of an enclosing session, and without the judge's key.
pub fn launch_env(env: &Env) -> Env {
    let mut env = env.clone();
    env.retain(|name, _| {
        name != Credential::Api.variable() && !SESSION_VARIABLES.contains(&name.as_str())
    });
    env
}

/// `WATCHDOG_CLAUDE_BIN`, or else `claude` on the `PATH` of `env`.
pub fn program(env: &Env) -> Result<PathBuf, Refusal> {
    let found = crate::agents::find_program(&super::profile::PROFILE, "claude", env)?;
    Ok(shim::target(&found).unwrap_or(found))
}

/// What `claude auth status` says. `None` if Claude Code does not start with these variables.
pub fn auth_status(
    program: &Path,
    folder: &Path,
    flags: &Flags,
    env: &Env,
) -> Option<serde_json::Value> {
    let mut command = command(program);
    for name in ["--settings", "--setting-sources"] {
        command.args(flags.value(name).map(|value| format!("{name}={value}")));
    }
    command.args(["auth", "status"]).current_dir(folder);
    command.env_clear().envs(launch_env(env));
    let output = ChildJob::new(command, STATUS_TIMEOUT).run_blocking();
    serde_json::from_slice(&output.ok()?.stdout).ok()
}

/// Only a plain "no" from `claude auth status` is a refusal.
pub fn require_sign_in(lead: &Lead, env: &Env) -> Result<(), Refusal> {
    let flags = Flags::parse(&lead.arguments);
    let status = auth_status(&program(env)?, &lead.folder, &flags, env);
    if status.is_some_and(|status| status["loggedIn"] == false) {
        return Err(
            Refusal::unavailable("Claude Code is not signed in").hint("run `claude auth login`")
        );
    }
    Ok(())
}

/// Whether `text` can be passed to `program` on its command line.
pub fn takes_argument(program: &Path, text: &str) -> bool {
    if shim::is_batch_file(program) {
        text.len() <= LONGEST_BATCH_ARGUMENT && !text.contains(['\r', '\n'])
    } else {
        text.len() <= LONGEST_ARGUMENT
    }
}

/// Starts `program`. Our own executable, named in Claude Code's place, plays the scripted agent.
pub fn command(program: &Path) -> Command {
    let ourselves = std::env::current_exe().and_then(dunce::canonicalize);
    let mut command = Command::new(program);
    if ourselves.is_ok_and(|ours| dunce::canonicalize(program).is_ok_and(|real| real == ours)) {
        command.args([scripted::COMMAND, "--"]);
    }
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launch_keeps_settings_and_drops_what_marks_a_session() {
        let names = [
            "CLAUDE_CONFIG_DIR",
            "CLAUDE_PID",
            "NoDefaultCurrentDirectoryInExePath",
            "WATCHDOG_API_KEY",
        ];
        let env = names.map(|name| (name.into(), "x".into())).into();
        assert!(launch_env(&env).keys().eq(["CLAUDE_CONFIG_DIR"]));
    }

    #[test]
    fn a_batch_file_takes_no_line_break() {
        let takes = |program, text| takes_argument(Path::new(program), text);
        assert!(takes("claude.exe", "one\ntwo") && takes("claude.CMD", "one"));
        assert!(!takes("claude.CMD", "one\ntwo") && !takes("claude.bat", "one\rtwo"));
    }

    #[test]
    fn a_wrong_override_is_an_error_not_a_fallback() {
        let env = [("WATCHDOG_CLAUDE_BIN".into(), "/no/such/claude".into())].into();
        let cause = |env: &Env| program(env).unwrap_err().cause;
        assert!(cause(&env).contains("WATCHDOG_CLAUDE_BIN names"));
        assert!(cause(&Env::new()).contains("not on PATH"));
    }
}
