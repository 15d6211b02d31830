//! A first config for a repository, from what its files show.

use std::path::Path;

use serde_json::Value;

use super::document::JsonFile;
use super::read_text;

const CHECKLISTS: [&str; 2] = ["TODO.md", "TASKS.md"];

/// The command that most likely runs the repository's tests. `runner` gives what stands before it
/// for the installer of a language, such as `uv run `.
pub fn propose_verify<'r>(
    repository: &Path,
    runner: impl Fn(&str) -> Option<&'r str>,
) -> Option<String> {
    let has = |file: &str| repository.join(file).exists();
    let text = |file: &str| read_text(&repository.join(file)).unwrap_or_default();
    if has("Cargo.toml") {
        return Some("cargo test".into());
    }
    if has_test_script(&repository.join("package.json")) {
        return Some(format!("{}test", runner("Node").unwrap_or("npm ")));
    }
    if has("go.mod") {
        return Some("go test ./...".into());
    }
    let python = ["pyproject.toml", "pytest.ini", "conftest.py", "setup.py"];
    let is_python = python.into_iter().any(has) || text("requirements.txt").contains("pytest");
    let others = [
        (is_python, "Python", "pytest"),
        (has(".rspec"), "Ruby", "rspec"),
        (has("Rakefile") && has("test"), "Ruby", "rake test"),
        (
            has("phpunit.xml") || has("phpunit.xml.dist"),
            "PHP",
            "phpunit",
        ),
    ];
    if let Some((_, language, tests)) = others.into_iter().find(|(applies, ..)| *applies) {
        return Some(format!("{}{tests}", runner(language).unwrap_or_default()));
    }
    make_target(&text("Makefile")).map(|target| format!("make {target}"))
}

/// `npm init` writes a test script that only fails, so that one does not count.
fn has_test_script(package: &Path) -> bool {
    JsonFile::read(package).is_ok_and(|package| {
        let scripts = package.root.get("scripts");
        let script = scripts.and_then(|scripts| scripts.get("test")?.text());
        script.is_some_and(|script| !script.contains("no test specified"))
    })
}

fn make_target(makefile: &str) -> Option<&'static str> {
    let rules = || makefile.lines().flat_map(|line| line.split_once(':'));
    let defines = |target: &&str| rules().any(|(name, _)| name.trim_end() == *target);
    ["test", "check"].into_iter().find(defines)
}

/// The text of a `project-config.json` that is to live in the repository's own folder.
pub fn config(
    repository: &Path,
    name: &str,
    verify: Option<&str>,
    set_up: Option<&str>,
    flags: &[&str],
) -> String {
    let flags = Value::from(flags);
    let checklist = (CHECKLISTS.into_iter()).find(|file| repository.join(file).is_file());
    let name = Value::from(name);
    let verify = Value::from(verify);
    let set_up = Value::from(set_up);
    let checklist = Value::from(checklist);
    format!(
        r#"// `claude-watchdog config schema` describes every key.
{{
  "projectName": {name},
  "repoPath": ".",

  // A shell command that exits 0 once the work is done.
  "verify": {verify},
  // A Markdown file whose checkboxes are todos.
  "todoFile": {checklist},
  // Globs of files that the agent must leave unchanged.
  "protectedPaths": [],

  // What makes a task's worktree ready. With null the lockfile chooses, and "none" runs nothing.
  "worktree": {{"setup": {set_up}}},

  // The agent's flags, when none follow `--`. With these it works without asking before each command.
  "agent": {{"args": {flags}}},

  "automation": {{
    "autoCommit": false,
    "maxRunDuration": "8h"
  }},

  // Steps to work through in order, such as
  // {{"name": "api", "entryCommand": "Build the endpoints in docs/api.md"}}
  "phases": []
}}
"#
    )
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_check_follows_from_the_files() {
        let tested = ("package.json", r#"{"scripts": {"test": "vitest run"}}"#);
        let untested = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
        let cases: [(&[_], _); 8] = [
            (&[("Cargo.toml", ""), tested], Some("cargo test")),
            (&[tested], Some("npm test")),
            (&[("package.json", untested)], None),
            (&[("go.mod", "")], Some("go test ./...")),
            (&[("pytest.ini", "")], Some("uv run pytest")),
            (&[(".rspec", "")], Some("rspec")),
            (&[("Makefile", "all:\ncheck: all\n")], Some("make check")),
            (&[("Makefile", "all:\n\ttest: x\n")], None),
        ];
        for (files, expected) in cases {
            let folder = tempfile::tempdir().unwrap();
            for (name, text) in files {
                fs::write(folder.path().join(name), text).unwrap();
            }
            let proposed = propose_verify(folder.path(), |language| {
                (language == "Python").then_some("uv run ")
            });
            assert_eq!(proposed.as_deref(), expected, "{files:?}");
        }
    }
}
