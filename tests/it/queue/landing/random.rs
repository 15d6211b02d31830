//! Nights and mornings of random steps, on real git.
//!
//! `WATCHDOG_TEST_ROUNDS=200` takes 200 steps, and `WATCHDOG_TEST_SEED` chooses other draws.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::queue::{BRANCH, number_in, work};
use crate::support::{Job, Sandbox, poll, wait_until};

/// A kill takes its step from the script, so each task has the same turn many times.
const TURNS: usize = 30;
/// Keeps both sides of a conflict.
const KEEP_BOTH: &str = r"sed -i '/^[<=>]\{7\}/d' list";
const KEEP_OWN: &str = "git checkout -q --ours list";

/// What a task does beside writing its own file.
#[derive(Clone, Debug)]
enum Habit {
    None,
    /// It adds a line to the shared list, and settles a conflict there with these commands.
    Lists(&'static str),
    /// It deletes that task's file.
    Breaks(String),
}

struct Task {
    habit: Habit,
    /// Its file holds this number, so that the work of an earlier attempt is known as such.
    attempt: u32,
    is_dropped: bool,
}

struct Person {
    sandbox: Sandbox,
    supervisor: Job,
    rng: Rng,
    tasks: BTreeMap<String, Task>,
    /// The tasks whose present attempt has been seen as landed.
    have_landed: BTreeSet<String>,
    commits: u32,
}

impl Task {
    fn check(&self, name: &str) -> String {
        match self.habit {
            Habit::Lists(_) => format!("test -f {name} && grep -qx {name} list"),
            Habit::None | Habit::Breaks(_) => format!("test -f {name}"),
        }
    }

    fn mark(&self, name: &str) -> String {
        format!("{name} attempt {}", self.attempt)
    }

    fn script(&self, name: &str) -> Vec<Value> {
        let more = match &self.habit {
            Habit::None => "true".into(),
            Habit::Lists(settle) => format!("{settle}; grep -qx {name} list || echo {name} >>list"),
            Habit::Breaks(other) => format!("rm -f {other}"),
        };
        let turn = work(&format!("echo {} >{name}; {more}", self.mark(name)));
        std::iter::repeat_n(turn, TURNS).flatten().collect()
    }
}

impl Person {
    fn new(seed: u64) -> Self {
        let sandbox = Sandbox::for_queue();
        sandbox.sh("echo .claude-automation >.gitignore; seq 5 >list; git add .; git commit -qm List; git tag start");
        sandbox.project_config("shop", json!({"recovery": {"restartDelay": "0s"}}));
        let supervisor = sandbox.start_supervisor();
        sandbox.queue("set --parallel 2").success();
        Self {
            sandbox,
            supervisor,
            rng: Rng::with_seed(seed),
            tasks: BTreeMap::new(),
            have_landed: BTreeSet::new(),
            commits: 0,
        }
    }

    /// One of the latest, since those are seldom merged yet.
    fn some_task(&mut self) -> String {
        let latest = Vec::from_iter(self.tasks.keys().rev().take(4).cloned());
        self.rng.choice(latest).unwrap_or("nothing".into())
    }

    /// They begin on the same commit, so two that add to the list have a conflict.
    fn add_pair(&mut self) {
        self.sandbox.queue("pause").success();
        for _ in 0..2 {
            let name = format!("task{:03}", self.tasks.len());
            let habit = match self.rng.u8(..8) {
                0..2 => Habit::None,
                2..6 => Habit::Lists(KEEP_BOTH),
                6 => Habit::Lists(KEEP_OWN),
                _ => Habit::Breaks(self.some_task()),
            };
            println!("add {name}: {habit:?}");
            let task = Task {
                habit,
                attempt: 1,
                is_dropped: false,
            };
            self.sandbox
                .add(&name, task.script(&name), &["--verify", &task.check(&name)]);
            self.tasks.insert(name, task);
        }
        self.sandbox.queue("resume").success();
    }

    fn kill_supervisor_at_work(&mut self) {
        self.add_pair();
        let wanted = self.sandbox.events().len() + self.rng.usize(10..70);
        poll(Duration::from_secs(3), || {
            (self.sandbox.events().len() >= wanted).then_some(())
        });
        println!("kill the supervisor");
        self.supervisor.kill();
        self.supervisor = self.sandbox.start_supervisor();
    }

    fn drop_or_merge(&mut self, words: &[&str]) {
        println!("{words:?}");
        let command = self.sandbox.spawn(&[&["queue"], words].concat());
        let patience = Duration::from_millis(self.rng.u64(..400));
        if self.rng.u8(..4) == 0
            && poll(patience, || (!command.is_running()).then_some(())).is_none()
        {
            println!("killed");
            command.kill();
            // A git that it has started goes on to its end.
            wait_until("git has ended", || self.sandbox.git_locks().is_empty());
            return;
        }
        let outcome = command.wait();
        println!("{outcome}");
        assert!(matches!(outcome.code, Some(0 | 3)));
        if let (["drop", name], true) = (words, outcome.code == Some(0)) {
            self.tasks.get_mut(*name).unwrap().is_dropped = true;
        }
    }

    fn retry(&mut self, name: &str) {
        println!("retry {name}");
        let task = self.tasks.get_mut(name).unwrap();
        let next = Task {
            habit: task.habit.clone(),
            attempt: task.attempt + 1,
            is_dropped: false,
        };
        let outcome = self.sandbox.retry(name, next.script(name), &[]);
        assert!(matches!(outcome.code, Some(0 | 3)), "{outcome}");
        if outcome.code == Some(0) {
            *task = next;
            self.have_landed.remove(name);
        }
    }

    fn use_git(&mut self) {
        self.commits += 1;
        let mine = format!("mine{}", self.commits);
        let back = |branch: &str, then: &str| {
            format!("if git merge-base --is-ancestor start {branch}~; then {then}; fi")
        };
        let commands = match self.rng.u8(..8) {
            0 | 1 => format!("touch {mine}; git add .; git commit -qm {mine}"),
            2 => format!("echo {mine} >>list; git commit -qam {mine}"),
            3 => back("main", "git reset -q --hard HEAD~"),
            4 => back(BRANCH, &format!("git branch -f {BRANCH} {BRANCH}~")),
            5 => format!("git branch -D {BRANCH} || true"),
            6 => format!("git merge -q --no-edit {BRANCH} || git reset -q --hard"),
            _ => format!(
                "git merge -q --squash {BRANCH} && git commit -qm {mine} || git reset -q --hard"
            ),
        };
        println!("{commands}");
        self.sandbox.sh(&commands);
    }

    fn take_step(&mut self) {
        let name = self.some_task();
        match self.rng.u8(..14) {
            _ if self.tasks.is_empty() => self.add_pair(),
            0..2 => self.add_pair(),
            2..4 => self.kill_supervisor_at_work(),
            4..6 => self.drop_or_merge(&["drop", &name]),
            6..8 => self.retry(&name),
            8 => self.drop_or_merge(&["merge", &name]),
            9 => self.drop_or_merge(&["merge"]),
            _ => self.use_git(),
        }
        self.sandbox.queue("wait");
    }

    fn check_promises(&mut self) {
        let sandbox = &self.sandbox;
        assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
        sandbox.sh(&format!(
            "rm -rf ~/main ~/landing; git clone -q . ~/main; git clone -q -b {BRANCH} . ~/landing || mkdir ~/landing"
        ));
        let list = sandbox.queue("list --json").success().json();
        for view in list["tasks"].as_array().unwrap() {
            let name = view["name"].as_str().unwrap();
            let task = &self.tasks[name];
            let [on_branch, in_main] =
                ["landing", "main"].map(|clone| sandbox.read(format!("../{clone}/{name}")));
            let (mark, is_landed) = (task.mark(name), view["state"] == "Landed");
            if is_landed && view["merged"] == false {
                sandbox.sh(&format!("cd ~/landing; {}", task.check(name)));
                assert_eq!(on_branch.trim(), mark, "{view}");
            } else if is_landed {
                let history = sandbox.git(&["log", "--format=%h", "-S", &mark, "main"]);
                assert_ne!(history, "", "{view}");
            } else {
                assert_eq!((&*on_branch, &*in_main), ("", ""), "{view}");
            }
            assert!(!(task.is_dropped && is_landed), "{view}");
            if is_landed {
                self.have_landed.insert(name.into());
            } else if self.have_landed.contains(name) {
                sandbox.run(&["diff", name]).says(&mark);
            }
        }
    }
}

#[test]
fn the_branch_holds_what_is_shown_as_landed_whatever_the_person_does() {
    let seed = number_in("WATCHDOG_TEST_SEED").unwrap_or(1);
    println!("WATCHDOG_TEST_SEED={seed}");
    let mut person = Person::new(seed);
    for _ in 0..number_in("WATCHDOG_TEST_ROUNDS").unwrap_or(20) {
        person.take_step();
        person.check_promises();
    }
    assert!(!person.have_landed.is_empty());
}
