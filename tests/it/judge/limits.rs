//! The limiter and the budget, under a crowd and across restarts.

use std::ops::Range;
use std::sync::Arc;

use claude_watchdog::model::config::ModelPrice;
use claude_watchdog::model::judge::{Action, Case, Decision, Method, NoJudge};
use claude_watchdog::supervisor::actors::decider::Decide;
use serde_json::json;
use tokio::time::sleep;

use super::bench::{decide, decide_all, judge_at, question, with_decider};
use super::service::{COST, answer, serve};
use crate::support::Sandbox;
use crate::support::http::Response;

fn crowd(numbers: Range<u32>) -> impl Iterator<Item = Case> {
    numbers.map(|number| question(&format!("p{number}")))
}

/// How many were judged, throttled and over budget. None may be held up.
#[track_caller]
fn tally(decisions: &[Decision]) -> [usize; 3] {
    let mut tally = [0; 3];
    for decision in decisions {
        assert_eq!(decision.action, Action::Continue);
        tally[match &decision.method {
            Method::Judge => 0,
            Method::RulesBecause(NoJudge::Throttled(_)) => 1,
            Method::RulesBecause(NoJudge::OverBudget(_)) => 2,
            other => panic!("{other}"),
        }] += 1;
    }
    tally
}

#[test]
fn fifty_projects_get_one_call_each_a_minute_across_a_restart() {
    let sandbox = Sandbox::new();
    let server = serve(|_| answer(json!({})));
    let life = || {
        decide_all(
            &sandbox,
            judge_at(&server),
            crowd(0..50).chain(crowd(0..50)),
        )
    };
    assert_eq!(tally(&life()), [50, 50, 0]);
    assert_eq!(tally(&life()), [0, 100, 0]);
    assert_eq!(server.requests().len(), 50);
}

#[test]
fn all_projects_share_200_calls_an_hour_across_restarts() {
    let sandbox = Sandbox::new();
    let server = serve(|_| answer(json!({})));
    let life = |numbers| tally(&decide_all(&sandbox, judge_at(&server), crowd(numbers)));
    assert_eq!(life(0..170), [170, 0, 0]);
    assert_eq!(life(170..220), [30, 20, 0]);
    assert_eq!(life(220..270), [0, 50, 0]);
    assert_eq!(server.requests().len(), 200);
}

#[test]
fn fifty_projects_cannot_overspend_across_a_restart() {
    let sandbox = Sandbox::new();
    let server = serve(|_| answer(json!({})));
    let life = |numbers| {
        let mut judge = judge_at(&server);
        // Each answer costs a dollar, and each request is allowed exactly that much.
        let price = ModelPrice {
            output: 10_000.0,
            ..ModelPrice::default()
        };
        judge.api.prices.insert(judge.api.model.clone(), price);
        judge.api.max_tokens = 100;
        judge.api.daily_cost_limit = 10.5;
        tally(&decide_all(&sandbox, judge, crowd(numbers)))
    };
    assert_eq!(life(0..50), [10, 0, 40]);
    assert_eq!(life(50..100), [0, 0, 50]);
    assert_eq!(server.requests().len(), 10);
    let notices = sandbox.events_of("Notified");
    let told = |words| {
        notices
            .iter()
            .filter(|event| event.to_string().contains(words))
            .count()
    };
    assert_eq!(
        (told("is rising"), told("out of budget"), notices.len()),
        (1, 1, 2)
    );
}

#[test]
fn a_call_cut_off_by_a_restart_stays_on_the_books() {
    let sandbox = Sandbox::new();
    let server = serve(|_| Response::stream(|chunks| chunks.hang()));
    with_decider(&sandbox, judge_at(&server), async |decider, env| {
        decider.do_send(Decide {
            case: question("shop"),
            env,
        });
        while server.requests().is_empty() {
            sleep(std::time::Duration::from_millis(10)).await;
        }
    });
    let reserved = sandbox.events_of("CostReserved")[0]["data"]["usd"]
        .as_f64()
        .unwrap();
    let mut judge = judge_at(&server);
    judge.api.weekly_cost_limit = reserved * 1.5;
    assert_eq!(
        tally(&[decide(&sandbox, judge, question("blog"))]),
        [0, 0, 1]
    );
}

#[test]
fn a_projects_limit_and_warning_are_its_own() {
    let sandbox = Sandbox::new();
    let server = serve(|_| answer(json!({})));
    let mut thrifty = question("thrifty");
    let mut wary = question("wary");
    Arc::make_mut(&mut thrifty.config)
        .cost_thresholds
        .monthly_limit = Some(COST / 2.0);
    Arc::make_mut(&mut wary.config)
        .cost_thresholds
        .daily_warning = Some(COST);
    let decisions = decide_all(
        &sandbox,
        judge_at(&server),
        [thrifty, wary, question("other")],
    );
    assert_eq!(tally(&decisions[..1]), [0, 0, 1]);
    assert_eq!(tally(&decisions[1..]), [2, 0, 0]);
    let notices = sandbox.events_of("Notified");
    let told: Vec<_> = notices.iter().map(|notice| &notice["project"]).collect();
    assert_eq!(told, ["thrifty", "wary"]);
}
