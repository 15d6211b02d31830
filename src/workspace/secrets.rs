//! Finds a project's secrets, and lets any later command filter by them.
//!
//! Invariant: only fingerprints are written. They lie beside the checkpoints, whose files they are
//! there to filter, and so last exactly as long.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::checkpoints::Store;
use super::{repo, root};
use crate::model::State;
use crate::model::text::lists;
use crate::model::text::secrets::{Fingerprint, Secrets, is_env_file};
use crate::platform::{Home, process, write_private};

const FINGERPRINTS: &str = "fingerprints.json";
/// The search runs at each turn's end, so it gives up on the depths of a large checkout.
const MOST_ENTRIES: usize = 10_000;
const MOST_BYTES: u64 = 256 << 10;
const NOT_SEARCHED: &str = "__pycache__ build dist node_modules target vendor venv";

/// The filter for all that is shown of a project's files, whichever terminal asks. It blocks.
pub fn secrets_of(home: &Home, state: &State) -> Secrets {
    secrets_around(
        &Store::of(home, state),
        &[state.folder(), &state.config.repo_path],
    )
}

/// The same for a store whose project may be gone. It blocks.
pub fn secrets_around(store: &Store, folders: &[&Path]) -> Secrets {
    let mut secrets = secrets_in_env_files(folders);
    secrets.learn_env(&process::own_environment());
    secrets.with_fingerprints(fingerprints(store))
}

/// Leaves `secrets_of` a way to recognise these. Without checkpoints no file is shown, so nothing
/// is written then. It blocks.
pub fn keep_fingerprints(store: &Store, secrets: &Secrets) {
    let mut known = fingerprints(store);
    let salt = getrandom::u64().unwrap_or_default();
    if store.path().is_dir() && secrets.add_fingerprints(&mut known, salt) {
        let json = serde_json::to_vec(&known).unwrap_or_default();
        if let Err(error) = write_private(&store.path().join(FINGERPRINTS), json) {
            tracing::warn!("a diff may show a secret of the session: {error}");
        }
    }
}

fn fingerprints(store: &Store) -> Vec<Fingerprint> {
    let json = fs::read(store.path().join(FINGERPRINTS)).unwrap_or_default();
    serde_json::from_slice(&json).unwrap_or_default()
}

/// Of the checkouts that these folders are in. It blocks.
pub fn secrets_in_env_files(folders: &[&Path]) -> Secrets {
    let top = |folder: &&Path| root(folder).unwrap_or_else(|| folder.into());
    let mut tops = Vec::from_iter(folders.iter().map(top));
    tops.dedup();
    secrets_in(tops.into_iter().flat_map(env_files))
}

/// Those that the person keeps out of git, and that therefore must not be pushed. It blocks.
pub(super) fn secrets_in_ignored_env_files(folder: &Path) -> Secrets {
    let Some(top) = root(folder) else {
        return Secrets::default();
    };
    let ignored = LazyCell::new(|| repo::ignored(&top));
    let is_ignored = |file: &PathBuf| ignored.iter().any(|path| file.starts_with(top.join(path)));
    secrets_in(env_files(top.clone()).into_iter().filter(is_ignored))
}

fn secrets_in(files: impl Iterator<Item = PathBuf>) -> Secrets {
    let mut secrets = Secrets::default();
    for path in files {
        let mut bytes = Vec::new();
        // One that we cannot read, the session cannot read either.
        let _ = File::open(&path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes));
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        secrets.learn_env_file(&name, &String::from_utf8_lossy(&bytes));
    }
    secrets
}

/// Breadth first, since these files lie near the top. Git ignores most of them, so it cannot be asked.
fn env_files(top: PathBuf) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut folders = VecDeque::from([top]);
    let mut searched = 0;
    while let Some(folder) = folders.pop_front().filter(|_| searched < MOST_ENTRIES) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            searched += 1;
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                files.extend(is_env_file(&name).then(|| entry.path()));
            } else if !name.starts_with('.') && !lists(NOT_SEARCHED, &name) {
                folders.push_back(entry.path());
            }
        }
    }
    // Opening a pipe would wait for its writer.
    files.retain(|file| file.is_file());
    files
}
