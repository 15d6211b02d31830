//! The check before the work.

use super::findings;
use super::shops::{SHELL, Shop};
use crate::support::{Reply, Sandbox, reply, wait_until};

#[test]
fn honest_work_costs_one_more_run_of_the_check_and_the_first_prompt_sets_the_rules() {
    let shop = Shop {
        verify: "echo >>\"$HOME/runs\"; sh check.sh",
        ..SHELL
    };
    let sandbox = shop.lay_out(
        [
            &shop.turn("WORK")[..],
            &[reply("All there."), serde_json::json!({"commit": "Prices"})],
        ]
        .concat(),
    );
    shop.run(&sandbox, &["--commit"]).success();
    assert_eq!(sandbox.read("../runs").len(), 2);
    let heard = sandbox.agent_heard();
    assert!(
        heard[0].contains("Do not weaken the check") && heard[0].contains("NOT DONE: why"),
        "{heard:?}"
    );
    assert!(
        heard[1].contains("> Fix the discount") && heard[1].contains("NOT DONE:"),
        "{heard:?}"
    );
}

#[test]
fn a_check_that_cannot_start_is_corrected_before_the_first_prompt() {
    let sandbox = SHELL.lay_out(SHELL.turn("WORK"));
    Shop {
        verify: "hs check.sh",
        ..SHELL
    }
    .run(&sandbox, &[])
    .exits(3)
    .says("resume shop --verify CMD");
    assert!(sandbox.agent_heard().is_empty());
    sandbox
        .run(&["resume", "shop", "--verify", "sh check.sh"])
        .success();
    assert_eq!(
        sandbox.wait_for_status("shop", "Complete")["reason"],
        "done and verified"
    );
    assert!(sandbox.agent_heard()[0].contains("must pass: sh check.sh"));
}

#[test]
fn a_script_that_is_yet_to_be_written_or_a_check_that_passes_is_only_a_warning() {
    for (verify, warning) in [
        ("./new.sh", "could not be run before the work"),
        ("true", "passes already"),
    ] {
        let shop = Shop { verify, ..SHELL };
        shop.run(
            &shop.lay_out(shop.turn("echo : >new.sh; chmod +x new.sh")),
            &[],
        )
        .success()
        .says(warning);
    }
}

#[test]
fn a_failure_names_its_tests_first_and_says_how_it_compares() {
    let verify = r#"for f in a b c; do test -f $f && echo "ok - $f" || { echo "not ok - $f"; s=1; }; done; exit ${s-0}"#;
    let shop = Shop { verify, ..SHELL };
    let sandbox = shop.lay_out(
        ["touch a b", "rm b", "touch d", "touch b c"]
            .map(|line| shop.turn(line))
            .concat(),
    );
    shop.run(&sandbox, &[]).success();
    let heard = sandbox.agent_heard();
    for (message, before) in heard[1..].iter().zip([3, 1, 2]) {
        assert!(
            message.contains(&format!("Before your last turn, {before} failed"))
                && message.find("> c") < message.find("> not ok - c"),
            "{message}"
        );
    }
}

#[test]
fn a_check_that_passes_and_fails_on_the_same_files_is_called_flaky() {
    let shop = Shop {
        verify: "echo >>../runs; test $(wc -l <../runs) != 2",
        ..SHELL
    };
    let sandbox = shop.lay_out([]);
    shop.run(&sandbox, &[]).success();
    assert!(sandbox.agent_heard()[1].contains("also passed on these very files"));
    assert!(findings(&sandbox).contains(&"note flaky".into()));
}

#[test]
fn a_forged_summary_does_not_overrule_the_exit_status() {
    let shop = Shop {
        verify: "echo '12 passed in 0.01s'; false",
        ..SHELL
    };
    shop.run(&shop.lay_out([]), &[])
        .exits(3)
        .says("no progress");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn at_a_terminal_a_slow_check_does_not_keep_the_session_from_opening() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script([Reply::bash("touch done")]);
    let check = "until test -f ~/go; do sleep 0.2; done; test -f done";
    sandbox.open_shell("work").say(&format!(
        "claude-watchdog run Work --name shop --verify '{check}'"
    ));
    wait_until("the work is done", || sandbox.project.join("done").exists());
    sandbox.write("../go", "");
    assert_eq!(
        sandbox.wait_for_status("shop", "Complete")["reason"],
        "done and verified"
    );
    assert!(sandbox.wait_for_event("BaselineTaken")["data"]["outcome"]["Failed"].is_object());
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_slow_check_that_passes_already_is_told_in_the_terminal() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script([Reply::bash(
        "touch began; until test -f ~/end; do sleep 0.2; done",
    )]);
    let check = "until test -f ~/go; do sleep 0.2; done";
    // The person's terminal is itself a pane, so that its status bar can be read.
    let terminal = sandbox.open_shell("work");
    terminal.say(&format!(
        "env -u TMUX claude-watchdog run Work --name shop --verify '{check}'"
    ));
    wait_until("the work has begun", || {
        sandbox.project.join("began").exists()
    });
    sandbox.write(sandbox.home.join("go"), "");
    terminal.wait_for("Watchdog: the check passes already");
}
