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

/// As the real one answers a login over SSH.
const REFUSING: &str = "#!/bin/sh\necho 'Failed to inhibit: Access denied' >&2\nexit 1\n";

fn with_inhibitor(script: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    let inhibitor = sandbox.write(sandbox.bin.join("systemd-inhibit"), script);
    fs::set_permissions(inhibitor, fs::Permissions::from_mode(0o755)).unwrap();
    sandbox.script_agent(json!(["hang"]));
    sandbox
}

#[test]
fn a_machine_in_which_systemd_does_not_run_is_not_warned_of_sleep() {
    let sandbox = with_inhibitor(
        "#!/bin/sh\necho 'Failed to connect to bus: No such file or directory' >&2; exit 1\n",
    );
    sandbox.run(&["doctor"]).says("ok    sleep");
}

#[test]
fn a_refusal_to_hold_sleep_off_is_told_by_doctor_and_by_the_supervisor() {
    let sandbox = with_inhibitor(REFUSING);
    sandbox
        .run(&["doctor"])
        .says("warn  sleep         systemd-inhibit failed: Failed to inhibit: Access denied");

    let supervisor = sandbox.start_supervisor();
    sandbox.spawn(&["run", "Work", "--headless"]);

    wait_until("the supervisor warns", || {
        let said = supervisor.so_far().stderr;
        said.contains("may sleep after all") && said.contains("Access denied")
    });
}

#[test]
fn the_machine_is_kept_awake_during_work_but_not_past_a_crash() {
    let sandbox = with_inhibitor(INHIBITOR);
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
