//! Claude Code's timings, and what tells its accounts and its usage limits apart.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use crate::agents::{NOT_STEERING, STEERING};
use crate::model::text::pattern;
use crate::model::{Mention, Profile};

pub static PROFILE: Profile = Profile {
    name: "Claude Code",
    // Measured at 50 to 90 s.
    auto_continue: Duration::from_mins(2),
    // Measured at 11 s.
    background_restart: Duration::from_secs(20),
    wake_up_lag: Duration::from_mins(2),
    mention: Mention::Word('@'),
    model_flag: "--model",
    editing_flags: "--permission-mode acceptEdits",
    settings_flag: "--settings",
    tells_accounts_apart,
    limits_every_model,
    session_variables: &["CLAUDE", "ANTHROPIC", "WATCHDOG_CLAUDE_PID"],
    folder_variable: "CLAUDE_CONFIG_DIR",
    program_variable: "WATCHDOG_CLAUDE_BIN",
    local_settings: ".claude/settings.local.json",
    steering: STEERING,
    not_steering: NOT_STEERING,
    instructions: &[
        "CLAUDE.md",
        ".claude/CLAUDE.md",
        ".claude/rules",
        "CLAUDE.local.md",
    ],
    rules: ".claude/rules",
};

const VARIABLE_PREFIXES: [&str; 5] = [
    "ANTHROPIC_",
    "CLAUDE_CODE_API_KEY_",
    "CLAUDE_CODE_OAUTH_",
    "CLAUDE_CODE_SKIP_",
    "CLAUDE_CODE_USE_",
];

const CLOUD_PREFIXES: [&str; 7] = [
    "AWS_",
    "AZURE_",
    "CLOUDSDK_",
    "CLOUD_ML_",
    "GCLOUD_",
    "GOOGLE_",
    "VERTEX_",
];

static WINDOW: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(session|hour|weekly|usage|plan|your) limit|^limit reached"));
static MODEL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(opus|sonnet|haiku|fable|mythos)\b"));

/// Whether Claude Code chooses its provider, or signs in, by this variable.
pub fn chooses_account(variable: &str) -> bool {
    VARIABLE_PREFIXES
        .iter()
        .any(|prefix| variable.starts_with(prefix))
}

/// Whether this variable holds the secret by which Claude Code signs in.
pub fn holds_sign_in(variable: &str) -> bool {
    let names_a_secret = |word| matches!(word, "KEY" | "TOKEN" | "SECRET" | "HEADERS");
    let is_claudes = variable.starts_with("ANTHROPIC_") || variable.starts_with("CLAUDE_");
    is_claudes && variable.split('_').any(names_a_secret) || variable == "AWS_BEARER_TOKEN_BEDROCK"
}

/// Whether a cloud's own tools sign in by this variable.
pub fn signs_in_to_cloud(variable: &str) -> bool {
    CLOUD_PREFIXES
        .iter()
        .any(|prefix| variable.starts_with(prefix))
}

/// Sessions of one account may name different models, so a model's variable does not count.
fn tells_accounts_apart(variable: &str) -> bool {
    chooses_account(variable) && !variable.contains("MODEL")
}

/// Whether a usage limit's message names the five-hour or the weekly window, and not one model's
/// limit or money. The words decide, since a screen and a web page give nothing else.
fn limits_every_model(message: &str) -> bool {
    // What follows the first clause is advice, which may name any limit or model.
    let clause = message.split(['·', '∙', '•', '|', '\n']).next();
    clause.is_some_and(|clause| WINDOW.is_match(clause) && !MODEL.is_match(clause))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_window_of_every_model_holds_the_account() {
        for message in [
            "You've hit your 5-hour limit · resets 11:50am (UTC)",
            "You've hit your weekly limit · resets Jan 3, 5pm",
            "You've hit your limit · resets 3pm",
            "5-hour limit reached ∙ resets 2pm ∙ /model sonnet",
            "Claude AI usage limit reached|1798199403",
        ] {
            assert!(limits_every_model(message), "{message}");
        }
        for message in [
            "You've hit your Opus limit · resets Jan 3, 5pm",
            "Sonnet weekly limit reached ∙ resets Jan 3, 5pm",
            "You've reached your Fable limit",
            "You've hit your monthly spend limit · your weekly limit resets Sep 27, 5pm",
            "You're out of usage credits",
        ] {
            assert!(!limits_every_model(message), "{message}");
        }
    }
}
