//! Work that a clumsy model destroys can be had back.

use std::time::Duration;

use serde_json::json;

use super::{RESCUE, agent, listed, losses, restore, run_task};
use crate::support::{Reply, Sandbox, reply, shell, wait_for, wait_up_to};

fn leave_uncommitted_work(sandbox: &Sandbox) {
    sandbox.sh(
        "echo 'An evening of thinking.' >README.md; mkdir my; echo Puffins. >'my/good ideas.txt'",
    );
}

#[test]
fn a_person_is_told_of_their_discarded_work_with_the_command_that_brings_it_back() {
    for flags in [&[][..], &["--commit"]] {
        let sandbox = agent(&["git reset -q --hard; git clean -qfd; touch done"]);
        leave_uncommitted_work(&sandbox);
        run_task(&sandbox, flags).says(r#""README.md", "my/good ideas.txt""#);
        let notices = wait_for("the notice is logged", || {
            Some(sandbox.read(sandbox.watchdog_home.join("notifications.log")))
                .filter(|line| line.contains(RESCUE))
        });
        assert_eq!(notices.matches(RESCUE).count(), 1);
        let report = sandbox.run(&["report", "shop", "--format", "text"]).stdout;
        assert!(
            report.find(RESCUE).unwrap() < report.find("Task").unwrap(),
            "{report}"
        );

        sandbox.sh(&format!("mkdir sub; cd sub; {RESCUE}"));
        assert_eq!(
            sandbox.sh("cat README.md my/* done"),
            "An evening of thinking.\nPuffins.\n"
        );
        assert!(!sandbox.run(&["report", "shop"]).stdout.contains(RESCUE));
    }
}

#[test]
fn what_a_cancelled_run_has_taken_is_told_however_it_ends() {
    let take = "git clean -qfdx; git branch -qD idea; git stash clear";
    // In a dialog the turn has no end. At rest, a command of the session's may still be at work.
    for (steps, left_running) in [
        (json!([shell(take), {"ask": "rm -r /srv"}]), "true"),
        (json!([reply("BLOCKED: which puffin?")]), take),
    ] {
        let sandbox = Sandbox::with_agent(steps);
        sandbox.sh(
            "echo .env >.gitignore; git add .; git commit -qm Ignore; echo PORT=1 >.env
             git switch -qc idea; git commit -qm Idea --allow-empty; git switch -q main
             echo Mine >README.md; git stash -q",
        );
        run_task(&sandbox, &[]).exits(3);
        sandbox.sh(left_running);
        sandbox.run(&["cancel", "shop"]).success();
        let notices = wait_for("the notice is logged", || {
            Some(sandbox.read(sandbox.watchdog_home.join("notifications.log")))
                .filter(|notices| notices.contains(RESCUE))
        });
        assert!(notices.contains("1 file and 2 items"), "{notices}");
        sandbox.wait_for_event("LeadExited");
        assert_eq!(sandbox.events_of("LossesChanged").len(), 1);
        sandbox.sh(RESCUE);
        let back = sandbox.sh("cat .env; git branch --list idea; git stash list | grep -c .");
        assert_eq!(back, "PORT=1\n  idea\n1\n");
    }
}

#[test]
fn building_on_moving_ignoring_or_committing_a_persons_work_is_no_loss() {
    let sandbox = agent(&[
        "echo More >>README.md; mv my ours; git stash -q; git stash pop -q; git commit -qam All; echo local.cfg >.gitignore",
    ]);
    leave_uncommitted_work(&sandbox);
    sandbox.write("local.cfg", "My settings.");
    run_task(&sandbox, &[]).success();
    assert!(sandbox.events_of("LossesChanged").is_empty());
}

#[test]
fn an_ignored_file_is_lost_though_a_copy_has_another_name() {
    let sandbox = agent(&["mv .env settings.txt"]);
    sandbox.sh("echo .env >.gitignore; git add .; git commit -qm Ignore; echo PORT=1 >.env");
    run_task(&sandbox, &[]).success().says("\".env\"");
    sandbox.sh(RESCUE);
    assert_eq!(sandbox.read(".env"), "PORT=1\n");
}

#[test]
fn every_loss_is_counted_and_one_command_brings_all_back_whatever_their_names() {
    let sandbox = agent(&["git clean -qfd"]);
    let odd = ["Icon\r", "-rf", "a\tb\nc", "\u{1b}[2J"].map(String::from);
    let names = Vec::from_iter((0..76).map(|number| format!("note{number}")).chain(odd));
    for name in &names {
        sandbox.write(name, name);
    }
    let told = run_task(&sandbox, &[]).success().says("80 files lost");
    assert!(!told.stdout.contains(['\r', '\u{1b}']));
    sandbox
        .run(&["report", "shop"])
        .says("80 files lost")
        .says(RESCUE);
    sandbox.sh(RESCUE);
    assert!(names.iter().all(|name| sandbox.read(name) == *name));
    assert_eq!(losses(&sandbox)["files"]["count"], 0);
}

#[test]
#[ignore = "takes a minute"]
fn fifty_thousand_files_that_are_lost_at_once_come_back() {
    let sandbox = agent(&["git clean -qfd"]);
    sandbox.sh("mkdir data; cd data; seq 50000 | split -l 1 -a 4");
    let _run = sandbox.spawn(&["run", "Work", "--headless", "--name", "shop"]);
    wait_up_to(Duration::from_mins(5), "the run ends", || {
        sandbox.events_of("RunCompleted").pop()
    });
    assert_eq!(losses(&sandbox)["files"]["count"], 50_000);
    let mut rescue = sandbox.command(&["restore", "shop", "start", "--lost"]);
    assert!(rescue.output().unwrap().status.success());
    assert_eq!(
        sandbox.sh("cd data; ls | xargs cat | cksum"),
        sandbox.sh("seq 50000 | cksum")
    );
}

fn writes_and_cleans() -> Sandbox {
    let mut sandbox = Sandbox::with_claude();
    sandbox.allow_bypass_mode();
    let commands = [
        "echo 'Nearly right.' >parser.py",
        "ls",
        "git clean -qfd",
        "touch done",
    ];
    sandbox.api.script(commands.map(Reply::bash));
    sandbox
}

#[track_caller]
fn assert_work_within_the_turn_is_kept(sandbox: &Sandbox) {
    sandbox.wait_for_status("shop", "Complete");
    let whys: Vec<_> = listed(sandbox)
        .iter()
        .map(|point| point["why"].clone())
        .collect();
    assert_eq!(whys, ["start", "command", "command", "turn"]);
    restore(sandbox, &["2", "parser.py"]).success();
    assert_eq!(sandbox.sh("cat parser.py done"), "Nearly right.\n");
}

#[test]
#[ignore = "needs Claude Code"]
fn work_lost_within_a_headless_turn_is_in_a_checkpoint() {
    let sandbox = writes_and_cleans();
    run_task(&sandbox, &["--", "--dangerously-skip-permissions"]).success();
    sandbox.wait_for_event("LeadExited");
    assert_work_within_the_turn_is_kept(&sandbox);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn work_lost_within_a_terminal_turn_is_in_a_checkpoint() {
    let sandbox = writes_and_cleans();
    sandbox
        .open_shell("work")
        .say("claude-watchdog run Work --name shop -- --dangerously-skip-permissions");
    sandbox.wait_for_status("shop", "Complete");
    wait_for("the session rests", || {
        sandbox
            .sessions()
            .into_iter()
            .find(|session| session["status"] == "idle")
    });
    assert_work_within_the_turn_is_kept(&sandbox);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_hook_before_a_command_does_not_answer_for_it() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script([Reply::bash("rm README.md")]);
    run_task(&sandbox, &["--", "--permission-mode", "manual"])
        .exits(3)
        .says("rm README.md");
    assert_ne!(sandbox.read("README.md"), "");
}

#[test]
#[ignore = "takes three minutes"]
fn a_long_turn_gets_a_checkpoint_by_the_clock() {
    let sandbox = agent(&["touch draft; until test -f ../go; do sleep 1; done"]);
    sandbox.project_config(
        "any",
        serde_json::json!({"automation": {"stallThreshold": "50s"}}),
    );
    let run = sandbox.spawn(&["run", "Work", "--headless", "--name", "shop"]);
    sandbox.wait_for_event("InstructionSent");
    let second = wait_up_to(Duration::from_mins(6), "a second checkpoint", || {
        listed(&sandbox).get(1).cloned()
    });
    assert_eq!(second["why"], "timer");
    sandbox.write("../go", "");
    run.wait().success();
}

#[test]
fn installed_packages_are_named_with_a_loss_and_are_none_by_themselves() {
    let sandbox = agent(&["rm -r .venv", "git clean -qfdx; touch done"]);
    sandbox.sh("printf '.venv\\nnode_modules\\n__pycache__\\n' >.gitignore; git add .; git commit -qm Ignore
        mkdir -p .venv/bin web/node_modules/a __pycache__; touch .venv/pyvenv.cfg; echo mine >notes");
    run_task(&sandbox, &["--verify", "test -f done"]);
    let lost = losses(&sandbox);
    assert_eq!(lost["files"]["first"], json!(["notes"]));
    assert_eq!(
        lost["unkept"]["first"],
        json!([".venv", "web/node_modules"])
    );
    assert_eq!(sandbox.events_of("LossesChanged").len(), 1);
}
