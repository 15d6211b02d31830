//! Reads and drives tmux panes.
//!
//! Invariant: a pane is addressed by its server's socket and its own id, and the server's pid
//! is checked, because a new server on the same socket hands out the same ids again.

mod open;

use std::path::PathBuf;
use std::time::Duration;
use std::{env, process};

use uuid::Uuid;

pub use self::open::{NewWindow, Opened, is_installed, lead_command, open_session};
use crate::model::Env;
use crate::model::text::one_line;
use crate::platform::{ChildError, ChildJob};

const ATTACH_POLLS: u32 = 10;
const PATIENCE: Duration = Duration::from_secs(10);
const LARGEST_SCREEN: u64 = 16 << 20;

/// Why tmux did not do as asked.
#[derive(Debug, thiserror::Error)]
pub enum TmuxError {
    #[error("cannot run tmux: {0}; check that it is on the session's PATH")]
    CannotRun(ChildError),
    #[error("tmux gave no answer within {PATIENCE:?}; see whether `tmux list-panes -a` does")]
    TimedOut,
    #[error("tmux refused: {0}")]
    Refused(String),
    #[error("the session's tmux server has ended")]
    ServerGone,
    #[error("tmux would end when you detach; to use it, turn `exit-unattached` off in tmux.conf")]
    ExitsUnattached,
    #[error("the folder {} is gone; put it back, or unregister the project", .0.display())]
    NoFolder(PathBuf),
}

/// One pane of one tmux server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pane {
    socket: String,
    server: u32,
    /// The tmux session that it began in, such as `$2`.
    session: String,
    /// Such as `%7`.
    id: String,
    /// Where the session finds tmux: a client must be of its server's version.
    search_path: Option<String>,
}

/// A pane at one instant.
pub struct PaneView {
    /// The process that tmux started in it.
    pub root: u32,
    /// Copy mode, switched-off input or synchronised panes would send keys astray.
    pub diverts_keys: bool,
    /// The screen, with its styling.
    pub capture: String,
}

impl Pane {
    /// The pane that a process with these variables was started in.
    pub fn from_env(env: &Env) -> Option<Self> {
        Self::parse(env.get("TMUX")?, env.get("TMUX_PANE")?, env)
    }

    /// `address` is `SOCKET,PID,SESSION`, as in the variable `TMUX`.
    fn parse(address: &str, id: &str, env: &Env) -> Option<Self> {
        let mut fields = address.rsplitn(3, ',');
        let session: u32 = fields.next()?.trim_start_matches('$').parse().ok()?;
        let number: u32 = id.strip_prefix('%')?.parse().ok()?;
        Some(Self {
            server: fields.next()?.parse().ok()?,
            socket: fields.next().filter(|path| !path.is_empty())?.to_owned(),
            session: format!("${session}"),
            id: format!("%{number}"),
            search_path: env.get("PATH").cloned(),
        })
    }

    /// Shows this pane in the caller's terminal, from inside its server or outside.
    pub fn attach_command(&self) -> process::Command {
        let address = format!("{},{},", self.socket, self.server);
        let inside = env::var("TMUX").is_ok_and(|own| own.starts_with(&address));
        let mut command = process::Command::new("tmux");
        command.args(["-S", &self.socket]);
        if inside {
            command.arg("switch-client");
        } else {
            command.env_remove("TMUX").arg("attach-session");
        }
        command.args(["-t", &self.id]);
        command
    }

    pub async fn view(&self) -> Result<PaneView, TmuxError> {
        let format = "#{pane_pid} #{pane_in_mode}#{pane_input_off}#{pane_synchronized}";
        let capture = [";", "capture-pane", "-p", "-e", "-t", &self.id];
        let answer = self.ask(&self.id, format, &capture).await?;
        let (root, rest) = answer.split_once(' ').unwrap_or_default();
        let (flags, capture) = rest.split_once('\n').unwrap_or_default();
        Ok(PaneView {
            root: root.parse().map_err(|_| unexpected(root))?,
            diverts_keys: flags.chars().any(|flag| flag != '0'),
            capture: capture.into(),
        })
    }

    pub async fn paste(&self, text: &str) -> Result<(), TmuxError> {
        let buffer = format!("watchdog-{}", Uuid::new_v4());
        let load = ["load-buffer", "-b", &buffer, "-", ";"];
        let paste = ["paste-buffer", "-p", "-d", "-b", &buffer, "-t", &self.id];
        self.tmux(&[&load[..], &paste].concat(), text).await?;
        Ok(())
    }

    /// Shows a line in the status bar of whoever is attached, until they press a key. `run` attaches
    /// a few seconds after the session has opened, so that is waited for.
    pub async fn announce(&self, text: &str) -> Result<(), TmuxError> {
        for _ in 0..ATTACH_POLLS {
            if self.ask(&self.id, "#{session_attached}", &[]).await?.trim() != "0" {
                break;
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        // tmux expands formats and times in it, and a format can run a command.
        let text = one_line(text).replace('#', "##").replace('%', "%%");
        let text = format!("Watchdog: {text}.");
        let lasting = ["display-message", "-d", "0", "-t", &self.id, &text];
        if self.tmux(&lasting, "").await.is_err() {
            // Before 3.2 it has no `-d`.
            self.tmux(&["display-message", "-t", &self.id, &text], "")
                .await?;
        }
        Ok(())
    }

    pub async fn press(&self, key: &str) -> Result<(), TmuxError> {
        self.tmux(&["send-keys", "-t", &self.id, key], "").await?;
        Ok(())
    }

    /// Expands `format` for `target` and runs `then`, if the server is still the same.
    async fn ask(&self, target: &str, format: &str, then: &[&str]) -> Result<String, TmuxError> {
        let format = format!("#{{pid}} {format}");
        let display = ["display-message", "-p", "-t", target, &format];
        let answer = self.tmux(&[&display, then].concat(), "").await?;
        let answer = answer.strip_prefix(&format!("{} ", self.server));
        answer.map(str::to_owned).ok_or(TmuxError::ServerGone)
    }

    async fn tmux(&self, args: &[&str], input: &str) -> Result<String, TmuxError> {
        let mut command = self.client();
        command.args(args);
        run(command, input).await
    }

    fn client(&self) -> process::Command {
        let mut command = process::Command::new("tmux");
        let search_path = self.search_path.iter().map(|path| ("PATH", path));
        command.env_clear().envs(search_path);
        command.args(["-u", "-S", &self.socket]);
        command
    }
}

fn unexpected(answer: &str) -> TmuxError {
    TmuxError::Refused(format!("it answered {answer:?}"))
}

async fn run(command: process::Command, input: &str) -> Result<String, TmuxError> {
    let job = ChildJob::new(command, PATIENCE).printing_at_most(LARGEST_SCREEN);
    let output = job
        .with_input(input)
        .run()
        .await
        .map_err(|error| match error {
            ChildError::TimedOut(_) => TmuxError::TimedOut,
            other => TmuxError::CannotRun(other),
        })?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(TmuxError::Refused(complaint.trim().to_owned()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_full_address_names_a_pane() {
        let parse = |address, id| Pane::parse(address, id, &Env::new());
        let pane = parse("/tmp/a,b/default,41,2", "%7").unwrap();
        assert_eq!((&*pane.socket, pane.server), ("/tmp/a,b/default", 41));
        for (address, id) in [
            ("/s,41,2", ""),
            ("/s,41,2", "7"),
            (",41,2", "%7"),
            ("/s", "%7"),
        ] {
            assert_eq!(parse(address, id), None);
        }
    }
}
