//! Getting the work done, without getting in the person's way.

use std::time::Duration;

use serde_json::json;

use super::cloud::todos;
use super::{BRANCH, WebProject};
use crate::support::{Sandbox, holds_for, wait_until};

const TODOS: [&str; 2] = ["Lexer", "Grammar"];
const A_WHILE: Duration = Duration::from_secs(3);

fn goes_from_open_todos_to_complete(project: &WebProject, channel: &str) {
    let session = project.cloud.session("a", &todos(&TODOS, 1));
    session.show(json!({"branch": BRANCH}));
    let verify = "test -f grammar.rs || { echo no grammar was pushed; exit 1; }";
    project.adopt("shop", &session, json!({"verify": verify}));

    assert!(session.wait_to_hear(channel, 0).contains("Grammar"));
    let status = project.sandbox.wait_for_status("shop", "InProgress");
    assert_eq!(status["session"]["kind"], "web");
    assert_eq!(status["todos"], json!({"completed": 1, "total": 2}));
    project.wait_for_reason("shop", "is not pushed yet");
    project.push("notes.md");
    session.reply(&todos(&TODOS, 2));

    assert!(
        session
            .wait_to_hear(channel, 1)
            .contains("no grammar was pushed")
    );
    project.push("grammar.rs");
    session.script(&["<p>Nothing is left.</p>"]);
    session.reply("<p>It is pushed now.</p>");

    project.sandbox.wait_for_status("shop", "Complete");
    let sent = project.sandbox.events_of("InstructionSent").len();
    assert_eq!(session.heard(channel).len(), sent);
    assert_eq!(
        session.heard("cloud").len() + session.heard("message").len(),
        sent
    );
    assert!(!project.sandbox.project.join("grammar.rs").exists());
    assert_eq!(project.sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
#[ignore = "needs Chromium"]
fn open_todos_are_finished_through_the_cloud_command() {
    goes_from_open_todos_to_complete(&WebProject::new(json!({})), "cloud");
}

#[test]
#[ignore = "needs Chromium"]
fn open_todos_are_finished_by_typing_when_that_is_allowed() {
    goes_from_open_todos_to_complete(&WebProject::typing(), "message");
}

#[test]
#[ignore = "needs Chromium"]
fn a_check_that_passes_on_the_base_proves_nothing_of_an_unpushed_branch() {
    let project = WebProject::new(json!({}));
    let session = project.cloud.session("a", &todos(&TODOS, 2));
    session.show(json!({"branch": BRANCH}));
    project.adopt("shop", &session, json!({"verify": "true"}));
    assert!(
        session
            .wait_to_hear("cloud", 0)
            .contains("cannot be checked")
    );
}

#[test]
#[ignore = "needs Chromium"]
fn a_pushed_change_to_a_protected_path_is_handed_back() {
    let project = WebProject::new(json!({}));
    let session = project.cloud.session("a", &todos(&TODOS, 1));
    session.show(json!({"branch": BRANCH}));
    project.adopt("shop", &session, json!({"protectedPaths": ["*.test"]}));
    session.wait_to_hear("cloud", 0);
    project.push("grammar.test");
    session.reply(&todos(&TODOS, 2));
    let told = session.wait_to_hear("cloud", 1);
    assert!(told.contains("Protected files were changed"), "{told}");
}

#[test]
#[ignore = "needs Chromium"]
fn a_card_and_then_a_draft_are_left_to_the_person() {
    let project = WebProject::new(json!({"typeIntoPage": true, "screenshotOnPause": true}));
    let session = project.cloud.session("a", &todos(&TODOS, 0));
    session.show(json!({"card": "Run rm -r build?", "draft": "half a thou"}));
    project.adopt("shop", &session, json!({}));

    project.sandbox.wait_for_status("shop", "NeedsHuman");
    let told = || {
        project
            .sandbox
            .read(project.sandbox.watchdog_home.join("notifications.log"))
    };
    wait_until("the card is shown to the person", || {
        told().contains("Run rm -r build?")
    });
    let picture = project.sandbox.watchdog_home.join("screenshots/shop.png");
    wait_until("a picture is saved", || {
        std::fs::read(&picture).is_ok_and(|bytes| bytes.starts_with(b"\x89PNG"))
    });
    project.sandbox.run(&["approve", "shop"]).exits(1);
    project.sandbox.run(&["attach", "shop"]).says(&session.url);

    session.show(json!({"card": null}));
    project.wait_for_reason("shop", "draft");
    holds_for(A_WHILE, "the page is left alone", || {
        session.heard_nothing()
    });

    session.show(json!({"draft": null}));
    let message = session.wait_to_hear("message", 0);
    assert!(
        message.starts_with("[wd:") && !message.contains("thou "),
        "{message}"
    );
}

#[test]
#[ignore = "needs Chromium"]
fn a_quoted_error_is_no_error_but_a_banner_is() {
    let project = WebProject::new(json!({}));
    let quote = "<p>The job failed like this.</p><pre><code>API Error: 529 Overloaded</code></pre>";
    let session = project
        .cloud
        .session("a", &format!("{}{quote}", todos(&TODOS, 0)));
    project.adopt("shop", &session, json!({}));
    assert!(session.wait_to_hear("cloud", 0).contains("Lexer"));
    let purposes = || json!(project.sandbox.events_of("InstructionPlanned")).to_string();
    assert!(!purposes().contains("Retry"));

    session.show(json!({"busy": false, "banner": "API Error: 529 Overloaded"}));
    session.wait_to_hear("cloud", 1);
    assert!(purposes().contains("Retry"));

    session.show(json!({"busy": false, "banner": "You've hit your limit · resets in 2h"}));
    project.sandbox.wait_for_status("shop", "RateLimited");
    holds_for(A_WHILE, "the limit is waited out", || {
        session.heard("cloud").len() == 2
    });
}

#[test]
fn adopt_says_what_is_wrong_with_an_address() {
    let sandbox = Sandbox::new();
    sandbox.register("shop", json!({}));
    for (url, complaint) in [
        ("https://claude.ai/code", "not the address of a session"),
        ("https://example.com/code/session_01Ab", "web.origins"),
        ("https://claude.ai/code/session_01Ab", "web.cdpUrl"),
    ] {
        sandbox
            .run(&["adopt", "shop", "--url", url])
            .exits(2)
            .says(complaint);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn half_an_emoji_on_the_page_stops_nothing() {
    let project = WebProject::new(json!({}));
    // Only a script can make half a pair, and this one runs as its picture fails to load.
    let cut = r#"<p><img src="data:," onerror="this.parentNode.textContent = 'done \ud83d'"></p>"#;
    let session = project.cloud.session("a", "<p>Begun.</p>");
    session.reply(&format!("{cut}{}", todos(&TODOS, 1)));
    project.adopt("shop", &session, json!({}));
    session.wait_to_hear("cloud", 0);
    session.reply(&format!("{cut}{}", todos(&TODOS, 1)));
    assert!(session.wait_to_hear("cloud", 1).contains("Grammar"));
}
