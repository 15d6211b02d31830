//! Finds the environments outside the checkout that the check would use, and has them copied.
//!
//! Such an environment may lead back to the checkout's code, and the check may install into it.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::draft::CopyDraft;
use crate::workspace::checkpoints::{EntryKind, Result};
use crate::workspace::relocation::kinds::{is_script, name_of, virtualenv_around};
use crate::workspace::relocation::transfer::small_text;

/// A link of one of these names stands for an environment, whatever it leads to.
const LINKED: [&str; 3] = ["node_modules", ".tox", ".nox"];
/// Variables in which a shell notes where it has been.
const TRACES: [&str; 3] = ["_", "PWD", "OLDPWD"];

pub fn plan(draft: &mut CopyDraft) -> Result<()> {
    let links = links(draft);
    let (linked, others): (Vec<_>, Vec<_>) = links
        .into_iter()
        .partition(|link| LINKED.contains(&name_of(link)));
    let mut paths = named_paths(draft);
    // A virtualenv's interpreter may be a link into the one that it was made from.
    let others = others
        .iter()
        .filter(|link| !name_of(link).starts_with("python"));
    paths.extend(others.filter_map(|link| dunce::canonicalize(link).ok()));
    let linked = linked
        .iter()
        .filter_map(|link| dunce::canonicalize(link).ok());
    let virtualenvs = paths
        .iter()
        .filter(|path| draft.redirection.path(path).is_none())
        .filter_map(|path| virtualenv_around(path).map(Path::to_owned));
    let found: Vec<_> = linked
        .filter(|folder| folder.is_dir())
        .chain(virtualenvs)
        .collect();
    for environment in found {
        if draft.redirection.path(&environment).is_none() {
            draft.bring(&environment, draft.place_for(&environment))?;
        }
    }
    Ok(())
}

/// The checkout's links, ignored or not.
fn links(draft: &CopyDraft) -> Vec<PathBuf> {
    let kept = draft.files.paths_of(EntryKind::Link);
    let kept = kept.map(|path| draft.checkout.from.join(path.to_path_lossy()));
    let ignored = draft.needed.iter().flat_map(|transfer| &transfer.entries);
    let ignored = ignored.filter(|entry| entry.metadata.is_symlink());
    kept.chain(ignored.map(|entry| entry.path.clone()))
        .collect()
}

/// The paths in the check's commands and variables, and in the project's scripts and `.env` files.
fn named_paths(draft: &CopyDraft) -> Vec<PathBuf> {
    let is_called = |path: &Path| {
        let mut words = draft
            .commands
            .iter()
            .flat_map(|command| command.split_whitespace());
        words.any(|word| Path::new(word).file_name() == path.file_name())
    };
    let kept = draft.files.files.keys().filter(|path| {
        let path = path.to_path_lossy();
        is_script(&path) || is_called(&path)
    });
    let mut texts: Vec<_> = kept
        .filter_map(|path| draft.files.text(&path.to_str_lossy()))
        .collect();
    let ignored = draft.needed.iter().flat_map(|transfer| &transfer.entries);
    let ignored = ignored.filter(|entry| is_script(&entry.path));
    texts.extend(ignored.filter_map(|entry| small_text(&entry.path)));
    let variables = draft
        .env
        .iter()
        .filter(|(name, _)| !TRACES.contains(&name.as_str()));
    let values = variables
        .map(|(_, value)| value)
        .chain(&texts)
        .map(String::as_str);
    let all = values.chain(draft.commands.iter().copied());
    all.flat_map(|text| draft.redirection.paths_in(text))
        .collect()
}
