//! The variables that decide a session's account, and their return in a restart.
//!
//! Invariant: an environment that stands in for a lost one has none of them that the session
//! lacked. One that lacks any that it had is refused by `LeadContext::require_variables`.

use crate::agents::claude::profile::signs_in_to_cloud;
use crate::agents::claude::{ConfigDir, launch_env};
use crate::model::{Env, Lead};

const CONFIG_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
const OWN_PREFIXES: [&str; 2] = ["ANTHROPIC_", "CLAUDE_"];
/// As in `CLAUDE_CODE_USE_BEDROCK`.
const PROVIDER_SWITCH: &str = "CLAUDE_CODE_USE_";

/// A lead that has nothing yet but what `env` says of its account.
pub fn lead_with(env: &Env) -> Lead {
    let on_provider = uses_provider(env.keys());
    let names = launch_env(env).into_keys();
    Lead {
        variables: names.filter(|name| decides(name, on_provider)).collect(),
        config_variable: Some(env.get(CONFIG_VARIABLE).cloned().unwrap_or_default()),
        ..Lead::default()
    }
}

/// Somebody else's environment, less any account or setting that the lead did not have.
pub fn borrowed(mut env: Env, lead: &Lead) -> Env {
    // Older logs hold neither `config_variable` nor a provider's variables, so those are left alone.
    let on_provider = lead.config_variable.is_some() && uses_provider(lead.variables.iter());
    env.retain(|name, _| !decides(name, on_provider) || lead.variables.contains(name));
    env
}

/// Puts the config folder back.
pub fn restored(mut env: Env, lead: &Lead) -> Env {
    // On macOS the variable's exact text picks the sign-in, so it comes back to the letter.
    match lead.config_variable.as_deref() {
        Some("") => drop(env.remove(CONFIG_VARIABLE)),
        Some(text) => drop(env.insert(CONFIG_VARIABLE.into(), text.into())),
        None => {}
    }
    if ConfigDir::of(&env).is_none_or(|config| config.path() != lead.config_dir) {
        let folder = lead.config_dir.to_string_lossy();
        env.insert(CONFIG_VARIABLE.into(), folder.into());
    }
    env
}

fn uses_provider<'a>(mut names: impl Iterator<Item = &'a String>) -> bool {
    names.any(|name| name.starts_with(PROVIDER_SWITCH))
}

fn decides(variable: &str, on_provider: bool) -> bool {
    let is_claudes = OWN_PREFIXES
        .iter()
        .any(|prefix| variable.starts_with(prefix));
    // We set the todo switch and the config folder ourselves.
    let is_set_by_us = [CONFIG_VARIABLE, "CLAUDE_CODE_ENABLE_TODO_TOOLS"].contains(&variable);
    is_claudes && !is_set_by_us || on_provider && signs_in_to_cloud(variable)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn env(words: &str) -> Env {
        let pairs = words
            .split_whitespace()
            .filter_map(|word| word.split_once('='));
        let pairs = pairs.chain([("HOME", "/home/user")]);
        pairs
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }

    /// The environment of a restart, for a session that `had` one and a stand-in that `has` another.
    fn restart(had: &str, has: &str) -> Env {
        let lead = Lead {
            config_dir: ConfigDir::of(&env(had)).unwrap().path().into(),
            ..lead_with(&env(had))
        };
        restored(borrowed(env(has), &lead), &lead)
    }

    #[test]
    fn the_config_variable_comes_back_to_the_letter() {
        let forms = [
            "",
            "CLAUDE_CONFIG_DIR=/home/user/.claude",
            "CLAUDE_CONFIG_DIR=/home/user/.claude/",
            "CLAUDE_CONFIG_DIR=/srv/work",
        ];
        for had in forms {
            for has in forms {
                assert_eq!(restart(had, has), env(had), "{had} from {has}");
            }
        }
    }

    #[test]
    fn a_providers_variables_count_only_for_a_session_on_it() {
        let bedrock = "CLAUDE_CODE_USE_BEDROCK=1";
        let with_profile = format!("{bedrock} AWS_PROFILE=work");
        assert_eq!(
            lead_with(&env(&with_profile)).variables,
            ["AWS_PROFILE", "CLAUDE_CODE_USE_BEDROCK"]
        );
        assert!(lead_with(&env("AWS_PROFILE=work")).variables.is_empty());
        assert_eq!(restart(bedrock, &with_profile), env(bedrock));
        assert_eq!(restart("AWS_PROFILE=work", ""), env(""));
        assert_eq!(restart("", "ANTHROPIC_API_KEY=other"), env(""));
    }
}
