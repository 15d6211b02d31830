//! The person's Codex: its program, its folder, and the little that we read of its `config.toml`.

use std::fs;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use toml_edit::{DocumentMut, Item};

use super::flags::Overrides;
use super::profile::{PROFILE, holds_sign_in};
use crate::agents::claude;
use crate::model::text::lists;
use crate::model::{Env, Lead, Refusal};

/// What Codex sets for its commands. A Codex that inherited them would take itself for one.
const SESSION_VARIABLES: &str =
    "CODEX_CI CODEX_SANDBOX CODEX_SANDBOX_NETWORK_DISABLED CODEX_SESSION_ID CODEX_THREAD_ID";
/// What its commands get under `inherit = "core"`.
const CORE_VARIABLES: &str = "HOME LANG LC_ALL LC_CTYPE LOGNAME PATH SHELL TEMP TMP TMPDIR USER";

pub fn program(env: &Env) -> Result<PathBuf, Refusal> {
    crate::agents::find_program(&PROFILE, "codex", env)
}

pub fn folder(env: &Env) -> Result<PathBuf, Refusal> {
    let named = |name| env.get(name).filter(|path| !path.is_empty());
    let home = named("HOME").or_else(|| named("USERPROFILE"));
    let usual = home.map(|home| Path::new(home).join(".codex"));
    let folder = named(PROFILE.folder_variable).map(PathBuf::from).or(usual);
    folder
        .and_then(|folder| std::path::absolute(folder).ok())
        .ok_or_else(|| Refusal::unavailable("Codex's folder is unknown").hint("set CODEX_HOME"))
}

/// `env` without the marks of an enclosing session of either agent.
pub fn launch_env(env: &Env) -> Env {
    let mut env = claude::launch_env(env);
    env.retain(|name, _| !lists(SESSION_VARIABLES, name) && name != super::MARK_VARIABLE);
    env
}

/// The person's `config.toml`, with a lead's flags laid over it.
pub struct CodexConfig(DocumentMut);

impl CodexConfig {
    /// Codex itself reports a file that it cannot read.
    pub fn of(lead: &Lead) -> Self {
        let text = fs::read_to_string(lead.config_dir.join("config.toml")).unwrap_or_default();
        let mut settings: DocumentMut = text.parse().unwrap_or_default();
        for (key, value) in Overrides::parse(&lead.arguments).unwrap_or_default().0 {
            let place = (key.split('.')).try_fold(settings.as_item_mut(), Item::get_mut);
            if let Some(place) = place {
                *place = Item::Value(value.parse().unwrap_or_else(|_| value.into()));
            }
        }
        Self(settings)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_str()
    }

    /// The named set of permissions that takes the place of a sandbox mode.
    pub fn permission_profile(&self) -> Option<&str> {
        self.text("default_permissions")
    }

    pub fn trusts(&self, folder: &Path) -> bool {
        let level = |folder: &Path| {
            let project = self.0.get("projects")?.get(folder.to_str()?)?;
            project.get("trust_level")?.as_str()
        };
        folder.ancestors().find_map(level) == Some("trusted")
    }

    /// What `shell_environment_policy` makes of `env`, less the sign-in of either agent.
    pub fn command_env(&self, env: &Env) -> Env {
        let rule = |key| self.0.get("shell_environment_policy")?.get(key);
        let matches = |glob: &str, name: &str| {
            let glob = GlobBuilder::new(glob).case_insensitive(true).build();
            glob.is_ok_and(|glob| glob.compile_matcher().is_match(name))
        };
        let listed = |key, name: &str| {
            let globs = rule(key)?.as_array().filter(|globs| !globs.is_empty())?;
            let mut globs = globs.iter().filter_map(|glob| glob.as_str());
            Some(globs.any(|glob| matches(glob, name)))
        };
        let hides_secrets = rule("ignore_default_excludes").and_then(Item::as_bool) == Some(false);
        let mut env = launch_env(env);
        env.retain(|name, _| {
            let is_inherited = match rule("inherit").and_then(Item::as_str) {
                Some("none") => false,
                Some("core") => lists(CORE_VARIABLES, name),
                _ => true,
            };
            is_inherited
                && !(hides_secrets && matches("*{KEY,SECRET,TOKEN}*", name))
                && listed("exclude", name) != Some(true)
        });
        let set = rule("set").and_then(Item::as_table_like).into_iter();
        env.extend(
            set.flat_map(|table| table.iter())
                .filter_map(|(name, value)| Some((name.into(), value.as_str()?.into()))),
        );
        env.retain(|name, _| {
            listed("include_only", name) != Some(false)
                && !holds_sign_in(name)
                && !claude::profile::holds_sign_in(name)
        });
        env
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_gets_no_more_variables_than_the_commands_do() {
        let names = [
            "AWS_ID",
            "CODEX_THREAD_ID",
            "OPENAI_API_KEY",
            "PATH",
            "X_TOKEN",
        ];
        let env = Env::from(names.map(|name| (name.into(), "x".into())));
        let kept = |setting: &str| {
            let lead = Lead {
                arguments: vec!["-c".into(), format!("shell_environment_policy.{setting}")],
                ..Lead::default()
            };
            Vec::from_iter(CodexConfig::of(&lead).command_env(&env).into_keys()).join(" ")
        };
        assert_eq!(kept("set.NEW=yes"), "AWS_ID NEW PATH X_TOKEN");
        assert_eq!(kept("exclude=['aws_*']"), "PATH X_TOKEN");
        assert_eq!(kept("ignore_default_excludes=false"), "AWS_ID PATH");
        assert_eq!(kept("inherit=core"), "PATH");
        assert_eq!(kept("include_only=['X*']"), "X_TOKEN");
    }
}
