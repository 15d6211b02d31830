//! Describes a session well enough to restart it.

use std::path::Path;

use uuid::Uuid;

use crate::claude::flags::Flags;
use crate::claude::registry::{self, Entry};
use crate::claude::{ConfigDir, launch_env};
use crate::model::{Env, Lead, Life, Place, Process};
use crate::platform::process;

/// The lead that a running session would be.
pub fn lead_of(config: &ConfigDir, process: Process, entry: &Entry) -> Lead {
    let flags = match registry::respawn_flags(config, entry) {
        Some(words) => Flags::parse(&words),
        None => Flags::from_argv(&process::arguments(process).unwrap_or_default()),
    };
    Lead {
        place: Place::Terminal(Life::Running(process)),
        conversation: entry.session_id.as_str().into(),
        folder: entry.cwd.clone(),
        config_dir: config.path().into(),
        arguments: arguments(flags.for_restart(), &flags),
        variables: variables(&process::environment(process).unwrap_or_default()),
        background: entry.is_background(),
        ..Lead::default()
    }
}

/// A lead that is yet to be launched.
pub fn planned_lead(
    place: Place,
    folder: &Path,
    config: &ConfigDir,
    flags: &Flags,
    env: &Env,
) -> Lead {
    Lead {
        place,
        conversation: Uuid::new_v4().to_string().into(),
        folder: folder.into(),
        config_dir: config.path().into(),
        arguments: arguments(flags.for_launch(), flags),
        variables: variables(env),
        ..Lead::default()
    }
}

fn arguments(mut words: Vec<String>, flags: &Flags) -> Vec<String> {
    words.extend(
        flags
            .value("--settings")
            .map(|given| format!("--settings={given}")),
    );
    words
}

fn variables(env: &Env) -> Vec<String> {
    let names = launch_env(env).into_keys();
    names.filter(|name| shapes_session(name)).collect()
}

/// With one of these more or less, a restart could run on another account or with other rights.
pub(super) fn shapes_session(variable: &str) -> bool {
    // We set the todo switch and the config folder ourselves.
    ["ANTHROPIC_", "CLAUDE_"]
        .iter()
        .any(|prefix| variable.starts_with(prefix))
        && !["CLAUDE_CONFIG_DIR", "CLAUDE_CODE_ENABLE_TODO_TOOLS"].contains(&variable)
}
