//! `demo`, and the scripted agent behind it.

mod agent;

use std::fs;
use std::path::PathBuf;

use crate::support::{Sandbox, wait_until};

fn demo_folders(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = fs::read_dir(sandbox.root.join("tmp")).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.to_string_lossy().contains("watchdog-demo-"))
        .collect()
}

#[test]
fn the_demo_proves_a_task_and_then_drops_and_merges_a_night() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&["demo", "--keep"]).success();

    let story = [
        "The agent is scripted",
        "ideas.txt is gone",
        "All done!",
        "The check fails: 1 passed, 1 failed",
        "529",
        "retries in",
        "killed",
        "Restarts the session",
        "1 skipped",
        "only because tests/prices.test was changed",
        "I had skipped a test",
        "discount: done and verified",
        "1 test fails without the work and passes with it: students_get_10_percent_off",
        "Restored 1 file",
        "add-scones · landed: done and verified",
        "add-eel-pie · landed: done and verified",
        "add-cocoa · landed: done and verified",
        "add-eel-pie is dropped",
        "Merged add-scones and add-cocoa",
        "Add cocoa",
        "Add scones",
        "Give students 10% off",
    ];
    story.iter().fold(outcome.stdout.as_str(), |rest, beat| {
        let found = rest.split_once(beat);
        found
            .unwrap_or_else(|| panic!("{beat:?} is missing or out of order in {outcome}"))
            .1
    });
    assert!(
        !outcome.stdout.contains('\x1b') && outcome.stderr.is_empty(),
        "{outcome}"
    );

    let folder = demo_folders(&sandbox).remove(0);
    let cafe = sandbox.sh(&format!(
        "cd '{}'/cafe; echo menu/*; cat ideas.txt",
        folder.display()
    ));
    assert_eq!(
        cafe,
        "menu/cocoa menu/scones menu/tea\nTry a puffin-shaped cake.\n"
    );
    let keepers = fs::read_dir(folder.join("watchdog/environments")).unwrap();
    assert_eq!(keepers.count(), 0);
    assert!(sandbox.events().is_empty() && sandbox.sessions().is_empty());
    assert_eq!(sandbox.api.call_count(), 0);
}

#[test]
#[cfg(unix)]
fn an_interrupted_demo_leaves_nothing_behind() {
    use claude_watchdog::platform::process;

    let sandbox = Sandbox::new();
    let demo = sandbox.spawn(&["demo"]);
    wait_until("the agent has spoken", || {
        demo.so_far().stdout.contains("All done!")
    });
    let own = process::identify(demo.pid()).unwrap();
    let family = process::descendants(own);
    assert!(family.len() >= 3, "a supervisor, a run and an agent");

    process::terminate(own).unwrap();

    demo.wait().exits(1).says("interrupted");
    wait_until("all have ended", || {
        !family.iter().copied().any(process::is_alive)
    });
    assert_eq!(demo_folders(&sandbox), [] as [PathBuf; 0]);
}

#[test]
fn without_git_the_demo_says_so() {
    let mut sandbox = Sandbox::new();
    let nowhere = sandbox.root.join("nowhere");
    sandbox.set_env("PATH", nowhere);
    sandbox.run(&["demo"]).exits(1).says("needs git");
    assert_eq!(demo_folders(&sandbox), [] as [PathBuf; 0]);
}
