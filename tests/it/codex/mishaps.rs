//! Errors, limits, hangs and kills.

use std::time::Duration;

use serde_json::json;

use super::{CONFIG, TASK, finish, kill_codex, run, with_codex};
use crate::support::Step;

#[test]
#[ignore = "needs Codex"]
fn a_limit_is_waited_out_and_only_a_silent_stream_is_cut() {
    let steps = [Step::Limit(5), Step::Think(8), Step::Hang, finish()];
    let (sandbox, model) = with_codex(json!({"automation": {"stallThreshold": "5s"}}), steps);
    run(&sandbox, &[]).wait().success();
    let prompts = model.prompts();
    assert!(prompts[1].at - prompts[0].at >= Duration::from_secs(4));
    assert!(!prompts[2].input.contains("stalled") && prompts[3].input.contains("stalled"));
    assert_eq!(model.threads(), 1);
}

#[test]
#[ignore = "needs Codex"]
fn a_context_that_cannot_be_compacted_goes_on_in_a_new_thread() {
    let full = || Step::Error(400, "context_length_exceeded");
    let (sandbox, model) = with_codex(json!({}), [full(), full(), Step::shell("touch done")]);
    run(&sandbox, &[]).wait().success();
    assert_eq!(model.threads(), 2);
    let last = model.prompts().pop().unwrap();
    assert!(last.input.contains("You take over") && last.input.contains(TASK));
}

#[test]
#[ignore = "needs Codex"]
fn what_no_retry_cures_calls_a_person() {
    let faults = [
        (Step::Error(401, "invalid_api_key"), "Codex is signed out"),
        (Step::Error(429, "insufficient_quota"), "no credit"),
        (
            Step::Error(400, "invalid_request_error"),
            "refuses the request",
        ),
    ];
    let (sandbox, model) = with_codex(json!({}), faults.iter().map(|(step, _)| step.clone()));
    for (index, (_, title)) in faults.iter().enumerate() {
        let job = if index == 0 {
            run(&sandbox, &[])
        } else {
            sandbox.spawn(&["run", "--name", "job"])
        };
        job.wait().exits(3).says(title);
        assert_eq!(model.prompts().len(), index + 1);
    }
}

#[test]
#[ignore = "needs Codex"]
fn a_restart_keeps_the_sandbox_though_the_config_has_changed() {
    let (sandbox, model) = with_codex(
        json!({}),
        [Step::Hang, Step::shell("touch ~/outside; touch done")],
    );
    let job = run(&sandbox, &[]);
    model.wait_for_prompt(0);
    let wider = sandbox
        .read(CONFIG)
        .replace("workspace-write", "danger-full-access");
    sandbox.write(
        CONFIG,
        wider.replace("exclude_slash_tmp = true", "exclude_slash_tmp = false"),
    );
    kill_codex(&sandbox);
    job.wait().success();
    assert!(!sandbox.home.join("outside").exists());
    assert_eq!(model.threads(), 1);
}

/// `WATCHDOG_TEST_ROUNDS` sets its length, and `WATCHDOG_TEST_SEED` its faults.
#[test]
#[ignore = "needs Codex"]
fn soak() {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (seed, rounds) = (
        number("WATCHDOG_TEST_SEED", 30),
        number("WATCHDOG_TEST_ROUNDS", 8),
    );
    println!("seed {seed}");
    let mut chance = fastrand::Rng::with_seed(seed);
    let faults = Vec::from_iter((0..rounds).map(|_| chance.u8(0..6)));
    let round = |(round, fault): (usize, &u8)| {
        let fault = match fault {
            0 => Step::Error(500, "server_error"),
            1 => Step::Limit(1),
            2 => Step::say("Done, I think."),
            _ => Step::Hang,
        };
        [Step::shell(&format!("touch part{round}")), fault]
    };
    let steps = faults.iter().enumerate().flat_map(round).chain([finish()]);
    let (sandbox, model) = with_codex(json!({}), steps);
    let mut supervisor = sandbox.start_supervisor();
    run(&sandbox, &[]);
    for (round, fault) in faults.iter().enumerate() {
        model.wait_for_prompt(2 * round + 1);
        if (3..5).contains(fault) {
            kill_codex(&sandbox);
        } else if *fault == 5 {
            supervisor.kill();
            supervisor = sandbox.start_supervisor();
        }
    }
    let status = sandbox.wait_for_status("job", "Complete");
    assert_eq!(status["proof"]["verdict"], "verified");
    assert_eq!(model.threads(), 1);
    let heard = model.prompts().pop().unwrap().input;
    let markers = regex::Regex::new(r"\[wd:\w+-\d+\]").unwrap();
    let markers = Vec::from_iter(markers.find_iter(&heard).map(|found| found.as_str()));
    let distinct = std::collections::BTreeSet::from_iter(&markers);
    assert!(
        markers.len() > faults.len() && distinct.len() == markers.len(),
        "{markers:?}"
    );
}
