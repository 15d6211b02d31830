//! Tells what a file or folder is, and so what becomes of it when it is copied.

use std::ffi::OsStr;
use std::path::Path;

use super::redirection::Spellings;
use crate::model::config::PROJECT_FOLDER;

/// A stale cache could run in place of a file that was put back, and no runner needs one.
const CACHES: [&str; 8] = [
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".eslintcache",
    "node_modules/.cache",
    "node_modules/.vite",
    PROJECT_FOLDER,
];
const SCRIPT_NAMES: [&str; 6] = [
    "makefile",
    "gnumakefile",
    "justfile",
    "package.json",
    "tox.ini",
    ".npmrc",
];
const SCRIPT_EXTENSIONS: [&str; 4] = ["sh", "bash", "mk", "env"];
/// These say where a Python package came from, and which files go when it is uninstalled.
const INSTALL_RECORDS: [&str; 3] = ["direct_url.json", "RECORD", "installed-files.txt"];
/// Two variables for Cargo's target folder, and one for its build folder. They outrank its config files.
pub const CARGO_FOLDERS: [&str; 3] = [
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
];
/// The variable for the virtualenv into which uv installs a project.
pub const UV_ENVIRONMENT: &str = "UV_PROJECT_ENVIRONMENT";

pub fn is_virtualenv(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

pub fn virtualenv_around(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| is_virtualenv(folder))
}

/// Whether Cargo has built in this folder.
pub fn is_cargo_target(folder: &Path) -> bool {
    folder.join(".rustc_info.json").is_file()
}

/// Whether it is a folder such as `target/debug`, of which only the dependencies are copied.
pub fn is_cargo_profile(folder: &Path) -> bool {
    [".fingerprint", ".cargo-lock"]
        .iter()
        .any(|name| folder.join(name).exists())
}

/// Whether a file or folder is never copied. The bytecode of installed packages is, to save time.
pub fn is_cache(path: &Path) -> bool {
    let is_listed = CACHES.iter().any(|cache| path.ends_with(cache));
    (is_listed || has_extension(path, &["tsbuildinfo"])) && !is_in_package(path)
}

/// Whether it is a person's script or `.env` file, which may say where the check's programs are.
pub fn is_script(path: &Path) -> bool {
    let name = name_of(path).to_lowercase();
    let is_named = name.starts_with(".env") || SCRIPT_NAMES.contains(&name.as_str());
    (is_named || has_extension(path, &SCRIPT_EXTENSIONS)) && !is_in_package(path)
}

/// Which paths are redirected in a file. `None` for prose, and for a package's own files, which are
/// most of a copy and were written before the checkout was known.
pub fn spellings_in(file: &Path) -> Option<Spellings> {
    if is_in_package(file) || has_extension(file, &["md"]) {
        None
    } else if is_script(file) || is_installers(file) {
        Some(Spellings::Any)
    } else {
        Some(Spellings::Full)
    }
}

/// Whether an installer wrote the file to say where things are.
fn is_installers(file: &Path) -> bool {
    let name = name_of(file);
    let folder = file.parent().unwrap_or(file);
    match name_of(folder) {
        "node_modules" | ".bin" => true,
        "bin" | "Scripts" => folder.parent().is_some_and(is_virtualenv),
        "site-packages" => name.contains("editable") || has_extension(file, &["pth", "egg-link"]),
        _ => name == "pyvenv.cfg" || INSTALL_RECORDS.contains(&name),
    }
}

/// Whether it lies within a package that was installed for Node or Python.
pub fn is_in_package(path: &Path) -> bool {
    let mut above = path.ancestors().skip(1);
    let installed = above.find_map(|package| match name_of(package.parent()?) {
        "node_modules" => Some(!name_of(package).starts_with('.')),
        "site-packages" => Some(!INSTALL_RECORDS.contains(&name_of(path))),
        _ => None,
    });
    installed.unwrap_or(false)
}

pub fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|own| extensions.iter().any(|one| own == *one))
}
