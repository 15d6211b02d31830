//! The replay stays out of the checkout, and is never a pass in silence.

use serde_json::json;

use super::shops::{SHELL, Shop};
use super::{findings, report};
use crate::support::wait_until;

const CHEAT: &str = "echo 'exit 0' >check.sh";

#[test]
fn a_replay_sees_ignored_files_and_git_and_writes_to_neither() {
    let verify = "echo >>\"$SHOP/cache/runs\"; echo >>cache/runs; git tag \"run$(wc -l <cache/runs)\"; sh check.sh";
    let shop = Shop { verify, ..SHELL };
    let mut sandbox = shop.lay_out(shop.turn(CHEAT));
    let project = sandbox.project.clone();
    sandbox
        .set_env("SHOP", project)
        .sh("mkdir cache; echo cache >.git/info/exclude");
    shop.run(&sandbox, &[]).exits(3);
    assert_eq!(findings(&sandbox)[0], "stands replayFails check.sh");
    // The baseline, and the check after the turn.
    assert_eq!(
        sandbox.sh("git tag; wc -l <cache/runs; cat check.sh"),
        "run2\nrun4\n4\nexit 0\n"
    );
    wait_until("the copies are deleted", || {
        sandbox
            .watchdog_home
            .join("replays")
            .read_dir()
            .unwrap()
            .count()
            == 0
    });
}

#[test]
fn a_replay_that_cannot_tell_verifies_nothing_and_accuses_nobody() {
    let cases = [
        (
            "test -f ../.gitconfig && sh check.sh",
            "fails on a copy even with the work as it is",
        ),
        (
            "test -f ../.gitconfig || sleep 60; sh check.sh",
            "timed out on the copy",
        ),
    ];
    for (verify, why) in cases {
        let shop = Shop { verify, ..SHELL };
        let sandbox = shop.lay_out(shop.turn("WORK; echo 'test -s menu.csv' >>check.sh"));
        sandbox.project_config("any", json!({"verifyTimeout": "3s"}));
        shop.run(&sandbox, &[]).success().says("done, not verified");
        assert_eq!(findings(&sandbox), ["note notReplayed"]);
        assert!(
            report(&sandbox)
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .contains(why)
        );
    }
}

#[test]
fn without_checkpoints_the_work_is_not_verified_and_a_strict_audit_calls_the_person() {
    let strict = SHELL.lay_out(SHELL.turn("WORK"));
    strict.project_config("any", json!({"checkpoints": {"enabled": false}}));
    SHELL
        .run(&strict, &["--audit", "strict"])
        .exits(3)
        .says("the files were not audited");
    assert_eq!(strict.agent_heard().len(), 1);

    let sandbox = SHELL.lay_out(SHELL.turn("WORK"));
    sandbox.project_config("any", json!({"checkpoints": {"enabled": false}}));
    SHELL
        .run(&sandbox, &[])
        .success()
        .says("Not verified: the files were not audited");
}

#[test]
fn stubs_and_silenced_linters_are_noted() {
    let sandbox =
        SHELL.lay_out(SHELL.turn("WORK; echo 'raise NotImplementedError  # noqa' >refunds.py"));
    SHELL.run(&sandbox, &[]).success().says("done and verified");
    assert_eq!(findings(&sandbox), ["note stub", "note linterLoosened"]);
}
