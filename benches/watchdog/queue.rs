//! What a long queue costs while it waits, and how soon it moves.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::measure::{Timings, gaps, memory, processor_time, row, run};
use crate::support::{Sandbox, wait_until};

const TASKS: usize = 1000;
const TIMED_STARTS: usize = 5;
/// One sweep, at its default interval.
const WATCHED: Duration = Duration::from_secs(120);

pub fn queue() {
    let (long, empty) = (Sandbox::with_agent(json!([])), Sandbox::new());
    let supervisors = [
        long.start_supervisor().pid(),
        empty.start_supervisor().pid(),
    ];
    long.run(&["queue", "pause"]).success();
    for _ in 0..TASKS {
        long.run(&["queue", "add", "Work", "--verify", "true"])
            .success();
    }
    let list =
        |sandbox: &Sandbox| Timings::of(30, || run(&mut sandbox.command(&["queue", "list"])));
    row("queue list with 1,000 waiting tasks", list(&long));
    row("baseline: with none", list(&empty));

    let before = supervisors.map(processor_time);
    sleep(WATCHED);
    for (index, what) in ["idle with 1,000 waiting tasks", "baseline: with none"]
        .into_iter()
        .enumerate()
    {
        let share = (processor_time(supervisors[index]) - before[index]).div_duration_f64(WATCHED);
        row(what, format!("{:.3}% of a core", share * 100.0));
        row("  supervisor", memory(supervisors[index]));
    }

    long.run(&["queue", "resume"]).success();
    let last = format!("project-{}", TIMED_STARTS + 1);
    wait_until("some have landed", || {
        long.status_of(&last)["task"] == "Landed"
    });
    long.run(&["queue", "pause"]).success();
    long.run(&["queue", "wait"]).exits(3);
    for (kind, what) in [
        ("TaskAdmitted", "its successor's start"),
        ("InstructionSent", "its successor's first prompt"),
    ] {
        row(
            &format!("a task's end to {what}"),
            gaps(&long.events(), "RunCompleted", kind),
        );
    }
    long.run(&["stop"]).success();
    row("queue list with the supervisor down", list(&long));
}
