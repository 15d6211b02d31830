//! What the judge is told, and what becomes of its answer.

use std::sync::Arc;

use actix::System;
use claude_watchdog::agents::judge::Judge;
use claude_watchdog::model::config::{ApiMode, ApiVia, PhaseConfig};
use claude_watchdog::model::judge::{Action, Case, Decision, Impact, Method, NoJudge, Situation};
use claude_watchdog::model::plan::Todo;
use claude_watchdog::supervisor::actors::decider::Classify;
use serde_json::{Value, json};

use super::bench::{assert_unusable, decide, judge_at, question, with_decider};
use super::service::{COST, answer, message, serve, verdict};
use crate::support::Sandbox;
use crate::support::http::Response;

fn failing_check(sandbox: &Sandbox) -> Case {
    let manual = "---\nname: db-locks\ndescription: Untangles Postgres deadlocks\n---\n";
    sandbox.write("skills/db/SKILL.md", manual);
    let mut case = Case {
        situation: Situation::CheckFailed,
        failure: Some("postgres: deadlock detected".into()),
        ..question("shop")
    };
    let config = Arc::make_mut(&mut case.config);
    config.repo_path.clone_from(&sandbox.project);
    config.skills = vec!["skills/db".into()];
    case
}

#[test]
fn the_judge_sees_the_whole_case_and_its_answer_is_used() {
    let sandbox = Sandbox::new();
    let server = serve(|_| answer(json!({})));
    let mut case = failing_check(&sandbox);
    let earlier = |turn| Decision::by_rule(Action::Continue, format!("turn {turn}"));
    case.task = Some("Build a shop".into());
    case.recent = (1..=12).map(earlier).collect();
    case.todos = vec![Todo {
        text: "Add refunds".into(),
        done: false,
    }];
    case.phase = Some(PhaseConfig {
        name: "api".into(),
        exit_criteria: vec!["Documented".into()],
        ..PhaseConfig::default()
    });
    Arc::make_mut(&mut case.config)
        .human_in_loop
        .requires_approval_for = vec!["schema".into()];

    let decision = decide(&sandbox, judge_at(&server), case);

    let expected = Decision {
        method: Method::Judge,
        command: Some("Yes, go on.".into()),
        confidence: 0.9,
        impact: Impact::Low,
        cost: COST,
        ..Decision::by_rule(Action::Continue, "It is routine.")
    };
    assert_eq!(decision, expected);
    let body = server.requests()[0].json();
    let report: Value =
        serde_json::from_str(body["messages"][0]["content"].as_str().unwrap()).unwrap();
    let last_ten: Vec<_> = (3..=12)
        .map(|turn| format!("continue: turn {turn}"))
        .collect();
    let told = json!({
        "status": "Error",
        "task": "Build a shop",
        "phase": {"name": "api", "task": null, "exitCriteria": ["Documented"]},
        "requiresApprovalFor": ["schema"],
        "skills": ["db-locks: Untangles Postgres deadlocks"],
        "earlierDecisions": last_ten,
        "todos": {"open": ["Add refunds"], "done": []},
        "checkOutput": "postgres: deadlock detected",
        "lastReply": "Shall I go on?",
    });
    assert_eq!(report, told);
}

#[test]
fn a_bad_answer_is_paid_for_and_the_rules_decide() {
    let good = verdict(json!({})).to_string();
    let said = |patch| (verdict(patch).to_string(), "end_turn");
    let stopped = |reason| ((good.clone(), reason), reason);
    let sandbox = Sandbox::new();
    let cases = [
        (said(json!({"action": "deploy"})), "is no action"),
        (
            said(json!({"action": "use_skill", "skill": "other"})),
            "not one of the project's skills",
        ),
        (
            said(json!({"action": "commit_and_next"})),
            "may not end a phase",
        ),
        (
            (good[..40].to_owned(), "end_turn"),
            "not the JSON asked for",
        ),
        stopped("refusal"),
        stopped("schema_enforcement_failed"),
        stopped("max_tokens"),
        stopped("model_context_window_exceeded"),
        stopped("stop_sequence"),
        stopped("tool_use"),
        stopped("pause_turn"),
    ];
    for ((text, stop_reason), cause) in cases {
        let server = serve(move |_| message(&text, stop_reason));
        let case = Case {
            project: cause.into(),
            ..failing_check(&sandbox)
        };
        let decision = decide(&sandbox, judge_at(&server), case);
        assert_unusable(&decision, cause);
        assert_eq!(decision.skill.as_deref(), Some("db-locks"));
        assert_eq!(
            (decision.cost, server.requests().len()),
            (COST, 1),
            "{cause}"
        );
    }
}

#[test]
fn a_plain_case_reaches_the_judge_only_in_always_mode() {
    let sandbox = Sandbox::new();
    let server = serve(|_| answer(json!({})));
    let method = |mode, enabled, reply: &str| {
        let mut judge = judge_at(&server);
        judge.api.mode = mode;
        judge.api.enabled = enabled;
        let case = Case {
            reply: reply.into(),
            ..question("shop")
        };
        decide(&sandbox, judge, case).method
    };
    assert_eq!(
        method(ApiMode::Ambiguous, true, "Half done."),
        Method::Rules
    );
    assert_eq!(method(ApiMode::Always, false, "Half done."), Method::Rules);
    assert_eq!(
        method(ApiMode::Always, false, "Go on?"),
        Method::RulesBecause(NoJudge::Off)
    );
    assert!(server.requests().is_empty());
    assert_eq!(method(ApiMode::Always, true, "Half done."), Method::Judge);
}

#[test]
fn requires_human_after_is_not_put_to_the_judge() {
    let sandbox = Sandbox::new();
    let server = serve(|_| answer(json!({})));
    let mut case = failing_check(&sandbox);
    Arc::make_mut(&mut case.config)
        .human_in_loop
        .requires_human_after = vec!["deadlock".into()];
    let decision = decide(&sandbox, judge_at(&server), case);
    assert_eq!(
        (decision.action, decision.method),
        (Action::Pause, Method::Rules)
    );
    assert!(server.requests().is_empty());
}

#[test]
fn the_free_check_names_what_is_wrong() {
    let server = serve(|_| Response::json(200, &json!({"input_tokens": 8})));
    let check = |spoil: fn(&mut Judge)| {
        let mut judge = judge_at(&server);
        judge.api.via = Some(ApiVia::Api);
        spoil(&mut judge);
        let found = System::new().block_on(judge.check());
        found.map_err(|error| error.to_string())
    };
    let fault = |spoil| check(spoil).unwrap_err();
    assert!(check(|_| {}).unwrap().contains("accepts the key"));
    assert!(fault(|judge| judge.find_key = || None).contains("WATCHDOG_API_KEY"));
    assert!(fault(|judge| judge.find_key = || Some("wrong".into())).contains("key set"));
    assert!(fault(|judge| judge.api.model = "claude-9".into()).contains("api.model"));
    let requests = server.requests();
    assert!(
        requests
            .iter()
            .all(|request| request.path.ends_with("count_tokens"))
    );
}

#[test]
fn a_loops_classifier_takes_the_judges_route() {
    let server = serve(|_| message(r#"{"changed": false}"#, "end_turn"));
    let changed = with_decider(&Sandbox::new(), judge_at(&server), async |decider, env| {
        let turn = Classify {
            project: "shop".into(),
            config: Arc::default(),
            calls: vec!["Bash: make check".into()],
            env,
        };
        decider.send(turn).await.unwrap()
    });
    assert_eq!(changed, Ok(false));
}
