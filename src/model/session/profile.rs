//! What the rules must know of a coding agent. It arrives as data, so no rule names an agent.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which coding agent a session is of.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum AgentKind {
    #[default]
    Claude,
    Codex,
}

impl AgentKind {
    pub const ALL: [Self; 2] = [Self::Claude, Self::Codex];
}

/// How a prompt has an agent read a file or load a skill, with no request for permission.
#[derive(Clone, Copy)]
pub enum Mention {
    /// By a word that begins with this sign. A backslash before the sign disarms it.
    Word(char),
    /// By this sign and a name, wherever they stand. An invisible joiner between them disarms it.
    Anywhere(char),
}

impl Mention {
    pub fn sign(self) -> char {
        let (Self::Word(sign) | Self::Anywhere(sign)) = self;
        sign
    }
}

/// Gives an agent's profile.
pub type Profiles = fn(AgentKind) -> &'static Profile;

/// One agent's timings, flags, variables and files.
#[derive(Clone, Copy)]
pub struct Profile {
    /// As a person knows it.
    pub name: &'static str,
    /// How long after a limit's reset it may take to continue by itself.
    pub auto_continue: Duration,
    /// How long its own daemon may take to bring a background session back.
    pub background_restart: Duration,
    /// How long after its time a scheduled wake-up may fire.
    pub wake_up_lag: Duration,
    pub mention: Mention,
    pub model_flag: &'static str,
    /// The flags that let it edit files without asking, and need no safety check of a server's.
    pub editing_flags: &'static str,
    /// The flag that gives it settings, which can replace its sign-in.
    pub settings_flag: &'static str,
    /// Whether two sessions that differ in this variable may be of different accounts.
    pub tells_accounts_apart: fn(&str) -> bool,
    /// Whether the usage limit of this message holds for every model of the account.
    pub limits_every_model: fn(&str) -> bool,
    /// How the variables begin that describe one of its sessions.
    pub session_variables: &'static [&'static str],
    /// The variable that names its config folder.
    pub folder_variable: &'static str,
    /// Our variable that names its program.
    pub program_variable: &'static str,
    /// The file in a checkout that holds the person's own settings, and that git ignores.
    pub local_settings: &'static str,
    /// The names of the files and folders in a checkout that steer it.
    pub steering: &'static [&'static str],
    /// What those folders hold that belongs to other sessions.
    pub not_steering: &'static [&'static str],
    /// The instructions, or folders of them, that it reads in each folder above its own.
    pub instructions: &'static [&'static str],
    /// The folder in a checkout whose Markdown files it reads as instructions.
    pub rules: &'static str,
}
