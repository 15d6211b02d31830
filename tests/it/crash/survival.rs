//! What may befall the supervisor itself.
#![cfg(target_os = "linux")]

use std::fs;

use claude_watchdog::platform::process;
use serde_json::{Value, json};

use crate::support::{Job, Sandbox, kill, reply, shell, wait_for, wait_until};

fn begin(sandbox: &Sandbox) -> Job {
    let run = sandbox.spawn(&["run", "Do it", "--headless", "--name", "shop"]);
    sandbox.wait_for_event("InstructionReceived");
    run
}

fn notices(sandbox: &Sandbox) -> String {
    sandbox.read(sandbox.watchdog_home.join("notifications.log"))
}

#[test]
fn a_sessions_sigterm_stops_neither_the_supervisor_nor_its_restarter() {
    // The first sender lives on, and the second is gone at once, as `pkill` is.
    for killing in ["kill $(cat pids)", "/bin/kill $(cat pids)"] {
        let turn = shell(&format!("{killing}; until test -e go; do sleep 0.1; done"));
        let sandbox = Sandbox::with_agent(json!([{"await": "pids"}, turn, reply("Tidied.")]));
        let restarter = sandbox.spawn(&["start"]);
        let supervisor = wait_for("the supervisor answers", || sandbox.supervisor_pid());
        let run = begin(&sandbox);
        sandbox.sh(&format!(
            "echo {supervisor} {} >p; mv p pids",
            restarter.pid()
        ));
        wait_until("both say so", || {
            restarter.so_far().stderr.matches("sent us SIGTERM").count() == 2
        });
        sandbox.write("go", "");
        run.wait().success();
        assert_eq!(sandbox.supervisor_pid(), Some(supervisor));
    }
}

#[test]
fn any_other_stop_says_which_work_is_left_unwatched() {
    let sandbox = Sandbox::with_agent(json!([{"await": "never"}]));
    let supervisor = sandbox.start_supervisor();
    let _run = begin(&sandbox);
    process::terminate(process::identify(supervisor.pid()).unwrap()).unwrap();
    supervisor.wait().success();
    assert!(notices(&sandbox).contains("Nobody watches shop"));
}

#[test]
fn a_supervisor_whose_home_is_deleted_leaves_its_successor_alone() {
    let sandbox = Sandbox::new();
    let first = sandbox.start_supervisor();
    wait_until("the home is gone", || {
        fs::remove_dir_all(&sandbox.watchdog_home).is_ok()
    });
    let second = sandbox.start_supervisor();
    first.wait().success().says("home has been deleted");
    assert_eq!(sandbox.supervisor_pid(), Some(second.pid()));
    assert_eq!(sandbox.events_of("SupervisorStopped"), [Value::Null; 0]);
    sandbox.run(&["replay", "--check"]).success();
}

#[test]
fn an_upgrade_into_a_new_folder_is_what_restarts() {
    let sandbox = Sandbox::new();
    let install = |version: &str| {
        let (root, program) = (
            sandbox.root.display(),
            env!("CARGO_BIN_EXE_claude-watchdog"),
        );
        sandbox.sh(&format!(
            "cd {root}; rm -rf v?; mkdir {version}; cp {program} {version}/wd; ln -sf {version}/wd current"
        ));
    };
    install("v1");
    let _restarter = sandbox.start(sandbox.program(sandbox.root.join("current")).arg("start"));
    let old = wait_for("the supervisor answers", || sandbox.supervisor_pid());
    install("v2");
    kill(old);
    let new = wait_for("another answers", || {
        sandbox.supervisor_pid().filter(|pid| *pid != old)
    });
    assert!(
        fs::read_link(format!("/proc/{new}/exe"))
            .unwrap()
            .ends_with("v2/wd")
    );
}

#[test]
fn a_git_that_hangs_does_not_keep_the_supervisor_from_stopping() {
    let mut sandbox = Sandbox::with_agent(json!([{"await": "hang"}, reply("Done.")]));
    let (real, folder) = (which::which("git").unwrap(), sandbox.root.join("slow"));
    let script = format!(
        "#!/bin/sh\ntest -e hang && {{ echo $$ >../hung; sleep 600; }}\nexec {} \"$@\"\n",
        real.display()
    );
    sandbox.write(folder.join("git"), script);
    sandbox.sh("chmod +x ../../slow/git");
    let path = sandbox.sh("echo $PATH");
    sandbox.set_env("PATH", format!("{}:{}", folder.display(), path.trim()));
    let supervisor = sandbox.start_supervisor();
    let _run = begin(&sandbox);
    sandbox.write("hang", "");
    let git = wait_for("git hangs", || {
        process::identify(sandbox.read("../hung").trim().parse().ok()?)
    });
    sandbox.run(&["stop"]).success();
    supervisor.wait().success();
    wait_until("git has gone", || !process::is_alive(git));
}
