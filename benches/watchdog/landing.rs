//! What a landing costs beside its set-up and its checks.

use serde_json::json;

use crate::confinement::empty_checks;
use crate::measure::{Timings, gaps, row, run};
use crate::support::{Sandbox, reply, shell};

const FILES: usize = 10_000;
const TASKS: usize = 20;
/// It takes no time to speak of, and counts its runs in the clean checkout.
const CHECK: &str = "case $PWD in *.clean) echo ran >>~/runs; esac";

pub fn landing() {
    let turns = (0..TASKS).flat_map(|task| {
        let commands = format!("touch task{task}; git add -A; git commit -qm Work");
        [
            shell(&commands),
            reply("Finished."),
            reply("It is all there."),
        ]
    });
    let sandbox = Sandbox::with_agent(turns.collect());
    for file in 0..FILES {
        sandbox.write(
            format!("src/{}/{file}.txt", file / 100),
            format!("{file}\n"),
        );
    }
    sandbox.sh("git add .; git -c gc.auto=0 commit -qm Files; git gc -q");
    sandbox.project_config(
        "shop",
        json!({"verify": CHECK, "worktree": {"setup": "none"}}),
    );
    let mut status = Timings::default();
    for task in 0..TASKS {
        sandbox
            .run(&["queue", "add", "Work", "--name", &format!("task{task}")])
            .success();
        sandbox.run(&["queue", "wait"]).success();
        status.0.push(run(sandbox.program("git").arg("status")));
    }

    let mut landings = gaps(&sandbox.events(), "LandingBegun", "TaskLanded");
    row(
        "the first landing, which makes the clean checkout",
        format!("{:.2?}", landings.0.remove(0)),
    );
    row("each later landing, on 10,000 files", &landings);
    row("baseline: git status", &status);
    let (_, check) = empty_checks(&sandbox, "task0");
    row("baseline: an empty check, confined", &check);
    let own = landings.percentile(50).saturating_sub(check.percentile(50));
    row(
        "a landing less its check, in times git status",
        format!("{:.1}", own.div_duration_f64(status.percentile(50))),
    );
    row(
        "runs of the check in the clean checkout",
        sandbox.read("../runs").lines().count(),
    );
}
