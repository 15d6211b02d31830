//! A short night: round after round of an API's mishap, each with a kill or a draft, drawn from a seed.
#![cfg(target_os = "linux")]

use std::collections::HashSet;

use claude_watchdog::platform::process;
use fastrand::Rng;

use super::{BYPASSING, CLAUDE, PROJECT, Stage, last_steps, server_error};
use crate::support::{Reply, Sandbox, kill, wait_until};

const DRAFT: &str = "half a thought";

/// A command that ends one round, and waits until the next has been scripted.
fn gate(round: u32) -> Reply {
    let wait = format!("touch step-{round}; until test -e ../go-{round}; do sleep 0.2; done");
    Reply::bash(&wait).sticky()
}

fn live_copies(sandbox: &Sandbox) -> Vec<u32> {
    let pids = sandbox
        .sessions()
        .into_iter()
        .filter_map(|it| it["pid"].as_u64()?.try_into().ok());
    pids.filter(|pid| process::identify(*pid).is_some())
        .collect()
}

fn night(mut sandbox: Sandbox, command: &str, seed: u64) {
    sandbox.allow_bypass_mode();
    sandbox.claude_settings(serde_json::json!({"permissions": {"allow": ["Bash"]}}));
    let (mut dice, mut stage) = (
        Rng::with_seed(seed),
        Stage::begin_with(&sandbox, command, [gate(0)]),
    );
    let reaches = |round| {
        wait_until("the next gate", || {
            sandbox.project.join(format!("step-{round}")).exists()
        })
    };
    reaches(0);
    let rounds = std::env::var("WATCHDOG_TEST_ROUNDS").map_or(6, |it| it.parse().unwrap());
    for round in 1..=rounds {
        let mishaps = [
            Reply::text("All done."),
            server_error(),
            Reply::hang(),
            Reply::text("Hm").slow(3),
        ];
        let calls = sandbox.api.call_count();
        sandbox
            .api
            .script([dice.choice(mishaps).unwrap(), gate(round)]);
        sandbox.write(format!("../go-{}", round - 1), "");
        sandbox.api.wait_for_call(calls);
        let deed = dice.u8(..4);
        println!("seed {seed}, round {round}: deed {deed}");
        match deed {
            0 => stage.crash_supervisor(),
            1 => live_copies(&sandbox).into_iter().for_each(kill),
            2 if live_copies(&sandbox) == [stage.claude.pid] => stage.claude.type_text(DRAFT),
            _ => {}
        }
        reaches(round);
        assert_eq!(live_copies(&sandbox).len(), 1);
    }
    sandbox.api.script(last_steps());
    sandbox.write(format!("../go-{rounds}"), "");
    stage.finishes();

    let last = sandbox.api.calls().pop().unwrap();
    let planned = sandbox.events_of("InstructionPlanned");
    let markers: HashSet<_> = planned
        .iter()
        .map(|it| it["data"]["instruction"]["marker"].as_str().unwrap())
        .collect();
    assert!(markers.iter().any(|marker| last.mentions(marker)));
    assert!(markers.iter().all(|marker| last.mentions_of(marker) <= 1));
    assert!(!sandbox.api.model_saw(DRAFT));
    assert_eq!(
        sandbox.events_of("Held").len(),
        0,
        "{PROJECT} called a person"
    );
    sandbox.run(&["replay", "--check"]).success();
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_short_night_strands_nobody_and_repeats_nothing() {
    night(Sandbox::with_claude(), CLAUDE, 1);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn nor_does_one_in_bypass_mode_where_the_inbox_is_closed() {
    night(Sandbox::with_claude(), BYPASSING, 2);
}
