//! `events dump` and `replay --until`.

use serde_json::{Value, json};

use super::{files_under, seq, with_history};
use crate::support::{Sandbox, json_lines, wait_until};

fn dump(sandbox: &Sandbox, filters: &[&str]) -> Vec<Value> {
    json_lines(
        &sandbox
            .run(&[&["events", "dump", "--json"], filters].concat())
            .success()
            .stdout,
    )
}

#[test]
fn filters_narrow_the_dump() {
    let sandbox = with_history();
    let all = sandbox.events();
    assert!(all.iter().map(seq).eq(1..=all.len() as u64));
    let those = |keep: &dyn Fn(&Value) -> bool| {
        let kept: Vec<_> = all.iter().filter(|event| keep(event)).cloned().collect();
        assert!(!kept.is_empty() && kept.len() < all.len());
        kept
    };

    assert_eq!(
        dump(&sandbox, &["--project", "blog"]),
        those(&|it| it["project"] == "blog")
    );
    assert_eq!(
        dump(&sandbox, &["--type", "held,Released", "--project", "shop"]),
        those(&|it| it["project"] == "shop" && (it["type"] == "Held" || it["type"] == "Released"))
    );
    let release = &those(&|it| it["type"] == "Released")[0];
    let since = release["at"].as_str().unwrap();
    assert_eq!(
        dump(&sandbox, &["--since", since]),
        those(&|it| seq(it) >= seq(release))
    );
    assert_eq!(dump(&sandbox, &["--since", "1h"]), all);

    sandbox
        .run(&["events", "dump"])
        .success()
        .says("shop  Released");
    sandbox
        .run(&["events", "dump", "--type", "Hold"])
        .exits(2)
        .says("Held");
    sandbox
        .run(&["events", "dump", "--since", "soon"])
        .exits(2)
        .says("2h");
}

#[test]
fn reading_a_home_that_does_not_exist_prints_nothing_and_makes_nothing() {
    let mut sandbox = Sandbox::new();
    let home = sandbox.root.join("unused");
    sandbox.set_env("WATCHDOG_HOME", &home);
    assert_eq!(sandbox.events(), [] as [Value; 0]);
    sandbox.run(&["replay", "--check"]).success();
    assert!(!home.exists());
}

#[test]
fn follow_prints_each_event_once_across_a_crash() {
    let sandbox = with_history();
    let follower = sandbox.spawn(&["events", "dump", "--json", "--follow"]);
    let supervisor = sandbox.start_supervisor();
    sandbox.run(&["pause", "shop"]).success();
    supervisor.kill();
    sandbox.run(&["resume", "blog"]).success();
    let events = sandbox.events();
    wait_until("it has printed the log", || {
        json_lines(&follower.so_far().stdout) == events
    });
}

#[test]
fn until_shows_the_past_and_changes_nothing() {
    let sandbox = with_history();
    let files = files_under(&sandbox.home);
    let states_after = |seq: u64| {
        let replayed = sandbox
            .run(&["replay", "--until", &seq.to_string(), "--json"])
            .success()
            .json();
        let projects = replayed["projects"].as_array().unwrap().iter();
        projects
            .map(|it| (it["name"].as_str().unwrap(), it["state"].clone()))
            .collect::<Value>()
    };
    let release = seq(&sandbox.wait_for_event("Released"));
    assert_eq!(states_after(0), json!({}));
    assert_eq!(
        states_after(release - 1),
        json!({"shop": "Paused", "blog": "Paused"})
    );
    assert_eq!(
        states_after(release),
        json!({"shop": "Active", "blog": "Paused"})
    );
    sandbox
        .run(&["replay", "--until", "9999"])
        .exits(2)
        .says("the log ends at event");
    assert!(files_under(&sandbox.home) == files);
}
