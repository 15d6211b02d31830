//! Real tools, confined, in a home that has none of their caches yet.

use std::path::PathBuf;

use crate::support::Sandbox;

const PACKAGES: &str = r#"
mkdir library; echo '{"name":"library","version":"1.0.0"}' >library/package.json; touch library/index.js
tar czf library.tgz library
echo '{"dependencies":{"library":"file:library.tgz"},"scripts":{"test":"node -r library -e 0"}}' >package.json"#;

const CRATES: &str = r#"
mkdir src ~/library ~/.cargo; touch src/lib.rs
(cd ~/library; git init -q; touch lib.rs; printf '[package]\nname="library"\n[lib]\npath="lib.rs"' >Cargo.toml; git add .; git commit -qm Start)
printf '[workspace]\n[package]\nname="shop"\n[dependencies]\nlibrary.git="file://%s"' ~/library >Cargo.toml
printf '[build]\ntarget-dir="%s"' ~/built >~/.cargo/config.toml"#;

fn from_variable(name: &str) -> PathBuf {
    let path = std::env::var_os(name);
    path.unwrap_or_else(|| panic!("set {name} as .ci/setup.d does"))
        .into()
}

/// With the audit off the check runs once. Each of `filled` must then hold something.
#[track_caller]
fn assert_passes(mut sandbox: Sandbox, check: &str, filled: &[&str]) {
    sandbox.project_config("shop", serde_json::json!({"audit": "off"}));
    sandbox.run_checked_by(check).success();
    for folder in filled {
        let entries = sandbox.home.join(folder).read_dir();
        assert!(
            entries.is_ok_and(|mut all| all.next().is_some()),
            "{folder}"
        );
    }
}

#[test]
#[ignore = "needs Node, npm, pnpm and uv"]
fn installers_fill_their_caches_and_the_active_virtualenv() {
    let mut sandbox = Sandbox::outside_temp();
    let installers = from_variable("WATCHDOG_TEST_INSTALLERS");
    sandbox.link("uv", installers.join("python/bin/uv"));
    sandbox.link("pnpm", installers.join("node_modules/.bin/pnpm"));
    let home = sandbox.home.clone();
    sandbox
        .set_env("XDG_CACHE_HOME", home.join("moved"))
        .set_env("VIRTUAL_ENV", home.join("env"))
        .set_env("UV_OFFLINE", "1")
        .set_env("UV_FIND_LINKS", installers.join("wheels"))
        .set_env("npm_config_offline", "true")
        .set_env("npm_config_update_notifier", "false");
    sandbox.sh(&format!(
        "uv venv -q --no-cache ~/env; echo node_modules >.gitignore; {PACKAGES}"
    ));
    assert_passes(
        sandbox,
        "uv pip install pluggy && npm install && npm test && rm -r node_modules package-lock.json \
         && pnpm install --no-lockfile && pnpm test",
        &["moved/uv", ".npm/_cacache", ".local/share/pnpm/store"],
    );
}

#[test]
fn cargo_fetches_a_dependency_and_builds_where_its_config_says() {
    let mut sandbox = Sandbox::outside_temp();
    let cargo = PathBuf::from(env!("CARGO"));
    sandbox.link("cargo", &cargo);
    sandbox.set_env("RUSTC", cargo.with_file_name("rustc"));
    sandbox.sh(&format!("echo Cargo.lock >.gitignore; {CRATES}"));
    assert_passes(sandbox, "cargo check", &[".cargo/git", "built"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_headless_browser_reads_a_page_on_loopback() {
    use crate::support::http::{Response, Server};

    let sandbox = Sandbox::outside_temp();
    sandbox.link("chromium", from_variable("WATCHDOG_TEST_CHROMIUM"));
    let server = Server::start(|_| Response::json(200, &"Welcome".into()));
    let as_root = if claude_watchdog::platform::is_root() {
        "--no-sandbox"
    } else {
        ""
    };
    let check = format!(
        "chromium --headless {as_root} --disable-gpu --disable-background-networking --disable-component-update \
         --user-data-dir=$(mktemp -d) --dump-dom {} | grep Welcome",
        server.url()
    );
    assert_passes(sandbox, &check, &[]);
}
