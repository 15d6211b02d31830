//! Pull requests, CI, reviews and merging, against the schema-checked GitHub.

use chrono::{TimeDelta, Utc};
use claude_watchdog::model::proof::{Finding, FindingKind, FindingLevel};
use serde_json::json;

use super::driver::{Driver, assert_says};
use super::github::{Checks, Mishap, Pull, Workflow, hosted};

#[test]
#[ignore = "needs @octokit/openapi"]
fn pull_requests_stack_over_an_empty_phase_and_say_what_was_done() {
    let (sandbox, github) = hosted();
    let mut driver = Driver::new(&sandbox, github.config());
    driver.config.verify = Some("make test".into());
    driver.commit("tests/old.py", "one\ntwo\n");
    driver.works();
    sandbox.git(&["rm", "-q", "tests/old.py"]);
    sandbox.git(&["commit", "-qm", "Tidy"]);
    driver.finishes("#1, no CI ran");
    driver.opens();
    driver.finishes("nothing changed");
    driver.works();
    driver.finishes("#2, no CI ran");

    assert_eq!(driver.now.timestamp(), 0, "there is no CI to wait for");
    assert_eq!(
        github.stack(),
        ["work/one -> main", "work/three -> work/one"]
    );
    let pull = github.state().pulls[0].clone();
    assert_eq!(pull.title, "one: Build one");
    for part in [
        "- [x] `Thank @everyone, closes #1`",
        &format!(
            "`make test` passed on {}",
            sandbox.git(&["rev-parse", "work/one"])
        ),
        "2 files changed, +1 -2",
        "$1.50",
        "**Deleted test files:**\n- `tests/old.py`",
    ] {
        assert_says(&pull.body, part);
    }
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_failure_on_a_later_page_goes_back_with_its_log_and_the_fix_is_described() {
    let (sandbox, github) = hosted();
    github.state().ci = Box::new(|commit| {
        let verdict = if commit.has("fix.txt") {
            "success"
        } else {
            "failure"
        };
        let mut run = Workflow::new("ci.yml", (commit.reading > 1).then_some(verdict));
        run.jobs
            .splice(..0, ["a", "b"].map(|name| (name, Some("success"))));
        Checks {
            statuses: vec![
                json!({"context": "legacy", "state": verdict, "description": "Too slow"}),
            ],
            ..[run].into()
        }
    });
    let mut driver = Driver::new(&sandbox, github.config());
    driver.works();
    let text = driver.tells("Failed check \"unit\":\n> failure\n> FAILED test_total: 4 != 5");
    assert_says(&text, "Failed check \"legacy\":\n> failure\n> Too slow");
    assert!(!text.contains("Cleaning up") && driver.now.timestamp() > 0);

    github.state().pulls[0]
        .body
        .insert_str(0, "A person's note.\n");
    driver.commit("fix.txt", "fix\n");
    driver.finishes("#1, CI passed");
    let body = github.state().pulls[0].body.clone();
    assert!(body.starts_with("A person's note.") && !body.contains("1 file changed"));
    assert_says(&body, "2 files changed");
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_workflow_that_has_not_started_is_waited_for() {
    let (sandbox, github) = hosted();
    let mut driver = Driver::new(&sandbox, github.config());
    driver.config.github.ci_timeout = std::time::Duration::from_secs(5);
    driver.works();
    driver.commit(".github/workflows/ci.yml", "on: push");
    driver.finishes("no CI ran");
    assert_eq!(driver.now.timestamp(), 5);
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn only_reviews_by_people_with_write_access_go_back_and_only_once() {
    let (sandbox, github) = hosted();
    let review = |id, login, state, body| {
        json!({"id": id, "user": {"login": login}, "state": state, "body": body,
               "author_association": "MEMBER"})
    };
    let comment = |id, review, login, body| {
        json!({"id": id, "pull_request_review_id": review, "user": {"login": login},
               "path": "1.txt", "line": 1, "body": body})
    };
    let mut state = github.state();
    state.ci = Box::new(|_| [Workflow::new("ci.yml", Some("success"))].into());
    state.permissions = [("reader", "read"), ("writer", "write")].into();
    state.reviews = vec![
        review(1, "reader", "CHANGES_REQUESTED", "unwanted"),
        review(2, "robot[bot]", "CHANGES_REQUESTED", "unwanted"),
        review(3, "writer", "CHANGES_REQUESTED", "Round\nthe total"),
        review(4, "writer", "PENDING", "unwanted"),
    ];
    state.comments = vec![
        comment(1, 1, "reader", "unwanted"),
        comment(2, 4, "writer", "unwanted"),
        comment(3, 3, "writer", "Here"),
    ];
    drop(state);
    let mut driver = Driver::merging(&sandbox, &github);
    driver.works();
    let text = driver.tells("Review by \"writer\":\n> Round\n> the total");
    assert!(
        text.contains("> 1.txt:1: Here") && !text.contains("unwanted"),
        "{text}"
    );
    driver.finishes("not merged: a reviewer has asked for changes");

    github.state().reviews.clear();
    driver.works();
    driver.finishes("not merged: the phase below it is not merged");
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn every_job_done_twice_still_opens_and_merges_each_pull_request_once() {
    let (sandbox, github) = hosted();
    github.state().ci = Box::new(|_| [Workflow::new("ci.yml", Some("success"))].into());
    let mut driver = Driver::merging(&sandbox, &github);
    driver.forgetful = true;
    for number in [1, 2] {
        driver.works();
        driver.finishes(&format!("#{number}, merged"));
    }
    assert_eq!(github.stack(), ["work/one -> main", "work/two -> main"]);
    assert_eq!(github.answers("post /pulls"), [201, 201]);
    assert_eq!(github.answers("put /pulls/{pull_number}/merge"), [200, 200]);
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn changed_tests_are_named_in_the_pull_request_and_keep_it_from_being_merged() {
    let (sandbox, github) = hosted();
    github.state().ci = Box::new(|_| [Workflow::new("ci.yml", Some("success"))].into());
    let mut driver = Driver::merging(&sandbox, &github);
    driver.findings = vec![
        Finding::new(
            FindingLevel::TestsChanged,
            FindingKind::TestGone,
            "gone: @all",
        )
        .at("a.rs"),
    ];
    driver.works();
    driver.finishes("not merged: tests were changed");
    let body = github.state().pulls[0].body.clone();
    assert_says(
        &body,
        "**1 test fails without the work and passes with it:**\n- `test_cart @all`\n\nPhase 1",
    );
    assert_says(
        &body,
        "**Verdict:** done, tests changed\n- tests changed: `a.rs: gone: @all`",
    );
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_timeout_after_the_pull_request_was_created_makes_no_second() {
    let (sandbox, github) = hosted();
    github
        .state()
        .mishaps
        .push(("post /pulls", Mishap::Silence));
    let mut driver = Driver::new(&sandbox, github.config());
    driver.works();
    driver.finishes("#1");
    assert_eq!(github.answers("post /pulls"), [201]);
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_pull_request_that_already_exists_is_taken_over() {
    let (sandbox, github) = hosted();
    github.state().mishaps.push(("get /pulls", Mishap::Stale));
    github.state().pulls.push(Pull {
        head: "work/one".into(),
        base: "main".into(),
        body: "Opened by hand.".into(),
        ..Pull::default()
    });
    let mut driver = Driver::new(&sandbox, github.config());
    driver.works();
    driver.finishes("#1");
    assert_eq!(github.answers("post /pulls"), [422]);
    assert_says(&github.state().pulls[0].body, "Opened by hand.\n\n<!--");
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_base_that_is_gone_is_passed_over_and_other_422s_are_explained() {
    let (sandbox, github) = hosted();
    sandbox.git(&["switch", "-qc", "never-pushed"]);
    let mut driver = Driver::new(&sandbox, github.config());
    driver.works();
    driver.finishes("#1");
    assert_eq!(github.answers("post /pulls"), [422, 201]);
    assert_eq!(github.stack(), ["work/one -> main"]);

    driver.works();
    sandbox.git(&["push", "-q", "origin", "HEAD:work/one"]);
    driver.pauses("No commits between work/one and work/two");
    sandbox.git(&["push", "-q", "origin", ":work/two"]);
    driver.pauses("head is invalid");
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn rate_limits_are_waited_out_and_are_not_failures() {
    let (sandbox, github) = hosted();
    let reset = Utc::now() + TimeDelta::minutes(30);
    let refusal = |status, message, headers| Mishap::Refuse {
        status,
        message,
        headers,
    };
    let spent = vec![
        ("x-ratelimit-remaining", "0".into()),
        ("x-ratelimit-reset", reset.timestamp().to_string()),
    ];
    github.state().mishaps = vec![
        (
            "get /pulls",
            refusal(429, "Slow down", vec![("retry-after", "5".into())]),
        ),
        (
            "post /pulls",
            refusal(403, "You have exceeded a secondary rate limit", vec![]),
        ),
        (
            "post /pulls",
            refusal(403, "API rate limit exceeded", spent),
        ),
    ];
    let mut driver = Driver::new(&sandbox, github.config());
    driver.works();
    driver.finishes("#1");
    assert_eq!(github.answers("post /pulls"), [403, 403, 201]);
    assert!((0..=2).contains(&(driver.now.timestamp() - reset.timestamp())));
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn the_token_and_the_base_are_checked_before_the_run() {
    let (mut sandbox, github) = hosted();
    let mut driver = Driver::new(&sandbox, github.config());
    assert_eq!(driver.preflight(), Ok(()));
    github.state().may_push = false;
    assert_says(
        &driver.preflight().unwrap_err(),
        "may not write to acme/shop",
    );
    driver.config.branch = Some("develop".into());
    assert_says(&driver.preflight().unwrap_err(), "no branch develop");

    sandbox.set_env("GITHUB_TOKEN", "expired-token-2");
    let refused = Driver::new(&sandbox, github.config())
        .preflight()
        .unwrap_err();
    assert_says(&refused, "Bad credentials. The token is wrong");

    let remote = sandbox.root.join("remote.git");
    sandbox.git(&[
        "-C",
        remote.to_str().unwrap(),
        "update-ref",
        "-d",
        "refs/heads/main",
    ]);
    let refused = Driver::new(&sandbox, github.config()).preflight();
    assert_says(&refused.unwrap_err(), "no branch main");
}
