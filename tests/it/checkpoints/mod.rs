//! Checkpoints, `diff` and `restore`, as a person uses them.

mod belongings;
mod bounds;
mod losses;
mod reach;
mod refusals;
mod round_trip;
mod survival;

use claude_watchdog::model::config::Checkpoints;
use claude_watchdog::workspace::checkpoints::{Occasion, Why};
use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, reply, shell, wait_until};

#[track_caller]
fn run_task(sandbox: &Sandbox, flags: &[&str]) -> Outcome {
    sandbox.run(&[&["run", "Work", "--headless", "--name", "shop"], flags].concat())
}

/// An agent that runs each of these in a turn of its own, and then confirms its work.
fn agent(turns: &[&str]) -> Sandbox {
    let steps = turns
        .iter()
        .flat_map(|commands| [shell(commands), reply("Done.")]);
    Sandbox::with_agent(steps.collect())
}

#[track_caller]
fn listed(sandbox: &Sandbox) -> Vec<Value> {
    let list = sandbox
        .run(&["checkpoints", "shop", "--json"])
        .success()
        .json();
    list["checkpoints"].as_array().unwrap().clone()
}

#[track_caller]
fn restore(sandbox: &Sandbox, words: &[&str]) -> Outcome {
    sandbox.run(&[&["restore", "shop"], words].concat())
}

const RESCUE: &str = "claude-watchdog restore shop start --lost";

/// What the person was last told to be lost.
#[track_caller]
fn losses(sandbox: &Sandbox) -> Value {
    sandbox.wait_for_event("LossesChanged");
    sandbox.events_of("LossesChanged").pop().unwrap()["data"]["losses"].take()
}

/// For a test that takes its checkpoints without a supervisor.
fn occasion<'a>(sandbox: &'a Sandbox, settings: &'a Checkpoints) -> Occasion<'a> {
    Occasion {
        folder: &sandbox.project,
        settings,
        run: chrono::Utc::now(),
        phase: 0,
        why: Why::Turn,
    }
}

/// Prints a line of TAP for each of three files, which passes if the file exists.
const THREE_TESTS: &str = r#"echo 1..3; s=0; for f in a b c; do
    if test -f $f; then echo "ok - $f"; else echo "not ok - $f"; s=1; fi; done; exit $s"#;

#[test]
fn checkpoints_leave_no_ref_stash_staged_change_or_object_behind() {
    let sandbox = agent(&["touch draft", "touch done"]);
    let look =
        || sandbox.sh("git for-each-ref; git stash list; git diff --cached; git count-objects -v");
    let before = look();
    run_task(&sandbox, &["--verify", "test -f done"]).success();
    let facts = |point: &Value| json!([point["id"], point["why"], point["check"]["passed"]]);
    assert_eq!(
        listed(&sandbox).iter().map(facts).collect::<Value>(),
        json!([[1, "start", false], [2, "turn", false], [3, "turn", true]])
    );
    assert_eq!(look(), before);
}

#[test]
fn a_diff_is_one_that_git_applies() {
    let sandbox = agent(&[
        "echo More >>README.md; echo new >'a \"b\".txt'; rm old; chmod +x tool; ln -s tool link",
    ]);
    sandbox.sh("echo old >old; echo : >tool; git add .; git commit -qm Files");
    run_task(&sandbox, &[]).success();
    sandbox
        .run(&["diff", "--stat"])
        .success()
        .says("changed  README.md (+1 -0)")
        .says("5 files changed, +3 -1");
    sandbox.write("../work.patch", sandbox.run(&["diff"]).success().stdout);
    sandbox.sh("git apply --reverse ../work.patch");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_restore_needs_no_supervisor_and_can_be_undone() {
    let sandbox = agent(&["echo Changed >README.md; mkdir src; echo new >src/new"]);
    run_task(&sandbox, &[]).success();
    sandbox.run(&["stop"]).success();
    sandbox.write("later", "A person's, since.");
    restore(&sandbox, &["start", "--dry-run"])
        .success()
        .says("remove  src/new");
    assert_eq!(sandbox.read("src/new"), "new\n");
    sandbox
        .run(&["restore", "start"])
        .success()
        .says("To undo: claude-watchdog restore shop 3");
    assert_eq!(
        sandbox.sh("git status --porcelain; ls"),
        "?? later\nREADME.md\nlater\n"
    );
    restore(&sandbox, &["3"]).success();
    assert_eq!(
        sandbox.sh("cat README.md src/new later"),
        "Changed\nnew\nA person's, since."
    );
}

#[test]
fn a_restore_leaves_later_work_alone_unless_it_is_named() {
    let sandbox = agent(&["echo Changed >README.md; touch done"]);
    run_task(&sandbox, &[]).success();
    sandbox.sh("echo Mine >README.md; echo Mine >mine; git add mine; git commit -qm Mine");
    restore(&sandbox, &["start"])
        .success()
        .says("left alone 2 files that you have changed since");
    assert_eq!(sandbox.sh("ls; cat README.md"), "README.md\nmine\nMine\n");
    restore(&sandbox, &["start"])
        .exits(1)
        .says("Nothing to restore");
    restore(&sandbox, &["start", "README.md"]).success();
    assert_eq!(sandbox.sh("cat README.md mine"), "A test project.\nMine\n");
}

/// It means most where file names ignore case, as on macOS.
#[test]
fn a_name_that_changed_only_in_case_comes_back() {
    for (old, new) in [("Button.js", "button.js"), ("Parts", "parts")] {
        let sandbox = agent(&[&format!("git mv {old} between; git mv between {new}")]);
        sandbox
            .sh("mkdir Parts; echo 1 >Parts/a; echo 2 >Button.js; git add .; git commit -qm More");
        let look = || sandbox.sh("ls -R; cat ?utton.js ?arts/a");
        let before = look();
        run_task(&sandbox, &[]).success();
        let after = look();
        for (point, files) in [("start", &before), ("2", &after), ("start", &before)] {
            restore(&sandbox, &[point]).success();
            assert_eq!(look(), *files, "{point}");
        }
    }
}

#[test]
fn the_last_changes_of_a_cancelled_turn_are_the_sessions() {
    let sandbox =
        Sandbox::with_agent(json!([shell("git clean -qf; touch draft"), {"await": "../never"}]));
    sandbox.write("ideas.txt", "Puffins.");
    let _run = sandbox.spawn(&["run", "Work", "--headless", "--name", "shop"]);
    wait_until("the agent has worked", || {
        sandbox.project.join("draft").exists()
    });
    sandbox.run(&["cancel", "shop"]).success();
    wait_until("there is a checkpoint of it", || {
        listed(&sandbox).len() == 2
    });
    wait_until("its session has ended", || {
        sandbox.status_of("shop")["session"]["pid"].is_null()
    });
    restore(&sandbox, &["start"]).success();
    assert_eq!(sandbox.sh("ls"), "README.md\nideas.txt\n");
}

#[test]
fn a_branch_holds_the_checkpoint_and_nothing_else_moves() {
    let sandbox = agent(&[
        "echo Changed >README.md; echo new >new; rm old",
        "git checkout -q .; git clean -qf",
    ]);
    sandbox.sh(
        "echo old >old; echo .env >.gitignore; git add .; git commit -qm Files; echo key >.env",
    );
    sandbox.project_config("any", json!({"checkpoints": {"include": [".env"]}}));
    run_task(&sandbox, &[]).success();
    let look = || sandbox.sh("git status --porcelain --branch; git rev-parse HEAD; ls -A");
    let before = look();
    restore(&sandbox, &["2", "--branch", "rescue"]).success();
    assert_eq!(
        sandbox.git(&["diff", "--name-status", "main", "rescue"]),
        "M\tREADME.md\nA\tnew\nD\told"
    );
    assert_eq!(look(), before);
    restore(&sandbox, &["1", "--branch", "rescue"])
        .exits(1)
        .says("exists already");
}

#[test]
fn a_pause_names_the_best_checkpoint_and_the_session_is_told_of_its_restore() {
    let mut steps = vec![
        shell("touch a b"),
        reply("Closer."),
        shell("rm a b"),
        reply("Hm."),
    ];
    steps.extend([
        reply("Hm."),
        reply("Hm."),
        shell("touch c"),
        reply("There."),
    ]);
    let sandbox = Sandbox::with_agent(json!(steps));
    run_task(&sandbox, &["--verify", THREE_TESTS])
        .exits(3)
        .says("claude-watchdog restore shop 2");
    assert_eq!(
        listed(&sandbox)[1]["check"],
        json!({"passed": false, "failures": 1})
    );
    restore(&sandbox, &["best"]).success();
    sandbox.run(&["resume", "shop"]).success();
    sandbox.wait_for_status("shop", "Complete");
    let told: Vec<_> = sandbox
        .agent_heard()
        .into_iter()
        .filter(|text| text.contains("put files back"))
        .collect();
    assert!(
        matches!(&told[..], [only] if only.contains(r#""a", "b""#)),
        "{told:?}"
    );
}

#[test]
fn doctor_says_when_an_older_install_lacks_the_hook_before_commands() {
    let sandbox = Sandbox::new();
    sandbox.run(&["install"]).success();
    assert!(!sandbox.run(&["doctor"]).stdout.contains("no checkpoint"));
    sandbox.claude_settings(json!({"hooks": {"PreToolUse": null}}));
    sandbox
        .run(&["doctor"])
        .says("no checkpoint before a shell command");
}
