//! A real ntfy server, with the test as the phone.

use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use claude_watchdog::platform::http;
use reqwest::Method;
use serde_json::{Value, json};

use super::answers::{finishes, supervised_claude};
use crate::support::{Reply, Sandbox, block_on, holds_for, json_lines, wait_for, wait_until};

const TOKEN: &str = "tk_0123456789abcdefghijklmnopqrs";
/// The bcrypt hash of a password that no test uses.
const PASSWORD_HASH: &str = "$2a$10$YLiO8U21sX1uhZamTLJXHuxgVC0Z/GKISibrKCLohPgtG7yIxSk4C";

/// A server that is closed to strangers, but for posting replies, as the manual advises.
struct Ntfy {
    url: String,
}

impl Ntfy {
    fn start(sandbox: &Sandbox) -> Self {
        let program =
            std::env::var_os("WATCHDOG_TEST_NTFY").expect("WATCHDOG_TEST_NTFY names ntfy");
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let config = json!({
            "listen-http": address,
            "visitor-request-limit-exempt-hosts": "127.0.0.1",
            "auth-file": sandbox.root.join("ntfy.db"),
            "auth-default-access": "deny-all",
            "auth-users": [format!("me:{PASSWORD_HASH}:user")],
            "auth-tokens": [format!("me:{TOKEN}")],
            "auth-access": ["me:night*:rw", "everyone:night-replies:write"],
        });
        let config = sandbox.write(sandbox.root.join("ntfy.yml"), config.to_string());
        let server = sandbox.start(
            sandbox
                .program(program)
                .args(["serve", "--config"])
                .arg(config),
        );
        wait_until("ntfy listens", || {
            assert!(server.is_running(), "{}", server.so_far());
            TcpStream::connect(address).is_ok()
        });
        let url = format!("http://{address}");
        let ntfy = json!({"server": url, "topic": "night", "token": TOKEN, "replies": true});
        sandbox.global_config(json!({"notifications": {"desktop": false, "ntfy": ntfy}}));
        Self { url }
    }

    fn messages(&self) -> Vec<Value> {
        let url = format!("{}/night/json?poll=1", self.url);
        json_lines(&request(|client| client.get(url).bearer_auth(TOKEN)))
    }

    /// The message with buttons that comes after `earlier` others.
    #[track_caller]
    fn question(&self, earlier: usize) -> Value {
        let has_buttons = |message: &Value| message["actions"].is_array();
        wait_for("a question reaches the topic", || {
            self.messages().into_iter().filter(has_buttons).nth(earlier)
        })
    }
}

fn request(build: impl FnOnce(reqwest::Client) -> reqwest::RequestBuilder) -> String {
    block_on(async {
        let response = build(http::client().no_proxy().build().unwrap())
            .send()
            .await
            .unwrap();
        response.error_for_status().unwrap().text().await.unwrap()
    })
}

fn button(message: &Value, label: &str) -> Value {
    let mut actions = message["actions"].as_array().unwrap().iter();
    actions
        .find(|action| action["label"] == label)
        .unwrap()
        .clone()
}

/// Does what the app does with an `http` action.
fn press(button: &Value) {
    let field = |name: &str| button[name].as_str().unwrap().to_owned();
    let method = Method::from_bytes(field("method").as_bytes()).unwrap();
    request(|client| client.request(method, field("url")).body(field("body")));
}

#[test]
#[ignore = "needs Claude Code, tmux and ntfy"]
fn approve_on_the_phone_runs_the_tool_once() {
    let sandbox = Sandbox::with_claude();
    let ntfy = Ntfy::start(&sandbox);
    let tool = || Reply::bash("mktemp ran.XXXX");
    sandbox
        .api
        .script([tool(), tool(), Reply::text("Done.").sticky()]);
    let runs = || {
        sandbox
            .git(&["status", "--porcelain"])
            .matches("ran.")
            .count()
    };
    let (_supervisor, claude) = supervised_claude(&sandbox);
    claude.say("Run it twice");

    let first = ntfy.question(0);
    println!(
        "from the model's request to the topic: {:?}",
        sandbox.api.calls()[0].at.elapsed()
    );
    assert!(
        first["message"]
            .as_str()
            .unwrap()
            .contains("mktemp ran.XXXX")
    );
    assert_eq!(runs(), 0);
    press(&button(&first, "Approve"));
    let second = ntfy.question(1);
    assert_eq!(runs(), 1);

    let mut forged = button(&second, "Approve");
    forged["body"] = format!("{} shop", "0".repeat(64)).into();
    press(&button(&first, "Approve"));
    press(&forged);
    // Replies are read in order, so this one is the first that may count.
    press(&button(&second, "Deny"));
    finishes(&sandbox);
    assert_eq!((runs(), sandbox.events_of("Answered").len()), (1, 2));
}

#[test]
#[ignore = "needs ntfy"]
fn a_long_question_arrives_whole_and_an_answer_waits_for_a_restart() {
    let mut sandbox = Sandbox::new();
    let ntfy = Ntfy::start(&sandbox);
    let question = format!("BLOCKED: {}?", "\"語\" ".repeat(550));
    sandbox.script_agent(json!([{"reply": question}, {"reply": "BLOCKED: and now?"}]));
    let supervisor = sandbox.start_supervisor();
    sandbox
        .run(&["run", "Translate", "--name", "shop", "--headless"])
        .exits(3);
    let asked = ntfy.question(0);
    let messages = ntfy.messages();
    assert!(messages.len() > 1);
    let parts = messages
        .iter()
        .map(|message| message["message"].as_str().unwrap());
    assert_eq!(
        parts.map(|part| part.matches('語').count()).sum::<usize>(),
        550
    );

    supervisor.kill();
    press(&button(&asked, "Approve"));
    let supervisor = sandbox.start_supervisor();
    ntfy.question(1);

    supervisor.kill();
    sandbox.start_supervisor();
    holds_for(
        Duration::from_secs(1),
        "the topic's old reply answers nothing more",
        || sandbox.events_of("Answered").len() == 1,
    );
}
