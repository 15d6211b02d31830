use std::fs::File;

use serde_json::json;

use crate::support::http::{Response, Server};
use crate::support::{Sandbox, wait_until};

const KEY: &str = "sk-ant-made-up-0123456789";

/// Gives the sandbox a session bus of its own, with an unlocked GNOME Keyring on it.
fn with_keyring() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let address = format!("unix:path={}", sandbox.root.join("bus").display());
    // Unlike the usual session config, this one starts no service on demand.
    let policy = r#"<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>"#;
    let config = format!(
        r#"<busconfig><listen>{address}</listen><policy context="default">{policy}</policy></busconfig>"#
    );
    let config = sandbox.write(sandbox.root.join("bus.conf"), config);
    let mut bus = sandbox.program("dbus-daemon");
    let bus = sandbox.start(
        bus.args(["--nofork", "--print-address", "--config-file"])
            .arg(config),
    );
    wait_until("the bus listens", || !bus.so_far().stdout.is_empty());
    sandbox.set_env("DBUS_SESSION_BUS_ADDRESS", address);

    let password = File::open(sandbox.write(sandbox.root.join("password"), "made-up")).unwrap();
    let mut keyring = sandbox.program("gnome-keyring-daemon");
    sandbox.start(
        keyring
            .args(["--foreground", "--unlock", "--components=secrets"])
            .stdin(password),
    );
    wait_until("the keyring answers", || {
        sandbox.run(&["key", "delete"]).code == Some(0)
    });
    sandbox
}

#[test]
#[ignore = "needs dbus-daemon and gnome-keyring"]
fn a_stored_key_is_used_unless_the_variable_is_set_and_until_it_is_deleted() {
    let mut sandbox = with_keyring();
    let api = Server::start(|_| Response::json(200, &json!({"input_tokens": 1})));
    sandbox.global_config(json!({"api": {"enabled": true, "baseUrl": api.url()}}));
    let last_key = || {
        api.requests()
            .last()
            .unwrap()
            .header("x-api-key")
            .unwrap()
            .to_owned()
    };

    sandbox
        .run_with_input(&["key", "set"], format!("\u{feff}{KEY}\r\n"))
        .success();
    sandbox
        .run_with_input(&["key", "set", "github"], "ghp_madeup")
        .success();
    let doctor = sandbox.run(&["doctor"]).says("in the keyring");
    assert_eq!(last_key(), KEY);
    assert!(!doctor.to_string().contains(KEY));

    sandbox
        .set_env("WATCHDOG_API_KEY", "from-the-variable")
        .run(&["doctor"]);
    assert_eq!(last_key(), "from-the-variable");

    sandbox
        .run(&["key", "delete"])
        .success()
        .says("Deleted the API key")
        .says("WATCHDOG_API_KEY is set");
    sandbox
        .run(&["key", "delete"])
        .success()
        .says("holds no API key");
    sandbox
        .run(&["key", "delete", "github"])
        .success()
        .says("Deleted the GitHub token");
}

#[test]
fn without_a_keyring_the_variable_is_the_remedy() {
    let outcome = Sandbox::new().run_with_input(&["key", "set"], KEY);
    let outcome = outcome
        .exits(1)
        .says("no keyring")
        .says("set WATCHDOG_API_KEY instead");
    assert!(!outcome.to_string().contains(KEY));
}

#[test]
fn what_cannot_be_a_key_is_refused() {
    let sandbox = Sandbox::new();
    for input in [
        "",
        " \n",
        "two words",
        "two\nlines",
        "clé",
        &"x".repeat(5_000),
    ] {
        sandbox
            .run_with_input(&["key", "set"], input)
            .exits(2)
            .says("nothing was stored");
    }
}
