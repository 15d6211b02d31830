use std::fs;
use std::os::unix::net::UnixDatagram;
use std::path::PathBuf;
use std::time::Duration;

use claude_watchdog::platform::process;

use super::supervisor;
use crate::support::Sandbox;

fn unit(sandbox: &Sandbox) -> PathBuf {
    sandbox
        .home
        .join(".config/systemd/user/claude-watchdog.service")
}

#[test]
fn install_can_be_repeated_keeps_no_secret_and_is_undone() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("WATCHDOG_API_KEY", "made-up-key");
    let link = unit(&sandbox).with_file_name("default.target.wants/claude-watchdog.service");

    for _ in 0..2 {
        let outcome = sandbox.run(&["service", "install"]).success();
        outcome
            .says("enabled but not running")
            .says("does not get WATCHDOG_API_KEY");
    }

    let text = sandbox.read(&link);
    assert!(text.contains(&format!(
        "\"WATCHDOG_HOME={}\"",
        sandbox.watchdog_home.display()
    )));
    assert!(text.contains(&format!(
        "\"CLAUDE_CONFIG_DIR={}\"",
        sandbox.claude_dir.display()
    )));
    assert!(!text.contains("_KEY="), "{text}");

    sandbox
        .run(&["service", "uninstall"])
        .success()
        .says("Removed");
    assert!(!unit(&sandbox).exists() && !link.is_symlink());
    sandbox
        .run(&["service", "uninstall"])
        .success()
        .says("not installed");
}

#[test]
fn a_path_that_would_add_a_line_to_the_unit_is_refused() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("CLAUDE_CONFIG_DIR", sandbox.root.join("two\nlines"));
    sandbox
        .run(&["service", "install"])
        .exits(1)
        .says("use a plainer path");
    assert!(!unit(&sandbox).exists());
}

#[test]
fn systemd_hears_that_we_are_alive_and_ready() {
    let mut sandbox = Sandbox::new();
    let address = sandbox.root.join("notify");
    let systemd = UnixDatagram::bind(&address).unwrap();
    systemd
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    sandbox.set_env("NOTIFY_SOCKET", address);
    sandbox.spawn(&["start"]);

    let mut heard = [(); 2].map(|()| {
        let mut message = [0; 64];
        let length = systemd.recv(&mut message).unwrap();
        String::from_utf8_lossy(&message[..length])
            .trim()
            .to_owned()
    });

    heard.sort();
    assert_eq!(heard, ["READY=1", "WATCHDOG=1"]);
    let inherited = process::environment(supervisor(&sandbox, 1)).unwrap();
    assert!(!inherited.contains_key("NOTIFY_SOCKET"));
}

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_accepts_the_unit_whatever_the_paths() {
    let mut sandbox = Sandbox::new();
    let folder = sandbox.root.join("100% of $HOME é");
    fs::create_dir(&folder).unwrap();
    let program = folder.join("claude-watchdog");
    let ours = sandbox.bin.join("claude-watchdog");
    sandbox
        .finish(sandbox.program("cp").arg(ours).arg(&program))
        .success();
    sandbox.set_env("WATCHDOG_HOME", folder.join(r#"a "b" \c"#));
    sandbox
        .finish(sandbox.program(program).args(["service", "install"]))
        .success();

    let mut analyze = sandbox.program("systemd-analyze");
    let verdict = sandbox
        .finish(analyze.args(["--user", "verify"]).arg(unit(&sandbox)))
        .success();

    // It only warns of a line that it does not understand.
    assert!(!verdict.stderr.contains("claude-watchdog"), "{verdict}");
}
