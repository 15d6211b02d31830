//! Each folder of `src/` uses only those before it, and the three seams have no way around them.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;

const LAYERS: [&str; 10] = [
    "model",
    "platform",
    "config",
    "journal",
    "workspace",
    "proof",
    "agents",
    "views",
    "supervisor",
    "cli",
];

/// One file of the product, without its comments and its tests.
struct Source {
    /// From `src/`, with forward slashes.
    path: String,
    code: String,
}

fn sources() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let comment = Regex::new(r"(?m)^\s*//.*$").unwrap();
    let inline_tests = Regex::new(r"(?ms)^mod tests \{.*").unwrap();
    let mut sources = Vec::new();
    for entry in ignore::Walk::new(&root) {
        let file = entry.unwrap().into_path();
        let path = file
            .strip_prefix(&root)
            .unwrap()
            .to_string_lossy()
            .replace('\\', "/");
        if path.ends_with(".rs") && path.contains('/') && !path.contains("/tests") {
            let text = fs::read_to_string(&file).unwrap();
            let code = comment
                .replace_all(&inline_tests.replace(&text, ""), "")
                .into_owned();
            sources.push(Source { path, code });
        }
    }
    sources
}

/// The files that match, other than those whose paths begin as one of `allowed`.
fn offenders(pattern: &str, allowed: &[&str]) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let mut matching = sources();
    matching.retain(|source| pattern.is_match(&source.code));
    assert!(
        !matching.is_empty(),
        "{pattern} matches nothing, so it guards nothing"
    );
    let paths = matching.into_iter().map(|source| source.path);
    paths
        .filter(|path| !allowed.iter().any(|start| path.starts_with(start)))
        .collect()
}

#[test]
fn a_folder_uses_only_those_before_it() {
    let import = Regex::new(r"\bcrate::(\w+|\{[^;]*)").unwrap();
    let word = Regex::new(r"\w+").unwrap();
    let mut folders = BTreeSet::new();
    for Source { path, code } in sources() {
        let folder = path.split('/').next().unwrap().to_owned();
        let rank = LAYERS.iter().position(|layer| *layer == folder);
        let later = &LAYERS[rank.unwrap_or_else(|| panic!("{path} is in no layer")) + 1..];
        for found in import.captures_iter(&code) {
            for name in word.find_iter(&found[1]) {
                assert!(
                    !later.contains(&name.as_str()),
                    "{path} uses {}",
                    name.as_str()
                );
            }
        }
        folders.insert(folder);
    }
    assert_eq!(folders.len(), LAYERS.len());
}

#[test]
fn only_agents_imports_an_agent() {
    assert_eq!(
        offenders(
            r"\b(claude|codex)::|(?m)^\s*use [^;]*\b(claude|codex)\b",
            &["agents/"]
        ),
        [""; 0]
    );
}

#[test]
fn only_the_workspace_calls_git() {
    // The demo and `doctor --live` make the scratch repositories that they then act as a person in.
    let allowed = ["workspace/", "cli/demo/", "cli/doctor/live.rs"];
    assert_eq!(
        offenders(r#"\bgit2\b|\brepo::|Command::new\("git"\)"#, &allowed),
        [""; 0]
    );
}

#[test]
fn only_one_function_waits_for_a_childs_output() {
    // The scripted agent stands in for another program. What keeps the machine awake lives
    // for as long as the work.
    let allowed = ["platform/child.rs", "platform/awake.rs", "agents/scripted/"];
    assert_eq!(
        offenders(
            r"\.output\(\)\s*(\?|\.await)|wait_with_output|\bfn run_into\b",
            &allowed
        ),
        [""; 0]
    );
}
