//! `watchdog-config.json`.

use std::path::PathBuf;

use super::conform::conform;
use super::document::JsonFile;
use super::{Loaded, Problem, agent, older_keys};
use crate::model::config::{Api, GlobalConfig};
use crate::platform::Home;

pub(super) const FILE_NAME: &str = "watchdog-config.json";

/// How the ids of models that no longer answer begin.
const RETIRED_MODELS: [&str; 4] = [
    "claude-instant",
    "claude-2",
    "claude-3",
    "claude-sonnet-4-20250514",
];

pub fn global_file(home: &Home) -> PathBuf {
    home.join(FILE_NAME)
}

/// Without a file, every setting has its default.
pub fn load_global(home: &Home) -> Result<Loaded<GlobalConfig>, Problem> {
    let path = global_file(home);
    if matches!(path.try_exists(), Ok(false)) {
        return Ok(Loaded::default());
    }
    interpret(&JsonFile::read(&path)?)
}

pub(super) fn interpret(document: &JsonFile) -> Result<Loaded<GlobalConfig>, Problem> {
    let (mut config, mut notes) = conform::<GlobalConfig>(document, older_keys::GLOBAL)?;
    agent::split_flags(&mut config.agent, &notes)?;
    if config.queue.budget == Some(0.0) {
        let message = "expected an amount above zero; for no limit, leave it out";
        return Err(notes.problem("queue.budget", message));
    }
    let api = &mut config.api;
    if RETIRED_MODELS.iter().any(|id| api.model.starts_with(id)) {
        let retired = std::mem::replace(&mut api.model, Api::default().model);
        let message = format!("{retired} is retired; {} is used instead", api.model);
        notes.warn("api.model", message);
    }
    Ok(notes.attach_to(config))
}
