//! A night in one file, checked before bed.

use serde_json::{Value, json};

use super::work;
use crate::support::{Outcome, Sandbox, reply};

const NIGHT: &str = "# Tonight\n\n## Till\n\nTake cards.\n<!-- verify: test -f till -->\n<!-- after: cart -->\n\n\
    ## Cart\n\nGive it wheels.\n<!-- verify: test -f cart -->\n";

impl Sandbox {
    /// A paused queue whose agent needs no permission.
    fn for_evening(mut self) -> Self {
        self.global_config(json!({"agent": {"args": ["--permission-mode auto"]}}));
        self.queue("pause").success();
        self.set_env("TZ", "UTC");
        self
    }

    fn add_file(&self, text: impl AsRef<[u8]>, flags: &str) -> Outcome {
        self.write("tonight.md", text);
        self.queue(format!("add --file tonight.md {flags}").trim())
    }

    fn limits(&self) -> Value {
        self.queue("list --json").success().json()
    }

    fn has_no_task(&self) -> bool {
        self.limits()["tasks"] == json!([])
    }
}

#[test]
fn a_file_becomes_a_night_with_the_flags_of_the_config() {
    let turn = |name| {
        [
            &work(&format!("touch {name}"))[..],
            &[reply("It is all there.")],
        ]
        .concat()
    };
    let sandbox = Sandbox::with_agent([turn("cart"), turn("till")].concat().into()).for_evening();
    let saved = format!("\u{feff}{}", NIGHT.replace('\n', "\r\n"));
    let added = sandbox
        .add_file(
            Vec::from_iter(saved.encode_utf16().flat_map(u16::to_le_bytes)),
            "",
        )
        .success();
    assert_eq!(added.stderr, "");
    sandbox.queue("resume").success();
    sandbox.queue("wait").success();

    assert_eq!(sandbox.landed_files(), "README.md cart till");
    assert_eq!(sandbox.task("till")["after"], json!(["cart"]));
    assert!(sandbox.agent_heard()[0].contains("Cart\n\nGive it wheels.\n"));
    assert!(
        sandbox.events_of("LeadChanged")[0]
            .to_string()
            .contains(r#"["--permission-mode","auto"]"#)
    );
    sandbox
        .add_file(NIGHT, "")
        .exits(2)
        .says("tonight.md:9: cart has landed already");
}

#[test]
fn a_file_with_a_fault_adds_nothing() {
    let sandbox = Sandbox::for_queue().for_evening();
    let secret = format!(
        "## Lamp\n<!-- verify: T=ghp_{} make -->\n",
        "Zq7Lm2Xv9".repeat(4)
    );
    for (more, cause) in [
        ("## CART\n", "tonight.md:13"),
        ("## Lamp\n<!-- after: shelf -->\n", "tonight.md:14"),
        ("<!-- after: till -->\n", "circular"),
        (&secret, "tonight.md:13"),
    ] {
        sandbox
            .add_file(format!("{NIGHT}{more}"), "")
            .exits(2)
            .says(cause);
        assert!(sandbox.has_no_task());
    }
    sandbox.add_plain("till", &[]);
    sandbox
        .add_file(NIGHT, "")
        .exits(2)
        .says("tonight.md:3: till has been added already");
    assert_eq!(sandbox.task("cart"), Value::Null);
}

#[test]
fn flags_go_before_the_projects_and_those_before_the_global_ones() {
    let sandbox = Sandbox::for_queue().for_evening();
    sandbox.project_config("shop", json!({"agent": {"args": ["--model", "haiku"]}}));
    sandbox.add_plain("a", &[]);
    sandbox.add_plain("b", &["--", "--model", "opus"]);
    let leads = sandbox.events_of("LeadChanged");
    assert!(leads[0].to_string().contains(r#"["--model","haiku"]"#));
    assert!(leads[1].to_string().contains(r#"["--model","opus"]"#));
}

#[test]
fn the_configs_limits_apply_unless_the_person_has_set_their_own() {
    let sandbox = Sandbox::for_queue().for_evening();
    sandbox.global_config(
        json!({"queue": {"budget": "$20", "until": "6am", "parallel": 2, "reserve": 10}}),
    );
    sandbox.queue("set --parallel 3").success();
    sandbox.add_plain("a", &[]);
    let limits = sandbox.limits();
    assert_eq!(
        [&limits["budget"], &limits["parallel"], &limits["reserve"]],
        [20.0.into(), json!(3), json!(10)].each_ref()
    );
    assert!(limits["until"].as_str().unwrap().contains("T06:00:00"));

    sandbox.queue("set --budget 5").success();
    sandbox.add_plain("b", &[]);
    assert_eq!(sandbox.limits()["budget"], 5.0);
}

#[test]
fn a_limit_that_has_passed_is_told_plainly() {
    let sandbox = Sandbox::for_queue().for_evening();
    sandbox.queue("set --until 2020-01-01T06:00:00Z").success();
    for name in ["paused", "resumed"] {
        let added = sandbox.add_plain(name, &[]);
        assert!(
            added.stderr.contains("warning: a limit has passed"),
            "{added}"
        );
        sandbox.queue("check").exits(3).says("queue set --until");
        sandbox.queue("resume").success();
    }
}

#[test]
fn each_distinct_set_up_and_check_is_rehearsed_once() {
    let sandbox = Sandbox::for_queue().for_evening();
    sandbox.project_config(
        "shop",
        json!({"worktree": {"setup": "echo set-up >>~/ran"}}),
    );
    let night = "- a\n- b\n- c <!-- verify: echo own >>~/ran; false -->\n";
    sandbox.write("tonight.md", night);
    sandbox
        .run(&[
            "queue",
            "add",
            "--file",
            "tonight.md",
            "--verify",
            "echo shared >>~/ran",
        ])
        .success();
    let checked = sandbox
        .queue("check")
        .success()
        .says("Setting up: echo set-up");
    checked
        .says("passes already")
        .says("fails now")
        .says("3 tasks can start");
    assert_eq!(sandbox.read("../ran"), "set-up\nshared\nown\n");
    assert!(sandbox.agent_heard().is_empty());
}

#[test]
fn what_would_stop_a_task_in_the_night_is_found_in_the_evening() {
    let sandbox = Sandbox::for_queue().for_evening();
    sandbox.sh("echo 1 >cart.py; git add .; git commit -qm Cart");
    let cases = [
        (
            "typo",
            vec!["--verify", "pytset"],
            "problems",
            "cannot start",
        ),
        (
            "prompts",
            vec!["--", "--permission-mode", "plan"],
            "problems",
            "asks before",
        ),
        (
            "script",
            vec!["--verify", "./test.sh"],
            "warnings",
            "must write it",
        ),
        (
            "blind",
            vec!["--verify", "true"],
            "warnings",
            "does not reach the code",
        ),
        (
            "green",
            vec!["--verify", "grep 1 cart.p?"],
            "notes",
            "passes already",
        ),
        ("unchecked", vec![], "warnings", "no check"),
    ];
    for (name, flags, ..) in &cases {
        sandbox.add(name, [], flags);
    }
    let found = sandbox.queue("check --json").exits(3).json();
    for (task, (name, _, kind, words)) in found["tasks"].as_array().unwrap().iter().zip(cases) {
        assert!(
            task["name"] == name && task[kind].to_string().contains(words),
            "{task}"
        );
        assert_eq!(task["problems"] == json!([]), kind != "problems", "{task}");
    }
    assert_eq!(sandbox.read("cart.py"), "1\n");
}

#[test]
fn a_file_whose_tasks_cannot_start_is_not_added() {
    let sandbox = Sandbox::for_queue().for_evening();
    sandbox.project_config(
        "shop",
        json!({"worktree": {"setup": "echo no such package: wombat; false"}}),
    );
    let refused = sandbox.add_file(NIGHT, "--ask").exits(3);
    refused
        .says("wombat")
        .says("its set-up fails, as above")
        .says("Nothing was added");
    assert!(sandbox.has_no_task());
}

#[test]
fn words_for_a_task_that_waits_join_its_task() {
    let sandbox = Sandbox::for_queue().for_evening();
    sandbox.add_plain("cart", &[]);
    sandbox
        .run(&["send", "cart", "Use larch"])
        .success()
        .says("added to the task");
    sandbox.queue("resume").success();
    sandbox.queue("wait").success();
    assert!(sandbox.heard_by("cart").contains("Do cart\\n\\nUse larch"));
}
