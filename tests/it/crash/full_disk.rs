//! A disk that takes no more. A limit on file size stands in for it, since that needs no root.
#![cfg(target_os = "linux")]

use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::json;

use super::MIRROR;
use crate::support::http::{Response, Server};
use crate::support::{Job, Sandbox, wait_until};

fn limit_files(supervisor: &Job, bytes: Option<u64>) {
    let pid = Pid::from_raw(supervisor.pid().try_into().unwrap());
    prlimit(
        pid,
        Resource::Fsize,
        Rlimit {
            current: bytes,
            maximum: None,
        },
    )
    .unwrap();
}

#[test]
fn nothing_is_done_that_cannot_be_recorded_and_work_goes_on_once_there_is_room() {
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(json!([
        {"todos": ["one", "two"]}, {"tick": 1}, {"await": "go"}, {"reply": "One is done."},
        {"tick": 2}, {"reply": "Both are done."},
    ]));
    let chat = Server::start(|_| Response::new(200, "ok"));
    sandbox.global_config(json!({"notifications": {"slack": {"url": chat.url()}}}));
    // With the signal ignored, a write past the limit fails as one to a full disk does.
    let script = "trap '' XFSZ; exec claude-watchdog start --no-restart";
    let supervisor = sandbox.start(sandbox.program("sh").args(["-c", script]));
    wait_until("the supervisor answers", || {
        sandbox.supervisor_pid().is_some()
    });
    let run = sandbox.spawn(&["run", "Do it.", "--name", "shop", "--headless"]);
    sandbox.wait_for_event("InstructionReceived");

    // Room for a part of one more event, which must be taken back.
    let mirror = sandbox.watchdog_home.join(MIRROR);
    limit_files(&supervisor, Some(mirror.metadata().unwrap().len() + 20));
    sandbox.write("go", "");
    wait_until("it says so", || {
        supervisor.so_far().stderr.contains("the disk is full")
    });
    sandbox
        .run(&["pause", "shop"])
        .exits(1)
        .says("the disk is full");
    sandbox
        .run(&["status"])
        .success()
        .says("All work waits: the disk is full");
    wait_until("the person is told", || {
        chat.requests()
            .iter()
            .any(|it| it.json().to_string().contains("the disk is full"))
    });
    assert_eq!(sandbox.agent_heard().len(), 1);

    limit_files(&supervisor, None);
    run.wait().success();
    assert_eq!(sandbox.agent_heard().len(), 2);
    assert_eq!(sandbox.events_of("Held").len(), 0);
    assert!(sandbox.status()["supervisor"]["trouble"].is_null());
    sandbox.run(&["replay", "--check"]).success();
}
