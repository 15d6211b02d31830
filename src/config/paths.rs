//! Paths as people write them.

use std::env;
use std::path::{Path, PathBuf};

/// Expands `~` and takes either kind of slash. A relative path stays relative.
pub fn expand(path: &Path) -> Result<PathBuf, &'static str> {
    let text = path.to_string_lossy().trim().replace('\\', "/");
    if path.to_string_lossy().contains(char::is_control) {
        return Err(r"holds a control character; write each \ of a path as / or \\");
    }
    let path = Path::new(&text);
    match path.strip_prefix("~") {
        Ok(rest) => env::home_dir()
            .map(|home| home.join(rest))
            .ok_or("starts with ~, but no home folder is known; write it in full"),
        Err(_) => Ok(path.to_owned()),
    }
}

/// A path with a drive letter, on a system that has none.
pub fn is_foreign(path: &Path) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    path.is_relative() && matches!(bytes, [b'A'..=b'Z' | b'a'..=b'z', b':', b'/', ..])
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
