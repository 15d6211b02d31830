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
