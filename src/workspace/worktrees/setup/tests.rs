use std::fs;

use super::*;

const NEEDS: (&str, &str) = ("package.json", r#"{"devDependencies": {"a": "1"}}"#);
const NPM: (&str, &str) = ("package-lock.json", "");
const YARN: (&str, &str) = ("yarn.lock", "");
const PACKAGE: &str = "[project]\noptional-dependencies = {test = [], docs = []}\n";

/// The command for these files, or why there is none.
fn chosen(files: &[(&str, &str)], check: &str) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let top = dunce::canonicalize(scratch.path()).unwrap();
    for (name, text) in files {
        let file = top.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    match SetUp::propose(&top, Some(check)) {
        Ok(set_up) => set_up.command().unwrap_or_default(),
        Err(refusal) => refusal.cause,
    }
}

#[test]
fn the_files_choose_the_command() {
    let with_group = format!("{PACKAGE}[dependency-groups]\ndev = []\n");
    let with_group = ("pyproject.toml", with_group.as_str());
    let declares = ("package.json", r#"{"packageManager": "yarn@1.22.22"}"#);
    let cases: [(&[_], _); 16] = [
        (
            &[("Cargo.toml", ""), ("go.mod", ""), ("package.json", "{}")],
            "",
        ),
        (&[("pyproject.toml", "[tool.ruff]")], ""),
        (&[NEEDS, NPM], "npm ci --no-audit --no-fund"),
        (
            &[NEEDS],
            "npm install --no-package-lock --no-audit --no-fund",
        ),
        (&[("pnpm-workspace.yaml", "")], "pnpm install --no-lockfile"),
        (
            &[("yarn.lock", "#\n__metadata:\n")],
            "yarn install --immutable",
        ),
        (&[("bun.lockb", "")], "bun install --frozen-lockfile"),
        (&[declares, NPM, YARN], "yarn install --frozen-lockfile"),
        (
            &[NPM, YARN, ("node_modules/.yarn-integrity", "")],
            "yarn install --frozen-lockfile",
        ),
        (
            &[NPM, YARN],
            "yarn.lock and package-lock.json disagree on how a worktree is to be set up",
        ),
        (
            &[with_group, ("uv.lock", "")],
            "uv sync --frozen --all-packages --extra test --group dev",
        ),
        (
            &[with_group, ("poetry.lock", "")],
            "poetry install --no-interaction --extras test --with dev",
        ),
        (
            &[with_group],
            r#"python3 -m venv .venv; -e ".[test]"; "pip>=25.1"; --group dev"#,
        ),
        (
            &[("pyproject.toml", PACKAGE), ("requirements.txt", "")],
            "python3 -m venv .venv; -r requirements.txt",
        ),
        (
            &[("setup.py", "extras_require={'tests': []}")],
            r#"python3 -m venv .venv; -e ".[tests]""#,
        ),
        (
            &[("composer.json", ""), YARN],
            "yarn install --frozen-lockfile && composer install --no-interaction",
        ),
    ];
    for (files, expected) in cases {
        let command = chosen(files, "").replace(" && .venv/bin/python -m pip install", ";");
        assert_eq!(command, expected, "{files:?}");
    }
}

#[test]
fn a_part_is_set_up_if_the_check_names_it_or_the_person_has_installed_it() {
    let files = [
        ("site/yarn.lock", ""),
        ("my app/bun.lock", ""),
        ("my app/node_modules/a", ""),
        ("api/requirements.txt", ""),
        ("api/venv/pyvenv.cfg", ""),
    ];
    assert_eq!(
        chosen(&files, "pytest api/tests"),
        "(cd 'my app' && bun install --frozen-lockfile) && (cd api && python3 -m venv venv \
         && venv/bin/python -m pip install -r requirements.txt && venv/bin/python -m pip install pytest)"
    );
}
