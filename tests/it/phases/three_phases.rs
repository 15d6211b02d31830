//! The real Claude Code, real git and a bare remote, from a registered project to pull requests.

use std::collections::BTreeMap;

use serde_json::json;

use super::github::{GitHub, READING, Workflow};
use super::tripwire::Tripwire;
use crate::support::{Reply, Sandbox, merge};

const RUN: &str = "claude-watchdog run -- --permission-mode manual";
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
        let conclusion = if broken { "failure" } else { "success" };
        [Workflow::new("ci.yml", Some(conclusion))].into()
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
        (READING, "reading-ci"),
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
        json!({"verify": "trip checking; true", "phases": (PHASES.map(phase)), "github": {"ciTimeout": "1s"}}),
    );
    sandbox.register("shop", config);
    sandbox.api.script(replies());

    let supervisor = sandbox.start_supervisor();
    sandbox.open_shell("work").say(RUN);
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
        ("You are on the branch work/one.", 1),
        ("You are on the branch work/two.", 1),
        ("You are on the branch work/three.", 1),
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
        ("checking", 4),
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
    let kills = run_three_phases(true);
    for (point, at_least) in expected {
        assert!(kills.get(point) >= Some(&at_least), "{point}: {kills:?}");
    }
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_fresh_context_in_a_terminal_forgets_all_but_the_account() {
    let sandbox = Sandbox::with_claude();
    let phases = json!([
        {"name": "one", "entryCommand": "Build part one."},
        {"name": "two", "entryCommand": "Build part two.", "freshContext": true},
    ]);
    sandbox.register("shop", json!({"phases": phases}));
    sandbox
        .api
        .script([Reply::text("The cart is built.").sticky()]);
    sandbox.open_shell("work").say(RUN);
    sandbox.wait_for_status("shop", "Complete");

    let calls = sandbox.api.calls();
    let fresh = calls
        .iter()
        .find(|call| call.mentions("Build part two."))
        .unwrap();
    assert_ne!(fresh.session_id, calls[0].session_id);
    assert!(fresh.mentions(r#"ended with: "The cart is built.""#));
    assert!(!fresh.mentions("Build part one."));
}
