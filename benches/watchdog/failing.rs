//! Turns whose check fails, each of which is scanned before the check and after it.

use std::path::Path;
use std::time::Duration;

use serde_json::json;

use crate::measure::{Timings, memory, processor_time, row};
use crate::session::repositories;
use crate::support::{Sandbox, reply, shell, wait_up_to};

const TURNS: usize = 20;
/// Notes the times at which it begins, has run `git status`, and ends.
const TURN: &str =
    "began=$(date +%s%N); git --no-optional-locks status >/dev/null; looked=$(date +%s%N)
    echo $began >work.txt; echo $began $looked $(date +%s%N) >>~/times";
const SMALL_FILES: &str = "mkdir data; cd data; seq 5000 | split -l 1 -a 3; cd ..";
const PACKAGES: &str = "echo node_modules >>.git/info/exclude; for n in $(seq 2500); do
    mkdir -p node_modules/p$n; seq ${n}00 ${n}19 | (cd node_modules/p$n; split -l 1); done";

/// What one run has cost.
struct Cost {
    waits: Timings,
    status: Timings,
    processor: Duration,
    memory: String,
    store_kilobytes: String,
}

/// Has the scripted agent work in a repository of so many files, after these commands have run there.
fn measure(files: usize, set_up: &str) -> Cost {
    let turns = (0..=TURNS).flat_map(|_| [shell(TURN), reply("Done.")]);
    let sandbox = Sandbox::with_agent(turns.chain([reply("BLOCKED: enough")]).collect());
    let folder = &repositories(&sandbox, 1, files)[0];
    prepare(&sandbox, folder, set_up);
    let config = json!({"projectName": "shop", "repoPath": folder, "automation": {"maxTurnsWithoutProgress": 1000}});
    sandbox.write(
        folder.join(".claude-automation/project-config.json"),
        config.to_string(),
    );
    let supervisor = sandbox.start_supervisor();
    let mut run = sandbox.command(&[
        "run",
        "Work",
        "--headless",
        "--name",
        "shop",
        "--verify",
        "false",
    ]);
    let _run = sandbox.start(run.current_dir(folder));
    let times = wait_up_to(Duration::from_mins(20), "every turn is over", || {
        Some(sandbox.read("../times")).filter(|times| times.lines().count() > TURNS)
    });
    let processor = processor_time(supervisor.pid());
    assert!(sandbox.events_of("Checked").len() >= TURNS);
    let time = |word: &str| Duration::from_nanos(word.parse().unwrap());
    let turns = Vec::from_iter(
        times
            .lines()
            .map(|line| Vec::from_iter(line.split(' ').map(time))),
    );
    Cost {
        waits: Timings(
            turns
                .windows(2)
                .map(|pair| pair[1][0] - pair[0][2])
                .collect(),
        ),
        status: Timings(turns.iter().map(|turn| turn[1] - turn[0]).collect()),
        processor,
        memory: memory(supervisor.pid()),
        store_kilobytes: sandbox
            .sh(r#"du -sk "$WATCHDOG_HOME/checkpoints" | cut -f1"#)
            .trim()
            .into(),
    }
}

/// A file that was written a moment ago is read at every scan, so this waits for that to pass.
fn prepare(sandbox: &Sandbox, folder: &Path, commands: &str) {
    let mut shell = sandbox.program("sh");
    let shell = shell.args(["-ec", commands]).current_dir(folder);
    assert!(shell.status().unwrap().success());
    std::thread::sleep(Duration::from_secs(2));
}

pub fn failing() {
    let large = measure(100_000, ":");
    let times = large.waits.times(&large.status);
    row(
        "100000 files: reply to next instruction",
        format!("{}: {times:.1} times the baseline", large.waits),
    );
    row("  baseline: git status", &large.status);
    row("  supervisor", &large.memory);

    let committed = measure(
        1000,
        &format!("{SMALL_FILES}; git add .; git commit -qm Data"),
    );
    compare(
        "5000 untracked files",
        &measure(1000, SMALL_FILES),
        &committed,
        "committed",
    );
    compare(
        "node_modules of 50000 files",
        &measure(1000, PACKAGES),
        &measure(1000, ":"),
        "without it",
    );
}

fn compare(what: &str, cost: &Cost, baseline: &Cost, other: &str) {
    let times = cost.waits.times(&baseline.waits);
    row(
        what,
        format!("{}: {times:.2} times the baseline", cost.waits),
    );
    row(&format!("  baseline: {other}"), &baseline.waits);
    row(
        "  processor time",
        format!(
            "{:.2?}, baseline {:.2?}",
            cost.processor, baseline.processor
        ),
    );
    row(
        "  store",
        format!(
            "{} kB, baseline {} kB",
            cost.store_kilobytes, baseline.store_kilobytes
        ),
    );
}
