//! The queue under kills, stops and upgrades at random moments.
//!
//! `WATCHDOG_TEST_ROUNDS=200` makes 200 kills over 30 tasks or more, and 20 stops and upgrades.
//! `WATCHDOG_TEST_SEED` chooses other draws.

use std::fs;
use std::time::Duration;

use claude_watchdog::platform::process;
use fastrand::Rng;
use serde_json::{Value, json};

use super::{BRANCH, kill_with_children, number_in, work};
use crate::support::{Sandbox, holds_for, poll, wait_up_to};

/// Each goes through a filter, so that a checkout lasts long enough to be hit.
const FILES: usize = 12;
/// A kill takes its step from the script, so each task has the same turn many times.
const TURNS: usize = 200;

fn rounds() -> u64 {
    number_in("WATCHDOG_TEST_ROUNDS").unwrap_or(5)
}

/// A queue of tasks that each add one file, and the person who looks after it.
struct Soak {
    sandbox: Sandbox,
    rng: Rng,
    tasks: u64,
    /// The titles of the calls for the person.
    calls: Vec<String>,
}

impl Soak {
    fn new() -> Self {
        let seed = number_in("WATCHDOG_TEST_SEED").unwrap_or(1);
        println!("WATCHDOG_TEST_SEED={seed}");
        let sandbox = Sandbox::for_queue();
        sandbox.sh(&format!(
            "echo '*.txt filter=slow' >.gitattributes; echo ready >.gitignore
            for n in $(seq {FILES}); do echo $n >$n.txt; done; git add .; git commit -qm Files
            git config filter.slow.smudge 'sleep 0.02; cat'"
        ));
        let config = json!({
            "worktree": {"setup": "touch half-$$; sleep 0.1; rm half-$$; touch ready"},
            "recovery": {"restartDelay": "0s"},
        });
        sandbox.project_config("shop", config);
        sandbox.queue("set --parallel 3").success();
        Self {
            sandbox,
            rng: Rng::with_seed(seed),
            tasks: 0,
            calls: Vec::new(),
        }
    }

    /// Each turn first notes whatever makes its worktree differ from a whole one.
    fn add_up_to(&mut self, tasks: u64) {
        while self.tasks < tasks {
            self.tasks += 1;
            let name = format!("task{}", self.tasks);
            let commands = format!(
                "{{ test -f ready -a -f {FILES}.txt || echo {name} lacks files
                git --no-optional-locks status --porcelain | grep -vw {name}.txt; }} >>~/halves
                echo {name} >{name}.txt"
            );
            let steps = std::iter::repeat_n(work(&commands), TURNS).flatten();
            let check = format!("grep {name} {name}.txt");
            self.sandbox.add(&name, steps, &["--verify", &check]);
        }
    }

    /// Resumes each task that calls, after deleting the lock that it names. Says whether all have
    /// landed.
    fn attend(&mut self) -> bool {
        let list = self.sandbox.queue("list --json").success().json();
        let tasks = list["tasks"].as_array().unwrap();
        for task in tasks.iter().filter(|task| task["state"] == "NeedsPerson") {
            let name = task["name"].as_str().unwrap();
            let told = self.sandbox.status_of(name).to_string();
            let lock = told
                .split_once("locked by ")
                .and_then(|(_, rest)| rest.split_once(". If"));
            if let Some((lock, _)) = lock {
                let _ = fs::remove_file(lock);
            }
            self.calls.push(format!(
                "{} {:?}",
                task["reason"],
                lock.map(|(lock, _)| lock)
            ));
            self.sandbox.run(&["resume", name]);
        }
        list["atRest"] == true && tasks.iter().all(|task| task["state"] == "Landed")
    }

    /// The types of the events so far, but for those that each start of a supervisor records.
    fn progress(&self) -> Vec<Value> {
        let mut events = self.sandbox.events();
        events.retain(|event| event["type"] != "Woke" && event["type"] != "SupervisorStarted");
        events.iter().map(|event| event["type"].clone()).collect()
    }

    /// Keeps three tasks under way, so that they land behind each other, and returns at a random
    /// moment. That is drawn in events first, since by time alone a busy machine would get nowhere.
    fn work_a_while(&mut self) {
        let before = self.progress();
        let landed = before.iter().filter(|kind| *kind == "TaskLanded").count();
        self.add_up_to(landed as u64 + 3);
        let wanted = before.len() + self.rng.usize(1..=20);
        // All three may be calling for the person, so the events need not come.
        poll(Duration::from_secs(15), || {
            (self.progress().len() >= wanted).then_some(())
        });
        let span = Duration::from_millis(self.rng.u64(..200));
        let halves = || self.sandbox.read("../halves");
        holds_for(span, "each worktree is whole", || halves().is_empty());
    }

    /// Lets every task land, and holds the branch against what the tasks wrote.
    fn finish(&mut self) {
        wait_up_to(Duration::from_mins(5), "all have landed", || {
            self.attend().then_some(())
        });
        println!("calls for the person: {:#?}", self.calls);
        assert_eq!(self.sandbox.read("../halves"), "");
        let mut written = Vec::from_iter((1..=self.tasks).map(|task| format!("A\ttask{task}.txt")));
        written.sort();
        let landed = self.sandbox.git(&["diff", "--name-status", "main", BRANCH]);
        assert_eq!(landed, written.join("\n"));
        let range = format!("main..{BRANCH}");
        let commits =
            self.sandbox
                .git(&["log", "--no-merges", "--format=", "--name-status", &range]);
        let mut committed = Vec::from_iter(commits.lines());
        committed.sort_unstable();
        assert_eq!(committed, written);
    }
}

#[test]
fn no_kill_has_half_a_worktree_taken_for_whole_or_lands_what_no_task_wrote() {
    let mut soak = Soak::new();
    let mut gits_hit = 0;
    for _ in 0..rounds() {
        let supervisor = soak.sandbox.start_supervisor();
        soak.attend();
        soak.work_a_while();
        gits_hit += u32::from(kill_with_children(&supervisor));
    }
    soak.sandbox.start_supervisor();
    soak.add_up_to(rounds() * 3 / 20);
    soak.finish();
    println!(
        "{} kills over {} tasks, {gits_hit} with a git at work",
        rounds(),
        soak.tasks
    );
}

#[test]
fn no_stop_or_upgrade_leaves_a_lock() {
    let mut soak = Soak::new();
    let stops = (rounds() / 10).max(2);
    for round in 0..stops {
        soak.add_up_to(soak.tasks + 1);
        soak.work_a_while();
        let sandbox = &soak.sandbox;
        if round % 2 == 0 {
            sandbox.run(&["stop"]).success();
            // A session ends only with its turn, and may be committing.
            let is_free = || sandbox.git_locks().is_empty().then_some(());
            assert!(
                poll(Duration::from_secs(20), is_free).is_some(),
                "{}",
                sandbox.git_locks()
            );
        } else {
            let old = process::identify(sandbox.supervisor_pid().unwrap()).unwrap();
            let build = sandbox.watchdog_home.join("supervisor.build");
            sandbox.edit_json(build, json!({"version": "0.0.1"}));
            soak.add_up_to(soak.tasks + 1);
            assert!(!process::is_alive(old));
        }
    }
    soak.sandbox.run(&["start", "--background"]);
    soak.finish();
    assert_eq!(soak.sandbox.git_locks(), "");
    assert!(soak.calls.iter().all(|call| !call.contains(".lock")));
}
