//! What a check and a set-up get, and what they are kept from.

#[cfg(target_os = "linux")]
mod files;
mod guard;
mod services;
#[cfg(target_os = "linux")]
mod tools;
mod variables;

use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, reply, shell};

/// A session that runs these commands, commits, and confirms its work.
fn turn(commands: &str) -> Value {
    let work = shell(&format!("{commands}; git add -A; git commit -qm Work"));
    json!([work, reply("Finished."), reply("Finished.")])
}

impl Sandbox {
    /// A whole run, whose session makes the file `done`.
    #[track_caller]
    fn run_checked_by(&mut self, check: &str) -> Outcome {
        self.script_agent(turn("touch done"));
        self.run(&["run", "Work", "--name", "work", "--verify", check])
    }

    /// Queues a task that makes the file of its name.
    #[track_caller]
    fn queue_making(&mut self, name: &str, check: &str) {
        self.script_agent(turn(&format!("touch {name}")));
        let check = format!("{check} && test -f {name}");
        self.run(&["queue", "add", "Work", "--name", name, "--verify", &check])
            .success();
    }
}
