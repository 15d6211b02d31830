//! Which sessions draw on one quota.
//!
//! A session that is held by mistake can lose a week, whereas one that is let go by mistake loses
//! one request. So a limit is shared only if it is known to cover every model.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::text::{self, pattern};
use crate::model::{Env, State};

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

/// What is known of a lead's sign-in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account<'a> {
    config_dir: &'a Path,
    /// The names of the variables that replace the folder's own sign-in.
    variables: Vec<&'a str>,
    /// Its `--settings`, which can do so too.
    settings: Option<&'a str>,
    /// A digest of those variables' values, where they are known.
    credentials: Option<String>,
}

impl<'a> Account<'a> {
    pub fn of(state: &'a State) -> Option<Self> {
        let lead = state.lead.as_ref()?;
        let names = lead.variables.iter().map(String::as_str);
        let entry = state.entry.as_ref();
        Some(Self {
            config_dir: &lead.config_dir,
            variables: names.filter(|name| tells_accounts_apart(name)).collect(),
            settings: flag_value(state, "--settings"),
            credentials: entry.and_then(|it| it.terms.credentials.clone()),
        })
    }

    /// With the lead's own environment, which no event holds.
    #[must_use]
    pub fn in_env(mut self, env: Option<&Env>) -> Self {
        self.credentials = env.map_or(self.credentials, Self::credentials_in);
        self
    }

    /// `None` if the config folder's own sign-in is used.
    pub fn credentials_in(env: &Env) -> Option<String> {
        let chosen = Vec::from_iter(env.iter().filter(|(name, _)| tells_accounts_apart(name)));
        let lines = chosen
            .iter()
            .map(|(name, value)| format!("{name}={value}\0"));
        (!chosen.is_empty()).then(|| text::digest(&String::from_iter(lines)))
    }

    /// Whether nothing that is known tells the two apart.
    pub fn matches(&self, other: &Self) -> bool {
        let both = self.credentials.as_ref().zip(other.credentials.as_ref());
        self.config_dir == other.config_dir
            && self.variables == other.variables
            && self.settings == other.settings
            && both.is_none_or(|(ours, theirs)| ours == theirs)
    }

    /// Whether two leads were started with the same `--model`, or both with none.
    pub fn is_same_model(one: &State, other: &State) -> bool {
        flag_value(one, "--model") == flag_value(other, "--model")
    }
}

/// Whether Claude Code chooses its provider, or signs in, by this variable.
pub fn chooses_account(variable: &str) -> bool {
    VARIABLE_PREFIXES.iter().any(|it| variable.starts_with(it))
}

/// Whether a cloud's own tools sign in by this variable.
pub fn signs_in_to_cloud(variable: &str) -> bool {
    CLOUD_PREFIXES.iter().any(|it| variable.starts_with(it))
}

/// Sessions of one account may well name different models.
fn tells_accounts_apart(variable: &str) -> bool {
    chooses_account(variable) && !variable.contains("MODEL")
}

fn flag_value<'a>(state: &'a State, name: &str) -> Option<&'a str> {
    let words = &state.lead.as_ref()?.arguments;
    let value = |(index, word): (usize, &'a String)| match word.strip_prefix(name)? {
        "" => words.get(index + 1).map(String::as_str),
        joined => joined.strip_prefix('='),
    };
    words.iter().enumerate().rev().find_map(value)
}

/// Whether a usage limit's message names the five-hour or the weekly window, and not one model's
/// limit or money. The words decide, since a screen and a web page give nothing else.
pub fn holds_account(message: &str) -> bool {
    // What follows the first clause is advice, which may name any limit or model.
    let clause = message.split(['·', '∙', '•', '|', '\n']).next();
    clause.is_some_and(|it| WINDOW.is_match(it) && !MODEL.is_match(it))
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
            assert!(holds_account(message), "{message}");
        }
        for message in [
            "You've hit your Opus limit · resets Jan 3, 5pm",
            "Sonnet weekly limit reached ∙ resets Jan 3, 5pm",
            "You've reached your Fable limit",
            "You've hit your monthly spend limit · your weekly limit resets Sep 27, 5pm",
            "You're out of usage credits",
        ] {
            assert!(!holds_account(message), "{message}");
        }
    }
}
