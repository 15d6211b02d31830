//! A home that version 0.2.0 wrote in the middle of a night opens whole, and its work goes on to
//! the end. `fixtures/home-v2/README.md` says what it holds.

use std::fs;

use serde_json::{Value, json};

use super::assert_keeps_every_field;
use super::old_home::{OldHome, unpack_at};
use crate::support::{Sandbox, reply, shell};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/home-v2");
/// The log and the worktree name their folders by absolute paths.
const ROOT: &str = "/tmp/wd-format-2";

pub fn unpack() -> OldHome {
    let old = unpack_at(FIXTURE, ROOT);
    let folders = fs::read_to_string(format!("{FIXTURE}/empty-folders.txt")).unwrap();
    for folder in folders.lines() {
        fs::create_dir_all(old.sandbox.home.join(folder)).unwrap();
    }
    old
}

/// Each task of the queue, as `name state`.
fn tasks(sandbox: &Sandbox) -> Vec<String> {
    let list = sandbox.run(&["queue", "list", "--json"]).success().json();
    let line = |task: &Value| format!("{} {}", task["name"], task["state"]).replace('"', "");
    list["tasks"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn its_events_fold_to_the_same_state_with_and_without_its_snapshot() {
    let OldHome { sandbox, .. } = &unpack();
    let printed = fs::read_to_string(format!("{FIXTURE}/printed/events.jsonl")).unwrap();
    let dump = sandbox.run(&["events", "dump", "--json"]).success();
    assert_keeps_every_field(&dump.stdout, &printed);
    sandbox.run(&["replay", "--check"]).success();

    let status = sandbox.status();
    assert_eq!(sandbox.status_of("blog")["state"], "PausedForHuman");
    let left = [
        "till Running",
        "cart Landed",
        "sign Waiting",
        "door Waiting",
    ];
    assert_eq!(tasks(sandbox), left);
    fs::remove_file(sandbox.watchdog_home.join("events.snapshot")).unwrap();
    assert_eq!(sandbox.status(), status);
}

#[test]
fn its_mirror_is_made_anew_from_its_store_alone() {
    let OldHome { sandbox, .. } = &unpack();
    let events = sandbox.events();
    fs::remove_dir_all(sandbox.watchdog_home.join("events")).unwrap();
    sandbox.run(&["replay"]).success();
    assert_eq!(sandbox.events(), events);
}

#[test]
fn its_checkpoints_give_back_their_bytes() {
    let OldHome { sandbox, .. } = &unpack();
    let files = || ["post.md", "tests/post.sh"].map(|path| sandbox.read(format!("../blog/{path}")));
    let as_left = files();
    let test = sandbox.git(&["-C", "../blog", "show", "HEAD:tests/post.sh"]) + "\n";
    assert_ne!(as_left[1], test);
    sandbox
        .run(&["checkpoints", "blog"])
        .says("a finding stands");
    sandbox.run(&["diff", "blog"]).says("-grep -q Date post.md");

    for (point, post) in [
        ("2", "Title\n"),
        ("start", "An empty post.\n"),
        ("3", "Title\nSoon\n"),
    ] {
        sandbox.run(&["restore", "blog", point]).success();
        assert_eq!(files(), [post, &test], "{point}");
    }
    sandbox.run(&["restore", "blog", "4"]).success();
    assert_eq!(files(), as_left);
}

#[test]
fn its_finding_stands_until_a_person_accepts_it() {
    let OldHome { sandbox, .. } = &mut unpack();
    sandbox.script_agent(json!([]));
    sandbox.start_supervisor();
    sandbox.settle("blog");
    let held = sandbox.status_of("blog");
    assert_eq!(held["state"], "PausedForHuman");
    assert_eq!(held["reason"], "the work is not proved: see tests/post.sh");

    sandbox.run(&["approve", "blog"]).success();

    let done = sandbox.wait_for_status("blog", "Complete");
    assert_eq!(done["reason"], "done, accepted");
    sandbox.run(&["replay", "--check"]).success();
}

#[test]
fn its_merge_is_finished_and_every_task_lands() {
    let OldHome { sandbox, .. } = &mut unpack();
    let worktree = sandbox.watchdog_home.join("worktrees/till");
    assert!(sandbox.read(worktree.join("list")).contains("<<<<<<<"));
    // One task works at a time, so they can share a script. Each new one is asked to confirm.
    let add = |name| {
        shell(&format!(
            "echo {name} >>list; git commit -qam 'Add a {name}'"
        ))
    };
    let done = reply("Done.");
    sandbox.script_agent(json!([
        shell("printf 'shelf\\ncart\\ntill\\n' >list; git commit -qa --no-edit"),
        done,
        add("sign"),
        done,
        done,
        add("door"),
        done,
        done,
    ]));
    sandbox.start_supervisor();

    // The processes that kept the tasks' variables went with the machine.
    let waited = sandbox.run(&["queue", "wait"]);
    waited.exits(3).says("environment is lost");
    sandbox.run(&["queue", "resume"]).success();
    sandbox.run(&["queue", "wait"]).success();

    let shop = |args: &[&str]| sandbox.git(&[&["-C", "../shop"], args].concat());
    assert_eq!(shop(&["ls-tree", "--name-only", "watchdog/queue"]), "list");
    let list = shop(&["show", "watchdog/queue:list"]);
    assert_eq!(list, "shelf\ncart\ntill\nsign\ndoor");
    let commits = shop(&["rev-list", "--count", "main..watchdog/queue"]);
    assert_eq!(commits, "4");
    assert_eq!(shop(&["show", "main:list"]), "shelf");
    for name in ["till", "sign", "door"] {
        assert_eq!(sandbox.status_of(name)["reason"], "done and verified");
    }
    assert!(!worktree.exists());
    sandbox.run(&["replay", "--check"]).success();
}
