//! Describes a session well enough to restart it.

use std::path::Path;

use uuid::Uuid;

use super::account;
use crate::agents::claude::ConfigDir;
use crate::agents::claude::flags::Flags;
use crate::agents::claude::registry::{self, Entry};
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
        background: entry.is_background(),
        ..process::environment(process).map_or_else(Lead::default, |env| account::lead_with(&env))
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
        ..account::lead_with(env)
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
