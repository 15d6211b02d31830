//! A home that the first release wrote opens whole, and its runs go on to their end.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{assert_keeps_every_field, files_under, keeps};
use crate::support::Sandbox;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/home-v1");
/// The log names its folders by absolute paths.
const ROOT: &str = "/tmp/wd-format-1";

/// A stored home, unpacked where it was written. Only one test at a time can have it there.
///
/// Fields drop in order, so the lock is released last.
pub struct OldHome {
    pub sandbox: Sandbox,
    _lock: File,
}

fn unpack() -> OldHome {
    unpack_at(FIXTURE, ROOT)
}

pub(super) fn unpack_at(fixture: &str, root: &str) -> OldHome {
    // Another user may have left the file, and reading it is enough to lock it.
    let lock = format!("{root}.lock");
    let lock = File::create(&lock).or_else(|_| File::open(&lock)).unwrap();
    lock.lock().unwrap();
    let _ = fs::remove_dir_all(root);
    let folder = tempfile::Builder::new()
        .prefix(root)
        .rand_bytes(0)
        .tempdir_in("/");
    let sandbox = Sandbox::in_folder(folder.unwrap());
    let stored = Path::new(fixture).join("home");
    for (path, bytes) in files_under(&stored) {
        let parts = path.strip_prefix(&stored).unwrap().iter();
        let path: PathBuf = parts
            .map(|part| {
                if part == "dot-git" {
                    ".git".as_ref()
                } else {
                    part
                }
            })
            .collect();
        sandbox.write(sandbox.home.join(path), bytes);
    }
    OldHome {
        sandbox,
        _lock: lock,
    }
}

fn printed(name: &str) -> String {
    fs::read_to_string(Path::new(FIXTURE).join("printed").join(name)).unwrap()
}

fn write(path: &str) -> Value {
    json!({"write": {"path": path, "text": "written\n"}})
}

#[test]
fn its_events_and_its_status_print_as_they_did() {
    let OldHome { sandbox, .. } = &unpack();
    let status: Value = serde_json::from_str(&printed("status.json")).unwrap();
    for _before_and_after_a_new_snapshot in 0..2 {
        let dump = sandbox.run(&["events", "dump", "--json"]).success();
        assert_keeps_every_field(&dump.stdout, &printed("events.jsonl"));
        // A finished run leaves `status` after a month, and later versions may add fields.
        let unfinished = status["projects"].as_array().unwrap().iter();
        for then in unfinished.filter(|project| project["state"] != "Complete") {
            let now = sandbox.status_of(then["name"].as_str().unwrap());
            for (field, value) in then.as_object().unwrap() {
                assert!(keeps(&now[field], value), "{field} in {now}");
            }
        }
        sandbox
            .run(&["report", "finished"])
            .says("done and verified");
        sandbox.run(&["replay", "--check"]).success();
        sandbox.run(&["replay"]).success();
    }
}

#[test]
fn its_runs_go_on_to_their_end() {
    let OldHome { sandbox, .. } = &mut unpack();
    let (reply, commit) = (json!({"reply": "Done."}), |name| json!({"commit": name}));
    sandbox.script_agent(json!([
        // halfway: the rest of phase two, and phase three with its confirmation.
        {"tick": 2}, reply, commit("two"), reply,
        write("three"), reply, reply, commit("three"), reply,
        // stuck, and then paused.
        write("done"), reply, reply,
        write("done"), reply, reply,
    ]));
    sandbox.start_supervisor();
    sandbox.wait_for_status("halfway", "Complete");
    let log = sandbox.git(&["-C", "../halfway", "log", "--format=%s", "-2"]);
    assert_eq!(log, "three\ntwo");

    // Format 1 kept no checkpoint, so nothing can show the work that was done under it.
    for (word, name, reason) in [
        ("approve", "approval", "done, not verified"),
        ("resume", "stuck", "done and verified"),
        ("resume", "paused", "done and verified"),
    ] {
        sandbox.run(&[word, name]).success();
        let status = sandbox.wait_for_status(name, "Complete");
        assert_eq!(status["reason"], reason);
    }
    sandbox.run(&["replay", "--check"]).success();
}

#[test]
fn its_snapshot_alone_still_knows_every_run() {
    let OldHome { sandbox, .. } = &unpack();
    for copy in ["events", "events.sled"] {
        fs::remove_dir_all(sandbox.watchdog_home.join(copy)).unwrap();
    }
    sandbox.run(&["why", "finished"]).says("finished: done");
    let states = ["stuck", "approval", "paused"].map(|name| sandbox.status_of(name));
    assert_eq!(
        states.map(|status| status["state"].clone()),
        ["PausedForHuman", "PausedForHuman", "Paused"]
    );
}
