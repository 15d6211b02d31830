//! Which sessions draw on one quota.
//!
//! A session that is held by mistake can lose a week, whereas one that is let go by mistake loses
//! one request. So a limit is shared only if it is known to cover every model.

use std::collections::BTreeMap;
use std::path::Path;

use crate::model::{Env, Lead, Profile, Standby, State, text};

/// What is known of a lead's sign-in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account<'a> {
    config_dir: &'a Path,
    /// The names of the variables that replace the folder's own sign-in.
    variables: Vec<&'a str>,
    /// The settings on its command line, which can do so too.
    settings: Option<&'a str>,
    /// A digest of those variables' values, where they are known.
    credentials: Option<String>,
}

impl<'a> Account<'a> {
    pub fn of(state: &'a State, profile: &Profile) -> Option<Self> {
        let lead = state.lead.as_ref()?;
        Some(Self::new(
            state,
            &lead.config_dir,
            &lead.variables,
            &lead.arguments,
            profile,
        ))
    }

    /// Of the agent that stands by in this project. `profile` is that agent's.
    pub fn of_standby(state: &'a State, other: &'a Standby, profile: &Profile) -> Self {
        Self::new(
            state,
            &other.config_dir,
            &other.variables,
            &other.arguments,
            profile,
        )
    }

    fn new(
        state: &State,
        config_dir: &'a Path,
        variables: &'a [String],
        arguments: &'a [String],
        profile: &Profile,
    ) -> Self {
        let names = variables.iter().map(String::as_str);
        let entry = state.entry.as_ref();
        Self {
            config_dir,
            variables: names
                .filter(|name| (profile.tells_accounts_apart)(name))
                .collect(),
            settings: flag_value(arguments, profile.settings_flag),
            credentials: entry.and_then(|entry| entry.terms.credentials.clone()),
        }
    }

    /// With the lead's own environment, which no event holds.
    #[must_use]
    pub fn in_env(mut self, env: Option<&Env>, profile: &Profile) -> Self {
        self.credentials = env.map_or(self.credentials, |env| Self::credentials_in(env, profile));
        self
    }

    /// `None` if the config folder's own sign-in is used.
    pub fn credentials_in(env: &Env, profile: &Profile) -> Option<String> {
        let chosen = Vec::from_iter(
            env.iter()
                .filter(|(name, _)| (profile.tells_accounts_apart)(name)),
        );
        let lines = chosen
            .iter()
            .map(|(name, value)| format!("{name}={value}\0"));
        (!chosen.is_empty()).then(|| text::digest(&String::from_iter(lines)))
    }

    /// A digest of each of the lead's variables that chooses its account, or signs in to its provider.
    pub fn sign_in(lead: &Lead, env: &Env, profile: &Profile) -> BTreeMap<String, String> {
        let is_providers = |name: &str| {
            let mut own = profile.session_variables.iter();
            !own.any(|prefix| name.starts_with(prefix))
        };
        let names = lead.variables.iter();
        let names = names.filter(|name| (profile.tells_accounts_apart)(name) || is_providers(name));
        let digest = |name: &String| text::digest(env.get(name).map_or("", String::as_str));
        names.map(|name| (name.clone(), digest(name))).collect()
    }

    /// Whether nothing that is known tells the two apart.
    pub fn matches(&self, other: &Self) -> bool {
        let both = self.credentials.as_ref().zip(other.credentials.as_ref());
        self.config_dir == other.config_dir
            && self.variables == other.variables
            && self.settings == other.settings
            && both.is_none_or(|(ours, theirs)| ours == theirs)
    }

    /// Whether two leads were started with the same flag for the model, or both with none.
    pub fn is_same_model(one: &State, other: &State, profile: &Profile) -> bool {
        let [one, other] = [one, other]
            .map(|state| flag_value(&state.lead.as_ref()?.arguments, profile.model_flag));
        one == other
    }
}

fn flag_value<'a>(words: &'a [String], name: &str) -> Option<&'a str> {
    let value = |(index, word): (usize, &'a String)| match word.strip_prefix(name)? {
        "" => words.get(index + 1).map(String::as_str),
        joined => joined.strip_prefix('='),
    };
    words.iter().enumerate().rev().find_map(value)
}
