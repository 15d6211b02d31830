//! When CI counts as passed, against the schema-checked GitHub.

use serde_json::json;

use super::driver::{Driver, assert_says};
use super::github::{Checks, GitHub, Mishap, Token, Workflow, check_run, hosted};
use crate::support::Sandbox;

const PASSED: Option<&str> = Some("success");
const FAILED: Option<&str> = Some("failure");
const CANCELLED: Option<&str> = Some("cancelled");
const SKIPPED: Option<&str> = Some("skipped");
const WORKFLOW: (&str, &str) = (".github/workflows/ci.yml", "on: [push, pull_request]\n");

fn ci(conclusion: Option<&'static str>) -> Workflow {
    Workflow::new("ci.yml", conclusion)
}

/// A check that passes whatever the code is.
fn signed() -> Checks {
    Checks {
        runs: vec![check_run("cla", PASSED)],
        ..Checks::default()
    }
}

fn working<'a>(sandbox: &'a Sandbox, github: &GitHub) -> Driver<'a> {
    let mut driver = Driver::merging(sandbox, github);
    driver.works();
    driver
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_job_that_needs_another_is_waited_for() {
    for token in [Token::Classic, Token::FineGrained] {
        let (sandbox, github) = hosted();
        github.state().token = token;
        github.state().ci = Box::new(|commit| {
            let mut run = ci((commit.reading > 12).then_some("failure"));
            run.jobs = vec![("lint", PASSED)];
            run.jobs.extend(run.conclusion.map(|_| ("unit", FAILED)));
            [run].into()
        });
        let mut driver = Driver::merging(&sandbox, &github);
        assert_eq!(driver.preflight(), Ok(()));
        driver.works();
        let text = driver.tells("Failed check \"unit\":\n> failure\n> FAILED test_total");
        assert!(!text.contains("ci.yml") && driver.now.timestamp() > 30);
    }
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_check_that_comes_after_the_first_green_one_counts() {
    let (sandbox, github) = hosted();
    github.state().ci = Box::new(|commit| {
        let mut checks = signed();
        match commit.reading {
            0 => {}
            1 => checks.runs.push(check_run("build", PASSED)),
            _ => checks.runs.push(check_run("deploy", FAILED)),
        }
        checks
    });
    working(&sandbox, &github).tells("Failed check \"deploy\"");
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_workflow_that_cannot_start_has_failed() {
    let (sandbox, github) = hosted();
    github.state().ci = Box::new(|_| {
        let mut run = ci(Some("startup_failure"));
        run.jobs.clear();
        Checks {
            workflows: vec![run],
            ..signed()
        }
    });
    working(&sandbox, &github).tells("Failed check \"ci.yml\":\n> startup_failure");
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn bots_do_not_stand_in_for_a_workflow_that_never_ran() {
    let labeller = "on: pull_request_target\nif: github.event.pull_request.draft\n";
    for (files, how) in [
        (
            vec![WORKFLOW],
            r#"not merged: no CI ran except "cla", "label.yml""#,
        ),
        (vec![WORKFLOW, ("Jenkinsfile", "")], "#1, merged"),
        (vec![(WORKFLOW.0, labeller)], "#1, merged"),
    ] {
        let (sandbox, github) = hosted();
        github.state().ci = Box::new(|_| {
            let mut run = Workflow::new("label.yml", PASSED);
            run.event = "pull_request_target";
            Checks {
                workflows: vec![run],
                ..signed()
            }
        });
        let mut driver = working(&sandbox, &github);
        for (path, text) in files {
            driver.commit(path, text);
        }
        driver.finishes(how);
    }
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_conflict_that_keeps_workflows_from_running_is_reported() {
    let (sandbox, github) = hosted();
    github.state().ci = Box::new(|_| Checks {
        workflows: vec![ci(PASSED)],
        ..signed()
    });
    let mut driver = Driver::new(&sandbox, github.config());
    driver.commit("1.txt", "theirs\n");
    sandbox.git(&["push", "-q", "origin", "main"]);
    sandbox.git(&["reset", "-q", "--hard", "HEAD~"]);
    driver.works();
    driver.commit(WORKFLOW.0, WORKFLOW.1);
    driver.finishes("CI cannot finish: its workflows do not run while it conflicts");
    assert_eq!(driver.warnings.len(), 1);
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_run_that_awaits_approval_goes_to_the_person_and_not_the_session() {
    let (sandbox, github) = hosted();
    github.state().ci = Box::new(|_| [ci(Some("action_required"))].into());
    let mut driver = working(&sandbox, &github);
    driver.finishes("not merged: CI cannot finish");
    assert_says(&driver.warnings[0], "\"unit\" waits for a person");
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_run_is_superseded_only_by_one_that_did_its_work() {
    let pushed = |conclusion| Workflow {
        event: "push",
        ..ci(conclusion)
    };
    let with_jobs = |conclusion, jobs: &[_]| Workflow {
        jobs: jobs.into(),
        ..ci(conclusion)
    };
    let summed_up = with_jobs(CANCELLED, &[("unit", CANCELLED), ("all", FAILED)]);
    let only_title = with_jobs(PASSED, &[("unit", SKIPPED), ("title", PASSED)]);
    let cases = [
        ([ci(CANCELLED), ci(PASSED)], true),
        ([summed_up, ci(PASSED)], true),
        ([pushed(PASSED), ci(CANCELLED)], true),
        ([ci(FAILED), ci(PASSED)], true),
        ([ci(PASSED), ci(FAILED)], false),
        ([ci(CANCELLED), ci(CANCELLED)], false),
        ([pushed(FAILED), ci(PASSED)], false),
        ([ci(FAILED), Workflow::new("docs.yml", PASSED)], false),
        ([ci(FAILED), only_title.clone()], false),
        ([ci(CANCELLED), only_title], false),
    ];
    for (runs, passes) in cases {
        let (sandbox, github) = hosted();
        github.state().ci = Box::new(move |_| runs.clone().into());
        let mut driver = Driver::new(&sandbox, github.config());
        driver.works();
        if passes {
            driver.finishes("CI passed");
        } else {
            driver.tells("Failed check \"unit\"");
        }
    }
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn check_runs_are_enough_where_workflow_runs_cannot_be_read() {
    let (sandbox, github) = hosted();
    github.state().ci = Box::new(|_| [ci(CANCELLED), ci(PASSED)].into());
    let missing = || Mishap::Refuse {
        status: 404,
        message: "Not Found",
        headers: Vec::new(),
    };
    let routes = ["get /actions/runs", "get /actions/runs"].into_iter();
    let routes = routes.chain(["get /rules/branches/{branch}"]);
    github.state().mishaps = routes.map(|route| (route, missing())).collect();
    let mut driver = working(&sandbox, &github);
    driver.commit(WORKFLOW.0, WORKFLOW.1);
    driver.finishes("#1, merged");
    assert_eq!(github.answers("get /actions/runs"), [404, 404]);
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_fine_grained_token_merges_only_if_the_checks_hidden_from_it_have_passed() {
    for (hidden, how) in [(PASSED, "#1, merged"), (FAILED, "not merged")] {
        let (sandbox, github) = hosted();
        github.state().token = Token::FineGrained;
        github.state().ci = Box::new(move |_| Checks {
            runs: vec![check_run("preview", hidden)],
            ..[ci(PASSED)].into()
        });
        let mut driver = working(&sandbox, &github);
        driver.config.github.ci_timeout = std::time::Duration::from_secs(5);
        driver.finishes(how);
    }
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_token_that_cannot_follow_ci_is_refused_before_the_run() {
    let (sandbox, github) = hosted();
    let driver = Driver::new(&sandbox, github.config());
    github.state().token = Token::FineGrainedWithoutActions;
    assert_says(&driver.preflight().unwrap_err(), "read access to Actions");

    github.state().token = Token::FineGrained;
    let refusal = Mishap::Refuse {
        status: 403,
        message: "Resource not accessible by personal access token",
        headers: vec![("x-accepted-github-permissions", "statuses=read".into())],
    };
    github.state().mishaps = vec![("get /commits/{ref}/status", refusal)];
    assert_says(&driver.preflight().unwrap_err(), "permission statuses=read");
}

/// GitHub's starter workflow, which runs only for pull requests into `main`.
pub fn starter_workflow() -> Workflow {
    Workflow {
        only_into: Some("main"),
        ..ci(PASSED)
    }
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_stack_that_misses_ci_is_reported_once_and_does_not_pass() {
    for (beside, how, seconds) in [
        (None, "no CI ran", 30 + 180 + 30),
        (Some("title.yml"), "no CI ran except \"title.yml\"", 3 * 30),
    ] {
        let (sandbox, github) = hosted();
        github.state().ci = Box::new(move |_| {
            let mut checks = Checks::from([starter_workflow()]);
            let beside = beside.map(|file| Workflow::new(file, PASSED));
            checks.workflows.extend(beside);
            checks
        });
        let mut driver = Driver::new(&sandbox, github.config());
        for how in ["#1, CI passed", how, how] {
            driver.works();
            driver.finishes(how);
        }
        assert_eq!(driver.now.timestamp(), seconds);
        assert_eq!(driver.warnings.len(), 1);
        assert_says(&driver.warnings[0], "\"ci.yml\" ran on an earlier");
    }
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn pull_requests_into_the_trunk_all_get_ci_and_none_merges_the_phase_below() {
    let (sandbox, github) = hosted();
    github.state().ci = Box::new(|_| [starter_workflow()].into());
    let mut config = github.config();
    config["commitStrategy"]["prIntoTrunk"] = json!(true);
    config["verify"] = json!("true");
    let mut driver = Driver::new(&sandbox, config);
    driver.works();
    driver.finishes("#1, CI passed");
    driver.config.commit_strategy.auto_merge = true;
    driver.works();
    driver.finishes("#2, CI passed; not merged: the phase below it");
    assert_eq!(github.stack(), ["work/one -> main", "work/two -> main"]);
}
