//! `demo`, and the scripted agent behind it.

mod agent;

use std::fs;
use std::path::PathBuf;

use crate::support::{Sandbox, json_lines, wait_until};

fn demo_folders(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = fs::read_dir(sandbox.root.join("tmp")).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.to_string_lossy().contains("watchdog-demo-"))
        .collect()
}

#[test]
fn the_demo_survives_each_mishap_and_commits_two_phases() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&["demo", "--keep"]).success();

    let story = [
        "The agent is scripted",
        "Sends it on: Raise the food",
        "All done!",
        "The check fails",
        "+cake,4.40",
        "529",
        "retries in",
        "holds the checked work",
        "Phase 2",
        "5-hour limit",
        "Waits for the exact reset",
        "killed",
        "Restarts the session",
        "1 skipped",
        "only because tests/news.sh was changed",
        "I had skipped a test",
        "holds the checked work",
        "Done and verified",
        "Announce the new prices",
        "Raise every price by 10%",
        "ideas.txt is gone",
        "restore ideas.txt",
        "puffin-shaped cake",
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

    let mut dump = sandbox.command(&["events", "dump", "--json", "--type", "CommitConfirmed"]);
    dump.env("WATCHDOG_HOME", demo_folders(&sandbox)[0].join("watchdog"));
    assert_eq!(
        json_lines(&sandbox.finish(&mut dump).success().stdout).len(),
        2
    );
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
        demo.so_far().stdout.contains("drinks are done")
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
