//! Paths as people write them, and our own folder in a repository.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::model::config::PROJECT_FOLDER;

/// Why a path in a person's file cannot be used.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadPath {
    #[error("is missing")]
    Missing,
    #[error(r"holds a control character; write each \ of a path as / or \\")]
    ControlCharacter,
    #[error("starts with ~, but no home folder is known; write it in full")]
    NoHome,
}

/// Expands `~` and takes either kind of slash. A relative path stays relative.
pub fn expand(path: &Path) -> Result<PathBuf, BadPath> {
    let text = path.to_string_lossy().trim().replace('\\', "/");
    if path.to_string_lossy().contains(char::is_control) {
        return Err(BadPath::ControlCharacter);
    }
    let path = Path::new(&text);
    match path.strip_prefix("~") {
        Ok(rest) => Ok(env::home_dir().ok_or(BadPath::NoHome)?.join(rest)),
        Err(_) => Ok(path.to_owned()),
    }
}

/// A path with a drive letter, on a system that has none.
pub fn is_foreign(path: &Path) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    path.is_relative() && matches!(bytes, [b'A'..=b'Z' | b'a'..=b'z', b':', b'/', ..])
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_path_with_bare_backslashes_is_not_misread() {
        // What JSON makes of "C:\repos\test".
        assert!(expand(Path::new("C:\repos\test")).is_err());
        let escaped = expand(Path::new(r"docs\TODO.md"));
        assert_eq!(escaped, Ok(Path::new("docs").join("TODO.md")));
    }

    #[test]
    fn only_a_whole_leading_tilde_is_the_home_folder() {
        let home = env::home_dir().unwrap();
        assert_eq!(expand(Path::new("~/shop")), Ok(home.join("shop")));
        assert_eq!(expand(Path::new("~shop")), Ok("~shop".into()));
    }
}
