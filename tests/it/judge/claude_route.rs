//! The judge and the loop's classifier, through the real `claude -p`.

use std::sync::Arc;

use claude_watchdog::agents::judge::Judge;
use claude_watchdog::model::config::Api;
use claude_watchdog::model::judge::{Action, Method};
use claude_watchdog::model::{Event, Lead};
use claude_watchdog::supervisor::actors::decider::Classify;
use serde_json::json;

use super::bench::{assert_unusable, decide, question, with_decider};
use super::service::verdict;
use crate::support::{Api as ScriptedApi, Reply, Sandbox};
use crate::views::night::Night;

fn keyless() -> Judge {
    Judge {
        find_key: || None,
        ..Judge::new(Api::default())
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn without_a_key_the_judge_answers_on_the_subscription_and_leaves_no_trace() {
    let mut sandbox = Sandbox::with_claude();
    sandbox.use_subscription();
    sandbox.write(sandbox.claude_dir.join("CLAUDE.md"), "Private notes.");
    let pause = verdict(json!({"action": "pause"}));
    sandbox
        .api
        .script_side([Reply::tool("StructuredOutput", pause)]);

    let decision = decide(&sandbox, keyless(), question("shop"));

    assert_eq!(
        (decision.action, decision.method),
        (Action::Pause, Method::Judge)
    );
    // 1,000 tokens in and 50 out.
    assert!(
        (decision.cost - 0.000_125).abs() < 1e-9,
        "{}",
        decision.cost
    );
    let [call] = &sandbox.api.side_calls()[..] else {
        panic!("expected one request");
    };
    assert!(call.mentions("Shall I go on?"));
    assert!(!call.body.to_string().contains("Private notes"));
    assert_eq!(call.body["model"], "claude-haiku-5-5");
    assert_eq!(call.body["max_tokens"], 1000);
    assert!(sandbox.hooks("SessionStart").is_empty() && sandbox.hooks("Stop").is_empty());
    assert!(sandbox.sessions().is_empty());
}

#[test]
#[ignore = "needs Claude Code"]
fn prose_and_errors_leave_the_decision_to_the_rules() {
    let sandbox = Sandbox::with_claude();
    for (reply, cause) in [
        (Reply::text("Carry on."), "prose"),
        (Reply::error(401, "no"), "`claude -p` failed"),
    ] {
        sandbox.api.script_side([reply.sticky()]);
        assert_unusable(&decide(&sandbox, keyless(), question(cause)), cause);
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn an_overload_is_retried_by_us_and_not_by_the_cli() {
    let mut sandbox = Sandbox::with_claude();
    sandbox.remove_env("CLAUDE_CODE_MAX_RETRIES");
    let answer = Reply::tool("StructuredOutput", verdict(json!({})));
    sandbox
        .api
        .script_side([Reply::error(529, "Overloaded"), answer]);
    assert_eq!(
        decide(&sandbox, keyless(), question("shop")).method,
        Method::Judge
    );
    assert_eq!(sandbox.events_of("CostReserved").len(), 2);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_classifier_answers_unless_it_is_throttled_or_fails() {
    let sandbox = Sandbox::with_claude();
    let says = |changed| Reply::tool("StructuredOutput", json!({"changed": changed}));
    sandbox
        .api
        .script_side([says(false), says(true), Reply::error(401, "no").sticky()]);
    let mut judge = keyless();
    judge.api.model = "claude-sonnet-5-6".into();
    let verdicts = with_decider(&sandbox, judge, async |decider, env| {
        let mut verdicts = Vec::new();
        for project in ["clean", "clean", "dirty", "failing"] {
            let turn = Classify {
                project: project.into(),
                config: Arc::default(),
                calls: vec!["Bash: make check".into()],
                env: Arc::clone(&env),
            };
            verdicts.push(decider.send(turn).await.unwrap().ok());
        }
        verdicts
    });
    assert_eq!(
        verdicts,
        [Some(false), None, Some(true), None],
        "the second is throttled"
    );
    assert!(sandbox.api.side_calls()[0].mentions("make check"));
    assert_eq!(
        sandbox.api.side_calls()[0].body["model"],
        "claude-sonnet-5-6"
    );
    assert!(sandbox.hooks("SessionStart").is_empty());
}

#[test]
#[ignore = "needs Claude Code"]
fn a_model_that_breaks_the_schema_is_given_one_more_chance() {
    let sandbox = Sandbox::with_claude();
    sandbox
        .api
        .script_side([Reply::tool("StructuredOutput", json!({})).sticky()]);
    assert_unusable(&decide(&sandbox, keyless(), question("shop")), "max_turns");
    assert_eq!(sandbox.api.side_calls().len(), 2);
}

#[test]
fn a_missing_claude_is_named_and_costs_nothing() {
    let mut sandbox = Sandbox::new();
    let absent = sandbox.root.join("absent");
    sandbox.set_env("WATCHDOG_CLAUDE_BIN", absent);
    let decision = decide(&sandbox, keyless(), question("shop"));
    assert_unusable(&decision, "WATCHDOG_CLAUDE_BIN");
    assert_eq!(decision.cost, 0.0);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_model_that_claude_code_puts_in_place_of_ours_is_the_one_paid_for() {
    let sandbox = Sandbox::with_claude();
    sandbox.claude_settings(json!({"availableModels": ["opus"]}));
    let answer = Reply::tool("StructuredOutput", verdict(json!({})));
    sandbox.api.script_side([answer]);
    let decision = decide(&sandbox, keyless(), question("shop"));
    assert_eq!(sandbox.api.side_calls()[0].body["model"], "claude-opus-5-6");
    // 1,000 tokens in and 50 out.
    assert!((decision.cost - 0.005).abs() < 1e-9, "{}", decision.cost);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_judge_goes_to_the_provider_that_the_sessions_settings_name() {
    for (file, argument) in [
        ("gateway.json", Some("--settings=gateway.json")),
        (".claude/settings.json", None),
        (".claude/settings.local.json", None),
    ] {
        let mut sandbox = Sandbox::with_claude();
        let gateway = ScriptedApi::start();
        sandbox.remove_env("ANTHROPIC_API_KEY");
        let settings = json!({
            "env": {"ANTHROPIC_BASE_URL": gateway.url()},
            "apiKeyHelper": format!("echo {}", ScriptedApi::KEY),
        });
        sandbox.write(sandbox.project.join(file), settings.to_string());
        let lead = Lead {
            folder: sandbox.project.clone(),
            arguments: Vec::from_iter(argument.map(String::from)),
            ..Lead::default()
        };
        let reason = "adopted".into();
        Night::new(&sandbox)
            .register("shop", "", json!({}))
            .event(Event::LeadChanged { lead, reason })
            .record();
        gateway.script_side([Reply::tool("StructuredOutput", verdict(json!({})))]);

        let decision = decide(&sandbox, keyless(), question("shop"));

        assert_eq!(decision.method, Method::Judge, "{file}");
        assert_eq!(gateway.side_calls().len(), 1, "{file}");
        assert!(sandbox.api.side_calls().is_empty(), "{file}");
    }
}
