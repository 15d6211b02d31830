//! A log that was written by an earlier build must read the same for ever.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use claude_watchdog::journal::{self, Journal};
use claude_watchdog::model::Event;
use claude_watchdog::platform::Home;

use super::files_under;
use crate::support::Sandbox;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");
const NEWEST: u8 = 3;

fn fixture(format: u8) -> PathBuf {
    Path::new(FIXTURES).join(format!("log-v{format}"))
}

fn source(format: u8) -> Vec<Event> {
    let source = fs::read_to_string(fixture(format).join("source.jsonl")).unwrap();
    let parse = |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"));
    source.lines().map(parse).collect()
}

fn events_in(home: &Home) -> Vec<Event> {
    let records = journal::records(home, 0).unwrap();
    records.map(|record| record.unwrap().event).collect()
}

/// Appends the events that the stored log lacks, and leaves its old bytes as they are.
async fn extend(home: &Home, events: &[Event]) {
    home.create().unwrap();
    let (journal, _) = Journal::open(home).unwrap();
    let at = "2026-03-01T08:00:00.123456789Z".parse().unwrap();
    for batch in events[events_in(home).len()..].chunks(3) {
        journal
            .append(Some("shop".into()), at, batch.to_vec())
            .await
            .unwrap();
    }
    journal.close().await;
    for transient in ["events.lock", "events.snapshot"] {
        fs::remove_file(home.join(transient)).unwrap();
    }
}

#[test]
fn the_stored_logs_have_every_type_of_event() {
    let events = Vec::from_iter((1..=NEWEST).flat_map(source));
    let covered: BTreeSet<_> = events
        .iter()
        .map(|event| journal::describe(event).unwrap().0)
        .collect();
    let uncovered: Vec<_> = journal::types()
        .into_iter()
        .filter(|name| !covered.contains(*name))
        .collect();
    assert!(
        uncovered.is_empty(),
        "see {FIXTURES}/log-v{NEWEST}/README.md to add {uncovered:?}"
    );
}

#[tokio::test]
async fn every_format_opens_whole_from_either_copy() {
    if env::var_os("WATCHDOG_TEST_EXTEND_LOG").is_some() {
        extend(&Home::at(fixture(NEWEST).join("home")), &source(NEWEST)).await;
    }
    (1..=NEWEST).for_each(assert_opens_whole);
}

fn assert_opens_whole(format: u8) {
    let (stored, events) = (fixture(format).join("home"), source(format));
    for left_out in ["nothing", "events", "events.sled"] {
        let sandbox = Sandbox::new();
        let home = Home::at(&sandbox.watchdog_home);
        for (path, bytes) in files_under(&stored) {
            let path = path.strip_prefix(&stored).unwrap();
            if !path.starts_with(left_out) {
                sandbox.write(home.join(path), bytes);
            }
        }
        assert_eq!(events_in(&home), events, "without {left_out}");
        sandbox
            .run(&["replay", "--check"])
            .exits(i32::from(left_out != "nothing"));
        assert!(journal::read_world(&home).unwrap().projects["shop"].is_complete());
    }
}

#[test]
fn a_snapshot_folded_under_earlier_rules_opens_and_is_no_damage() {
    let (sandbox, stored) = (Sandbox::new(), fixture(1).join("home"));
    for (path, bytes) in files_under(&stored) {
        sandbox.write(
            sandbox
                .watchdog_home
                .join(path.strip_prefix(&stored).unwrap()),
            bytes,
        );
    }
    let snapshot = fs::read(fixture(1).join("earlier-rules.snapshot")).unwrap();
    sandbox.write(sandbox.watchdog_home.join("events.snapshot"), snapshot);
    sandbox.run(&["replay", "--check"]).success();

    // Only the snapshot can tell this now.
    for copy in ["events", "events.sled"] {
        fs::remove_dir_all(sandbox.watchdog_home.join(copy)).unwrap();
    }
    let world = journal::read_world(&Home::at(&sandbox.watchdog_home)).unwrap();
    assert!(world.projects["shop"].is_complete());
}
