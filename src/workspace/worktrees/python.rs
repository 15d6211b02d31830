//! What a contributor to a Python project installs beyond its dependencies: the tools for its tests.

use std::path::Path;

use regex::Regex;
use toml_edit::{DocumentMut, Item};

use super::installers::ProjectFiles;

/// The usual names of the extras and groups that hold those tools.
const FOR_TESTS: [&str; 6] = ["dev", "develop", "development", "test", "testing", "tests"];

/// What a project's manifests declare.
pub struct PythonProject {
    pub extras: Vec<&'static str>,
    pub groups: Vec<&'static str>,
    /// What pip is to install, one call after another, if pip is the installer.
    pub pip_installs: Vec<String>,
}

impl PythonProject {
    pub fn read(files: &ProjectFiles, folder: &Path, requirements: &[String]) -> Self {
        let manifest = files.text(folder, "pyproject.toml");
        let manifest: DocumentMut = manifest.parse().unwrap_or_default();
        let has = |keys: &[&str]| {
            let top = manifest.as_item();
            keys.iter().try_fold(top, Item::get).is_some()
        };
        let older = ["setup.py", "setup.cfg"].map(|name| files.text(folder, name));
        let is_extra = |name: &&str| {
            has(&["project", "optional-dependencies", name])
                || has(&["tool", "poetry", "extras", name])
                || !has(&["project"]) && older.iter().any(|text| names_extra(text, name))
        };
        let is_group = |name: &&str| {
            has(&["dependency-groups", name]) || has(&["tool", "poetry", "group", name])
        };
        let extras = Vec::from_iter(FOR_TESTS.into_iter().filter(is_extra));
        let groups = Vec::from_iter(FOR_TESTS.into_iter().filter(is_group));

        let lists = requirements.iter().filter(|name| files.has(folder, name));
        let mut pip_installs = Vec::from_iter(lists.map(|name| format!("-r {name}")));
        // An application with requirements may name itself in a pyproject, and yet not be a package.
        let is_package = has(&["build-system"])
            || files.has(folder, "setup.py")
            || has(&["project"]) && pip_installs.is_empty();
        if is_package && extras.is_empty() {
            pip_installs.push("-e .".into());
        } else if is_package {
            pip_installs.push(format!("-e \".[{}]\"", extras.join(",")));
        }
        if !groups.is_empty() {
            // A new virtualenv may have a pip that knows no groups.
            pip_installs.push("\"pip>=25.1\"".into());
            pip_installs.push(format!("--group {}", groups.join(" --group ")));
        }
        Self {
            extras,
            groups,
            pip_installs,
        }
    }
}

/// A `setup.py` is a program, so this is a guess. pip only warns of an extra that does not exist.
fn names_extra(text: &str, name: &str) -> bool {
    let key = Regex::new(&format!(r#"\b{name}["']?\]?\s*[:=]"#));
    text.contains("extras_require") && key.is_ok_and(|key| key.is_match(text))
}
