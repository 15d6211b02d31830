//! What the supervisor costs while the sessions do the work.

use std::thread::sleep;
use std::time::Duration;

use crate::measure::{Timings, memory, memory_of_pair, processor_time, row, run};
use crate::session::{Session, repositories};
use crate::support::{Sandbox, wait_for};

/// Two sweeps, at their default interval.
const WATCHED: Duration = Duration::from_secs(240);
const SETTLE: Duration = Duration::from_secs(15);

/// The process that restarts the supervisor, and the supervisor.
fn start(sandbox: &Sandbox) -> [u32; 2] {
    // From a copy, so that no other process shares their pages.
    let program = sandbox.root.join("program");
    std::fs::copy(env!("CARGO_BIN_EXE_claude-watchdog"), &program).unwrap();
    let restarter = sandbox.start(sandbox.program(program).arg("start")).pid();
    [
        restarter,
        wait_for("the supervisor answers", || sandbox.supervisor_pid()),
    ]
}

/// Sessions that have each had one instruction, and are at work on it.
fn populate(sandbox: &Sandbox, count: usize) {
    for folder in repositories(sandbox, count, 1) {
        Session::supervised(sandbox, &folder).turn();
    }
    sleep(SETTLE);
    let status = sandbox.status();
    let projects = status["projects"].as_array().unwrap().iter();
    assert_eq!(
        projects
            .filter(|project| project["status"] == "InProgress")
            .count(),
        count
    );
}

pub fn idle() {
    let (busy, empty) = (Sandbox::new(), Sandbox::new());
    let processes = [start(&busy), start(&empty)];
    populate(&busy, 100);

    let used = || processes.map(|pids| pids.map(processor_time).iter().sum::<Duration>());
    let before = used();
    sleep(WATCHED);
    let after = used();
    for (index, what) in ["100 sessions", "baseline: no session"]
        .into_iter()
        .enumerate()
    {
        let share = (after[index] - before[index]).div_duration_f64(WATCHED);
        let [restarter, supervisor] = processes[index];
        row(what, format!("{:.3}% of a core", share * 100.0));
        row("  supervisor", memory(supervisor));
        row("  restarter", memory(restarter));
        row(
            "  both, shared pages once",
            memory_of_pair(supervisor, restarter),
        );
    }
}

pub fn crowd() {
    let sandbox = Sandbox::new();
    let [_, supervisor] = start(&sandbox);
    let time = |args: &[&str]| Timings::of(30, || run(&mut sandbox.command(args)));
    row("baseline: status with no session", time(&["status"]));
    populate(&sandbox, 1000);
    row("status with 1,000 sessions", time(&["status"]));
    row("status --json", time(&["status", "--json"]));
    row("  supervisor", memory(supervisor));
}
