//! The watchdog's own death, and a disk that fails it.

mod damage;
mod dump;
mod full_disk;
#[cfg(target_os = "linux")]
pub mod home_v2;
mod kills;
#[cfg(target_os = "linux")]
mod old_home;
mod restart;
mod stored_log;
mod survival;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::Sandbox;

const MIRROR: &str = "events/000000000001.jsonl";

/// Two registered projects, one of them paused, and no supervisor.
fn with_history() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.register("shop", json!({}));
    sandbox.register("blog", json!({"repoPath": sandbox.repository("blog")}));
    for (command, name) in [("pause", "shop"), ("pause", "blog"), ("resume", "shop")] {
        sandbox.run(&[command, name]).success();
    }
    sandbox
}

fn files_under(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| files_under(&entry.unwrap().path()))
            .collect(),
        Err(_) => [(path.to_owned(), fs::read(path).unwrap_or_default())].into(),
    }
}

fn seq(event: &Value) -> u64 {
    event["seq"].as_u64().unwrap()
}

/// A few by default. `WATCHDOG_TEST_ROUNDS=200` makes a thorough run.
fn rounds(usually: u64) -> std::ops::Range<u64> {
    0..std::env::var("WATCHDOG_TEST_ROUNDS").map_or(usually, |rounds| rounds.parse().unwrap())
}

/// Compares `events dump --json` with what a release printed. Later versions may add fields.
#[track_caller]
fn assert_keeps_every_field(dump: &str, released: &str) {
    assert_eq!(dump.lines().count(), released.lines().count());
    for (now, then) in dump.lines().zip(released.lines()) {
        let [now, then] = [now, then].map(|line| serde_json::from_str(line).unwrap());
        assert!(keeps(&now, &then), "{then} became {now}");
    }
}

fn keeps(now: &serde_json::Value, then: &serde_json::Value) -> bool {
    // A pinned config is JSON within a string.
    let config = |text: &serde_json::Value| serde_json::from_str(text.as_str()?).ok();
    match then.as_object() {
        Some(fields) => fields.iter().all(|(name, field)| {
            match (name.as_str(), config(&now[name]), config(field)) {
                ("config", Some(now), Some(then)) => keeps(&now, &then),
                _ => now.get(name).is_some_and(|now| keeps(now, field)),
            }
        }),
        None => now == then,
    }
}
