//! What has happened to the programs that a check finds on its `PATH`, by their times alone.

use std::fs::{self, Metadata};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::virtualenv_around;
use crate::model::{Env, Time};

/// Those that were written, or linked, `during` the work. The checkout and a virtualenv are left out,
/// since the audit reads all of their files. It blocks.
pub fn changed_tools(env: &Env, checkout: &Path, during: &Range<Time>) -> Vec<String> {
    // Windows spells it `Path`.
    let path = env.get("PATH").or_else(|| env.get("Path"));
    let is_elsewhere = |folder: &PathBuf| {
        folder.is_absolute() && !folder.starts_with(checkout) && virtualenv_around(folder).is_none()
    };
    let folders = path.into_iter().flat_map(std::env::split_paths);
    let entries = folders
        .filter(is_elsewhere)
        .flat_map(fs::read_dir)
        .flatten();
    let is_written = |metadata: Metadata| {
        let times = [metadata.modified(), metadata.created()];
        !metadata.is_dir()
            && (times.into_iter().flatten()).any(|at| during.contains(&Time::from(at)))
    };
    let programs = entries.flatten().map(|entry| entry.path());
    programs
        .filter(|program| {
            let forms = [program.symlink_metadata(), program.metadata()];
            forms.into_iter().flatten().any(is_written)
        })
        .map(|program| program.to_string_lossy().into())
        .collect()
}
