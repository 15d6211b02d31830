//! Starts a program in a new pane, with no shell between.

use std::path::Path;
use std::process::Command;

use super::{Pane, TmuxError, run, unexpected};
use crate::model::Env;
use crate::platform::{launch, process};

const DESCRIPTION: &str =
    "#{exit-unattached} #{prefix} #{pane_pid} #{pane_id} #{socket_path},#{pid},#{session_id}";
const MOST_NAMESAKES: u32 = 100;

/// A program to start in a new tmux window.
pub struct NewWindow<'a> {
    /// For the window, and for a new tmux session.
    pub name: &'a str,
    pub argv: &'a [String],
    pub folder: &'a Path,
    /// Picks the server of a new session, and is the environment of a server that has to start.
    /// The program gets the server's: tmux takes others only on its command line, in plain view.
    pub env: &'a Env,
}

/// The pane that a program was started in.
#[derive(Debug)]
pub struct Opened {
    pub pane: Pane,
    pub pid: u32,
    /// The key that begins tmux's commands, such as `Ctrl-b`.
    pub prefix: String,
    /// Its server ends, and takes every pane along, as soon as nobody is attached.
    is_doomed: bool,
}

pub fn is_installed(env: &Env) -> bool {
    which::which_in("tmux", env.get("PATH"), ".").is_ok()
}

/// Opens a detached tmux session, numbered if its name is taken.
pub async fn open_session(window: &NewWindow<'_>) -> Result<Opened, TmuxError> {
    let mut number = 1;
    loop {
        let name = match number {
            1 => window.label(),
            _ => format!("{}-{number}", window.label()),
        };
        match open_named(window, &name).await {
            Err(TmuxError::Refused(why))
                if why.starts_with("duplicate") && number < MOST_NAMESAKES =>
            {
                number += 1;
            }
            Ok(opened) if opened.is_doomed => return Err(TmuxError::ExitsUnattached),
            outcome => return outcome,
        }
    }
}

async fn open_named(window: &NewWindow<'_>, name: &str) -> Result<Opened, TmuxError> {
    let mut command = launch::outside_service("tmux", window.env).await;
    command.env_clear().envs(window.env);
    // This may start the server, which is shared, and so belongs to no worktree.
    command.env_remove(process::WORKTREE_VARIABLE);
    command.args(["-u", "new-session", "-x", "160", "-y", "50", "-s", name]);
    // In the same call, since tmux acts on both options as soon as this client has left.
    let target = format!("={name}:");
    let keep = [
        ";",
        "set-option",
        "-t",
        &target,
        "destroy-unattached",
        "off",
    ];
    let close = format!("kill-session -t {target}");
    let close_if_doomed = [";", "if-shell", "-F", "#{exit-unattached}", &close];
    window
        .run(command, &[&keep[..], &close_if_doomed].concat())
        .await
}

impl Pane {
    /// Opens a window in this pane's tmux session, without taking the person's focus. The pane
    /// itself may be gone.
    pub async fn open_beside(&self, window: &NewWindow<'_>) -> Result<Opened, TmuxError> {
        // Left to itself, tmux would pick whichever session was used last.
        let place = self.ask(&self.id, "#{pane_id} #{session_id}", &[]).await?;
        let session = match place.trim().split_once(' ') {
            Some((id, session)) if id == self.id => session,
            _ => &self.session,
        };
        let mut command = self.client();
        command.args(["new-window", "-t", &format!("{session}:")]);
        window.run(command, &[]).await
    }
}

impl NewWindow<'_> {
    fn label(&self) -> String {
        let is_special = |symbol: char| !symbol.is_alphanumeric() && symbol != '-';
        self.name.replace(is_special, "_")
    }

    async fn run(&self, mut command: Command, then: &[&str]) -> Result<Opened, TmuxError> {
        // tmux would fall back on the home folder without a word.
        if !tokio::fs::try_exists(self.folder).await.unwrap_or(false) {
            return Err(TmuxError::NoFolder(self.folder.to_owned()));
        }
        let folder = literal(&self.folder.to_string_lossy().replace('#', "##"));
        command.args(["-d", "-P", "-F", DESCRIPTION]);
        command.args(["-n", &self.label(), "-c", &folder, "--"]);
        // tmux hands a lone word to a shell.
        command.args((self.argv.len() == 1).then_some("env"));
        command.args(self.argv.iter().map(|argument| literal(argument)));
        command.args(then);
        let answer = run(command, "").await?;
        self.opened(answer.trim_end())
            .ok_or_else(|| unexpected(&answer))
    }

    fn opened(&self, description: &str) -> Option<Opened> {
        let mut fields = description.splitn(5, ' ');
        let is_doomed = fields.next()? == "1";
        let prefix = fields.next()?;
        let pid = fields.next()?;
        let id = fields.next()?;
        let address = fields.next()?;
        Some(Opened {
            pane: Pane::parse(address, id, self.env)?,
            pid: pid.parse().ok()?,
            prefix: prefix.replace("C-", "Ctrl-").replace("M-", "Alt-"),
            is_doomed,
        })
    }
}

/// To tmux, an argument that ends in `;` ends the command.
fn literal(argument: &str) -> String {
    match argument.strip_suffix(';') {
        Some(start) => format!("{start}\\;"),
        None => argument.to_owned(),
    }
}

/// What a new tmux window runs to become a project's lead.
pub fn lead_command(program: &Path, home: &Path, project: &str) -> Vec<String> {
    let program = program.to_string_lossy();
    let home = home.to_string_lossy();
    [&program, "lead", "--home", &home, project]
        .map(String::from)
        .into()
}
