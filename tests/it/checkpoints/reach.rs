//! Checkpoints stay within reach, whatever becomes of the project's name or folder.

use chrono::{TimeDelta, Utc};
use claude_watchdog::journal;
use claude_watchdog::platform::Home;
use claude_watchdog::workspace::checkpoints;

use super::{RESCUE, agent, restore, run_task};
use crate::support::Sandbox;

fn after_a_loss() -> Sandbox {
    let sandbox = agent(&["git clean -qfd; touch done"]);
    sandbox.write("ideas.txt", "Puffins.");
    run_task(&sandbox, &[]).success();
    sandbox
}

#[test]
fn a_loss_comes_back_after_the_name_is_used_again() {
    for how in ["--lost", "ideas.txt"] {
        let sandbox = after_a_loss();
        run_task(&sandbox, &[]).success();
        restore(&sandbox, &["start", how]).success();
        assert_eq!(sandbox.sh("cat ideas.txt done"), "Puffins.");
    }
}

#[test]
fn a_loss_outlasts_its_project_and_keep_days_until_it_is_restored() {
    let sandbox = after_a_loss();
    sandbox.run(&["unregister", "shop"]).success();
    sandbox.run(&["stop"]).success();
    let home = Home::at(&sandbox.watchdog_home);
    let world = journal::read_world(&home).unwrap();
    let wait_a_year = || checkpoints::sweep(&home, &world, Utc::now() + TimeDelta::days(365));
    wait_a_year();
    sandbox
        .run(&["checkpoints", "shop"])
        .says("holds lost work");
    sandbox.run(&["diff", "shop"]).says("-Puffins.");
    sandbox.sh(RESCUE);
    assert_eq!(sandbox.read("ideas.txt"), "Puffins.");
    wait_a_year();
    sandbox.run(&["diff", "shop"]).exits(2);
}

#[test]
fn a_restore_follows_a_folder_that_has_moved() {
    let sandbox = after_a_loss();
    sandbox.sh(&format!(
        "mv ../project ../moved; cd ../moved; {RESCUE}; test ! -e ../project; mkdir ../project"
    ));
    assert_eq!(sandbox.read("../moved/ideas.txt"), "Puffins.");
}
