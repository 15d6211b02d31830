//! The queue, from `queue add` to one branch.

mod accounts;
mod attempts;
mod bounds;
mod byproducts;
mod checkout;
mod evening;
mod issues;
mod landing;
mod limits;
mod night;
mod order;
mod processes;
mod prompts;
mod questions;
mod refusals;
mod soak;
mod survival;
mod wholeness;
mod worktrees;

use std::path::PathBuf;
use std::process::Command;

use claude_watchdog::platform::process;
use serde_json::{Value, json};

use crate::support::{Job, Outcome, Sandbox, json_lines, reply, shell, wait_for};

const BRANCH: &str = "watchdog/queue";

fn number_in(variable: &str) -> Option<u64> {
    std::env::var(variable)
        .ok()
        .map(|text| text.parse().unwrap())
}

/// A turn that runs these commands and commits what they did.
fn work(commands: &str) -> [Value; 2] {
    [
        shell(&format!("{commands}; git add -A; git commit -qm Work")),
        reply("Finished."),
    ]
}

/// Shell commands that say that a task has begun, and wait until the test lets it go on.
fn gate(name: &str) -> String {
    format!("touch ~/{name}.began; until test -e ~/{name}.go; do sleep 0.05; done")
}

/// Kills it with all that it has started, as a power cut would. Says whether a git was among them.
fn kill_with_children(job: &Job) -> bool {
    let children = process::descendants(process::identify(job.pid()).unwrap());
    let has_git = children.iter().copied().any(process::is_git);
    job.kill();
    children
        .into_iter()
        .for_each(|child| _ = process::kill(child));
    has_git
}

/// The scripted agent's part in the tests. Each task has a script of its own in its environment.
impl Sandbox {
    fn for_queue() -> Self {
        Self::with_agent(json!([]))
    }

    fn adding(
        &self,
        name: &str,
        steps: impl IntoIterator<Item = Value>,
        flags: &[&str],
    ) -> Command {
        let script = self.write(
            self.root.join(format!("{name}.json")),
            Value::from_iter(steps).to_string(),
        );
        let mut add = self.command(&["queue", "add", &format!("Do {name}"), "--name", name]);
        add.args(flags).env("WATCHDOG_DEMO_SCRIPT", script);
        add
    }

    #[track_caller]
    fn add(&self, name: &str, steps: impl IntoIterator<Item = Value>, flags: &[&str]) -> Outcome {
        self.finish(&mut self.adding(name, steps, flags)).success()
    }

    /// A task that makes the file of its name.
    #[track_caller]
    fn add_plain(&self, name: &str, flags: &[&str]) -> Outcome {
        let check = format!("test -f {name}");
        self.add(
            name,
            work(&format!("touch {name}")),
            &[&["--verify", &check], flags].concat(),
        )
    }

    /// Gives the repository a git hook.
    fn git_hook(&self, name: &str, commands: &str) {
        self.write(
            format!(".git/hooks/{name}"),
            format!("#!/bin/sh\n{commands}\n"),
        );
        self.sh(&format!("chmod +x .git/hooks/{name}"));
    }

    /// The lock files in the repository, one a line.
    fn git_locks(&self) -> String {
        self.sh("find .git -name '*.lock'")
    }

    #[track_caller]
    fn worktree_of(&self, name: &str) -> PathBuf {
        self.status_of(name)["folder"].as_str().unwrap().into()
    }

    /// How many worktrees the repository has, beside the person's and the clean checkout.
    fn task_worktrees(&self) -> usize {
        let listed = self.git(&["worktree", "list"]);
        listed
            .lines()
            .skip(1)
            .filter(|line| !line.contains(".clean "))
            .count()
    }

    fn heard_by(&self, name: &str) -> String {
        self.read(self.root.join(format!("{name}.json.heard")))
    }

    fn prompts_of(&self, name: &str) -> Vec<String> {
        let lines = json_lines(&self.heard_by(name));
        Vec::from_iter(lines.iter().map(|line| line.as_str().unwrap().into()))
    }

    #[track_caller]
    fn queue(&self, words: &str) -> Outcome {
        self.run(&Vec::from_iter(
            ["queue"].into_iter().chain(words.split(' ')),
        ))
    }

    #[track_caller]
    fn task(&self, name: &str) -> Value {
        let list = self.queue("list --json").success().json();
        let mut tasks = list["tasks"].as_array().unwrap().iter();
        tasks
            .find(|it| it["name"] == name)
            .cloned()
            .unwrap_or_default()
    }

    #[track_caller]
    fn assert_task(&self, name: &str, state: &str, reason: &str) {
        let task = self.task(name);
        assert!(
            task["state"] == state && task["reason"].as_str().unwrap().contains(reason),
            "{task}"
        );
    }

    #[track_caller]
    fn wait_for_task(&self, name: &str, state: &str) {
        wait_for(&format!("{name} is {state}"), || {
            (self.task(name)["state"] == state).then_some(())
        });
    }

    #[track_caller]
    fn wait_at_gate(&self, name: &str) {
        wait_for(&format!("{name} is at its gate"), || {
            self.home.join(format!("{name}.began")).metadata().ok()
        });
    }

    fn open_gate(&self, name: &str) {
        self.write(self.home.join(format!("{name}.go")), "");
    }

    fn landed_files(&self) -> String {
        self.git(&["ls-tree", "-r", "--name-only", BRANCH])
            .replace('\n', " ")
    }

    /// The projects of the events of a type, in order.
    fn order_of(&self, kind: &str) -> String {
        let events = self.events_of(kind);
        Vec::from_iter(events.iter().map(|it| it["project"].as_str().unwrap())).join(" ")
    }
}
