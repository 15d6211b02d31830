//! The queue across crashes of the supervisor.

use std::fs;

use claude_watchdog::platform::{Home, keeper};

use super::work;
use crate::support::{Sandbox, kill, wait_until};

const SECRET: &str = "made-up-4f9a7c21e5";

fn add_with_secret(sandbox: &Sandbox) {
    sandbox.queue("pause").success();
    let supervisor = sandbox.start_supervisor();
    let mut add = sandbox.adding(
        "a",
        work("echo ${#SHOP_TOKEN} >a"),
        &["--verify", "test -n \"$SHOP_TOKEN\" && grep 18 a"],
    );
    sandbox.finish(add.env("SHOP_TOKEN", SECRET)).success();
    supervisor.kill();
}

#[test]
fn a_task_starts_with_its_environment_after_a_crash_and_no_file_holds_that() {
    let sandbox = Sandbox::for_queue();
    add_with_secret(&sandbox);
    sandbox.queue("resume").success();
    sandbox.start_supervisor();
    sandbox.queue("wait").success();
    let mut search = sandbox.program("grep");
    sandbox
        .finish(search.args(["-r", SECRET]).arg(&sandbox.home))
        .exits(1);
}

#[test]
fn a_task_whose_environment_is_lost_waits_for_another() {
    let sandbox = Sandbox::for_queue();
    add_with_secret(&sandbox);
    sandbox.queue("resume").success();
    let home = Home::at(&sandbox.watchdog_home);
    let note = fs::read_dir(home.join("environments"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .file_name();
    let holder = || keeper::holder(&home, note.to_str().unwrap());
    kill(holder().unwrap().pid);
    wait_until("the keeper has gone", || holder().is_none());
    sandbox.start_supervisor();
    sandbox.queue("wait").exits(3).says("environment is lost");

    let mut resume = sandbox.command(&["queue", "resume"]);
    resume
        .env("SHOP_TOKEN", SECRET)
        .env("WATCHDOG_DEMO_SCRIPT", sandbox.root.join("a.json"));
    sandbox.finish(&mut resume).success();
    sandbox.queue("wait").success();
    wait_until("the keeper is no longer needed", || holder().is_none());
}

#[test]
fn a_keeper_that_cannot_read_the_log_is_dismissed_by_the_supervisor() {
    let sandbox = Sandbox::new();
    let home = Home::at(&sandbox.watchdog_home);
    home.create().unwrap();
    let note = sandbox.write(keeper::note(&home, "0123456789abcdef"), "");
    let file = std::fs::File::open(&note).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    let _supervisor = sandbox.start_supervisor();
    wait_until("the note is removed", || !note.exists());
}
