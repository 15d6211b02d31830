//! Codex's flags, variables and files, as the rules know them.

use std::time::Duration;

use crate::agents::{NOT_STEERING, STEERING};
use crate::model::{Mention, Profile};

pub static PROFILE: Profile = Profile {
    name: "Codex",
    auto_continue: Duration::ZERO,
    background_restart: Duration::ZERO,
    wake_up_lag: Duration::ZERO,
    mention: Mention::Anywhere('$'),
    model_flag: "--model",
    editing_flags: "--sandbox workspace-write",
    settings_flag: "-c",
    tells_accounts_apart: chooses_account,
    // The limit of one model reads "You've hit your usage limit for MODEL".
    limits_every_model: |message| !message.contains("usage limit for"),
    session_variables: &["CODEX_"],
    folder_variable: "CODEX_HOME",
    program_variable: "WATCHDOG_CODEX_BIN",
    local_settings: ".codex/config.toml",
    steering: STEERING,
    not_steering: NOT_STEERING,
    // It reads nothing above the top of a repository.
    instructions: &[],
    rules: ".codex",
};

const SIGN_IN: [&str; 3] = ["CODEX_ACCESS_TOKEN", "CODEX_API_KEY", "OPENAI_API_KEY"];

pub fn holds_sign_in(variable: &str) -> bool {
    SIGN_IN.contains(&variable)
}

pub fn chooses_account(variable: &str) -> bool {
    holds_sign_in(variable) || variable.starts_with("OPENAI_")
}
