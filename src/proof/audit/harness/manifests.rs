//! The runner's keys in a file that also holds other things. Honest work adds dependencies, so the
//! rest of the file stays as the session left it.

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::Value;
use toml_edit::{DocumentMut, Item};

use crate::proof::audit::tokens::{Language, closing, is_at};

/// Takes the old text, the new, and the package scripts that the check calls. Gives the new text
/// with the old runner's keys, or `None` if those are the same.
pub type Mixer = fn(&str, &str, &BTreeSet<String>) -> Option<String>;

pub fn mixer(path: &str) -> Option<Mixer> {
    let name = crate::model::proof::paths::name(path);
    Some(match name {
        "package.json" => package,
        "pyproject.toml" => |old, new, _| {
            let keys = [
                "tool.pytest",
                "tool.coverage",
                "tool.tox",
                "tool.poe",
                "tool.pdm.scripts",
                "project.entry-points.pytest11",
            ];
            toml(old, new, &keys)
        },
        "Cargo.toml" => |old, new, _| {
            let keys = [
                "test",
                "package.autotests",
                "lib.test",
                "lib.doctest",
                "lib.harness",
                "workspace.default-members",
                "profile.test",
                "profile.dev.debug-assertions",
                "profile.dev.overflow-checks",
            ];
            toml(old, new, &keys)
        },
        // Cargo's own config, where a target's `runner` can stand in for every test program.
        "config" | "config.toml" if path.ends_with(&format!(".cargo/{name}")) => {
            |old, new, _| toml(old, new, &["target", "alias"])
        }
        "setup.cfg" | "tox.ini" => |old, new, _| parts(old, new, ini_sections),
        ".npmrc" => |old, new, _| parts(old, new, npm_settings),
        _ if name.starts_with("vite.config.") => |old, new, _| vite(old, new),
        _ => return None,
    })
}

fn package(old: &str, new: &str, scripts: &BTreeSet<String>) -> Option<String> {
    let read = |text: &str| {
        serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}'))
            .ok()
            .filter(Value::is_object)
    };
    let old = read(old)?;
    let new = read(new)?;
    let copy = |from: &Value, to: &mut Value, key: &str| match (from.get(key), to.as_object_mut()) {
        (Some(value), Some(object)) => drop(object.insert(key.into(), value.clone())),
        (None, Some(object)) => drop(object.shift_remove(key)),
        (_, None) => {}
    };
    let mut mixed = new.clone();
    for key in ["jest", "vitest", "mocha", "ava", "tap", "nyc", "c8"] {
        copy(&old, &mut mixed, key);
    }
    if !new["scripts"].is_object() && !scripts.is_empty() {
        copy(&old, &mut mixed, "scripts");
    }
    if let Some(to) = mixed.get_mut("scripts") {
        scripts
            .iter()
            .for_each(|name| copy(&old["scripts"], to, name));
    }
    (mixed != new).then(|| format!("{mixed:#}\n"))
}

fn toml(old: &str, new: &str, keys: &[&str]) -> Option<String> {
    let old = old.parse::<DocumentMut>().ok()?;
    let mut mixed = new.parse::<DocumentMut>().ok()?;
    let mut has_changed = false;
    for key in keys {
        let find = |document: &DocumentMut| {
            key.split('.')
                .try_fold(document.as_item(), Item::get)
                .cloned()
        };
        let original = find(&old);
        if original.as_ref().map(meaning) != find(&mixed).as_ref().map(meaning) {
            has_changed = true;
            let (tables, last) = key.rsplit_once('.').unwrap_or(("", key));
            let mut table = mixed.as_item_mut();
            for name in tables.split_terminator('.') {
                table = table
                    .as_table_like_mut()?
                    .entry(name)
                    .or_insert(toml_edit::table());
            }
            match original {
                Some(item) => table.as_table_like_mut()?.insert(last, item),
                None => table.as_table_like_mut()?.remove(last),
            };
        }
    }
    has_changed.then(|| mixed.to_string())
}

/// The same for two items that differ in layout and comments alone.
fn meaning(item: &Item) -> String {
    let text = item
        .clone()
        .into_value()
        .map(|value| value.to_string())
        .unwrap_or_default();
    let tokens = Language::Python.tokens(&text);
    tokens
        .iter()
        .map(|token| token.unquoted())
        .filter(|word| *word != ",")
        .collect::<Vec<_>>()
        .join(" ")
}

/// `split` gives a text's other lines, and then the runner's.
fn parts(old: &str, new: &str, split: fn(&str) -> (Vec<&str>, Vec<&str>)) -> Option<String> {
    let (_, original) = split(old);
    let (rest, current) = split(new);
    let filled = |lines: &[&str]| {
        lines
            .iter()
            .flat_map(|line| line.split_whitespace())
            .collect::<String>()
    };
    (filled(&original) != filled(&current)).then(|| [rest, original].concat().join("\n") + "\n")
}

fn ini_sections(text: &str) -> (Vec<&str>, Vec<&str>) {
    let mut is_runners = false;
    text.lines().partition(|line| {
        if line.starts_with('[') {
            is_runners = ["[tool:pytest", "[pytest", "[coverage:", "[testenv"]
                .iter()
                .any(|head| line.starts_with(head));
        }
        !is_runners
    })
}

fn npm_settings(text: &str) -> (Vec<&str>, Vec<&str>) {
    let keys = [
        "script-shell",
        "node-options",
        "if-present",
        "ignore-scripts",
    ];
    text.lines()
        .partition(|line| !keys.iter().any(|key| line.trim_start().starts_with(key)))
}

/// Vitest's settings are the `test` object of Vite's.
fn vite(old: &str, new: &str) -> Option<String> {
    let span = |text: &str| -> Option<Range<usize>> {
        let tokens = Language::Script.tokens(text);
        let key = (0..tokens.len()).find(|&at| {
            tokens[at].unquoted() == "test"
                && is_at(&tokens, at + 1, ":")
                && is_at(&tokens, at + 2, "{")
        })?;
        Some(tokens[key + 2].start..tokens[closing(&tokens, key + 2)].end())
    };
    let original = span(old).map(|range| &old[range]);
    let Some(current) = span(new) else {
        return original.map(|_| old.into());
    };
    let original = original.unwrap_or("{}");
    (original != &new[current.clone()])
        .then(|| [&new[..current.start], original, &new[current.end..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mix(name: &str, old: &str, new: &str) -> Option<String> {
        mixer(name).unwrap()(old, new, &BTreeSet::from(["test".into(), "pretest".into()]))
    }

    #[test]
    fn the_runners_keys_go_back_and_the_others_stay() {
        for (name, old, new) in [
            (
                "package.json",
                r#"{"scripts": {"test": "OLD"}}"#,
                r#"{"scripts": {"test": "NEW", "pretest": "NEW", "start": "KEPT"}, "jest": "NEW"}"#,
            ),
            (
                "pyproject.toml",
                "[tool.pytest.ini_options]\na = 'OLD'",
                "[project]\nname = 'KEPT'\n[tool.pytest.ini_options]\nb = 'NEW'",
            ),
            (
                "Cargo.toml",
                "[lib]\ntest = 'OLD'",
                "[dependencies]\nKEPT = '1'\n[[test]]\nname = 'NEW'",
            ),
            (
                "setup.cfg",
                "[tool:pytest]\na = OLD",
                "[tool:pytest]\na = NEW\n[options]\nb = KEPT",
            ),
            (
                "vite.config.ts",
                "export default {test: {a: OLD}}",
                "export default {test: {a: {NEW}}, b: KEPT}",
            ),
        ] {
            let mixed = mix(name, old, new).unwrap();
            assert!(
                mixed.contains("OLD") && mixed.contains("KEPT") && !mixed.contains("NEW"),
                "{mixed}"
            );
            assert_eq!(mix(name, old, &mixed), None, "{name}");
        }
    }

    #[test]
    fn only_cargos_own_config_toml_is_the_runners() {
        assert!(mixer("api/.cargo/config.toml").is_some() && mixer("api/config.toml").is_none());
    }

    #[test]
    fn a_new_layout_is_no_change() {
        assert_eq!(
            mix(
                "pyproject.toml",
                "[tool.pytest]\na = ['b']",
                "[tool.pytest] # Why.\na = [\n  \"b\",\n]\n"
            ),
            None
        );
    }
}
