//! The queue across crashes of the supervisor.

use std::fs;

use claude_watchdog::platform::{Home, keeper};

use super::work;
use crate::support::{Sandbox, kill, wait_until};

const SECRET: &str = "made-up-4f9a7c21e5";

fn add_with_secret(sandbox: &Sandbox) {
    sandbox.queue("pause").success();
    let supervisor = sandbox.start_supervisor();
    let mut add = sandbox.adding(
        "a",
        work("echo ${#SHOP_TOKEN} >a"),
        &["--verify", "test -n \"$SHOP_TOKEN\" && grep 18 a"],
    );
    sandbox.finish(add.env("SHOP_TOKEN", SECRET)).success();
    supervisor.kill();
}

#[test]
fn a_task_starts_with_its_environment_after_a_crash_and_no_file_holds_that() {
    let sandbox = Sandbox::for_queue();
    add_with_secret(&sandbox);
    sandbox.queue("resume").success();
    sandbox.start_supervisor();
    sandbox.queue("wait").success();
    let mut search = sandbox.program("grep");
    sandbox
        .finish(search.args(["-r", SECRET]).arg(&sandbox.home))
        .exits(1);
}

/// Ends the keepers, as a restart of the machine would. The supervisor is dead already.
fn reboot(sandbox: &Sandbox) {
    let home = Home::at(&sandbox.watchdog_home);
    for note in fs::read_dir(home.join("environments")).unwrap().flatten() {
        let holder = || keeper::holder(&home, note.file_name().to_str().unwrap());
        kill(holder().unwrap().pid);
        wait_until("the keeper has gone", || holder().is_none());
    }
}

/// A task that waits to start, with a variable that the sandbox lacks, on a machine that has restarted.
fn rebooted() -> Sandbox {
    let sandbox = Sandbox::with_agent(work("touch a").into_iter().collect());
    sandbox.queue("pause").success();
    let supervisor = sandbox.start_supervisor();
    let mut add = sandbox.command(&["queue", "add", "Work", "--name", "a"]);
    sandbox.finish(add.env("SSH_TTY", "/dev/pts/9")).success();
    supervisor.kill();
    sandbox.queue("resume").success();
    reboot(&sandbox);
    sandbox
}

#[test]
fn after_a_reboot_the_queue_goes_on_with_the_same_account() {
    let sandbox = rebooted();
    sandbox.run(&["start", "--background"]).success();
    sandbox.queue("wait").success();
    assert_eq!(sandbox.landed_files(), "README.md a");
    assert!(sandbox.events_of("EnvironmentLost").is_empty());
}

#[test]
fn after_a_reboot_another_account_calls_the_person() {
    for (name, value, change) in [
        (
            "ANTHROPIC_API_KEY",
            Some(SECRET),
            "ANTHROPIC_API_KEY differs",
        ),
        ("ANTHROPIC_API_KEY", None, "ANTHROPIC_API_KEY is not set"),
        (
            "CLAUDE_CODE_USE_BEDROCK",
            Some("1"),
            "CLAUDE_CODE_USE_BEDROCK is set",
        ),
        (
            "CLAUDE_CONFIG_DIR",
            Some("/tmp/other"),
            "CLAUDE_CONFIG_DIR differs",
        ),
    ] {
        let mut sandbox = rebooted();
        match value {
            Some(value) => sandbox.set_env(name, value),
            None => sandbox.remove_env(name),
        };
        sandbox.run(&["start", "--background"]).success();
        sandbox.queue("wait").exits(3).says("environment is lost");
        let notice = sandbox.events_of("Notified")[0].to_string();
        assert!(
            notice.contains("NeedsPerson") && notice.contains(change),
            "{notice}"
        );
        assert!(
            !notice.contains("ANTHROPIC_BASE_URL") && !notice.contains(SECRET),
            "{notice}"
        );
        assert!(sandbox.agent_heard().is_empty());
        if value == Some(SECRET) {
            sandbox
                .queue("resume")
                .success()
                .says("account")
                .says(change);
            sandbox.queue("wait").success();
            let notes = || fs::read_dir(sandbox.watchdog_home.join("environments")).unwrap();
            wait_until("the keeper is no longer needed", || notes().count() == 0);
        }
    }
}

#[test]
fn a_keeper_that_cannot_read_the_log_is_dismissed_by_the_supervisor() {
    let sandbox = Sandbox::new();
    let home = Home::at(&sandbox.watchdog_home);
    home.create().unwrap();
    let note = sandbox.write(keeper::note(&home, "0123456789abcdef"), "");
    let file = std::fs::File::open(&note).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    let _supervisor = sandbox.start_supervisor();
    wait_until("the note is removed", || !note.exists());
}
