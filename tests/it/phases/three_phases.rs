//! The real Claude Code, real git and a bare remote, from a registered project to pull requests.

use std::collections::BTreeMap;

use serde_json::json;

use super::github::{Checks, GitHub, check_run};
use super::tripwire::Tripwire;
use crate::support::{Reply, Sandbox, merge};

const PHASES: [&str; 3] = ["one", "two", "three"];

/// The model's side. It is a fixed sequence, so a lost or repeated prompt throws it off.
fn replies() -> Vec<Reply> {
    let work = |file: &str| {
        [
            Reply::bash(&format!("trip working; touch {file}")),
            Reply::text("Done."),
        ]
    };
    let commit = |message: &str| {
        let command =
            format!("trip committing; git add . && git commit -m {message}; trip committed; true");
        [Reply::bash(&command), Reply::text("Committed.")]
    };
    let phase = |name| {
        [
            &work(name)[..],
            &[Reply::text("It is all there.")],
            &commit(name),
        ]
        .concat()
    };
    let mend = [work("fix"), commit("fix")].concat();
    [phase("one"), phase("two"), mend, phase("three")].concat()
}

fn host(sandbox: &mut Sandbox) -> GitHub {
    let github = GitHub::start(sandbox);
    github.state().ci = Box::new(|commit| {
        let broken = commit.has("two") && !commit.has("fix");
        Checks {
            runs: vec![check_run(
                "unit",
                Some(if broken { "failure" } else { "success" }),
            )],
            ..Checks::default()
        }
    });
    github
}

/// Returns how often the supervisor was killed at each point.
fn run_three_phases(crashing: bool) -> BTreeMap<String, usize> {
    let mut sandbox = Sandbox::with_claude();
    sandbox.claude_settings(json!({"permissions": {"allow": ["Bash"]}}));
    let github = host(&mut sandbox);
    let tripwire = Tripwire::lay(&mut sandbox, crashing);
    for (route, name) in [
        ("get /pulls", "before-opening"),
        ("post /pulls", "after-opening"),
        ("get /commits/{ref}/status", "reading-ci"),
        ("patch /pulls/{pull_number}", "after-updating"),
    ] {
        let mut trip = sandbox.program(sandbox.bin.join("trip"));
        trip.arg(name);
        github.state().hooks.insert(route, trip);
    }
    let mut config = github.config();
    let phase = |name| json!({"name": name, "entryCommand": format!("Build part {name}."), "verify": format!("test -e {name}")});
    merge(
        &mut config,
        json!({"verify": "trip checking; true", "phases": (PHASES.map(phase))}),
    );
    sandbox.register("shop", config);
    sandbox.api.script(replies());

    let supervisor = sandbox.start_supervisor();
    sandbox
        .open_shell("work")
        .say("claude-watchdog run -- --permission-mode manual");
    let at_rest = || sandbox.status_of("shop")["state"] != "Active";
    let mut kills = BTreeMap::new();
    for point in tripwire.crash_until(&sandbox, supervisor, at_rest) {
        *kills.entry(point).or_default() += 1;
    }
    assert_eq!(sandbox.status_of("shop")["state"], "Complete");
    assert_each_thing_happened_once(&sandbox, &github);
    kills
}

fn assert_each_thing_happened_once(sandbox: &Sandbox, github: &GitHub) {
    let stack = [
        "work/one -> main",
        "work/two -> work/one",
        "work/three -> work/two",
    ];
    assert_eq!(github.stack(), stack);
    assert_eq!(github.answers("post /pulls"), [201; 3]);
    let remote = sandbox.root.join("remote.git");
    let log = ["log", "--all", "--topo-order", "--format=%s%d"];
    assert_eq!(
        sandbox.git(&[&["-C", remote.to_str().unwrap()], &log[..]].concat()),
        "three (work/three)\nfix (work/two)\ntwo\none (work/one)\nStart (HEAD -> main)"
    );
    assert_eq!(
        sandbox.git(&["branch", "--list", "work/*"]).lines().count(),
        3
    );
    assert_eq!(sandbox.git(&["status", "--short"]), "");

    let calls = sandbox.api.calls();
    assert_eq!(calls.len(), replies().len());
    for (prompt, times) in [
        ("Build part one.", 1),
        ("Build part two.", 1),
        ("Build part three.", 1),
        ("Commit your changes now", 4),
        ("> FAILED test_total", 1),
    ] {
        let asked = calls.iter().filter(|call| call.news().contains(prompt));
        assert_eq!(asked.count(), times, "{prompt}");
    }
    for (kind, times) in [
        ("CommitConfirmed", 4),
        ("PullRequestOpened", 3),
        ("FeedbackReturned", 1),
    ] {
        assert_eq!(sandbox.events_of(kind).len(), times, "{kind}");
    }
}

#[test]
#[ignore = "needs Claude Code, tmux and @octokit/openapi"]
fn three_phases_end_as_three_pull_requests_one_after_a_red_round() {
    assert_eq!(run_three_phases(false), BTreeMap::new());
}

#[test]
#[ignore = "needs Claude Code, tmux and @octokit/openapi"]
fn it_ends_the_same_with_the_supervisor_killed_after_each_step() {
    let expected = [
        ("for-each-ref", 3),
        ("before-switch", 3),
        ("after-switch", 3),
        ("working", 4),
        ("checking", 7),
        ("diff-tree", 7),
        ("committing", 4),
        ("committed", 4),
        ("before-push", 4),
        ("after-push", 4),
        ("before-opening", 3),
        ("after-opening", 3),
        ("after-updating", 1),
        ("reading-ci", 4),
    ];
    let expected = expected.map(|(point, times)| (point.to_owned(), times));
    assert_eq!(run_three_phases(true), expected.into());
}
