use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Sandbox, wait_until};

/// Runs its command as the real one does, and notes what it holds for as long as that lasts.
const INHIBITOR: &str = r#"#!/bin/sh
echo "$1" > "$HOME/held"
while [ "${1#--}" != "$1" ]; do shift; done
"$@"
rm "$HOME/held"
"#;

#[test]
fn the_machine_is_kept_awake_during_work_but_not_past_a_crash() {
    let mut sandbox = Sandbox::new();
    let inhibitor = sandbox.write(sandbox.bin.join("systemd-inhibit"), INHIBITOR);
    fs::set_permissions(inhibitor, fs::Permissions::from_mode(0o755)).unwrap();
    sandbox.script_agent(json!(["hang"]));
    let held = sandbox.home.join("held");
    let supervisor = sandbox.start_supervisor();
    assert!(!held.exists());

    sandbox.spawn(&["run", "Work", "--headless"]);
    wait_until("sleep is held off", || {
        sandbox.read(&held) == "--what=sleep\n"
    });

    supervisor.kill();
    wait_until("the hold ends", || !held.exists());
}
