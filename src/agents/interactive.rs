//! An agent that people also run themselves, in a terminal or a browser. It calls our hook, and
//! lists its sessions in a registry.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Agent;
use crate::model::config::Web;
use crate::model::{
    ConversationId, Diagnosis, Env, Failure, HookId, Lead, Process, Refusal, Status, Time,
};
use crate::platform::Home;

/// What `adopt`, loops, the guard and `install` need beyond a run. Any of these methods may block.
pub trait Interactive: Agent {
    /// Adds our hooks and slash commands to its settings.
    fn install(&self, env: &Env) -> Result<Installed, Refusal>;

    /// Undoes each part of `install`, and says what was there to remove.
    fn uninstall(&self, env: &Env) -> Vec<Result<Option<String>, Refusal>>;

    fn diagnose_hooks(&self, env: &Env) -> Diagnosis;

    /// Whether this is a settings file that we wrote for a launch.
    fn is_our_settings_file(&self, file: &Path) -> bool;

    /// `None` for a payload that does not concern us.
    fn read_hook(&self, payload: &[u8]) -> Option<Hook>;

    /// What the hook prints in answer to a slash command.
    fn answer_slash_command(&self, answer: SlashAnswer) -> String;

    /// The config folder of a session that is started with `env`.
    fn config_dir(&self, env: &Env) -> Result<PathBuf, Refusal>;

    /// The folder in which each running session keeps a file.
    fn registry(&self, config_dir: &Path) -> PathBuf;

    /// The config folder and the pid that a file of the registry is for.
    fn registered_by(&self, file: &Path) -> Option<(PathBuf, u32)>;

    fn open_sessions(&self, config_dir: &Path) -> Vec<OpenSession>;

    fn open_session(&self, config_dir: &Path, pid: u32) -> Option<OpenSession>;

    /// The session that handed its conversation to this one, which runs in the background.
    fn predecessor(&self, session: &OpenSession) -> Option<Process>;

    /// The session from which this process was started.
    fn caller(&self, env: &Env) -> Option<Process>;

    /// The lead that an open session would be, unless it has ended since.
    fn lead_of(&self, session: &OpenSession) -> Option<Lead>;

    /// The lead that the session at this address would be.
    fn web_lead(&self, url: &str, folder: &Path, config: &Web) -> Result<Lead, Refusal>;

    /// Where its conversation stands. `None` before its first turn.
    fn position(&self, session: &OpenSession) -> io::Result<Option<Position>>;

    /// The command that shows a lead which runs in the background.
    fn viewer(&self, lead: &Lead, env: &Env) -> Result<Option<Command>, Refusal>;

    /// Removes what a lead that was killed has left in the registry.
    fn forget(&self, lead: &Lead);

    fn read_screen(&self, capture: &str, home: &Home, now: Time) -> Result<ScreenReading, Refusal>;

    /// When the usage limit of this message ends, if it says.
    fn limit_end(&self, message: &str, now: Time) -> Option<Time>;
}

/// What `install` tells the person.
pub struct Installed {
    pub lines: Vec<String>,
    pub warnings: Vec<String>,
}

/// A running session, as the registry lists it.
#[derive(Clone, Debug)]
pub struct OpenSession {
    pub process: Process,
    pub config_dir: PathBuf,
    pub conversation: ConversationId,
    pub folder: PathBuf,
    pub is_headless: bool,
    pub is_busy: bool,
}

/// The end of a conversation so far.
pub struct Position {
    /// Names the transcript's last line.
    pub line: String,
    pub is_in_turn: bool,
}

/// One call of our hook, as far as it decides where the call goes.
pub struct Hook {
    pub conversation: ConversationId,
    /// A subagent's turns are not the session's, but its dialogs are.
    pub is_subagents: bool,
    pub topic: HookTopic,
    /// The part of the agent's payload that its `Session` reads.
    pub payload: Box<RawValue>,
}

/// What a hook is called for.
#[derive(Debug, PartialEq)]
pub enum HookTopic {
    /// A person has typed one of our slash commands.
    SlashCommand {
        verb: String,
        arguments: String,
        folder: PathBuf,
    },
    /// A shell command that may write is about to run.
    ShellCommand(String),
    SessionBegan,
    TurnEnded,
    TurnFailed,
    Permission,
    /// A tool asks the person to fill in a form.
    Form,
    Other,
}

impl HookTopic {
    /// Whether the hook can carry a person's answer back.
    pub fn is_dialog(&self) -> bool {
        matches!(self, Self::Permission | Self::Form)
    }
}

/// A hook's call, as it travels to the supervisor.
#[derive(Debug, Serialize, Deserialize)]
pub struct HookCall {
    pub payload: Box<RawValue>,
    pub session: Process,
    /// It runs in the background, and can wake a resting session.
    pub rewake: bool,
    /// When the hook started. It stays the same when the hook calls a restarted supervisor.
    pub since: Time,
}

impl HookCall {
    pub fn id(&self) -> HookId {
        HookId(self.since.timestamp_micros())
    }
}

/// What comes of a slash command.
pub enum SlashAnswer {
    /// The person is shown this, and the model is not called.
    Show(String),
    /// The model gets a task, or its short form where that does not fit.
    Run {
        task: String,
        short_task: String,
        notice: String,
    },
}

/// What a capture of a session's terminal shows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScreenReading {
    pub status: Status,
    /// The evidence for the status, in a few words.
    pub reason: &'static str,
    /// The unsent text in the input box, its rows joined with spaces.
    pub draft: Option<String>,
    pub resume_at: Option<Time>,
    /// The banner that ended the last turn.
    pub failure: Option<Failure>,
    /// The text of the dialog or menu that is open.
    pub dialog: Option<String>,
    /// Whether that is the usage-limit menu, the only one in which we may press a key.
    pub limit_menu: bool,
    /// Meters that are near their end. They stop nothing.
    pub warnings: Vec<String>,
    /// In vim's insert mode, the first Esc only changes the mode.
    pub vim_insert: bool,
    pub safe_to_type: bool,
}
