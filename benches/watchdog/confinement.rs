//! What confinement adds to a check. It calls the library, since a run's other work would drown that.

use std::time::{Duration, Instant};

use claude_watchdog::journal;
use claude_watchdog::model::proof::CheckOutcome;
use claude_watchdog::platform::Home;
use claude_watchdog::proof::check::{Bounds, Check, Pool};
use serde_json::json;

use crate::measure::{Timings, row};
use crate::support::{Sandbox, block_on};

const ROUNDS: usize = 200;
/// Each entry beside a hidden path takes a rule.
const ENTRIES_IN_HOME: usize = 200;

pub fn confinement() {
    let sandbox = Sandbox::outside_temp();
    sandbox.sh(&format!(
        "cd; mkdir -p .ssh .config/gh; mkdir $(seq -f folder%g {ENTRIES_IN_HOME})"
    ));
    sandbox.register("shop", json!({}));
    let (free, confined) = empty_checks(&sandbox, "shop");
    let added = confined.percentile(50).saturating_sub(free.percentile(50));
    row("the check `true`, confined", confined);
    row("  not confined", free);
    row("  added", format!("{added:.2?}"));
}

/// How long `true` takes as this project's check: not confined, and confined.
pub fn empty_checks(sandbox: &Sandbox, project: &str) -> (Timings, Timings) {
    let home = Home::at(&sandbox.watchdog_home);
    let world = journal::read_world(&home).unwrap();
    let bounds = Bounds::of(&world.projects[project], None).expect("Landlock is there");
    let pool = Pool::new(&home);
    let variables = [
        ("HOME", sandbox.home.to_str().unwrap()),
        ("PATH", "/usr/bin:/bin"),
    ];
    let time = async |bounds| -> Duration {
        let check = Check {
            command: "true".into(),
            folder: sandbox.project.clone(),
            env: variables
                .map(|(name, value)| (name.into(), value.into()))
                .into(),
            timeout: Duration::from_mins(1),
            bounds,
            is_set_up: false,
        };
        let start = Instant::now();
        assert_eq!(pool.run(check).await.outcome, CheckOutcome::Passed);
        start.elapsed()
    };
    let mut free = Timings::default();
    let mut confined = Timings::default();
    block_on(async {
        for _ in 0..ROUNDS {
            free.0.push(time(None).await);
            confined.0.push(time(Some(bounds.clone())).await);
        }
    });
    (free, confined)
}
