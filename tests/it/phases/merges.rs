//! `autoMerge` under a branch's rules, and in a repository that goes by another name.

use claude_watchdog::model::proof::Verdict;

use super::driver::{Driver, assert_says};
use super::github::{GitHub, Mishap, Queue, Rules, Workflow, hosted};
use crate::support::Sandbox;

const MERGE: &str = "put /pulls/{pull_number}/merge";

fn green_under(rules: Rules) -> (Sandbox, GitHub) {
    let (sandbox, github) = hosted();
    github.state().ci = Box::new(|_| [Workflow::new("ci.yml", Some("success"))].into());
    github.state().rules = rules;
    (sandbox, github)
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_merge_queue_is_joined_once_and_waited_for() {
    for (queue, are_bypassed) in [(Queue::Ruleset, true), (Queue::Protection, false)] {
        let (sandbox, github) = green_under(Rules {
            queue: Some(queue),
            are_bypassed,
            ..Rules::default()
        });
        let mut driver = Driver::merging(&sandbox, &github);
        driver.forgetful = true;
        driver.works();
        driver.finishes("#1, merged");
        assert!(github.state().pulls[0].merged && !github.answers(MERGE).contains(&200));
        assert_eq!(github.answers(&format!("{MERGE}-async")), [202, 200]);
    }
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_missing_review_leaves_it_open_even_for_an_administrator() {
    for queue in [None, Some(Queue::Ruleset)] {
        let (sandbox, github) = green_under(Rules {
            needs_review: true,
            are_bypassed: true,
            queue,
            ..Rules::default()
        });
        let mut driver = Driver::merging(&sandbox, &github);
        driver.works();
        driver.finishes(match queue {
            None => "CI passed; not merged: its base requires a review",
            Some(_) => "CI passed; not merged: A review is required",
        });
        assert!(!github.state().pulls[0].closed);
    }
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_linear_history_gets_a_squash() {
    let (sandbox, github) = green_under(Rules {
        linear_history: true,
        ..Rules::default()
    });
    let mut driver = Driver::merging(&sandbox, &github);
    driver.works();
    driver.finishes("#1, merged");
    assert_eq!(github.answers(MERGE), [405, 200]);
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_race_with_another_merge_is_tried_again_and_a_refusal_is_not() {
    let (sandbox, github) = green_under(Rules::default());
    let refusal = |message| Mishap::Refuse {
        status: 405,
        message,
        headers: Vec::new(),
    };
    github.state().mishaps = vec![
        (MERGE, refusal("Base branch was modified. Try again.")),
        (MERGE, refusal("Pull Request is still a draft")),
    ];
    let mut driver = Driver::merging(&sandbox, &github);
    driver.works();
    driver.finishes("not merged: Pull Request is still a draft");
    assert_eq!(github.answers(MERGE), [405, 405]);
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn a_repository_that_was_transferred_is_written_to_under_its_new_name() {
    let (sandbox, github) = green_under(Rules::default());
    github.state().full_name = "globex/store";
    let mut driver = Driver::merging(&sandbox, &github);
    driver.forgetful = true;
    assert_eq!(driver.preflight(), Ok(()));
    driver.works();
    driver.finishes("#1, merged");
    assert_eq!(github.answers("post /pulls"), [201]);
}

#[test]
#[ignore = "needs ssh and @octokit/openapi"]
fn an_ssh_alias_stands_for_the_host_that_ssh_gives_it() {
    let (sandbox, github) = hosted();
    let hosts = "Host GitHub-work\nHostName ssh.github.com\nHost lab\nHostName gitlab.com\n";
    let hosts = sandbox.write(sandbox.home.join("ssh-config"), hosts);
    let ssh = format!("ssh -F '{}'", hosts.display());
    sandbox.git(&["config", "core.sshCommand", &ssh]);
    let rule = format!(
        "url.{}.insteadOf",
        sandbox.root.join("remote.git").display()
    );
    let use_remote = |url| {
        sandbox.git(&["config", &rule, url]);
        sandbox.git(&["remote", "set-url", "origin", url]);
    };
    let mut driver = Driver::new(&sandbox, github.config());
    use_remote("git@lab:acme/shop.git");
    assert_says(&driver.preflight().unwrap_err(), "allows only github.com");
    for url in ["ssh://git@GitHub-work/acme/shop", "GitHub-work:acme/shop"] {
        use_remote(url);
        assert_eq!(driver.preflight(), Ok(()));
    }
    driver.works();
    driver.finishes("#1");
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn work_that_is_not_verified_stays_open_and_work_that_broke_nothing_is_merged() {
    for (earned, ending) in [
        (Verdict::Unverified, "not merged: the work is not verified"),
        (Verdict::NothingBroke, "#1, merged"),
    ] {
        let (sandbox, github) = green_under(Rules::default());
        let mut driver = Driver::merging(&sandbox, &github);
        driver.earned = earned;
        driver.works();
        driver.finishes(ending);
    }
}
