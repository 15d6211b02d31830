//! Gives a copy its own folder of Poetry's virtualenvs, with a copy of each that is the project's.
//!
//! Poetry names a virtualenv by a hash of the project's path. Left alone, it would make an empty one
//! for each copy, and keep it in the person's cache.

use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use sha2::{Digest, Sha256};

use super::draft::{CopyDraft, write};
use crate::workspace::checkpoints::{Error, Result};
use crate::workspace::relocation::kinds::name_of;
use crate::workspace::relocation::redirection::rebase;

/// In it Poetry notes which Python was chosen for each project.
const CHOICES: &str = "envs.toml";

pub fn plan(draft: &mut CopyDraft) -> Result<()> {
    let mut projects = draft.folders_with("pyproject.toml");
    if projects.is_empty() {
        return Ok(());
    }
    let own = draft.outside.join("poetry");
    draft.set("POETRY_VIRTUALENVS_PATH", &own);
    let is_called = draft
        .commands
        .iter()
        .any(|command| command.contains("poetry"));
    projects.retain(|project| project.is_dir() && (is_called || uses_poetry(project)));
    let Some(poetry) = draft.program("poetry") else {
        return Ok(());
    };
    let mut usual = None;
    let mut choices = toml_edit::DocumentMut::new();
    for project in projects {
        // Poetry takes a second to answer, and only this file can change the answer.
        let has_config = project.join("poetry.toml").exists();
        let theirs = match usual.clone().filter(|_| !has_config) {
            Some(folder) => folder,
            None => match draft.ask(&poetry, &["config", "virtualenvs.path"], &project) {
                Ok(answer) => PathBuf::from(answer.lines().last().unwrap_or_default()),
                Err(error) if is_called => return Err(Error::at(&poetry)(error)),
                Err(_) => continue,
            },
        };
        if !has_config {
            usual = Some(theirs.clone());
        }
        let theirs = project.join(theirs);
        let old = mark(&project);
        let new = mark(&rebase(&project, &draft.checkout.from, &draft.checkout.to));
        let virtualenvs = theirs.read_dir().into_iter().flatten().flatten();
        for virtualenv in virtualenvs.map(|entry| entry.path()) {
            let name = name_of(&virtualenv);
            if name.contains(&old) {
                draft.bring(&virtualenv, own.join(name.replace(&old, &new)))?;
            }
        }
        let text = fs::read_to_string(theirs.join(CHOICES)).unwrap_or_default();
        let chosen: toml_edit::DocumentMut = text.parse().unwrap_or_default();
        for (name, choice) in chosen.iter().filter(|(name, _)| name.ends_with(&old)) {
            choices.insert(&name.replace(&old, &new), choice.clone());
        }
    }
    write(&own, CHOICES, &choices.to_string())
}

fn uses_poetry(project: &Path) -> bool {
    let manifest = fs::read_to_string(project.join("pyproject.toml")).unwrap_or_default();
    manifest.contains("poetry") || project.join("poetry.lock").exists()
}

/// The part of a virtualenv's name that comes from the project's real path.
fn mark(project: &Path) -> String {
    let mut path = project.to_string_lossy().into_owned();
    if cfg!(windows) {
        path = path.to_lowercase();
    }
    format!("-{}", &URL_SAFE.encode(Sha256::digest(path))[..8])
}
