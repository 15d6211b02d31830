//! Keeps Cargo's builds inside a worktree.
//!
//! Cargo goes by times, so checkouts that share a folder run each other's builds.

use std::fs;
use std::path::{Component, Path, PathBuf};

use toml_edit::DocumentMut;

use crate::model::Env;
use crate::workspace::relocation::kinds::CARGO_FOLDERS;

/// Where Cargo builds by default for the project in `folder`, in the worktree at `root`.
pub fn own_target(folder: &Path, root: &Path) -> PathBuf {
    let above = || folder.ancestors().take_while(|one| one.starts_with(root));
    let workspace = above().find(|one| one.join("Cargo.lock").is_file());
    let workspace = workspace.or_else(|| {
        above()
            .filter(|one| one.join("Cargo.toml").is_file())
            .last()
    });
    workspace.unwrap_or(root).join("target")
}

/// Whether a variable or a config file could have Cargo build outside the worktree. If none does,
/// each workspace keeps the folder in which its scripts look for the build.
pub fn may_build_outside(folder: &Path, root: &Path, env: &Env) -> bool {
    let is_inside = |base: &Path, value: &str| {
        let path = base.join(value);
        let climbs = path.components().any(|part| part == Component::ParentDir);
        // Braces stand for folders such as Cargo's home.
        path.starts_with(root) && !climbs && !value.contains('{')
    };
    let leads_out = |file: PathBuf| {
        let config: DocumentMut = fs::read_to_string(&file).ok()?.parse().ok()?;
        let base = file.parent()?.parent()?;
        let setting = |key| config.get("build")?.get(key)?.as_str();
        let mut folders = ["target-dir", "build-dir"].into_iter().filter_map(setting);
        Some(config.contains_key("include") || folders.any(|value| !is_inside(base, value)))
    };
    let home = env.get("HOME").or(env.get("USERPROFILE"));
    let cargo_home = env.get("CARGO_HOME").map(PathBuf::from);
    let cargo_home = cargo_home.or(home.map(|home| Path::new(home).join(".cargo")));
    let places = folder.ancestors().map(|above| above.join(".cargo"));
    let mut files = places
        .chain(cargo_home)
        .flat_map(|place| ["config.toml", "config"].map(|name| place.join(name)));
    let mut variables = CARGO_FOLDERS.iter().filter_map(|name| env.get(*name));
    variables.any(|value| !is_inside(folder, value))
        || files.any(|file| leads_out(file) == Some(true))
}
