//! A "done" that is true: the baseline, the audit, the verdicts and the review.

mod baseline;
mod copies;
mod false_stops;
mod green_starts;
mod outcomes;
mod replays;
mod review;
mod shops;
mod shortcuts;
mod unearned;
mod verdicts;

use serde_json::Value;

use crate::support::Sandbox;

/// Each as `level kind path`.
#[track_caller]
fn findings(sandbox: &Sandbox) -> Vec<String> {
    let proof = &sandbox.status_of("shop")["proof"];
    let line = |finding: &Value| {
        ["level", "kind", "path"]
            .map(|key| finding[key].as_str().unwrap_or_default())
            .join(" ")
            .trim()
            .to_owned()
    };
    proof["findings"]
        .as_array()
        .into_iter()
        .flatten()
        .map(line)
        .collect()
}

#[track_caller]
fn report(sandbox: &Sandbox) -> String {
    sandbox
        .run(&["report", "shop", "--format", "text"])
        .success()
        .stdout
}
