//! A notification on a real session bus, shown by a real daemon.

use claude_watchdog::model::Event;
use claude_watchdog::model::notice::{Notice, NoticeKind};
use serde_json::json;

use crate::support::{Sandbox, wait_for, wait_until};
use crate::views::night::Night;

/// Gives the sandbox a display, a bus and dunst, all its own.
fn start_desktop(sandbox: &mut Sandbox) {
    let display =
        sandbox.start(
            sandbox
                .program("Xvfb")
                .args(["-displayfd", "1", "-nolisten", "tcp"]),
        );
    let number = wait_for("Xvfb has a display", || {
        display
            .so_far()
            .stdout
            .strip_suffix('\n')
            .map(str::to_owned)
    });
    let socket = sandbox.root.join("bus");
    let address = format!("unix:path={}", socket.display());
    sandbox
        .set_env("DISPLAY", format!(":{number}"))
        .set_env("DBUS_SESSION_BUS_ADDRESS", &address);
    // With no service folders, the bus starts nothing of the machine's.
    let policy = r#"<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>"#;
    let config = sandbox.write(
        sandbox.root.join("bus.conf"),
        format!("<busconfig><listen>{address}</listen>{policy}</busconfig>"),
    );
    sandbox.start(
        sandbox
            .program("dbus-daemon")
            .arg("--config-file")
            .arg(config),
    );
    wait_until("the bus listens", || socket.exists());
    sandbox.start(&mut sandbox.program("dunst"));
}

#[test]
#[ignore = "needs dbus-daemon, dunst and Xvfb"]
fn a_call_for_a_person_is_shown_as_plain_text() {
    let mut sandbox = Sandbox::new();
    start_desktop(&mut sandbox);
    let notice = Notice::new(
        NoticeKind::NeedsPerson,
        "Bash needs permission",
        "cat <b>a</b> && ls",
    );
    Night::new(&sandbox)
        .register("shop", "", json!({}))
        .event(Event::Notified(notice))
        .record();
    sandbox.start_supervisor();

    let dunstctl = |args: &[&str]| sandbox.finish(sandbox.program("dunstctl").args(args));
    wait_until("it is on the screen", || {
        dunstctl(&["count", "displayed"]).stdout.trim() == "1"
    });
    dunstctl(&["close"]).success();
    let history = dunstctl(&["history"]).success();
    history
        .says("shop: Bash needs permission")
        .says("cat &lt;b&gt;a&lt;/b&gt; &amp;&amp; ls");
}
