//! A test leaves no process behind.

use claude_watchdog::platform::process;

use crate::support::{Sandbox, wait_until};

#[test]
fn a_sandbox_ends_its_own_orphans_and_not_those_of_another() {
    let orphan_of = |sandbox: &Sandbox| {
        let pid = sandbox.sh("sleep 600 & echo $!");
        process::identify(pid.trim().parse().unwrap()).unwrap()
    };
    let (sandbox, other) = (Sandbox::new(), Sandbox::new());
    let (its_own, anothers) = (orphan_of(&sandbox), orphan_of(&other));
    drop(sandbox);
    wait_until("the orphan has ended", || !process::is_alive(its_own));
    assert!(process::is_alive(anothers));
}
