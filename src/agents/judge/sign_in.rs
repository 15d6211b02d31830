//! Signs a `claude -p` of ours in as the lead is signed in.
//!
//! Invariant: a session's words go to its own provider or to none. Of its settings, only those that
//! choose the provider are passed on, each in the layer that it came from, so that Claude Code
//! weighs and trusts them as it did for the lead.

use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

use serde_json::{Map, Value};
use tempfile::TempDir;

use super::Error;
use crate::agents::claude::flags::Flags;
use crate::agents::claude::profile::{chooses_account, signs_in_to_cloud};
use crate::agents::claude::settings;
use crate::model::text::secrets::REDACTED;
use crate::model::{AgentKind, Env, Lead, LeadKind};
use crate::platform::{spawn_blocking, write_private};

const PROJECT_FILES: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
const KEYS: [&str; 6] = [
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "modelOverrides",
    "proxyAuthHelper",
];
/// How the variables begin by which a gateway is reached.
const GATEWAY_VARIABLES: [&str; 5] = [
    "CLAUDE_CODE_CLIENT_",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NODE_EXTRA_CA_CERTS",
    "NO_PROXY",
];

/// What a session was started with, from which the judge signs in as that session did.
#[derive(Clone, Copy)]
pub struct SignInSource<'a> {
    pub env: &'a Env,
    pub lead: Option<&'a Lead>,
}

/// The folder and flags with which a `claude -p` uses the account of a lead.
pub(super) struct SignIn {
    /// It holds the lead's provider settings and nothing else, so no project's files reach a prompt.
    pub folder: TempDir,
    pub flags: Vec<OsString>,
}

impl SignIn {
    pub async fn of(origin: SignInSource<'_>) -> Result<Self, Error> {
        // The folder and flags of a web session, or of another agent, say nothing of its account.
        let lead = origin
            .lead
            .filter(|lead| lead.kind() != LeadKind::Web && lead.agent == AgentKind::Claude)
            .cloned();
        let mut needed = lead.iter().flat_map(|lead| &lead.variables);
        if let Some(name) =
            needed.find(|name| is_for_provider(name) && !origin.env.contains_key(*name))
        {
            return Err(Error::NoAccount(format!(
                "it had {name} set, and the value is not stored; attach from a terminal that has it"
            )));
        }
        let prepared = spawn_blocking(move || Self::prepare(lead.as_ref())).await;
        let prepared = prepared.unwrap_or_else(|fault| Err(fault.into()));
        prepared.map_err(|error| Error::NoAccount(error.to_string()))
    }

    fn prepare(lead: Option<&Lead>) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut flags = Vec::new();
        let Some(lead) = lead else {
            return Ok(Self { folder, flags });
        };
        fs::create_dir(folder.path().join(".claude"))?;
        for name in PROJECT_FILES {
            // Claude Code too goes on without a file that it cannot read.
            if let Ok(layer) = settings::load(&lead.folder.join(name)) {
                write_private(&folder.path().join(name), provider_part(layer))?;
            }
        }
        let theirs = Flags::parse(&lead.arguments);
        if let Some(given) = theirs.value("--settings") {
            let file = folder.path().join("given.json");
            write_private(&file, given_part(given, &lead.folder)?)?;
            flags.extend(["--settings".into(), file.into()]);
        }
        // A restricted session reads no settings files.
        let none = theirs.has("--restricted").then_some("");
        if let Some(sources) = none.or(theirs.value("--setting-sources")) {
            flags.push(format!("--setting-sources={sources}").into());
        }
        Ok(Self { folder, flags })
    }
}

/// `--settings` is JSON, or the name of a file.
fn given_part(given: &str, folder: &Path) -> io::Result<String> {
    let layer = if given.trim_start().starts_with('{') {
        settings::values(given).map_err(io::Error::other)
    } else {
        settings::load(&folder.join(given))
    };
    let unreadable = |error| io::Error::other(format!("its --settings cannot be read: {error}"));
    let part = provider_part(layer.map_err(unreadable)?);
    if part.contains(REDACTED) {
        let why = "its --settings hold a secret, which is not stored; give them as a file";
        return Err(io::Error::other(why));
    }
    Ok(part)
}

fn provider_part(layer: Value) -> String {
    let Value::Object(mut layer) = layer else {
        return Value::Object(Map::new()).to_string();
    };
    layer.retain(|key, value| match (key.as_str(), value) {
        ("env", Value::Object(env)) => {
            env.retain(|name, _| is_for_provider(name));
            true
        }
        (key, _) => KEYS.contains(&key),
    });
    Value::Object(layer).to_string()
}

fn is_for_provider(variable: &str) -> bool {
    let name = variable.to_uppercase();
    chooses_account(&name)
        || signs_in_to_cloud(&name)
        || GATEWAY_VARIABLES
            .iter()
            .any(|prefix| name.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_chooses_the_provider_is_passed_on() {
        let layer = json!({
            "apiKeyHelper": "vault read key", "language": "French", "hooks": {},
            "env": {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "work", "LD_PRELOAD": "x.so"},
        });
        let part = json!({
            "apiKeyHelper": "vault read key",
            "env": {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "work"},
        });
        assert_eq!(provider_part(layer), part.to_string());
    }

    #[test]
    fn inline_settings_may_have_comments_as_they_may_for_a_launch() {
        let given = r#"{/* The vault's. */ "apiKeyHelper": "vault",}"#;
        let part = given_part(given, Path::new("")).unwrap();
        assert_eq!(part, r#"{"apiKeyHelper":"vault"}"#);
    }

    #[tokio::test]
    async fn an_account_that_cannot_be_restored_is_not_replaced_by_another() {
        let inline = json!({"env": {"ANTHROPIC_API_KEY": REDACTED}});
        for (variable, argument, cause) in [
            (Some("AWS_PROFILE"), None, "it had AWS_PROFILE"),
            (None, Some(format!("--settings={inline}")), "as a file"),
            (None, Some("--settings=gone.json".into()), "cannot be read"),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let lead = Lead {
                folder: folder.path().into(),
                variables: Vec::from_iter(variable.map(String::from)),
                arguments: Vec::from_iter(argument),
                ..Lead::default()
            };
            let origin = SignInSource {
                env: &Env::new(),
                lead: Some(&lead),
            };
            let error = SignIn::of(origin).await.err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
