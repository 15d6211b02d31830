//! Works out what a confined check may use: its folder, the caches in `reach.jsonc`, and what the
//! person allows.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::config::built_in_table;
use crate::model::config::ProjectConfig;
use crate::model::{Env, Lead, State};
use crate::platform::Home;
use crate::platform::confinement::{self, Reach};
use crate::workspace;

static TABLE: LazyLock<Table> = LazyLock::new(|| built_in_table(include_str!("reach.jsonc")));

/// `reach.jsonc`, whose header describes it.
#[derive(Deserialize)]
struct Table {
    hidden: Vec<String>,
    writable: Vec<Tool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tool {
    #[serde(default)]
    programs: Vec<String>,
    paths: Vec<String>,
}

/// How one project's checks are confined.
#[derive(Clone)]
pub struct Bounds {
    allowed: Vec<PathBuf>,
    /// Where the agent keeps its sign-in.
    agent_folder: Option<PathBuf>,
    /// The private folder of the scratch copy that the check runs on, if it does.
    copy: Option<PathBuf>,
}

impl Bounds {
    /// `None` if confinement is switched off, or the system has none.
    pub fn of(state: &State, copy: Option<&Path>) -> Option<Self> {
        Self::new(&state.config, state.lead.as_ref(), copy)
    }

    pub fn new(config: &ProjectConfig, lead: Option<&Lead>, copy: Option<&Path>) -> Option<Self> {
        let config = &config.confinement;
        (config.enabled && confinement::mechanism().is_ok()).then(|| Self {
            allowed: config.allow.clone(),
            agent_folder: lead.map(|lead| lead.config_dir.clone()),
            copy: copy.map(Into::into),
        })
    }

    /// For a check in `folder`. It makes the folders that are missing, and blocks.
    pub(super) fn reach(&self, folder: &Path, env: &Env, home: &Home) -> Reach {
        let own = match &self.copy {
            Some(copy) => vec![copy.clone()],
            None => checkout(folder, env),
        };
        let hidden = TABLE.hidden.iter().filter_map(|path| expand(path, env));
        let hidden = hidden.chain([home.path().into()]);
        let mut reach = Reach {
            hidden: existing(hidden.chain(self.agent_folder.clone())),
            readable: existing([home.worktrees(), home.web_checkouts(), home.mirrors()]),
            writable: existing(own),
        };
        // A variable may name a folder as wide as the person's home for ours or the agent's.
        let persons = existing(expand("~", env));
        (reach.hidden).retain(|path| !persons.iter().any(|home| home.starts_with(path)));
        for tool in &TABLE.writable {
            let is_on_path = |name| which::which_in(name, env.get("PATH"), folder).is_ok();
            for written in &tool.paths {
                let should_make = || written.ends_with('/') && tool.programs.iter().any(is_on_path);
                if let Some(path) = expand(written, env) {
                    allow(&mut reach, &path, should_make);
                }
            }
        }
        for path in &self.allowed {
            allow(&mut reach, path, || true);
        }
        reach
    }
}

fn allow(reach: &mut Reach, path: &Path, should_make: impl Fn() -> bool) {
    // Beneath a writable folder, the check can make it for itself.
    if !path.exists() && !reach.may_write(path) && should_make() {
        let _ = fs::create_dir_all(path);
    }
    reach.writable.extend(dunce::canonicalize(path));
}

fn existing(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let real = paths.into_iter().map(dunce::canonicalize);
    real.flatten().collect()
}

/// A path of the table, as a check with these variables means it.
fn expand(written: &str, env: &Env) -> Option<PathBuf> {
    let value = |name: &str| env.get(name).filter(|value| !value.is_empty());
    let text = match written.strip_prefix("${") {
        Some(rest) => {
            let (variable, rest) = rest.split_once('}')?;
            let (name, default) = variable.split_once(":-").unzip();
            let start = value(name.unwrap_or(variable)).map(String::as_str);
            // GOPATH is a list, and Go writes to its first folder.
            let start = start.or(default)?.split(':').next()?;
            format!("{start}{rest}")
        }
        None => written.into(),
    };
    let path = match text.strip_prefix('~') {
        Some(rest) => PathBuf::from(format!("{}{rest}", value("HOME")?)),
        None => text.into(),
    };
    path.is_absolute().then_some(path)
}

/// The whole checkout around `folder`, and what belongs to it but lies elsewhere.
fn checkout(folder: &Path, env: &Env) -> Vec<PathBuf> {
    let root = workspace::root(folder).unwrap_or_else(|| folder.into());
    let elsewhere = [git_folders(&root), cargo_folders(folder, env)].concat();
    [vec![root], elsewhere].concat()
}

/// A worktree's index and objects, which `git add` writes. The branches, hooks and config that it
/// shares with the person's checkout are not among them.
fn git_folders(root: &Path) -> Vec<PathBuf> {
    let Some(own) = workspace::git_dir(root) else {
        return Vec::new();
    };
    let common = fs::read_to_string(own.join("commondir")).unwrap_or_default();
    let common = own.join(common.trim_end());
    vec![common.join("objects"), common.join("lfs"), own]
}

/// The build folders that Cargo's config files name. A variable would outrank them.
fn cargo_folders(folder: &Path, env: &Env) -> Vec<PathBuf> {
    let near = folder.ancestors().map(|above| above.join(".cargo"));
    let mut folders = Vec::new();
    for config in near.chain(expand("${CARGO_HOME:-~/.cargo}", env)) {
        // Where there are both, Cargo reads the one with the older name.
        let read = |name| fs::read_to_string(config.join(name));
        let text = read("config").or_else(|_| read("config.toml"));
        let document: toml_edit::DocumentMut = text.unwrap_or_default().parse().unwrap_or_default();
        for (key, variable) in [
            ("target-dir", "CARGO_TARGET_DIR"),
            ("build-dir", "CARGO_BUILD_BUILD_DIR"),
        ] {
            let named = document
                .get("build")
                .and_then(|build| build.get(key)?.as_str());
            let named = named.filter(|named| !named.contains('{') && !env.contains_key(variable));
            folders.extend(named.map(|named| config.with_file_name(named)));
        }
    }
    folders.retain(|folder| fs::create_dir_all(folder).is_ok());
    folders
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn a_build_folder_is_read_from_the_config_file_that_cargo_reads() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        fs::create_dir(folder.join(".cargo")).unwrap();
        for (file, target) in [("config.toml", "new"), ("config", "old")] {
            let config = format!("build.target-dir = '{target}'");
            fs::write(folder.join(".cargo").join(file), config).unwrap();
            assert_eq!(cargo_folders(folder, &Env::new())[0], folder.join(target));
        }
    }

    #[test]
    fn a_path_follows_its_variable_or_else_its_default() {
        let env = [
            ("HOME", "/h"),
            ("LIST", "/a:/b"),
            ("EMPTY", ""),
            ("NEAR", "x"),
        ];
        let env = env.map(|(name, value)| (name.into(), value.into())).into();
        for (written, expected) in [
            ("~/.npm/", Some("/h/.npm")),
            ("${LIST:-~/go}/pkg/", Some("/a/pkg")),
            ("${EMPTY:-~/go}/pkg/", Some("/h/go/pkg")),
            ("${UNSET}/", None),
            ("${EMPTY}/", None),
            ("${NEAR}/", None),
        ] {
            assert_eq!(expand(written, &env), expected.map(Into::into), "{written}");
        }
    }
}
