//! Finds the virtualenv of a project.

use std::path::{Path, PathBuf};

use crate::workspace::relocation::kinds::is_virtualenv;

/// The name that uv and Poetry give it.
pub const USUAL_NAME: &str = ".venv";
const NAMES: [&str; 4] = [USUAL_NAME, "venv", "env", ".env"];
/// Its folder of programs.
pub const PROGRAMS: &str = if cfg!(windows) { "Scripts" } else { "bin" };
/// The variable that names the active one.
pub const ACTIVE: &str = "VIRTUAL_ENV";

pub fn directly_in(folder: &Path) -> Option<PathBuf> {
    let mut all = NAMES.iter().map(|name| folder.join(name));
    all.find(|path| is_virtualenv(path))
}

/// The nearest one from `folder` up to the checkout's `top`, or else that of a part such as `backend`.
pub fn near(folder: &Path, top: &Path) -> Option<PathBuf> {
    let mut above = folder.ancestors().take_while(|one| one.starts_with(top));
    above.find_map(directly_in).or_else(|| {
        let entries = folder.read_dir().ok()?.flatten();
        let parts = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        parts.filter_map(|part| directly_in(&part.path())).min()
    })
}

/// The Python from which it was made. On Windows that is no link, so it is not known.
pub fn interpreter(virtualenv: &Path) -> Option<PathBuf> {
    let real = dunce::canonicalize(virtualenv.join(PROGRAMS).join("python")).ok()?;
    Some(real).filter(|python| !python.ancestors().any(is_virtualenv))
}

/// Whether it holds an installer. That is how such a tool is often put on the `PATH`.
pub fn holds_installer(virtualenv: &Path) -> bool {
    let mut installers = ["uv", "poetry"].iter();
    installers.any(|name| which::which_in(name, Some(virtualenv.join(PROGRAMS)), ".").is_ok())
}
