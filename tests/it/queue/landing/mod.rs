//! From a proved commit to the landing branch, and from there to the person's own.

mod commits;
mod following;
mod merges;
mod morning;
mod page;
mod proofs;
mod random;

use serde_json::Value;

use super::{BRANCH, gate, work};
use crate::support::{Outcome, Sandbox, reply};

/// Has `first` land while `second` is at work. `then` is what that one does after its confirmation.
fn race(sandbox: &Sandbox, first: &str, second: &str, then: &[Value], flags: &[&str]) {
    sandbox.queue("set --parallel 2").success();
    sandbox.add_held("second", second, then, flags);
    sandbox.add("first", work(first), &[]);
    sandbox.wait_for_task("first", "Landed");
    sandbox.open_gate("second");
}

impl Sandbox {
    /// A queue on whose branch these tasks have landed, each with the file of its name.
    fn with_landed(names: &[&str]) -> Self {
        let sandbox = Self::for_queue();
        for name in names {
            sandbox.add_plain(name, &[]);
        }
        sandbox.queue("wait").success();
        sandbox
    }

    /// Adds a task, and returns once it waits at its gate.
    fn add_held(&self, name: &str, commands: &str, then: &[Value], flags: &[&str]) {
        let first = work(&format!("{}; {commands}", gate(name)));
        self.add(
            name,
            [&first[..], &[reply("It is all there.")], then].concat(),
            flags,
        );
        self.wait_at_gate(name);
    }

    /// `queue retry`, with a new script for the agent.
    fn retry(&self, name: &str, steps: impl IntoIterator<Item = Value>, words: &[&str]) -> Outcome {
        let script = self.root.join(format!("{name}.json"));
        self.write(script.with_added_extension("played"), "");
        self.write(&script, Value::from_iter(steps).to_string());
        let mut retry = self.command(&["queue", "retry", name]);
        self.finish(retry.args(words).env("WATCHDOG_DEMO_SCRIPT", script))
    }

    fn on_branch(&self, path: &str) -> String {
        self.git(&["show", &format!("{BRANCH}:{path}")])
    }

    /// The task of each commit that waits to be merged, the oldest first.
    fn owners(&self) -> String {
        let format = "--format=%(trailers:key=Watchdog-Task,valueonly,separator=+)";
        let range = format!("main..{BRANCH}");
        self.git(&["log", "--reverse", format, &range])
            .replace('\n', " ")
    }

    fn files_of_main(&self) -> String {
        self.git(&["ls-tree", "-r", "--name-only", "main"])
            .replace('\n', " ")
    }

    /// Runs a `queue` command that must fail, and leave each branch and the person's files as they were.
    #[track_caller]
    fn refuses(&self, words: &str, code: i32) -> Outcome {
        let all = format!("git rev-parse HEAD main {BRANCH}; git status --porcelain; git diff");
        let before = self.sh(&all);
        let outcome = self.queue(words).exits(code);
        assert_eq!(self.sh(&all), before);
        outcome
    }
}
