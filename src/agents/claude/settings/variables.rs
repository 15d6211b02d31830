//! The variables that Claude Code gives to the commands of a session.

use serde_json::Value;

use super::policy;
use crate::agents::claude::flags::Flags;
use crate::agents::claude::profile::holds_sign_in;
use crate::agents::claude::{ConfigDir, launch_env};
use crate::model::text::secrets::REDACTED;
use crate::model::{Env, Lead};

/// `env` with the `env` of each level of the lead's settings laid over it, and without its sign-in.
pub fn command_env(lead: &Lead, env: &Env) -> Env {
    let config = ConfigDir::at(&lead.config_dir);
    let flags = Flags::parse(&lead.arguments);
    let mut weakest_first = Vec::from_iter(flags.layers(&config, &lead.folder));
    weakest_first.reverse();
    weakest_first.extend(policy::managed(&config));
    let mut env = env.clone();
    env.extend(weakest_first.iter().flat_map(variables));
    env.retain(|name, _| !holds_sign_in(name));
    launch_env(&env)
}

/// The log's copy of `--settings` has lost its secrets, and no process can be given a NUL.
fn variables(settings: &Value) -> impl Iterator<Item = (String, String)> {
    let all = settings["env"].as_object().into_iter().flatten();
    all.filter_map(|(name, value)| {
        let text = match value {
            Value::String(text) => text.clone(),
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            Value::Null | Value::Array(_) | Value::Object(_) => return None,
        };
        let is_whole = !text.contains(REDACTED) && !text.contains('\0') && !name.contains('\0');
        is_whole.then(|| (name.clone(), text))
    })
}
