//! The state that the PowerShell watchdog left behind, under file names that we use too.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::document::{JsonFile, JsonNode, same_word};
use super::paths::{self, BadPath};
use super::{Loaded, Problem, load_project, read_text};
use crate::model::config::PROJECT_FOLDER;
use crate::platform::Home;

pub const REGISTRY_FILE: &str = "registry.json";
pub const STATE_FILE: &str = "current-state.json";

/// The key and value by which our own copies of those files are known.
pub const SIGNATURE: (&str, &str) = ("generator", "claude-watchdog");

/// A project of the PowerShell watchdog, as far as it can be imported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LegacyProject {
    pub name: String,
    pub config_path: PathBuf,
    /// Also if it was waiting for a person, or had finished.
    pub paused: bool,
    pub complete: bool,
    /// The name of the phase that it had reached.
    pub phase: Option<String>,
    /// With its `session_` prefix.
    pub web_session: Option<String>,
}

/// The projects of a PowerShell `registry.json`; none if the file is missing or ours.
///
/// Each file that is read is backed up first. An entry that cannot be used becomes a warning.
pub fn read(home: &Home) -> Result<Loaded<Vec<LegacyProject>>, Problem> {
    let path = home.join(REGISTRY_FILE);
    let mut loaded = Loaded::<Vec<LegacyProject>>::default();
    let Some(registry) = take_over(&path, &mut loaded.warnings)? else {
        return Ok(loaded);
    };
    for (name, entry) in registry.get("projects").map_or(&[][..], JsonNode::entries) {
        match config_path(entry) {
            Ok(config_path) => {
                let state = state_of(&config_path, &mut loaded.warnings)?;
                let project = project(name, entry, config_path, state.as_ref());
                loaded.value.push(project);
            }
            Err(why) => {
                let message = format!("is not imported, since its configPath {why}");
                let warning = Problem::new(&path, message).at(entry.line).about(name);
                loaded.warnings.push(warning);
            }
        }
    }
    Ok(loaded)
}

fn config_path(entry: &JsonNode) -> Result<PathBuf, BadPath> {
    let written = text(entry, "configPath").ok_or(BadPath::Missing)?;
    paths::expand(Path::new(written))
}

fn state_of(config_path: &Path, warnings: &mut Vec<Problem>) -> Result<Option<JsonNode>, Problem> {
    let path = match load_project(config_path) {
        Ok(config) => config.value.repo_path.join(PROJECT_FOLDER).join(STATE_FILE),
        Err(_) => config_path.with_file_name(STATE_FILE),
    };
    take_over(&path, warnings)
}

fn project(
    name: &str,
    entry: &JsonNode,
    config_path: PathBuf,
    state: Option<&JsonNode>,
) -> LegacyProject {
    let sources = || std::iter::once(entry).chain(state);
    let has_status = |wanted| {
        let mut statuses = sources().flat_map(|source| text(source, "status"));
        statuses.any(|status| same_word(status, wanted))
    };
    let session = sources().find_map(|source| text(source, "sessionId"));
    LegacyProject {
        name: name.to_owned(),
        config_path,
        paused: ["Paused", "PausedForHuman", "Quarantined", "Complete"]
            .into_iter()
            .any(has_status),
        complete: has_status("Complete"),
        phase: state.and_then(phase).map(str::to_owned),
        web_session: session.map(|id| format!("session_{}", id.trim_start_matches("session_"))),
    }
}

fn phase(state: &JsonNode) -> Option<&str> {
    let phase = state.get("currentPhase")?;
    let name = phase.text().or_else(|| text(phase, "name"))?;
    (!same_word(name, "not-started")).then_some(name)
}

fn text<'a>(object: &'a JsonNode, key: &str) -> Option<&'a str> {
    object.get(key)?.text()
}

/// The contents of a file that is not ours, once it is backed up.
fn take_over(path: &Path, warnings: &mut Vec<Problem>) -> Result<Option<JsonNode>, Problem> {
    let backup = back_up_if_foreign(path)
        .map_err(|error| Problem::new(path, format!("cannot be backed up: {error}")))?;
    let Some(backup) = backup else {
        return Ok(None);
    };
    let document = JsonFile::read(path).map_err(|mut problem| {
        problem.message = format!("cannot be read, and is kept as {}", backup.display());
        warnings.push(problem);
    });
    Ok(document.ok().map(|document| document.root))
}

/// Copies a file that we did not write to `NAME.N.bak`, unless such a copy exists, and returns
/// the copy's path.
pub fn back_up_if_foreign(path: &Path) -> io::Result<Option<PathBuf>> {
    if !path.is_file() || has_our_signature(path)? {
        return Ok(None);
    }
    let text = read_text(path);
    let mut earlier = backup_paths(path).take_while(|backup| backup.exists());
    if let Some(same) = earlier.find(|backup| text.is_ok() && read_text(backup) == text) {
        return Ok(Some(same));
    }
    let backup = free_backup_path(path);
    fs::copy(path, &backup)?;
    Ok(Some(backup))
}

fn backup_paths(path: &Path) -> impl Iterator<Item = PathBuf> {
    (1..=u32::MAX).map(|number| path.with_added_extension(format!("{number}.bak")))
}

pub fn free_backup_path(path: &Path) -> PathBuf {
    let free = backup_paths(path).find(|backup| backup.symlink_metadata().is_err());
    free.unwrap_or_else(|| path.with_added_extension("bak"))
}

/// The signature is our first key, so a file of any size is known by its start.
fn has_our_signature(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(64).read_to_end(&mut start)?;
    let (key, value) = SIGNATURE;
    Ok(String::from_utf8_lossy(&start).contains(&format!(r#""{key}": "{value}""#)))
}
