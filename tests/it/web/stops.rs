//! Tabs, browsers and sends that fail.

use serde_json::json;

use super::Desk;
use super::cloud::{Session, todos};

impl Desk {
    /// A project of that name whose session has had one nudge, and is at work on it.
    fn at_work(&self, name: &str, channel: &str) -> (Session, String) {
        let session = self.cloud.session(name, &todos(&["Lexer"], 0));
        let repository = self.sandbox.home.join(name);
        self.sandbox
            .git(&["clone", "-q", "../origin.git", repository.to_str().unwrap()]);
        let tab = self.adopt(name, &session, json!({"repoPath": repository}));
        session.wait_to_hear(channel, 0);
        self.sandbox.wait_for_status(name, "InProgress");
        (session, tab)
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_closed_tab_and_a_restarted_browser_are_waited_for() {
    let desk = Desk::typing();
    let (session, tab) = desk.at_work("shop", "message");
    desk.chromium.close(&tab);
    desk.wait_for_reason("shop", "no tab shows the session");

    desk.chromium.crash();
    desk.wait_for_reason("shop", "cannot reach the browser");
    desk.sandbox.wait_for_status("shop", "PausedForHuman");

    session.reply("<p>Halfway.</p>");
    desk.chromium.start_again(&desk.sandbox).open(&session.url);
    session.wait_to_hear("message", 1);
    assert_eq!(
        desk.sandbox.wait_for_status("shop", "InProgress")["state"],
        "Active"
    );
    let messages = session.heard("message");
    assert!(
        messages.len() == 2 && messages[0] != messages[1],
        "{messages:?}"
    );
}

#[test]
#[ignore = "needs Chromium"]
fn a_frozen_tab_holds_up_no_other() {
    let desk = Desk::new(json!({}));
    let (frozen, _) = desk.at_work("frozen", "cloud");
    let (other, _) = desk.at_work("other", "cloud");
    frozen.show(json!({"frozen": true}));
    desk.wait_for_reason("frozen", "gave no answer");
    other.reply("<p>Halfway.</p>");
    other.wait_to_hear("cloud", 1);
    assert_eq!(frozen.heard("cloud").len(), 1);

    frozen.reply("<p>Halfway.</p>");
    frozen.show(json!({"frozen": null}));
    frozen.wait_to_hear("cloud", 1);
}

#[test]
#[ignore = "needs Chromium"]
fn a_bot_check_is_left_to_the_person() {
    let desk = Desk::typing();
    let session = desk.cloud.session("a", "");
    session.serve_instead(
        "<title>Just a moment...</title><label onclick='fetch(location.pathname + \"/click\")'>\
         <input type=checkbox>Verify you are human</label>",
    );
    desk.adopt("shop", &session, json!({}));
    desk.sandbox.wait_for_status("shop", "PausedForHuman");
    desk.wait_for_reason("shop", "bot check");
    assert!(session.heard_nothing());
}

#[test]
#[ignore = "needs Chromium"]
fn a_swallowed_enter_is_pressed_again_without_a_second_copy() {
    let desk = Desk::typing();
    let session = desk.cloud.session("a", &todos(&["Lexer"], 0));
    session.show(json!({"ignoresEnter": true}));
    desk.adopt("shop", &session, json!({}));
    session.wait_to_hear("ignored", 0);
    session.show(json!({"ignoresEnter": null}));
    assert_eq!(
        session.wait_to_hear("message", 0).matches("[wd:").count(),
        1
    );
}

#[test]
#[ignore = "needs Chromium"]
fn a_refused_send_is_tried_three_times_and_then_reported() {
    let desk = Desk::new(json!({}));
    let session = desk.cloud.session("a", &todos(&["Lexer"], 0));
    session.archive();
    desk.adopt("shop", &session, json!({}));
    desk.sandbox.wait_for_status("shop", "PausedForHuman");
    desk.wait_for_reason("shop", "Session is archived");
    assert_eq!(
        desk.sandbox
            .read(desk.sandbox.home.join("refused"))
            .lines()
            .count(),
        3
    );
}
