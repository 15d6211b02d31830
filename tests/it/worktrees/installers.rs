//! With no config, a task gets its dependencies from the real installers.

use serde_json::json;

use super::{add, landed, persons_files};
use crate::support::Sandbox;

/// Nothing ignores a virtualenv, as in the project of a person who keeps theirs elsewhere.
const PYTHON: &str = r#"mkdir -p src/shop; echo 'TOTAL = 1' >src/shop/__init__.py; echo __pycache__ >.gitignore
    printf '[project]\nname = "shop"\nversion = "1"\ndescription = ""\nrequires-python = ">=3.9"\n' >pyproject.toml
    printf 'optional-dependencies.test = ["editables"]\n[build-system]\n' >>pyproject.toml
    printf 'requires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n' >>pyproject.toml"#;
/// Python knows its bytecode by a file's size and second, so a quick edit must differ in one.
const PYTHON_WORK: &str = "echo 'TOTAL = 20' >src/shop/__init__.py";
const PYTHON_CHECK: &str = "python -c 'import shop; assert shop.TOTAL == 20'";

fn with_installers(project: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.add_installers();
    sandbox.sh(project);
    sandbox.sh("git add -A; git commit -qm Project");
    sandbox
}

/// The check passes only on the worktree's own code.
#[track_caller]
fn assert_lands(sandbox: &mut Sandbox, set_up: &str, work: &str, check: &str) -> String {
    let before = persons_files(sandbox);
    add(sandbox, "right", work, check).success().says(set_up);
    let files = landed(sandbox);
    assert_eq!(persons_files(sandbox), before);
    files
}

#[test]
#[ignore = "needs the installers of .ci/setup.d/environments.sh"]
fn uv_and_npm_install_beside_an_active_virtualenv() {
    let mut sandbox = with_installers(&format!(
        r#"{PYTHON}; UV_PROJECT_ENVIRONMENT=~/kept/env uv sync -q
        mkdir clock; echo '{{"name": "clock", "version": "1.0.0"}}' >clock/package.json; touch clock/index.js
        echo '{{"dependencies": {{"clock": "file:clock"}}}}' >package.json; npm install --package-lock-only"#
    ));
    let theirs = sandbox.home.join("kept/env");
    let path = format!(
        "{}/bin:{}:/usr/bin:/bin",
        theirs.display(),
        sandbox.bin.display()
    );
    sandbox
        .set_env("PATH", path)
        .set_env("VIRTUAL_ENV", &theirs);
    sandbox.set_env("UV_PROJECT_ENVIRONMENT", &theirs);
    let set_up = "npm ci --no-audit --no-fund && uv sync --frozen --all-packages --extra test";
    let work = format!("{PYTHON_WORK}; uv pip install -qe .");
    let check = format!("node -r clock -e '' && python -c 'import editables' && {PYTHON_CHECK}");
    let files = assert_lands(&mut sandbox, set_up, &work, &check);
    assert_eq!(files, "src/shop/__init__.py");

    // The person's code passes this check, and the task's does not.
    let check = "~/kept/env/bin/python -B -c 'import shop; assert shop.TOTAL'";
    let breaking = "echo 'TOTAL = 0' >src/shop/__init__.py";
    add(&mut sandbox, "wrong", breaking, check)
        .success()
        .says("names a folder of yours");
    sandbox.run(&["queue", "wait"]).exits(3);
    let code = sandbox.git(&["show", "watchdog/queue:src/shop/__init__.py"]);
    assert_eq!(code, "TOTAL = 20");
}

#[test]
#[ignore = "needs the installers of .ci/setup.d/environments.sh"]
fn pip_installs_the_project_with_its_test_extra() {
    let mut sandbox = with_installers(PYTHON);
    let check = format!("python -c 'import editables' && {PYTHON_CHECK}");
    let files = assert_lands(&mut sandbox, "-e \".[test]\"", PYTHON_WORK, &check);
    assert_eq!(files, "src/shop/__init__.py");
}

#[test]
#[ignore = "needs the installers of .ci/setup.d/environments.sh"]
fn poetry_keeps_its_virtualenv_in_the_worktree() {
    let mut sandbox = with_installers(&format!(
        "{PYTHON}; sed -i.old /optional/d pyproject.toml; poetry lock"
    ));
    let theirs = sandbox.home.join("kept");
    sandbox.set_env("POETRY_VIRTUALENVS_PATH", theirs);
    let files = assert_lands(&mut sandbox, "poetry install", PYTHON_WORK, PYTHON_CHECK);
    assert_eq!(files, "src/shop/__init__.py");
}

#[test]
#[ignore = "needs the installers of .ci/setup.d/environments.sh"]
fn pnpm_installs_the_workspace_around_a_package() {
    let mut sandbox = with_installers(
        r#"mkdir shop clock; echo node_modules >.gitignore; echo {} >package.json
        echo 'packages: [shop, clock]' >pnpm-workspace.yaml; echo '{"name": "clock"}' >clock/package.json
        echo '{"name": "shop", "dependencies": {"clock": "workspace:*"}}' >shop/package.json; pnpm install"#,
    );
    sandbox.project.push("shop");
    let set_up = "(cd .. && pnpm install --frozen-lockfile)";
    let files = assert_lands(
        &mut sandbox,
        set_up,
        "touch ../clock/index.js",
        "node -r clock -e ''",
    );
    assert_eq!(files, "clock/index.js");
}

#[test]
fn what_would_stop_the_set_up_is_told_before_a_task_is_added() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("touch bun.lock pnpm-lock.yaml; git add .; git commit -qm Locks");
    add(&mut sandbox, "a", "true", "true")
        .exits(2)
        .says("pnpm-lock.yaml and bun.lock disagree");
    sandbox.sh("git rm -q --cached pnpm-lock.yaml; git commit -qm Bun");
    sandbox.set_env("PATH", sandbox.bin.clone());
    sandbox
        .run(&["run", "Work", "--worktree"])
        .exits(2)
        .says("`bun` is not on the PATH");
    assert_eq!(sandbox.git(&["branch", "--list", "watchdog/*"]), "");

    sandbox.set_env("PATH", format!("{}:/usr/bin:/bin", sandbox.bin.display()));
    sandbox.project_config("shop", json!({"worktree": {"setup": "none"}}));
    add(&mut sandbox, "a", "touch a", "test -f a").success();
    assert_eq!(landed(&sandbox), "a");
}

#[test]
fn init_proposes_the_set_up_and_a_check_that_uses_it() {
    let sandbox = Sandbox::new();
    sandbox.sh("touch pyproject.toml uv.lock");
    sandbox
        .run(&["init"])
        .success()
        .says("passes: uv run pytest");
    let config = sandbox.read(".claude-automation/project-config.json");
    assert!(
        config.contains(r#""setup": "uv sync --frozen --all-packages""#),
        "{config}"
    );
}
