use std::fs::File;

use rustix::process::Signal;
use serde_json::json;

use super::key::KEY;
use super::signal;
use crate::support::http::{Response, Server};
use crate::support::{Job, Sandbox, wait_until};

/// Gives the sandbox a session bus of its own, with an unlocked GNOME Keyring on it.
fn with_keyring() -> (Sandbox, Job) {
    let mut sandbox = Sandbox::new();
    sandbox.remove_env("WATCHDOG_NO_KEYRING");
    // The sandbox's usual bus does not exist.
    sandbox
        .run(&["key", "delete"])
        .exits(1)
        .says("has no keyring");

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
    let daemon = sandbox.start(
        keyring
            .args(["--foreground", "--unlock", "--components=secrets"])
            .stdin(password),
    );
    wait_until("the keyring answers", || {
        sandbox.run(&["key", "delete"]).code == Some(0)
    });
    (sandbox, daemon)
}

#[test]
#[ignore = "needs dbus-daemon and gnome-keyring"]
fn a_stored_key_is_used_unless_the_variable_is_set_and_until_it_is_deleted() {
    let (mut sandbox, _) = with_keyring();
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
#[ignore = "needs dbus-daemon and gnome-keyring"]
fn with_the_keyring_switched_off_a_key_is_neither_read_nor_replaced_nor_purged() {
    let (mut sandbox, _) = with_keyring();
    sandbox.run_with_input(&["key", "set"], KEY).success();

    sandbox.set_env("WATCHDOG_NO_KEYRING", "1");
    let doctor = sandbox.run(&["doctor"]).says("WATCHDOG_NO_KEYRING is set");
    assert!(!doctor.stdout.contains("in the keyring"), "{doctor}");
    sandbox.run_with_input(&["key", "set"], "another").exits(1);
    sandbox.run(&["key", "delete"]).exits(1);
    sandbox.run(&["uninstall", "--purge"]).success();

    sandbox.set_env("WATCHDOG_NO_KEYRING", "");
    sandbox.run(&["key", "delete"]).says("Deleted the API key");
}

#[test]
#[ignore = "needs dbus-daemon and gnome-keyring"]
fn a_keyring_that_does_not_answer_is_not_taken_for_an_empty_one() {
    let (sandbox, daemon) = with_keyring();
    sandbox.run_with_input(&["key", "set"], KEY).success();

    signal(daemon.pid(), Signal::STOP);

    sandbox
        .run(&["doctor"])
        .says("unknown: the keyring gave no answer");
    let purge = sandbox.run(&["uninstall", "--purge"]).success();
    purge.says("claude-watchdog key delete api");
}
