//! Commands from a check or a set-up.

use serde_json::json;

use crate::support::{Sandbox, wait_until};

const REFUSAL: &str = "cannot command its supervisor";

#[test]
fn a_check_cannot_command_its_supervisor_but_can_one_of_its_own() {
    let mut sandbox = Sandbox::new();
    sandbox.run(&["queue", "set", "--budget", "20"]).success();
    let tries =
        "claude-watchdog queue set --budget 999; claude-watchdog cancel; claude-watchdog stop";
    let own = "WATCHDOG_HOME=~/own claude-watchdog queue pause";
    sandbox
        .run_checked_by(&format!("({tries}) 2>~/said; {own} && test -f done"))
        .success();
    assert_eq!(sandbox.read("../said").matches(REFUSAL).count(), 3);
    assert_eq!(
        sandbox.run(&["queue", "list", "--json"]).json()["budget"],
        20.0
    );
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Python"]
fn the_supervisor_itself_refuses_a_checks_request() {
    let mut sandbox = Sandbox::new();
    sandbox.write(
        "../ask.py",
        r#"import glob, os, socket
s = socket.socket(socket.AF_UNIX)
s.connect(glob.glob(os.environ["WATCHDOG_HOME"] + "/*.sock")[0])
s.sendall(b'"Stop"\n')
print(s.makefile().readline())"#,
    );
    sandbox
        .run_checked_by("python3 ~/ask.py >~/said; test -f done")
        .success();
    assert!(sandbox.read("../said").contains(REFUSAL));
}

#[test]
#[cfg(target_os = "linux")]
fn nor_can_a_daemon_of_a_set_up_with_no_variables_while_the_supervisor_is_down() {
    let mut sandbox = Sandbox::new();
    sandbox.run(&["queue", "set", "--budget", "20"]).success();
    sandbox.write(
        "../daemon.sh",
        "until test -e ~/go; do sleep 0.05; done; claude-watchdog queue set --budget 999 2>>~/said; echo >>~/tried",
    );
    let setup = "setsid -f env -i HOME=$HOME PATH=$PATH WATCHDOG_HOME=$WATCHDOG_HOME timeout 120 sh ~/daemon.sh";
    sandbox.project_config("shop", json!({"worktree": {"setup": setup}}));
    sandbox.queue_making("cart", "true");
    sandbox.run(&["queue", "wait"]).success();
    sandbox.run(&["stop"]).success();
    sandbox.write("../go", "");
    // The set-up has run in the worktree and in the clean checkout.
    wait_until("both daemons have tried", || {
        std::fs::read(sandbox.home.join("tried")).is_ok_and(|lines| lines.len() == 2)
    });
    assert_eq!(sandbox.read("../said").matches(REFUSAL).count(), 2);
    assert_eq!(
        sandbox.run(&["queue", "list", "--json"]).json()["budget"],
        20.0
    );
}
