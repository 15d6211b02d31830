//! Hosts that cannot serve, connections that drop, and checkouts that look alike.

use std::fs;

use super::server;
use crate::support::Sandbox;

#[test]
fn a_host_that_is_an_option_or_a_command_that_stays_here_is_refused() {
    let mut laptop = Sandbox::new();
    let dashed = laptop.run(&["status", "--on=-oProxyCommand=touch${IFS}ran"]);
    dashed.exits(2).says("is no host");
    laptop.on_box("stop").exits(2).says("takes no --on");
    laptop.set_env("WATCHDOG_ON", "-box");
    laptop.run(&["status"]).exits(2).says("is no host");
    laptop.run(&["status", "--on", ""]).success();
    laptop.run(&["config", "schema"]).success();
}

#[test]
#[ignore = "needs sshd, root and WATCHDOG_TEST_SSH_USER"]
fn what_a_host_lacks_is_named_with_its_cure() {
    let server = server(":");
    let laptop = server.laptop();
    // The resolver refuses an empty label by itself, so no query leaves the machine.
    for (host, cause) in [
        ("no..such", "Could not resolve"),
        ("down", "Connection refused"),
        ("locked", "Permission denied"),
    ] {
        let outcome = laptop.run(&["queue", "add", "Work", "--on", host]).exits(1);
        outcome.says(cause).says(&format!("`ssh {host} true`"));
    }
    let checkup = laptop.on_box("doctor");
    let checkup = checkup.says("service install").says("notifications.ntfy");
    checkup.says("ANTHROPIC_API_KEY");

    fs::remove_file(&server.program).unwrap();
    laptop
        .on_box("doctor")
        .exits(1)
        .says("box has no claude-watchdog")
        .says("scp");
    server.write(
        &server.program,
        "#!/bin/sh\ntest $1 = --version && echo claude-watchdog 0.1.0\n",
    );
    server.sh("chmod 755 ~/.local/bin/claude-watchdog");
    laptop
        .on_box("status")
        .exits(1)
        .says("0.1.0")
        .says("another version");
}

#[test]
#[ignore = "needs sshd, root and WATCHDOG_TEST_SSH_USER"]
fn a_command_that_is_repeated_after_any_drop_does_nothing_twice() {
    let server = server(":");
    let laptop = server.laptop();
    laptop.on_box("queue pause").success();
    let drop_connection = |number: usize| laptop.write("../drop", format!("{number}\n"));
    // It opens the mirror, pushes, sends the files, and adds.
    for connection in 1..=4 {
        laptop.git(&["commit", "--allow-empty", "-qm", "More"]);
        drop_connection(connection);
        laptop.on_box("queue add Work").exits(1).says("again");
        let repeated = laptop.on_box("queue add Work").success();
        assert_eq!(repeated.stdout.contains("not added again"), connection == 4);
        assert_eq!(laptop.tasks_on_box().len(), connection);
    }
    laptop
        .on_box("queue drop project-1 project-2 project-3 project-4")
        .success();
    laptop.on_box("queue resume").success();
    laptop.add_on_box("cart").success();
    laptop.on_box("queue wait").success();

    // It opens, pushes, sends, asks for the merge and fetches it. Then it tells the server.
    for connection in 1..=6 {
        laptop.git(&["commit", "--allow-empty", "-qm", "More"]);
        drop_connection(connection);
        let merged = laptop.on_box("queue merge");
        match connection {
            6 => merged.success().says("has not been told"),
            _ => merged.exits(1).says("again"),
        };
    }
    laptop
        .on_box("queue merge")
        .success()
        .says("Nothing has landed");
    assert_eq!(
        laptop.git(&["log", "--format=%s", "--grep=Watchdog-Task"]),
        "cart"
    );
}

#[test]
#[ignore = "needs sshd, root and WATCHDOG_TEST_SSH_USER"]
fn two_checkouts_of_one_name_never_share_work() {
    let server = server(":");
    let (first, second) = (server.laptop(), server.laptop());
    first.add_on_box("cart").success();
    second
        .on_box("queue merge")
        .exits(3)
        .says("no task has been sent");
    // It is also a shallow clone.
    second.sh("git commit --allow-empty -qm More; git rev-parse HEAD >.git/shallow");
    second.add_on_box("till").success();
    first.on_box("queue wait").success();
    second
        .on_box("queue merge cart")
        .exits(3)
        .says("cart was added from another checkout");
    second.on_box("queue merge").success();
    assert_eq!(second.git(&["ls-files"]), "README.md\ntill");

    first.sh("mkdir ~/copy; cp -R ~/project ~/copy");
    let mut merge = first.command(&["queue", "merge", "--on", "box"]);
    let copied = first.finish(merge.current_dir(first.home.join("copy/project")));
    copied.exits(3).says("no task has been sent");
    let mut there = first.program(first.bin.join("ssh"));
    there
        .arg("box")
        .arg(&server.program)
        .args(["queue", "merge", "cart"]);
    first
        .finish(&mut there)
        .exits(2)
        .says("--on box queue merge");
    first.on_box("queue merge").success();
    assert_eq!(first.git(&["ls-files"]), "README.md\ncart");
}
