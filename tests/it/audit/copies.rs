//! A scratch copy runs its own code, and writes nothing of the person's.
//!
//! Each check appends the file that it loaded to `~/loaded`. As it ends, a script in the home, which
//! no copy redirects, records that with the person's files that have changed.

use std::path::{Path, PathBuf};

use super::report;
use super::shops::{CARGO, SHELL, Shop};
use crate::support::{Sandbox, wait_for, wait_until};

const RECORDER: &str = r#"
status=$1 folder=$(pwd -P)
cd
touch loaded before
find project kept -name .git -prune -o -name .claude-automation -prune -o -type f -exec cksum {} + | sort >after
written=$(diff before after | awk '/^[<>]/ { print $4 }' | paste -sd' ' -)
echo "$folder|$status|$written|$(paste -sd'|' loaded)" >>runs
rm loaded
mv after before
"#;

/// One run of the check.
#[derive(Debug)]
struct Run {
    folder: PathBuf,
    passed: bool,
    /// The files in the checkout and in `~/kept` that differ from those after the last run.
    written: String,
    loaded: Vec<String>,
}

/// A project whose session does the work and touches a test, so that the audit replays the check.
struct Trial {
    shop: Shop,
    sandbox: Sandbox,
}

impl Trial {
    fn new(shop: Shop, test: &str) -> Self {
        let sandbox = shop.lay_out(shop.turn(&format!("WORK; {test}")));
        sandbox.write(sandbox.home.join("record"), RECORDER);
        sandbox.sh("mkdir ~/kept");
        Self { shop, sandbox }
    }

    fn with_installers(mut self) -> Self {
        self.sandbox.add_installers();
        self
    }

    /// `~` in the value stands for the home.
    fn set_env(&mut self, name: &str, value: &str) {
        let value = value.replace('~', self.sandbox.home.to_str().unwrap());
        self.sandbox.set_env(name, value);
    }

    fn shop_checked_by(&self, check: &str) -> Shop {
        let verify = format!("trap 'sh ~/record $?' EXIT; {check}").leak();
        Shop {
            verify,
            ..self.shop
        }
    }

    fn runs(&self) -> Vec<Run> {
        let run = |line: &str| {
            let fields: Vec<_> = line.split('|').collect();
            let loaded = fields[3..].iter().filter(|field| !field.is_empty());
            Run {
                folder: fields[0].into(),
                passed: fields[1] == "0",
                written: fields[2].into(),
                loaded: loaded.map(ToString::to_string).collect(),
            }
        };
        self.sandbox
            .read(self.sandbox.home.join("runs"))
            .lines()
            .map(run)
            .collect()
    }

    /// Runs the session. Returns the runs on copies, none of which has changed the person's folders.
    #[track_caller]
    fn replays(&self, check: &str) -> Vec<Run> {
        let outcome = self.shop_checked_by(check).run(&self.sandbox, &[]);
        let mut runs = self.runs();
        let is_replay = |run: &Run| run.folder != self.sandbox.project;
        for run in runs.iter().filter(|run| is_replay(run)) {
            assert_eq!(run.written, "", "{check} wrote outside its copy");
        }
        assert!(
            runs.iter().any(|run| run.passed && !is_replay(run)),
            "{check}: {runs:#?}\n{}",
            outcome.stdout
        );
        runs.retain(is_replay);
        assert!(
            !runs.is_empty(),
            "{check} was not replayed: {}",
            report(&self.sandbox)
        );
        runs
    }

    /// The same, where a replay has passed and each has loaded only files of its own copy.
    #[track_caller]
    fn runs_its_own_code(&self, check: &str) -> Vec<Run> {
        let runs = self.replays(check);
        assert!(
            runs.iter().any(|run| run.passed && !run.loaded.is_empty()),
            "{check}: {runs:#?}"
        );
        for run in &runs {
            let is_own = |file: &String| Path::new(file).starts_with(&run.folder);
            assert!(run.loaded.iter().all(is_own), "{check}: {run:#?}");
        }
        runs
    }
}

fn shell() -> Trial {
    Trial::new(SHELL, "echo 'echo checked' >>check.sh")
}

#[test]
fn a_copy_is_private_and_under_no_dot_and_is_deleted() {
    for temp in ["~/../tmp", "~/.tmp", "/tmp"] {
        let mut trial = shell();
        trial.sandbox.sh("mkdir ~/.tmp");
        trial.set_env("TMPDIR", temp);
        let runs = trial.replays("ls -ld .. | cut -c1-10 >>~/loaded; sh check.sh");
        let parent = if trial.sandbox.sh("df .").contains("tmpfs") {
            "/var/tmp".into()
        } else if temp == "~/../tmp" {
            trial.sandbox.root.join("tmp")
        } else {
            trial.sandbox.home.clone()
        };
        for run in runs {
            let place = run.folder.parent().unwrap();
            assert_eq!(place.parent().unwrap(), parent);
            assert!(!run.folder.to_str().unwrap().contains("/."));
            assert_eq!(run.loaded, ["drwx------"]);
            wait_until("the copy is deleted", || !place.exists());
        }
    }
}

#[test]
fn a_crash_leaves_a_copy_that_only_its_own_home_deletes() {
    let mut trial = shell();
    let check = "test -f ../.gitconfig || { pwd -P >~/waiting; exec sleep 100; }; sh check.sh";
    let shop = trial.shop_checked_by(check);
    let supervisor = trial.sandbox.start_supervisor();
    let run = [
        "run",
        "Fix it",
        "--headless",
        "--name",
        "shop",
        "--verify",
        shop.verify,
    ];
    let client = trial.sandbox.spawn(&run);
    let copy = wait_for("the replay", || {
        let line = trial.sandbox.read(trial.sandbox.home.join("waiting"));
        line.strip_suffix('\n').map(PathBuf::from)
    });
    client.kill();
    let pid = trial.sandbox.supervisor_pid().unwrap();
    supervisor.kill();
    wait_until("the supervisor is gone", || {
        trial.sandbox.supervisor_pid() != Some(pid)
    });

    trial
        .sandbox
        .sh("mkdir ~/other; cp -R \"$WATCHDOG_HOME/replays\" ~/other");
    trial.set_env("WATCHDOG_HOME", "~/other");
    let other = trial.sandbox.start_supervisor();
    trial.sandbox.status();
    other.kill();
    assert!(copy.join("check.sh").exists());

    trial.set_env("WATCHDOG_HOME", "~/.claude-automation");
    trial.set_env("TMPDIR", "~/kept");
    trial.sandbox.start_supervisor();
    wait_until("the copy is deleted", || !copy.parent().unwrap().exists());
}

#[test]
fn full_paths_lead_to_the_copy_in_any_spelling() {
    let mut trial = shell();
    trial.sandbox.sh(
        r#"ln -s project ~/alias; printf '.env\nout\nlinks\n' >.git/info/exclude; mkdir out links
        printf 'A=%s/out\nB=%s/out\nC=$HOME/project/out\n' "$PWD" ~/alias >.env; chmod 400 .env
        ln -s ~/alias/out links/full; ln -s ../../project/out links/around; ln -s "$PWD/out" tracked
        echo ~/alias/out >paths.cfg; git add .; git commit -qm Paths"#,
    );
    trial.set_env("D", "~/alias/out");
    let runs = trial.runs_its_own_code(
        r#". ./.env; for to in "$A" "$B" "$C" "$D" ~/alias/out links/full links/around tracked "$(cat paths.cfg)"
        do (cd "$to" && echo >>log && pwd -P >>~/loaded); done; sh check.sh"#,
    );
    assert_eq!(runs[0].loaded.len(), 9);
}

#[test]
fn a_file_that_is_put_back_is_redirected_and_a_new_folder_goes() {
    let trial = Trial::new(
        SHELL,
        "echo true >>tests/where.sh; mkdir tests/new; echo true >tests/new/more.sh",
    );
    trial.sandbox.sh(r#"mkdir tests; echo "echo $PWD/tests >>~/loaded" >tests/where.sh; git add .; git commit -qm Where"#);
    trial.runs_its_own_code("sh tests/where.sh; find tests -type d -empty >>~/loaded; sh check.sh");
}

#[test]
fn ignored_files_of_submodules_and_nested_repositories_are_copied() {
    let trial = shell();
    trial.sandbox.repository("library");
    trial.sandbox.sh(
        "cd ~/library; echo built >.gitignore; git add .; git commit -qm Ignore; cd ~/project
        git -c protocol.file.allow=always submodule -q add ~/library sub; git commit -qm Sub
        git clone -q ~/library sub/nested; mkdir sub/built; echo one >sub/built/a; echo two >sub/nested/built",
    );
    let runs = trial.replays("cat sub/built/a sub/nested/built >>~/loaded; sh check.sh");
    assert_eq!(runs[0].loaded, ["one", "two"]);
}

#[test]
fn ignored_files_are_copied_without_git() {
    let trial = shell();
    trial.sandbox.sh("rm -rf .git; echo .env >.gitignore; echo one >.env; mkdir scripts/node_modules; echo two >scripts/node_modules/a");
    let runs = trial.replays("cat .env scripts/node_modules/a >>~/loaded; sh check.sh");
    assert_eq!(runs[0].loaded, ["one", "two"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_sparse_file_stays_sparse_and_takes_no_room() {
    let trial = shell();
    // It is larger than a copy may be. The recorder reads nothing in a folder of this name.
    trial.sandbox.sh(
        "echo data >.git/info/exclude; mkdir -p data/.git; cd data/.git
        echo first >disk; truncate -s 6G disk; echo last >>disk; truncate -s 7G disk",
    );
    let runs = trial.replays(
        "(cd data/.git; head -n1 disk; tail -c1G disk | head -n1; stat -c '%s\n%b' disk) >>~/loaded; sh check.sh",
    );
    assert_eq!(runs[0].loaded[..3], ["first", "last", "7516192768"]);
    assert!(runs[0].loaded[3].parse::<u32>().unwrap() < 10_000);
}

#[test]
fn a_copy_that_cannot_be_made_says_why() {
    let trial = shell();
    trial.sandbox.sh(
        r"touch pyproject.toml; git add .; git commit -qm Manifest
        cd ~/../bin; printf '#!/bin/sh\necho its config is broken >&2; exit 1' >poetry; chmod +x poetry",
    );
    trial
        .shop_checked_by("poetry check; sh check.sh")
        .run(&trial.sandbox, &[]);
    assert!(
        trial
            .runs()
            .iter()
            .all(|run| run.folder == trial.sandbox.project)
    );
    let report = report(&trial.sandbox);
    let words: Vec<_> = report.split_whitespace().collect();
    assert!(words.join(" ").contains("its config is broken"), "{report}");
}

const UNITTEST: &str = "-m unittest discover -s tests";
const PYTHON: Shop = Shop {
    verify: "",
    fix: "echo 'PRICE = 440  # in cents' >src/shop/__init__.py",
    files: &[
        (
            ".gitignore",
            "__pycache__/\n.venv\n.tox\n.nox\n*.egg-info\nbuild\n*.lock\n",
        ),
        ("src/shop/__init__.py", "PRICE = 400\n"),
        (
            "tests/test_shop.py",
            "import os, unittest, shop\n\nwith open(os.path.expanduser('~/loaded'), 'a') as log:\n    \
            print(os.path.realpath(shop.__file__), file=log)\n\n\
            class T(unittest.TestCase):\n    def test_price(self):\n        self.assertEqual(shop.PRICE, 440)\n",
        ),
    ],
};

/// What builds the project, and so which form its editable install takes.
#[derive(Clone, Copy)]
enum Backend {
    SetuptoolsPath,
    SetuptoolsFinder,
    Hatch,
    HatchFinder,
    Flit,
    Poetry,
}

fn python(backend: Backend) -> Trial {
    let (requires, module, settings) = match backend {
        Backend::SetuptoolsPath => ("setuptools", "setuptools.build_meta", ""),
        Backend::SetuptoolsFinder => (
            "setuptools",
            "setuptools.build_meta",
            "[tool.setuptools]\npackages = ['shop', 'other']\npackage-dir = {shop = 'src/shop', other = 'tests'}",
        ),
        Backend::Hatch => ("hatchling", "hatchling.build", ""),
        Backend::HatchFinder => (
            "hatchling",
            "hatchling.build",
            "[tool.hatch.build]\ndev-mode-exact = true",
        ),
        Backend::Flit => ("flit_core", "flit_core.buildapi", ""),
        Backend::Poetry => ("poetry-core", "poetry.core.masonry.api", ""),
    };
    let test = r"printf '\n    def test_more(self):\n        self.assertTrue(shop.PRICE)\n' >>tests/test_shop.py";
    let trial = Trial::new(PYTHON, test).with_installers();
    trial.sandbox.write(
        "pyproject.toml",
        format!(
            "[build-system]\nrequires = ['{requires}']\nbuild-backend = '{module}'\n\n\
            [project]\nname = 'shop'\nversion = '1.0'\ndescription = 'A shop'\nrequires-python = '>=3.9'\n\
            scripts = {{shop-test = 'unittest.__main__:main'}}\n\n{settings}\n"
        ),
    );
    trial.sandbox.sh("git add .; git commit -qm Manifest");
    trial
}

#[test]
#[ignore = "needs uv and the build backends"]
fn each_kind_of_editable_install_imports_the_copy() {
    for (backend, record) in [
        (Backend::SetuptoolsPath, "__editable__.shop*.pth"),
        (Backend::SetuptoolsFinder, "__editable__*finder.py"),
        (Backend::Hatch, "*shop.pth"),
        (Backend::HatchFinder, "*shop.py"),
        (Backend::Flit, "shop.pth"),
        (Backend::Poetry, "shop.pth"),
    ] {
        let trial = python(backend);
        trial.sandbox.sh(&format!("uv venv -q; uv pip install -q editables -e .; grep -q \"$PWD\" .venv/lib/*/site-packages/{record}"));
        // Without PYTHONPATH, only the virtualenv's own records can lead to the copy.
        trial.runs_its_own_code(
            "sed 's|.*file://||; s|\".*||' .venv/lib/*/site-packages/shop*/direct_url.json >>~/loaded; echo >>~/loaded
            env -u PYTHONPATH .venv/bin/shop-test discover -s tests",
        );
    }
}

#[test]
#[ignore = "needs Python's venv, with a setuptools that writes egg-links"]
fn an_egg_link_and_the_environments_of_tox_and_nox_lead_to_the_copy() {
    let trial = python(Backend::SetuptoolsPath);
    trial.sandbox.sh(
        "echo 'import setuptools; setuptools.setup()' >setup.py; git add .; git commit -qm Setup
        python3 -m venv .tox/py; .tox/py/bin/python setup.py -q develop
        uv venv -q .nox/unit; uv pip install -q -p .nox/unit -e .",
    );
    let runs = trial.runs_its_own_code(&format!(
        "unset PYTHONPATH; head -n1 .tox/py/lib/*/site-packages/shop.egg-link >>~/loaded
        (. .tox/py/bin/activate; python {UNITTEST}) && (. .nox/unit/bin/activate; python {UNITTEST})"
    ));
    assert!(runs.iter().any(|run| run.loaded.len() == 3), "{runs:#?}");
}

#[test]
#[ignore = "needs Python's venv and the build backends"]
fn pip_on_a_copy_leaves_the_persons_virtualenv_alone() {
    let inside = python(Backend::Flit);
    inside.sandbox.sh("python3 -m venv .venv");
    inside.runs_its_own_code(&format!(
        ". .venv/bin/activate; pip install -e . && python {UNITTEST}"
    ));

    let mut active = python(Backend::Flit);
    active.sandbox.sh("python3 -m venv ~/kept/env");
    active.set_env("VIRTUAL_ENV", "~/kept/env");
    active.set_env("PATH", "~/kept/env/bin:~/../bin:/usr/bin:/bin");
    active.runs_its_own_code(&format!(
        "env -u PYTHONPATH pip install -e . && python {UNITTEST}"
    ));
}

#[test]
#[ignore = "needs uv and the build backends"]
fn a_virtualenv_outside_is_copied_however_the_check_finds_it() {
    for (set_up, variable, find) in [
        (
            "",
            Some(("PATH", "~/kept/env/bin:~/../bin:/usr/bin:/bin")),
            "true",
        ),
        ("", None, ". ~/kept/env/bin/activate"),
        ("", None, "PATH=\"$HOME/kept/env/bin:$PATH\""),
        ("", None, "source ../kept/env/bin/activate"),
        ("ln -s ~/kept/env .venv", None, "PATH=$PWD/.venv/bin:$PATH"),
        (
            "echo '. ~/kept/env/bin/activate' >use.sh; git add .; git commit -qm Use",
            None,
            ". ./use.sh",
        ),
    ] {
        let mut trial = python(Backend::Flit);
        trial.sandbox.sh(&format!(
            "uv venv -q ~/kept/env; uv pip install -q -p ~/kept/env -e .; {set_up}"
        ));
        if let Some((name, value)) = variable {
            trial.set_env(name, value);
        }
        trial.runs_its_own_code(&format!(
            "unset PYTHONPATH; {find}; shop-test discover -s tests && uv pip install -p \"$(which python)\" --reinstall -e ."
        ));
    }
}

#[test]
#[ignore = "needs uv and the build backends"]
fn uv_run_on_a_copy_leaves_the_persons_virtualenv_alone() {
    for environment in [".venv", "~/kept/env"] {
        let mut trial = python(Backend::Hatch);
        trial.set_env("UV_PROJECT_ENVIRONMENT", environment);
        trial.sandbox.sh("uv sync -q");
        trial.runs_its_own_code(&format!("env -u PYTHONPATH uv run python {UNITTEST}"));
    }
}

#[test]
#[ignore = "needs Poetry"]
fn poetry_finds_a_copy_of_its_virtualenv_and_makes_none_in_its_cache() {
    let mut trial = python(Backend::Poetry);
    trial.set_env("XDG_CACHE_HOME", "~/kept");
    trial
        .sandbox
        .sh("poetry env use /usr/bin/python3; poetry install");
    trial.runs_its_own_code(&format!(
        "env -u PYTHONPATH poetry run python {UNITTEST} && poetry install"
    ));
    assert_eq!(
        trial
            .sandbox
            .sh("ls ~/kept/pypoetry/virtualenvs | grep -c ^shop-"),
        "1\n"
    );
}

fn in_user_site(backend: Backend) -> Trial {
    let mut trial = python(backend);
    trial.set_env("PYTHONUSERBASE", "~/kept");
    trial.set_env("PIP_BREAK_SYSTEM_PACKAGES", "1");
    trial.set_env("PIP_USER", "1");
    // Debian's Python has its pip only as a wheel.
    trial
        .sandbox
        .sh("set -- /usr/share/python-wheels/pip-*.whl; python3 $1/pip install -q -I $1");
    trial
}

#[test]
#[ignore = "needs Python's venv and the build backends"]
fn an_interpreter_that_is_no_virtualenv_imports_the_copy() {
    for backend in [
        Backend::Flit,
        Backend::SetuptoolsFinder,
        Backend::HatchFinder,
    ] {
        let trial = in_user_site(backend);
        trial.sandbox.sh("python3 -m pip install -q -e .");
        trial.runs_its_own_code(&format!(
            "python3 {UNITTEST} && PYTHONPATH=. python3 {UNITTEST}"
        ));
    }
}

#[test]
#[ignore = "needs Python's venv and the build backends"]
fn pip_on_a_copy_installs_nothing_in_an_interpreter_that_is_no_virtualenv() {
    in_user_site(Backend::Flit).runs_its_own_code(&format!(
        "python3 -m pip install -e . && python3 {UNITTEST}"
    ));

    let runs = in_user_site(Backend::Flit)
        .replays(&format!("~/kept/bin/pip install . && python3 {UNITTEST}"));
    assert!(
        runs.iter().all(|run| !run.passed && run.loaded.is_empty()),
        "{runs:#?}"
    );
}

#[test]
#[ignore = "needs Python"]
fn the_projects_own_sitecustomize_still_runs() {
    let mut trial = python(Backend::Flit);
    trial.sandbox.sh("echo 'import os; os.environ[\"SEEN\"] = \"1\"' >src/sitecustomize.py; git add .; git commit -qm Site");
    trial.set_env("PYTHONPATH", "~/project/src");
    trial.runs_its_own_code(&format!(
        "python3 -c 'import os; os.environ[\"SEEN\"]' && python3 {UNITTEST}"
    ));
}

const WORKSPACE: Shop = Shop {
    verify: "",
    fix: "sed -i s/400/440/ prices/index.js",
    files: &[
        (".gitignore", "node_modules/\n/node_modules\n*lock*\n"),
        (
            "package.json",
            r#"{"name": "shop", "private": true, "workspaces": ["prices"], "dependencies": {"prices": "*"}}"#,
        ),
        (
            "pnpm-workspace.yaml",
            "packages: [prices]\nlinkWorkspacePackages: true\n",
        ),
        (
            "prices/package.json",
            r#"{"name": "prices", "version": "1.0.0", "bin": "index.js"}"#,
        ),
        (
            "prices/index.js",
            "#!/usr/bin/env node\nconst paths = [__filename, ...(process.env.NODE_PATH?.split(':') ?? [])];\n\
            require('fs').appendFileSync(process.env.HOME + '/loaded', paths.join('\\n') + '\\n');\nexports.cake = 400;\n",
        ),
        (
            "shop.test.js",
            "require('assert').equal(require('prices').cake, 440);\n",
        ),
    ],
};
const NODE_TEST: &str = "echo \"require('assert').ok(require('prices'));\" >>shop.test.js";

#[test]
#[ignore = "needs npm, pnpm and Yarn"]
fn workspace_links_and_shims_lead_to_the_copy() {
    for install in [
        "npm install --no-audit",
        "yarn install --offline",
        "pnpm install; grep -q \"$PWD\" node_modules/.bin/prices",
        "npm install --no-audit; mv node_modules ~/kept; ln -s ~/kept/node_modules .; ln -sfn \"$PWD/prices\" node_modules/prices",
    ] {
        let trial = Trial::new(WORKSPACE, NODE_TEST).with_installers();
        trial.sandbox.sh(&format!(
            "chmod +x prices/index.js; {install}; git commit -qam Install"
        ));
        trial.runs_its_own_code(
            "echo >>node_modules/runs; node_modules/.bin/prices && node shop.test.js",
        );
    }
}

#[test]
#[ignore = "needs TypeScript"]
fn typescript_builds_the_copys_files_anew() {
    let shop = Shop {
        verify: "",
        fix: "sed -i s/400/440/ shop.ts",
        files: &[
            (".gitignore", "dist\n*.tsbuildinfo\n"),
            (
                "tsconfig.json",
                r#"{"compilerOptions": {"incremental": true, "outDir": "dist", "lib": ["es5"], "types": []}}"#,
            ),
            ("shop.ts", "export const cake = 400;\n"),
            (
                "shop.test.js",
                "require('assert').equal(require('./dist/shop').cake, 440);\n",
            ),
        ],
    };
    let trial =
        Trial::new(shop, "echo \"require('assert').ok(1);\" >>shop.test.js").with_installers();
    trial.runs_its_own_code(
        "tsc --listEmittedFiles | sed -n 's/^TSFILE: //p' | grep js$ >>~/loaded; node shop.test.js",
    );
}

#[test]
#[ignore = "needs Cargo"]
fn cargo_builds_the_copys_code_in_its_own_folders_and_no_dependency_again() {
    for (config, variable) in [
        ("", None),
        ("target-dir = 'kept/target'", None),
        ("build-dir = 'kept/build'", None),
        ("", Some("CARGO_TARGET_DIR")),
        ("", Some("CARGO_BUILD_TARGET_DIR")),
        ("", Some("CARGO_BUILD_BUILD_DIR")),
    ] {
        let mut trial = Trial::new(
            CARGO,
            "sed -i '$i #[test] fn half() { assert_eq!(discount(8, 50), 4); }' src/lib.rs",
        );
        let library = trial.sandbox.repository("library");
        trial.sandbox.write(
            library.join("Cargo.toml"),
            "[package]\nname = 'library'\nversion = '1.0.0'\nedition = '2021'\n",
        );
        trial.sandbox.write(
            library.join("src/lib.rs"),
            "include!(concat!(env!(\"OUT_DIR\"), \"/made.rs\"));\n",
        );
        trial.sandbox.write(
            library.join("build.rs"),
            "fn main() { std::fs::write(std::env::var(\"OUT_DIR\").unwrap() + \"/made.rs\", \"\").unwrap(); }\n",
        );
        trial.sandbox.write(
            trial.sandbox.home.join(".cargo/config.toml"),
            format!("[build]\n{config}\n"),
        );
        if let Some(name) = variable {
            trial.set_env(name, "~/kept/target");
        }
        trial.sandbox.sh(
            r#"git -C ~/library add .; git -C ~/library commit -qm Crate
            echo "[dependencies]
            library = { git = 'file://$HOME/library' }" >>Cargo.toml; git commit -qam Library; cargo fetch"#,
        );
        // A dependency that is compiled is logged by its address, which is no path in the copy.
        trial.runs_its_own_code(
            r"set -o pipefail; cargo test --offline 2>&1 | tee /dev/stderr | sed -n 's/ *Compiling .*(\(.*\))$/\1/p' >>~/loaded",
        );
    }
}

#[test]
#[ignore = "needs Python's venv and the build backends"]
fn a_checkout_that_is_reached_through_a_link_is_redirected() {
    let mut trial = python(Backend::Flit);
    trial.sandbox.sh(
        r#"ln -s project ~/'my shop'; ln -s . ~/linked; python3 -m venv ~/linked/project/.venv
        echo ~/'my shop/src' >"$(echo .venv/lib/*/site-packages)/shop.pth""#,
    );
    trial.set_env("PWD", "~/my shop");
    trial.runs_its_own_code(&format!(
        "unset PYTHONPATH; . .venv/bin/activate; python {UNITTEST} && pip install -e ."
    ));
}
