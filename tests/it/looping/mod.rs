//! `/watchdog:start` and `loop`.

#[cfg(target_os = "linux")]
mod crowd;
mod real;

use serde_json::Value;

use crate::support::Sandbox;

/// The verdict on each iteration so far.
fn verdicts(sandbox: &Sandbox) -> Vec<Value> {
    let events = sandbox.events_of("IterationEnded").into_iter();
    events
        .map(|mut event| event["data"]["verdict"].take())
        .collect()
}

/// The stand-in parent, which is in no registry, ends the walk short of whatever runs the tests.
#[cfg(unix)]
#[test]
fn outside_a_session_there_is_nothing_to_loop() {
    let sandbox = Sandbox::new();
    sandbox.link("claude", "/bin/sh");
    for words in ["start go", "stop"] {
        let line = format!("claude-watchdog loop {words}; exit $?");
        let mut parent = sandbox.program(sandbox.bin.join("claude"));
        sandbox
            .finish(parent.args(["-c", &line]))
            .exits(2)
            .says("not inside a Claude Code session");
    }
    assert_eq!(sandbox.supervisor_pid(), None);
}

#[cfg(target_os = "linux")]
#[test]
fn a_reused_pid_is_not_the_session_that_had_it() {
    let sandbox = Sandbox::new();
    sandbox.link("claude", "/bin/sh");
    std::fs::create_dir(sandbox.claude_dir.join("sessions")).unwrap();
    let stop_with_start_time = |start_time: &str| {
        let line = format!(
            r#"printf '{{"pid":%s,"sessionId":"s","cwd":"/","procStart":"%s"}}' $$ {start_time} \
               >"$CLAUDE_CONFIG_DIR/sessions/$$.json"; CLAUDE_PID=$$ claude-watchdog loop stop; exit $?"#
        );
        sandbox.finish(
            sandbox
                .program(sandbox.bin.join("claude"))
                .args(["-c", &line]),
        )
    };
    stop_with_start_time("$(cut -d' ' -f22 /proc/$$/stat)")
        .success()
        .says("No loop is running");
    stop_with_start_time("1")
        .exits(2)
        .says("not inside a Claude Code session");
}
