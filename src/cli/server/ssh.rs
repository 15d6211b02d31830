//! Makes calls through the person's `ssh`, whose config says how the host is reached.
//!
//! It is no `ChildJob`: it may ask the person for a passphrase, and last as long as `queue wait` does.

use std::io::{self, IsTerminal, Read};
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::{Context, bail};
use serde::de::DeserializeOwned;

use super::{COMMAND, Call, VARIABLE, VERSION};
use crate::model::Refusal;

/// A dead host or line ends a command within a minute. What the person's config does for a login
/// of their own, such as forwarding a port, is left out, as scp leaves it out.
const OPTIONS: [&str; 6] = [
    "ConnectTimeout=20",
    "ServerAliveInterval=15",
    "RemoteCommand=none",
    "ClearAllForwardings=yes",
    "EscapeChar=none",
    "ForwardX11=no",
];
/// The exit codes of ssh itself, and of our line on the server.
const SSH_FAILED: i32 = 255;
const NOT_INSTALLED: i32 = 127;
const OTHER_VERSION: i32 = 126;
/// Linux takes no longer argument, and the server's shell gets our line as one.
const LONGEST_CALL: usize = 130_000;

/// The server has refused, and has said why. It holds the exit code.
#[derive(Debug, thiserror::Error)]
#[error("the server has refused")]
pub struct Refused(pub u8);

/// The way to one host.
pub struct Ssh {
    pub host: String,
}

impl Ssh {
    pub fn to(host: String) -> Result<Self, Refusal> {
        if host.starts_with('-')
            || host.contains(|sign: char| sign.is_whitespace() || sign.is_control())
        {
            let hint =
                "give a name such as box or me@example.com, and put ssh's options in ~/.ssh/config";
            return Err(Refusal::usage(format!("{host:?} is no host")).hint(hint));
        }
        Ok(Self { host })
    }

    /// The whole command, for git to run.
    pub fn words(&self, call: &Call, with_terminal: bool) -> anyhow::Result<Vec<String>> {
        let call = call.encoded()?;
        if call.len() > LONGEST_CALL {
            bail!(
                Refusal::usage("the command is too long for ssh")
                    .hint("put the task in a file, and give --file")
            );
        }
        let mut options = Vec::from(OPTIONS);
        let has_person = io::stdin().is_terminal() || io::stderr().is_terminal();
        options.extend((!has_person).then_some("BatchMode=yes"));
        // Or it would end each command with a line about the connection.
        options.extend(with_terminal.then_some("LogLevel=ERROR"));
        let mut words = vec![
            "ssh".to_owned(),
            if with_terminal { "-t" } else { "-T" }.into(),
        ];
        words.extend(options.iter().map(|option| format!("-o{option}")));
        words.extend(["--".into(), self.host.clone(), line(&call)]);
        Ok(words)
    }

    pub fn start(
        &self,
        call: &Call,
        with_terminal: bool,
        [input, output]: [Stdio; 2],
    ) -> anyhow::Result<Child> {
        let words = self.words(call, with_terminal)?;
        let mut command = Command::new(&words[0]);
        let started = command
            .args(&words[1..])
            .stdin(input)
            .stdout(output)
            .spawn();
        Ok(started.map_err(|error| {
            Refusal::unavailable(format!("cannot run ssh: {error}"))
                .hint("install OpenSSH's client")
        })?)
    }

    /// The server's reply, which is its last line: a shell's start-up files may have printed others.
    pub fn ask<T: DeserializeOwned>(&self, call: &Call) -> anyhow::Result<T> {
        let mut child = self.start(call, false, [Stdio::null(), Stdio::piped()])?;
        let mut printed = Vec::new();
        let output = child.stdout.as_mut().context("ssh has no output")?;
        output.read_to_end(&mut printed)?;
        self.require_success(child.wait()?)?;
        let printed = String::from_utf8_lossy(&printed);
        let reply = serde_json::from_str(printed.lines().last().unwrap_or_default());
        Ok(reply.map_err(|_| self.other_version())?)
    }

    /// The exit code of our program on the server, if that ran to its end.
    pub fn code(&self, status: ExitStatus) -> Result<u8, Refusal> {
        let host = &self.host;
        match status.code() {
            None | Some(SSH_FAILED) => Err(Refusal::unavailable(format!(
                "ssh did not reach {host}, or lost the connection"
            ))
            .hint(format!(
                "see that `ssh {host} true` works, in a script without a password, and give this command again: it adds and merges nothing twice"
            ))),
            Some(NOT_INSTALLED) => Err(Refusal::unavailable(format!("{host} has no claude-watchdog"))
                .hint(installing(host))),
            Some(OTHER_VERSION) => Err(self.other_version()),
            Some(code) => Ok(code.try_into().unwrap_or(1)),
        }
    }

    pub fn require_success(&self, status: ExitStatus) -> anyhow::Result<()> {
        match self.code(status)? {
            0 => Ok(()),
            code => bail!(Refused(code)),
        }
    }

    fn other_version(&self) -> Refusal {
        let host = &self.host;
        Refusal::unavailable(format!(
            "{host} has another version of claude-watchdog than this one, {VERSION}"
        ))
        .hint(installing(host))
    }
}

fn installing(host: &str) -> String {
    let program = std::env::current_exe().unwrap_or_default();
    format!(
        "install {VERSION} there, in ~/.local/bin, ~/.cargo/bin or on the PATH. If both run the same system: \
         `ssh {host} mkdir -p .local/bin && scp {} {host}:.local/bin/new && ssh {host} mv .local/bin/new .local/bin/claude-watchdog`",
        shell_words::quote(&program.to_string_lossy())
    )
}

/// What the login shell is given. All shells take single quotes alike if there is no backslash,
/// line break or exclamation mark in them. A login by ssh often lacks the folders that installers use.
fn line(call: &str) -> String {
    let ours = format!("claude-watchdog {COMMAND} {VERSION}");
    format!(
        "sh -c 'PATH=$PATH:$HOME/.local/bin:$HOME/.cargo/bin; unset {VARIABLE}; \
         {ours} 2>/dev/null && exec {ours} $0; \
         claude-watchdog --version >&2 && exit {OTHER_VERSION}; exit {NOT_INSTALLED}' {call}"
    )
}
