//! `config check`, `config schema`, `init` and `completions`.

mod refusals;
mod setup;

use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, merge};

const NESTED: &str = include_str!("../../../fixtures/configs/nested.json");
const UNTIDY: &str = include_str!("../../../fixtures/configs/untidy.jsonc");

fn check(sandbox: &Sandbox, contents: impl AsRef<[u8]>) -> Outcome {
    sandbox.write("c.json", contents);
    sandbox.run(&["config", "check", "c.json", "--json"])
}

/// A valid project config, with `keys` on its second line.
fn project_with(keys: &str) -> String {
    format!("{{\"projectName\": \"shop\", \"repoPath\": \".\",\n{keys}}}")
}

#[track_caller]
fn assert_contains(whole: &Value, part: &Value) {
    match part {
        Value::Object(keys) => keys.iter().for_each(|(k, v)| assert_contains(&whole[k], v)),
        Value::Array(items) => {
            assert_eq!(whole.as_array().map(Vec::len), Some(items.len()), "{part}");
            (items.iter().enumerate()).for_each(|(i, item)| assert_contains(&whole[i], item));
        }
        _ => assert_eq!(whole, part),
    }
}

#[test]
fn every_key_reaches_the_effective_config() {
    let sandbox = Sandbox::new();
    let outcome = check(&sandbox, NESTED).success();
    let mut expected: Value = serde_json::from_str(NESTED).unwrap();
    merge(&mut expected, json!({"repoPath": sandbox.project}));
    assert_contains(&outcome.json(), &expected);
    assert_eq!(outcome.stderr, "");
}

#[test]
fn layout_spelling_and_encoding_make_no_difference() {
    let sandbox = Sandbox::new();
    let expected = check(&sandbox, NESTED).success();
    let from_notepad = format!("\u{feff}{}", UNTIDY.replace('\n', "\r\n"));
    let utf16 = from_notepad.encode_utf16().flat_map(u16::to_le_bytes);
    let saved: [Vec<u8>; 4] = [
        UNTIDY.into(),
        from_notepad.clone().into(),
        utf16.collect(),
        expected.stdout.clone().into(),
    ];
    for bytes in saved {
        let outcome = check(&sandbox, bytes).success();
        assert_eq!(outcome.json(), expected.json());
        assert_eq!(outcome.stderr, "");
    }
}

#[test]
fn two_keys_are_enough() {
    let config = check(&Sandbox::new(), project_with("")).success().json();
    let defaults = json!({
        "verifyTimeout": "30m",
        "automation": {
            "autoProgress": true, "autoCommit": false, "stallThreshold": "10m",
            "maxRunDuration": "8h", "maxTurnsWithoutProgress": 3,
        },
        "recovery": {"retryDelay": "5s", "restartDelay": "5s", "limitGrace": "30s"},
    });
    assert_contains(&config, &defaults);
}

#[test]
fn paths_are_relative_to_the_repository() {
    let sandbox = Sandbox::new();
    sandbox.write("skills/lint/SKILL.md", "");
    for repository in [".", "..", "~/project"] {
        let config = json!({
            "projectName": "shop",
            "repoPath": repository,
            "todoFile": sandbox.project.join("TODO.md"),
            "skills": ["skills\\lint"],
        });
        sandbox.edit_json(".claude-automation/project-config.json", config);
        let outcome = sandbox.run(&["config", "check", "--json"]).success();
        let expected = json!({
            "repoPath": sandbox.project,
            "todoFile": "TODO.md",
            "skills": [sandbox.project.join("skills/lint")],
        });
        assert_contains(&outcome.json(), &expected);
        assert_eq!(outcome.stderr, "");
    }
}

#[test]
fn a_key_without_effect_is_named() {
    let sandbox = Sandbox::new();
    #[rustfmt::skip]
    let cases = [
        (r#""verfy": "make""#, "verfy: is not a known key and has no effect; did you mean verify?"),
        (r#""verifyCommand": "make""#, "did you mean verify"),
        (r#""automation": {"autoComit": true}"#, "did you mean autoCommit?"),
        (r#""autoMerge": true"#, "did you mean commitStrategy.autoMerge?"),
        (r#""zzz": 1"#, "`claude-watchdog config schema` lists the keys"),
        (r#""commitStrategy": {"batchSize": 2}"#, "commitStrategy.batchSize: is not supported"),
        (r#""Monitoring": {"maxIdleTime": "1h"}"#, "Monitoring.maxIdleTime: is not supported"),
        (r#""autoCommit": true, "automation": {"autoCommit": false}"#, "is set to false"),
        (r#""skills": ["lint"]"#, "holds no SKILL.md"),
        (r#""commitStrategy": {"branchNaming": "{phase}"}"#, "only {phase-name} and {timestamp}"),
    ];
    for (keys, warning) in cases {
        let outcome = check(&sandbox, project_with(keys)).success().says(warning);
        assert!(
            outcome.stderr.starts_with("warning: c.json:2: "),
            "{outcome}"
        );
        assert_eq!(outcome.stderr.lines().count(), 1, "{outcome}");
    }
}

#[test]
fn an_older_global_config_loads_with_its_retired_model_replaced() {
    let config = json!({
        "version": "1.0",
        "polling": {"intervalSeconds": 45},
        "logging": {"level": "warn", "retentionDays": 3, "maxSizeMB": 2},
        "api": {"model": "claude-3-5-sonnet-20241022", "temperature": 0.2},
        "windowsMCP": {"visionMode": true},
    });
    let outcome = check(&Sandbox::new(), config.to_string())
        .success()
        .says("claude-3-5-sonnet-20241022 is retired; claude-haiku-5-5 is used instead")
        .says("api.temperature: is not supported")
        .says("windowsMCP.visionMode: is not supported");
    let expected = json!({
        "polling": {"intervalSeconds": 45},
        "logging": {"level": "Warning", "maxLogAgeDays": 3, "maxLogSizeMB": 2},
        "api": {"model": "claude-haiku-5-5"},
    });
    assert_contains(&outcome.json(), &expected);
    assert_eq!(outcome.stderr.lines().count(), 3, "{outcome}");
}

#[test]
fn the_readable_form_hides_secrets() {
    let sandbox = Sandbox::new();
    let channels = json!({"slack": {"url": "https://example.com/hook/s3cret"}});
    sandbox.edit_json("global.json", json!({"notifications": channels}));
    let outcome = sandbox.run(&["config", "check", "global.json"]).success();
    assert!(!outcome.stdout.contains("s3cret"), "{outcome}");
    outcome.says("is a valid global config").says("(hidden)");
}

#[test]
fn the_schemas_accept_good_configs_and_reject_bad_ones() {
    let sandbox = Sandbox::new();
    let validator =
        |args: &[&str]| jsonschema::validator_for(&sandbox.run(args).success().json()).unwrap();
    let project = validator(&["config", "schema"]);
    let mut config = check(&sandbox, NESTED).json();
    project.validate(&config).unwrap();
    config["automation"]["autoCommit"] = json!([]);
    assert!(!project.is_valid(&config));
    assert!(!project.is_valid(&json!({"projectName": "shop"})));

    let global = validator(&["config", "schema", "--global"]);
    let defaults = check(&sandbox, r#"{"keepAwake": true}"#).json();
    global.validate(&defaults).unwrap();
    assert!(!global.is_valid(&json!({"api": {"mode": "sometimes"}})));
}
