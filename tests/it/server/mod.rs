//! `--on HOST`, through a real sshd on loopback.

mod bad_input;
mod night;

use serde_json::Value;

use crate::support::{Outcome, Sandbox, Server, reply, shell};

/// A server whose agent makes the file `cart` or `till`, by its task's name, and does `more` with that.
fn server(more: &str) -> Server {
    let work = format!(
        "for name in cart till; do case ${{PWD##*/}} in *$name*) \
         test -e $name || {{ echo $name >$name; {more}; git add -A; git commit -qm $name; }}; esac; done"
    );
    let turns = (0..20).flat_map(|_| [shell(&work), reply("Finished.")]);
    Server::start(turns.collect())
}

impl Sandbox {
    #[track_caller]
    fn on_box(&self, words: &str) -> Outcome {
        self.run(&Vec::from_iter(words.split(' ').chain(["--on", "box"])))
    }

    #[track_caller]
    fn add_on_box(&self, name: &str) -> Outcome {
        let check = format!("test -f {name}");
        let add = ["queue", "add", "Work", "--name", name, "--verify", &check];
        self.run(&[&["--on", "box"], &add[..]].concat())
    }

    #[track_caller]
    fn tasks_on_box(&self) -> Vec<Value> {
        let list = self.on_box("queue list --json").success().json();
        list["tasks"].as_array().unwrap().clone()
    }
}
