//! Reading sessions, typing into them, and recovering from their stops.

mod explain;
mod following;
mod restarts;
mod restraint;
#[cfg(unix)]
mod typing;

use crate::gauntlet::PROJECT;
use crate::support::{Sandbox, wait_for};

#[track_caller]
fn lead_pid(sandbox: &Sandbox) -> u32 {
    wait_for("the project has a lead", || {
        let status = sandbox.status_of(PROJECT);
        status["session"]["pid"].as_u64()?.try_into().ok()
    })
}
