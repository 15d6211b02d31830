//! The health rounds in a real supervisor.

use chrono::{TimeDelta, Utc};
use serde_json::json;

use super::channels::{notify_slack, slack};
use super::headlines;
use crate::support::http::{Response, Server};
use crate::support::{Sandbox, wait_until};

#[test]
fn after_a_day_down_we_ping_own_up_and_send_the_summary() {
    let mut sandbox = Sandbox::new();
    let slack = Server::start(slack);
    let dead_man = Server::start(|_| Response::new(200, "OK"));
    notify_slack(&sandbox, &slack);
    sandbox.global_config(json!({"health": {"pingUrl": dead_man.url()}}));
    sandbox.script_agent(json!([{"await": "never"}]));
    sandbox.register(
        "shop",
        json!({"notifications": {"dailySummary": true}, "phases": [{"name": "api"}]}),
    );
    let supervisor = sandbox.start_supervisor();
    sandbox.spawn(&["run", "--headless"]);
    sandbox.wait_for_status("shop", "InProgress");
    wait_until("the first heartbeat", || dead_man.requests().len() == 1);
    supervisor.kill();

    let yesterday = Utc::now() - TimeDelta::hours(25);
    let rounds = json!({"lastAlive": yesterday, "done": {"Heartbeat": yesterday}});
    sandbox.edit_json(sandbox.watchdog_home.join("health.json"), rounds);
    sandbox.start_supervisor();

    let expected = ["the watchdog was down or asleep for 1d 1h", "daily summary"];
    wait_until("both arrive", || {
        expected
            .iter()
            .all(|headline| headlines(&slack).contains(&headline.to_string()))
    });
    assert_eq!(dead_man.requests().len(), 2);
    assert!(
        slack
            .requests()
            .iter()
            .any(|request| request.json()["text"].to_string().contains("phase api"))
    );
}
