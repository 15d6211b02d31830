//! What is started in a worktree lives as long as that does, and nothing else is ended.

use std::fs;

use claude_watchdog::model::Process;
use claude_watchdog::platform::process;
use serde_json::{Value, json};

use super::work;
use crate::support::{Sandbox, reply, shell, wait_for, wait_until};

/// A step that leaves a server behind, which has no parent of ours and ignores a request to exit.
fn serve(name: &str) -> Value {
    let server = format!("trap '' TERM; echo \\$\\$ >~/{name}.pid; exec sleep 300");
    shell(&format!("nohup sh -c \"{server}\" >/dev/null 2>&1 &"))
}

fn server(sandbox: &Sandbox, name: &str) -> Process {
    wait_for("the server runs", || {
        let pid = sandbox.read(format!("../{name}.pid"));
        process::identify(pid.trim().parse().ok()?)
    })
}

#[test]
fn a_server_outlives_its_session_and_ends_with_the_landing_unlike_the_persons_shell() {
    let sandbox = Sandbox::for_queue();
    let asks = [serve("a"), json!("crash"), reply("BLOCKED: oak?")];
    sandbox.add("a", [&asks[..], &work("touch a")].concat(), &[]);
    sandbox.queue("wait").exits(3);
    let server = server(&sandbox, "a");
    let worktree = sandbox.worktree_of("a");
    let variables = process::environment(server).unwrap();
    assert_eq!(variables["WATCHDOG_WORKTREE"], worktree.to_str().unwrap());
    let persons = sandbox.start(sandbox.program("sleep").arg("300").current_dir(worktree));

    sandbox.run(&["send", "a", "Oak"]).success();
    sandbox.queue("wait").success();
    assert!(!process::is_alive(server) && persons.is_running());
}

#[test]
fn a_cancel_ends_those_of_that_task_or_run_and_no_others() {
    let sandbox = Sandbox::with_agent(json!([serve("run"), reply("BLOCKED: oak?")]));
    sandbox
        .run(&["run", "Work", "--name", "run", "--worktree"])
        .exits(3);
    sandbox.add("task", [serve("task"), reply("BLOCKED: oak?")], &[]);
    sandbox.queue("wait").exits(3);
    let servers = ["run", "task"].map(|name| (name, server(&sandbox, name)));
    for (name, server) in servers {
        assert!(process::is_alive(server), "{name}");
        sandbox.run(&["cancel", name]).success();
        wait_until("its server has ended", || !process::is_alive(server));
    }
}

#[test]
fn those_of_a_deleted_worktree_end_before_its_ports_are_given_again() {
    let sandbox = Sandbox::with_agent(json!([serve("run"), reply("Done.")]));
    sandbox
        .run(&["run", "Work", "--name", "run", "--worktree"])
        .success();
    let server = server(&sandbox, "run");
    fs::remove_dir_all(sandbox.worktree_of("run")).unwrap();
    sandbox.add(
        "a",
        [shell("echo $WATCHDOG_SLOT >~/slot"), reply("BLOCKED: oak?")],
        &[],
    );
    sandbox.queue("wait").exits(3);
    assert_eq!(sandbox.read("../slot"), "1\n");
    assert!(!process::is_alive(server));
}
