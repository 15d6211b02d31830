//! A notification on a real session bus, shown by a real daemon.

use claude_watchdog::model::Event;
use claude_watchdog::model::project::notice::{Notice, NoticeKind};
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
        .set_env("WATCHDOG_NO_DESKTOP", "")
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
    wait_until("dunst answers", || count_shown(sandbox) == "0");
}

fn count_shown(sandbox: &Sandbox) -> String {
    let count = sandbox.finish(sandbox.program("dunstctl").args(["count", "displayed"]));
    count.stdout.trim().into()
}

/// Whether the process has a connection to the sandbox's bus.
fn is_on_the_bus(sandbox: &Sandbox, pid: u32) -> bool {
    let ask = |call: &str| {
        sandbox.sh(&format!(
            "dbus-send --session --print-reply=literal --dest=org.freedesktop.DBus \
             / org.freedesktop.DBus.{call} || true"
        ))
    };
    let names = ask("ListNames");
    let mut connections = names
        .split_whitespace()
        .filter(|name| name.starts_with(':'));
    connections.any(|name| {
        let owner = ask(&format!("GetConnectionUnixProcessID string:{name}"));
        owner.split_whitespace().last() == Some(&pid.to_string())
    })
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
    let supervisor = sandbox.start_supervisor();

    wait_until("it is on the screen", || count_shown(&sandbox) == "1");
    wait_until("it counts as delivered", || {
        let outbox = sandbox.read(sandbox.watchdog_home.join("outbox.json"));
        outbox.contains("waiting") && !outbox.contains("desktop")
    });
    // GNOME would close the notice of a sender that has left.
    assert!(is_on_the_bus(&sandbox, supervisor.pid()));
    let dunstctl = |args: &[&str]| sandbox.finish(sandbox.program("dunstctl").args(args));
    dunstctl(&["close"]).success();
    let history = dunstctl(&["history"]).success();
    history
        .says("shop: Bash needs permission")
        .says("cat &lt;b&gt;a&lt;/b&gt; &amp;&amp; ls");
}

#[test]
#[ignore = "needs dbus-daemon, dunst and Xvfb"]
fn doctor_shows_a_notice_unless_the_desktop_is_switched_off() {
    let mut sandbox = Sandbox::new();
    start_desktop(&mut sandbox);
    sandbox.set_env("WATCHDOG_NO_DESKTOP", "1");
    sandbox.run(&["doctor"]).says("WATCHDOG_NO_DESKTOP is set");
    assert_eq!(count_shown(&sandbox), "0");

    sandbox.set_env("WATCHDOG_NO_DESKTOP", "");
    sandbox
        .run(&["doctor"])
        .says("sent; you should have seen it");
    wait_until("it is on the screen", || count_shown(&sandbox) == "1");
}
