//! The outbox, against doubles of Slack and Discord.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use claude_watchdog::model::project::notice::NoticeKind::{Error, NeedsPerson, PhaseComplete};
use serde_json::json;

use super::{headlines, notice};
use crate::support::http::{Request, Response, Server};
use crate::support::{Sandbox, wait_for, wait_until};
use crate::views::night::Night;

pub fn slack(request: &Request) -> Response {
    match (request.method.as_str(), request.json()["text"].as_str()) {
        ("POST", Some(text)) if !text.is_empty() => Response::new(200, "ok"),
        _ => Response::new(400, "no_text"),
    }
}

fn discord(request: &Request) -> Response {
    let length = request.json()["content"]
        .as_str()
        .map(|text| text.chars().count());
    match length {
        _ if request.json().get("thread_name").is_some() => {
            Response::json(400, &json!({"code": 220_003}))
        }
        Some(1..=2000) => Response::json(200, &json!({"id": "1"})),
        _ => Response::json(400, &json!({"code": 50035})),
    }
}

fn discord_forum(request: &Request) -> Response {
    let name = request.json()["thread_name"].as_str().map(str::to_owned);
    match name.map(|name| name.chars().count()) {
        None => Response::json(400, &json!({"code": 220_001})),
        Some(1..=100) => Response::json(200, &json!({"id": "1"})),
        Some(_) => Response::json(400, &json!({"code": 50035})),
    }
}

pub fn notify_slack(sandbox: &Sandbox, slack: &Server) {
    let hook = json!({"url": format!("{}/hook-secret", slack.url())});
    sandbox.global_config(json!({"notifications": {"desktop": false, "slack": hook}}));
}

#[test]
fn switches_and_the_cap_hold_notices_back_but_never_a_call_for_a_person() {
    let sandbox = Sandbox::new();
    let slack = Server::start(slack);
    notify_slack(&sandbox, &slack);
    sandbox.global_config(json!({"notifications": {"maxPerHour": 1}}));
    let mut night = Night::new(&sandbox);
    night.register(
        "shop",
        "",
        json!({"notifications": {"onPhaseComplete": false}}),
    );
    for (kind, title) in [
        (PhaseComplete, "off"),
        (Error, "first"),
        (Error, "capped"),
        (NeedsPerson, "come"),
    ] {
        night.event(notice(kind, title));
    }
    night.record();
    sandbox.start_supervisor();
    wait_until("the call arrives", || slack.requests().len() >= 2);
    assert_eq!(headlines(&slack), ["shop: first", "shop: come"]);
}

#[test]
fn a_channel_that_is_down_delays_no_other_and_gets_its_notice_after_a_crash() {
    let is_up = Arc::new(AtomicBool::new(false));
    let switch = Arc::clone(&is_up);
    let slack = Server::start(move |request| match switch.load(Ordering::SeqCst) {
        true => slack(request),
        false => Response::new(429, "rate_limited").header("retry-after", 2),
    });
    let sandbox = Sandbox::new();
    let discord = Server::start(discord);
    notify_slack(&sandbox, &slack);
    sandbox.global_config(json!({"notifications": {"discord": {"url": discord.url()}}}));
    Night::new(&sandbox)
        .register("shop", "", json!({}))
        .event(notice(Error, "one"))
        .event(notice(Error, "two"))
        .record();

    let supervisor = sandbox.start_supervisor();
    wait_until("Discord has both, and Slack was tried again", || {
        let outbox = sandbox.read(sandbox.watchdog_home.join("outbox.json"));
        discord.requests().len() == 2 && !outbox.contains("Discord") && slack.requests().len() >= 2
    });
    supervisor.kill();
    let refused = slack.requests();
    assert!(refused[1].at - refused[0].at >= Duration::from_secs(2));
    let console = supervisor.so_far().says("will be tried again").to_string();
    assert!(!console.contains("hook-secret"));

    is_up.store(true, Ordering::SeqCst);
    sandbox.start_supervisor();
    wait_until("Slack has both", || {
        headlines(&slack).ends_with(&["shop: one".into(), "shop: two".into()])
    });
    assert_eq!(discord.requests().len(), 2);
    assert_eq!(discord.requests()[0].query, "wait=true");
}

#[test]
fn a_run_sends_one_message_for_its_question_and_one_for_its_end() {
    let mut sandbox = Sandbox::new();
    let slack = Server::start(slack);
    notify_slack(&sandbox, &slack);
    sandbox.script_agent(json!([{"ask": "echo <!channel>"}, {"reply": "Done."}]));
    sandbox
        .run(&["run", "Greet", "--name", "shop", "--headless"])
        .exits(3)
        .says("Slack");
    wait_until("the question arrives", || !slack.requests().is_empty());
    let text = slack.requests()[0].json()["text"].to_string();
    assert!(
        text.contains("echo &lt;!channel&gt;") && text.contains("claude-watchdog approve shop"),
        "{text}"
    );

    sandbox.run(&["approve", "shop"]).success();
    wait_until("the end is announced", || {
        headlines(&slack).last().unwrap().contains("done")
    });
    assert_eq!(slack.requests().len(), 2);
    wait_until("both are logged", || {
        let log = sandbox.read(sandbox.watchdog_home.join("notifications.log"));
        log.contains("echo <!channel>") && log.contains("ProjectComplete")
    });
}

#[test]
fn a_redirect_that_would_drop_the_message_is_no_delivery() {
    let moved = Server::start(|request| match request.method.as_str() {
        "POST" => Response::new(301, "").header("location", "/home"),
        _ => Response::new(200, "Welcome"),
    });
    let sandbox = Sandbox::new();
    notify_slack(&sandbox, &moved);
    Night::new(&sandbox)
        .register("shop", "", json!({}))
        .event(notice(Error, "one"))
        .record();
    let supervisor = sandbox.start_supervisor();
    wait_until("the failure is told", || {
        supervisor.so_far().stderr.contains("redirects")
    });
    assert_eq!(moved.requests().len(), 1);
}

#[test]
fn a_discord_forum_gets_a_thread_for_each_notice() {
    let sandbox = Sandbox::new();
    let forum = Server::start(discord_forum);
    let channels = json!({"desktop": false, "discord": {"url": forum.url()}});
    sandbox.global_config(json!({"notifications": channels}));
    Night::new(&sandbox)
        .register("shop", "", json!({}))
        .event(notice(Error, "one"))
        .record();
    sandbox.start_supervisor();
    wait_until("a thread is opened", || {
        let mut posts = forum.requests().into_iter().map(|request| request.json());
        posts.any(|post| post["thread_name"] == "shop: one" && post.to_string().contains("Details"))
    });
}

#[test]
fn a_question_of_which_a_part_was_refused_cannot_be_approved() {
    let filter = Server::start(|request| match request.json()["message"].as_str() {
        Some(text) if !text.contains("DROP TABLE") => Response::new(200, "{}"),
        _ => Response::new(403, "Blocked by the firewall"),
    });
    let mut sandbox = Sandbox::new();
    let ntfy = json!({"server": filter.url(), "topic": "night", "replies": true});
    sandbox.global_config(json!({"notifications": {"desktop": false, "ntfy": ntfy}}));
    let command = format!("psql -c 'DROP TABLE users' # {}", "and so on ".repeat(450));
    sandbox.script_agent(json!([{"ask": command}]));
    sandbox
        .run(&["run", "Tidy", "--name", "shop", "--headless"])
        .exits(3);
    let last = wait_for("the buttons arrive", || {
        let mut posts = filter.requests().into_iter().map(|request| request.json());
        posts.find(|post| post["actions"][0].is_object())
    });
    assert!(!last["message"].to_string().contains("cut short"));
    let actions = last["actions"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(actions.iter().map(|action| &action["label"])),
        ["Deny"]
    );
}
