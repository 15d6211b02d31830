//! Makes our folder in a repository.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::model::config::PROJECT_FOLDER;

/// Where a repository keeps its config.
pub fn project_file(repository: &Path) -> PathBuf {
    repository.join(PROJECT_FOLDER).join("project-config.json")
}

/// Makes the folder and hides it from git. A repository that is gone is not made again.
pub fn create_project_folder(repository: &Path) -> io::Result<PathBuf> {
    let folder = repository.join(PROJECT_FOLDER);
    if !folder.is_dir() {
        fs::create_dir(&folder)?;
    }
    let ignore = folder.join(".gitignore");
    if ignore.symlink_metadata().is_err() {
        let rules = "# To share the config: git add --force project-config.json\n*\n";
        fs::write(ignore, rules)?;
    }
    Ok(folder)
}
