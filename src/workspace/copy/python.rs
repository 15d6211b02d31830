//! Keeps each Python that was not copied, such as conda's or the system's, to the copy's code.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::draft::{CopyDraft, write};
use crate::workspace::checkpoints::{Error, Result};
use crate::workspace::relocation::kinds::UV_ENVIRONMENT;
use crate::workspace::relocation::redirection::Spellings;

/// Python runs a module of this name as it starts.
const HOOK: &str = include_str!("sitecustomize.py");

/// Call it once all environments are known. Returns the hook's folder, if the project has Python.
pub fn plan(draft: &mut CopyDraft) -> Result<Option<PathBuf>> {
    // Bytecode would be written beside the packages of such an interpreter.
    draft
        .variables
        .insert("PYTHONDONTWRITEBYTECODE".into(), "1".into());
    // uv would install into this folder although it is no virtualenv, or is not there yet.
    let for_uv = draft.env.get(UV_ENVIRONMENT).map(Path::new);
    if for_uv.is_some_and(|folder| folder.is_absolute() && draft.redirection.path(folder).is_none())
    {
        draft.set(UV_ENVIRONMENT, &draft.outside.join("uv"));
    }
    if !draft.files.files.keys().any(|path| path.ends_with(b".py")) {
        return Ok(None);
    }
    let folder = draft.outside.join("python");
    let places = [&draft.checkout.from, &draft.checkout.to].map(|path| path.to_string_lossy());
    write(&folder, "sitecustomize.py", HOOK)?;
    write(&folder, "places", &places.join("\0"))?;
    let theirs = draft
        .env
        .get("PYTHONPATH")
        .filter(|paths| !paths.is_empty());
    let theirs = theirs.map(|paths| draft.redirection.text(paths, Spellings::Any));
    let paths = [folder.clone()]
        .into_iter()
        .chain(theirs.iter().flat_map(env::split_paths));
    let joined = env::join_paths(paths)
        .map_err(std::io::Error::other)
        .map_err(Error::at(&folder))?;
    draft.set("PYTHONPATH", &PathBuf::from(joined));
    Ok(Some(folder))
}

/// A shell command in which each `PYTHONPATH` that it sets still begins with the hook's folder.
pub fn keeping_hook(command: &str, hook: &Path) -> String {
    static SETTING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b(PYTHONPATH=)([^\s;])").expect("it is valid"));
    let separator = if cfg!(windows) { ';' } else { ':' };
    let with_hook =
        |parts: &Captures| format!("{}{}{separator}{}", &parts[1], hook.display(), &parts[2]);
    SETTING.replace_all(command, with_hook).into()
}
