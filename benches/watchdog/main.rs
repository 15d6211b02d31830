//! Drives the release binary from outside, and prints each figure beside a baseline from the
//! same run. `cargo bench` runs them all, and `cargo bench -- hook stop` those two.
//!
//! Linux only, since memory and processor time are read from `/proc`.

#![allow(clippy::unwrap_used)]

mod agents;
mod confinement;
mod failing;
mod finished;
mod growth;
mod landing;
mod latency;
mod measure;
mod queue;
mod server;
mod session;
// The benchmarks need only part of what the tests do.
#[allow(dead_code, unused_imports)]
#[path = "../../tests/it/support/mod.rs"]
mod support;
mod weight;

use std::process::ExitCode;

const BENCHMARKS: &[(&str, fn())] = &[
    ("hook", latency::idle_hook),
    ("stop", latency::stop_to_instruction),
    ("agents", agents::turn_to_instruction),
    ("confinement", confinement::confinement),
    ("idle", weight::idle),
    ("crowd", weight::crowd),
    ("history", growth::history),
    ("transcript", growth::transcript),
    ("repository", growth::repository),
    ("checkpoints", growth::checkpoints),
    ("failing", failing::failing),
    ("queue", queue::queue),
    ("landing", landing::landing),
    ("server", server::server),
    ("finished", finished::finished),
];

fn main() -> ExitCode {
    let (flags, wanted): (Vec<_>, Vec<_>) = std::env::args()
        .skip(1)
        .partition(|word| word.starts_with('-'));
    // `cargo test --all-targets` runs this too, unoptimised and without the flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return ExitCode::SUCCESS;
    }
    let names: Vec<_> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
    if !cfg!(target_os = "linux") || wanted.iter().any(|name| !names.contains(&name.as_str())) {
        eprintln!(
            "the benchmarks need Linux, and are named {}",
            names.join(", ")
        );
        return ExitCode::FAILURE;
    }
    for (name, benchmark) in BENCHMARKS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n{name} (load average {})", measure::load_average());
            benchmark();
        }
    }
    ExitCode::SUCCESS
}
