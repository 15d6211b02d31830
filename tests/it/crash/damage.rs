//! Damaged files, as a person meets them. The journal's own tests try many more offsets.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{MIRROR, files_under, seq, with_history};
use crate::support::{json_lines, wait_until};

fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

fn delete(path: &Path) {
    fs::remove_dir_all(path.parent().unwrap()).unwrap();
}

fn truncate(path: &Path) {
    edit(path, |bytes| bytes.truncate(700));
}

fn overwrite(path: &Path) {
    edit(path, |bytes| bytes[700..716].fill(b'#'));
}

#[test]
fn no_event_is_lost_with_one_copy_and_replay_mends_it() {
    let sandbox = with_history();
    let events = sandbox.events();
    for copy in [MIRROR, "events.sled/db"] {
        for harm in [delete, truncate, overwrite] {
            harm(&sandbox.watchdog_home.join(copy));
            let files = files_under(&sandbox.home);
            assert_eq!(sandbox.events(), events);
            sandbox
                .run(&["replay", "--check"])
                .exits(1)
                .says("is damaged or missing");
            assert!(files_under(&sandbox.home) == files);

            sandbox.run(&["replay"]).success().says("has been rebuilt");
            sandbox.run(&["replay", "--check"]).success();
        }
    }
    assert_eq!(sandbox.events(), events);
}

#[test]
fn a_start_repairs_by_itself_and_says_so() {
    let sandbox = with_history();
    let events = sandbox.events();
    overwrite(&sandbox.watchdog_home.join(MIRROR));
    let supervisor = sandbox.start_supervisor();
    wait_until("it reports the repair", || {
        supervisor.so_far().stderr.contains("has been rebuilt")
    });
    assert!(sandbox.events().starts_with(&events));
    assert_eq!(sandbox.status_of("shop")["state"], "Active");
    sandbox.run(&["replay", "--check"]).success();
}

#[test]
fn a_gap_is_named_and_pauses_its_project_until_a_person_resumes() {
    let sandbox = with_history();
    let mut events = sandbox.events();
    let held = events
        .iter()
        .position(|it| it["type"] == "Held" && it["project"] == "shop")
        .unwrap();
    let lost = seq(&events.remove(held));
    let mirror = sandbox.watchdog_home.join(MIRROR);
    let garbled = sandbox.read(&mirror).replacen("Held", "Hell", 1);
    sandbox.write(mirror, garbled);
    delete(&sandbox.watchdog_home.join("events.sled/db"));

    let dump = sandbox
        .run(&["events", "dump", "--json"])
        .success()
        .says(&format!("event {lost} is missing"));
    assert_eq!(json_lines(&dump.stdout), events);
    let report = &sandbox
        .run(&["replay", "--check", "--json"])
        .exits(1)
        .json()["report"];
    assert_eq!(report["gaps"], json!([{"first": lost, "last": lost}]));
    assert_eq!(report["paused"], json!(["shop"]));

    let supervisor = sandbox.start_supervisor();
    assert_eq!(sandbox.status_of("shop")["state"], "PausedForHuman");
    assert!(sandbox.events().starts_with(&events));
    sandbox.run(&["resume", "shop"]).success();
    supervisor.kill();
    sandbox.run(&["replay"]).success();
    assert_eq!(sandbox.status_of("shop")["state"], "Active");
}

#[test]
fn a_newer_log_is_refused_untouched() {
    let sandbox = with_history();
    sandbox.write(
        sandbox.watchdog_home.join("events.format"),
        "claude-watchdog log format 200\n",
    );
    let log = || {
        let mut files = files_under(&sandbox.watchdog_home);
        files.retain(|path, _| path.to_string_lossy().contains("events"));
        files
    };
    let before = log();
    for command in [
        "start --no-restart",
        "start",
        "replay",
        "events dump",
        "pause shop",
    ] {
        let args: Vec<_> = command.split(' ').collect();
        sandbox.run(&args).exits(1).says("newer claude-watchdog");
    }
    assert!(log() == before);
}

#[test]
fn deleted_and_garbled_views_are_rebuilt() {
    let sandbox = with_history();
    let views = [
        sandbox.watchdog_home.join("registry.json"),
        sandbox
            .project
            .join(".claude-automation/current-state.json"),
    ];
    let read = || views.each_ref().map(|view| sandbox.read(view));
    let before = read();
    assert!(
        before.iter().all(|view| view.contains("shop")),
        "{before:?}"
    );

    fs::remove_file(&views[0]).unwrap();
    sandbox.write(&views[1], "{\"status\": \0\0\0");
    sandbox.run(&["replay"]).success();
    assert_eq!(read(), before);

    sandbox.write(&views[0], "[[[");
    fs::remove_file(&views[1]).unwrap();
    sandbox.start_supervisor();
    wait_until("a start rebuilds them", || {
        read().iter().all(|view| view.contains("shop"))
    });
}
