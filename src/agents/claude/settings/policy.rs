//! An organisation's managed settings, and whether they switch our hooks off.
//!
//! Only files are read: Claude Code's copy of the server's settings, and the machine's own. A policy
//! in a macOS profile or in the Windows registry is not seen.

use std::path::{Path, PathBuf};
use std::{fs, iter};

use serde_json::Value;

use super::{HookSettings, load};
use crate::agents::claude::ConfigDir;

const MACHINE_FOLDER: &str = if cfg!(windows) {
    r"C:\Program Files\ClaudeCode"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};
const NO_HOOKS: &str = "disableAllHooks";
const MANAGED_ONLY: &str = "allowManagedHooksOnly";
/// Either true, or a list of what only plugins may provide.
const PLUGINS_ONLY: &str = "strictPluginOnlyCustomization";

/// A managed setting under which Claude Code never calls our hooks.
#[derive(Debug, PartialEq)]
pub struct Ban {
    pub setting: &'static str,
    pub file: PathBuf,
}

/// Files and their values. A later one overrides an earlier.
type Layers = Vec<(PathBuf, Value)>;

impl HookSettings {
    pub fn ban(&self, config: &ConfigDir) -> Option<Ban> {
        self.ban_in(&in_force(config, Path::new(MACHINE_FOLDER)))
    }

    fn ban_in(&self, layers: &Layers) -> Option<Ban> {
        let ban = |setting: &'static str| {
            let mut newest_first = layers.iter().rev();
            let (file, value) =
                newest_first.find_map(|(file, all)| Some((file, all.get(setting)?)))?;
            let lists_hooks = |list: &Vec<Value>| list.iter().any(|item| item == "hooks");
            (value == true || value.as_array().is_some_and(lists_hooks)).then(|| Ban {
                setting,
                file: file.clone(),
            })
        };
        let are_managed = (layers.iter()).any(|(_, all)| self.called_in("Stop", all).is_some());
        let of_unmanaged = || ban(MANAGED_ONLY).or_else(|| ban(PLUGINS_ONLY));
        ban(NO_HOOKS).or_else(|| of_unmanaged().filter(|_| !are_managed))
    }
}

/// The settings in force, the weakest first.
pub fn managed(config: &ConfigDir) -> impl Iterator<Item = Value> {
    let layers = in_force(config, Path::new(MACHINE_FOLDER));
    layers.into_iter().map(|(_, settings)| settings)
}

/// The server's settings, if there are any, stand in place of the machine's unless they say "merge".
fn in_force(config: &ConfigDir, machine_folder: &Path) -> Layers {
    let servers = read([config.path().join("remote-settings.json")]);
    let stands_alone = |(_, all): &(PathBuf, Value)| all["managedSourcesBehavior"] != "merge";
    if servers.iter().any(stands_alone) {
        return servers;
    }
    let additions = fs::read_dir(machine_folder.join("managed-settings.d"));
    let additions = additions.into_iter().flatten().flatten();
    let is_read = |name: &str| name.ends_with(".json") && !name.starts_with('.');
    let mut additions: Vec<_> = additions
        .filter(|file| is_read(&file.file_name().to_string_lossy()))
        .map(|file| file.path())
        .collect();
    additions.sort();
    let main = machine_folder.join("managed-settings.json");
    [read(iter::once(main).chain(additions)), servers].concat()
}

/// Those of the files that set anything.
fn read(files: impl IntoIterator<Item = PathBuf>) -> Layers {
    let layer = |file: PathBuf| {
        let all = load(&file).ok()?;
        let sets_any = all.as_object()?.keys().any(|key| !key.starts_with('$'));
        sets_any.then_some((file, all))
    };
    files.into_iter().filter_map(layer).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const SERVERS: &str = "remote-settings.json";
    const MACHINES: &str = "managed-settings.json";
    const ADDITION: &str = "managed-settings.d/20-hooks.json";

    /// The setting that bans our hooks, and its file.
    fn ban(files: &[(&'static str, Value)]) -> Option<(&'static str, &'static str)> {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        fs::create_dir(folder.join("managed-settings.d")).unwrap();
        for (name, settings) in files {
            fs::write(folder.join(name), settings.to_string()).unwrap();
        }
        let layers = in_force(&ConfigDir::at(folder), folder);
        let ban = HookSettings::new(Path::new("/wd"), None).ban_in(&layers)?;
        let (name, _) = files
            .iter()
            .find(|file| ban.file.ends_with(file.0))
            .unwrap();
        Some((ban.setting, *name))
    }

    #[test]
    fn each_setting_that_silences_us_is_found_in_each_file() {
        for file in [SERVERS, MACHINES, ADDITION] {
            for (setting, value) in [
                (NO_HOOKS, json!(true)),
                (MANAGED_ONLY, json!(true)),
                (PLUGINS_ONLY, json!(true)),
                (PLUGINS_ONLY, json!(["skills", "hooks"])),
            ] {
                assert_eq!(
                    ban(&[(file, json!({setting: value}))]),
                    Some((setting, file))
                );
            }
        }
        assert_eq!(ban(&[(MACHINES, json!({PLUGINS_ONLY: ["skills"]}))]), None);
    }

    #[test]
    fn a_ban_that_is_overridden_is_none() {
        let under = |other| ban(&[(MACHINES, json!({MANAGED_ONLY: true})), other]);
        let stands = Some((MANAGED_ONLY, MACHINES));
        assert_eq!(under((ADDITION, json!({MANAGED_ONLY: false}))), None);
        assert_eq!(under((SERVERS, json!({"model": "opus"}))), None);
        assert_eq!(under((SERVERS, json!({}))), stands);
        assert_eq!(
            under((SERVERS, json!({"managedSourcesBehavior": "merge"}))),
            stands
        );
    }

    #[test]
    fn hooks_that_the_organisation_lists_run_unless_all_are_off() {
        let listed = HookSettings::new(Path::new("/wd"), None)
            .add_to("{}")
            .unwrap();
        let under = |setting: &str| {
            ban(&[
                (MACHINES, json!({setting: true})),
                (ADDITION, listed.parse().unwrap()),
            ])
        };
        assert_eq!(under(MANAGED_ONLY), None);
        assert_eq!(under(NO_HOOKS), Some((NO_HOOKS, MACHINES)));
    }
}
