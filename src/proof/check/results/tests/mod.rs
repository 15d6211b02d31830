//! Reads what real runners printed and wrote, which is in `fixtures/runners`.

mod files;
mod outputs;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::super::tail::OutputTail;
use super::*;

fn samples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/runners")
}

fn sample(name: &str) -> String {
    std::fs::read_to_string(samples().join(name)).unwrap()
}

/// Takes `output` the way that a check's goes.
fn read_check(output: &str, command: &str, folder: &Path, began: SystemTime) -> TestResults {
    let mut tail = OutputTail::default();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    runtime.block_on(tail.read_all(output.as_bytes()));
    read(tail.lines(), command, folder, began)
}

/// The counts, the failing tests, the files that did not load, and whether a runner is missing.
fn describe(results: &TestResults) -> String {
    let counts = results
        .counts
        .map_or("not counted".into(), |counts| counts.to_string());
    let failing = results.failing().cloned();
    let unloaded = results
        .unloaded
        .iter()
        .map(|file| format!("unloaded {file}"));
    let runner = results.lacks_runner.then(|| "no runner".into());
    let parts = [counts]
        .into_iter()
        .chain(failing)
        .chain(unloaded)
        .chain(runner);
    Vec::from_iter(parts).join(" | ")
}
