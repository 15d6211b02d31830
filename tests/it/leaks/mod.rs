//! No secret reaches a report or a notice, and no money goes unannounced.

mod extra_usage;
mod secrets;
mod spending;

use crate::support::{Outcome, Sandbox};

#[track_caller]
fn run(sandbox: &Sandbox, flags: &[&str]) -> Outcome {
    sandbox.run(&[&["run", "Work", "--name", "shop", "--headless"], flags].concat())
}

fn notices(sandbox: &Sandbox) -> String {
    sandbox.read(sandbox.watchdog_home.join("notifications.log"))
}
