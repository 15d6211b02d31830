//! What finished runs go on costing.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::measure::{Timings, memory, row, run};
use crate::support::{Sandbox, reply};

const COUNTS: [usize; 3] = [30, 750, 1500];
/// Two of the supervisor's beats, in which it lets go of what has finished.
const SETTLING: Duration = Duration::from_secs(21);

pub fn finished() {
    let mut sandbox = Sandbox::with_agent(json!([]));
    let (supervisor, mut done) = (sandbox.start_supervisor().pid(), 0);
    for count in COUNTS {
        for _ in done..count {
            sandbox.script_agent(json!([reply("Done."), reply("Done.")]));
            sandbox.run(&["run", "Work", "--verify", "true"]).success();
        }
        done = count;
        sleep(SETTLING);
        row(&format!("after {count} runs"), memory(supervisor));
        row(
            "  status",
            Timings::of(30, || run(&mut sandbox.command(&["status"]))),
        );
    }
}
