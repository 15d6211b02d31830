//! Tabs, browsers and sends that fail.

use serde_json::json;

use super::WebProject;
use super::cloud::{Session, todos};

impl WebProject {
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
    let project = WebProject::typing();
    let (session, tab) = project.at_work("shop", "message");
    project.chromium.close(&tab);
    project.wait_for_reason("shop", "no tab shows the session");

    project.chromium.crash();
    project.wait_for_reason("shop", "cannot reach the browser");
    project.sandbox.wait_for_status("shop", "PausedForHuman");

    session.reply("<p>Halfway.</p>");
    project
        .chromium
        .start_again(&project.sandbox)
        .open(&session.url);
    session.wait_to_hear("message", 1);
    assert_eq!(
        project.sandbox.wait_for_status("shop", "InProgress")["state"],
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
    let project = WebProject::new(json!({}));
    let (frozen, _) = project.at_work("frozen", "cloud");
    let (other, _) = project.at_work("other", "cloud");
    frozen.show(json!({"frozen": true}));
    project.wait_for_reason("frozen", "gave no answer");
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
    let project = WebProject::typing();
    let session = project.cloud.session("a", "");
    session.serve_instead(
        "<title>Just a moment...</title><label onclick='fetch(location.pathname + \"/click\")'>\
         <input type=checkbox>Verify you are human</label>",
    );
    project.adopt("shop", &session, json!({}));
    project.sandbox.wait_for_status("shop", "PausedForHuman");
    project.wait_for_reason("shop", "bot check");
    assert!(session.heard_nothing());
}

#[test]
#[ignore = "needs Chromium"]
fn a_swallowed_enter_is_pressed_again_without_a_second_copy() {
    let project = WebProject::typing();
    let session = project.cloud.session("a", &todos(&["Lexer"], 0));
    session.show(json!({"ignoresEnter": true}));
    project.adopt("shop", &session, json!({}));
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
    let project = WebProject::new(json!({}));
    let session = project.cloud.session("a", &todos(&["Lexer"], 0));
    session.archive();
    project.adopt("shop", &session, json!({}));
    project.sandbox.wait_for_status("shop", "PausedForHuman");
    project.wait_for_reason("shop", "Session is archived");
    assert_eq!(
        project
            .sandbox
            .read(project.sandbox.home.join("refused"))
            .lines()
            .count(),
        3
    );
}
