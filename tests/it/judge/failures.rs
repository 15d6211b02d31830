//! Each way in which the API fails, and whether it is asked again.

use std::time::Duration;
use std::{io, thread};

use claude_watchdog::model::judge::{Action, Method, NoJudge};
use claude_watchdog::supervisor::actors::decider::Decide;
use serde_json::json;

use super::bench::{assert_unusable, decide, judge_at, question, with_decider};
use super::service::{COST, OLD_MODEL, WIDE_KEY, WORKSPACE, answer, error, serve};
use crate::support::Sandbox;
use crate::support::http::{Response, Server};

fn gaps_in_seconds(server: &Server) -> Vec<u64> {
    let requests = server.requests();
    let pairs = requests.windows(2);
    pairs.map(|two| (two[1].at - two[0].at).as_secs()).collect()
}

#[test]
fn what_cannot_heal_is_not_retried_and_costs_nothing() {
    let sandbox = Sandbox::new();
    for status in [400, 401, 402, 403, 404, 413] {
        let server = serve(move |_| error(status, "no"));
        let decision = decide(&sandbox, judge_at(&server), question(&format!("p{status}")));
        assert_unusable(&decision, &format!("answered {status}: no"));
        assert_eq!((decision.action, decision.cost), (Action::Continue, 0.0));
        assert_eq!(server.requests().len(), 1, "{status}");
    }
}

/// Side by side, since each takes ten seconds of waiting.
#[test]
fn what_may_heal_is_retried_twice_five_seconds_apart() {
    let row = |status: Option<u16>| {
        let dropped = || Response::stream(|_| Err(io::ErrorKind::ConnectionReset.into()));
        let server = serve(move |_| status.map_or_else(dropped, |status| error(status, "later")));
        let decision = decide(&Sandbox::new(), judge_at(&server), question("shop"));
        let cause = status.map_or("could not be reached".into(), |status| status.to_string());
        assert_unusable(&decision, &cause);
        let gaps = gaps_in_seconds(&server);
        assert!(matches!(gaps[..], [(5..), (5..)]), "{cause}: {gaps:?}");
        assert_eq!(
            decision.cost > 0.0,
            status.is_none(),
            "a lost answer counts as billed"
        );
    };
    thread::scope(|scope| {
        for status in [408, 409, 429, 500, 503, 529] {
            scope.spawn(move || row(Some(status)));
        }
        row(None);
    });
}

#[test]
fn retry_after_is_honoured() {
    let server = serve(|earlier| match earlier {
        0 => error(429, "slow down").header("retry-after", 6),
        _ => answer(json!({})),
    });
    let decision = decide(&Sandbox::new(), judge_at(&server), question("shop"));
    assert_eq!((decision.method, decision.cost), (Method::Judge, COST));
    assert!(matches!(gaps_in_seconds(&server)[..], [(6..)]));
}

#[test]
fn a_long_retry_after_silences_the_judge_instead_of_stalling_a_session() {
    let server = serve(|_| error(429, "slow down").header("retry-after", 900));
    with_decider(&Sandbox::new(), judge_at(&server), async |decider, env| {
        let ask = |name| {
            decider.send(Decide {
                case: question(name),
                env: env.clone(),
            })
        };
        assert_unusable(&ask("shop").await.unwrap(), "429");
        let method = ask("blog").await.unwrap().method;
        assert!(matches!(
            method,
            Method::RulesBecause(NoJudge::Throttled(_))
        ));
    });
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn x_should_retry_overrides_the_status() {
    for (status, should_retry, requests) in [(500, false, 1), (400, true, 3)] {
        let server = serve(move |_| {
            let refusal = error(status, "no").header("retry-after", 0);
            refusal.header("x-should-retry", should_retry)
        });
        decide(&Sandbox::new(), judge_at(&server), question("shop"));
        assert_eq!(server.requests().len(), requests, "{status}");
    }
}

#[test]
fn the_accounts_cap_is_not_retried_and_is_told_once() {
    is_told_once("enforced_spend_limit_reached");
    is_told_once("contract_spend_limit_reached");
}

fn is_told_once(cap: &str) {
    let details = json!({"error_code": cap});
    let body = json!({"type": "error", "error": {"type": "rate_limit_error", "details": details}});
    let sandbox = Sandbox::new();
    let server = serve(move |_| Response::json(429, &body));
    for project in ["shop", "blog"] {
        let decision = decide(&sandbox, judge_at(&server), question(project));
        assert_unusable(&decision, "its spend limit");
    }
    assert_eq!(server.requests().len(), 2);
    let notices = sandbox.events_of("Notified");
    assert_eq!(notices.len(), 1);
    assert!(notices[0].to_string().contains("its spend limit"));
}

#[test]
fn silence_times_out_and_counts_as_billed() {
    let server = serve(|_| Response::stream(|chunks| chunks.hang()));
    let mut judge = judge_at(&server);
    judge.timeout = Duration::from_millis(300);
    let decision = decide(&Sandbox::new(), judge, question("shop"));
    assert_unusable(&decision, "no answer came");
    assert!(decision.cost > COST);
}

#[test]
fn a_redirect_does_not_carry_the_key_elsewhere() {
    let elsewhere = serve(|_| answer(json!({})));
    let location = format!("{}/v1/messages", elsewhere.url());
    let server = serve(move |_| Response::new(307, "").header("location", &location));
    let decision = decide(&Sandbox::new(), judge_at(&server), question("shop"));
    assert_unusable(&decision, "307");
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_page_that_is_no_message_is_unusable() {
    for body in ["<html>Sign in</html>".to_owned(), " ".repeat(2 << 20)] {
        let server = serve(move |_| Response::new(200, body.clone()));
        let decision = decide(&Sandbox::new(), judge_at(&server), question("shop"));
        assert_unusable(&decision, "could not be read");
    }
}

#[test]
fn an_older_model_and_an_organizations_key_are_asked_as_they_require() {
    let server = serve(|_| answer(json!({})));
    let judge = || {
        let mut judge = judge_at(&server);
        judge.find_key = || Some(WIDE_KEY.into());
        judge.api.workspace_id = Some(WORKSPACE.into());
        judge.api.model = OLD_MODEL.into();
        judge
    };
    actix::System::new().block_on(judge().check()).unwrap();
    let decision = decide(&Sandbox::new(), judge(), question("shop"));
    assert_eq!(decision.method, Method::Judge);
    let [checked, asked] = [0, 1].map(|index| server.requests()[index].json());
    assert_eq!(checked["output_config"], asked["output_config"]);
}
