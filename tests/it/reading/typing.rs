//! Keys and windows, in real tmux and the real Claude Code.

use std::sync::LazyLock;

use claude_watchdog::agents::ScreenReading;
use claude_watchdog::agents::claude::KeysError;
use claude_watchdog::agents::claude::screen::Wordings;
use claude_watchdog::agents::tmux::{self, NewWindow, Pane, TmuxError};
use claude_watchdog::model::{Env, Process, Status};
use claude_watchdog::platform::process;
use serde_json::json;

use crate::support::{Claude, Reply, Sandbox, block_on, kill, wait_for, wait_until};

static WORDINGS: LazyLock<Wordings> = LazyLock::new(Wordings::built_in);

struct Lead {
    process: Process,
    pane: Pane,
}

impl Lead {
    fn of(claude: &Claude) -> Self {
        let process = process::identify(claude.pid).unwrap();
        let pane = Pane::from_env(&process::environment(process).unwrap()).unwrap();
        Self { process, pane }
    }

    #[track_caller]
    fn wait_for(&self, what: &str, shows: impl Fn(&ScreenReading) -> bool) -> ScreenReading {
        wait_for(what, || {
            block_on(self.pane.read(&WORDINGS)).ok().filter(&shows)
        })
    }

    fn type_text(&self, text: &str) -> Result<(), KeysError> {
        block_on(self.pane.type_if_safe(self.process, text, &WORDINGS))
    }

    fn interrupt(&self) -> Result<(), KeysError> {
        block_on(self.pane.interrupt(self.process, &WORDINGS))
    }

    fn close_limit_menu(&self) -> Result<(), KeysError> {
        block_on(self.pane.close_limit_menu(self.process, &WORDINGS))
    }
}

#[track_caller]
fn assert_unsafe(outcome: Result<(), KeysError>, because: &str) {
    let refused = matches!(outcome, Err(KeysError::Unsafe(why)) if why.contains(because));
    assert!(refused, "{outcome:?}");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn any_text_arrives_whole_and_as_the_users_own() {
    let sandbox = Sandbox::with_claude();
    let lead = Lead::of(&sandbox.open_claude("work"));
    let rows: Vec<_> = (0..9)
        .map(|row| format!("row {row}: {}é", "word ".repeat(row * 25)))
        .collect();
    let long = format!("[wd:a-1] Fix this:\n\n{}", rows.join("\n"));
    let texts = [
        (long.as_str(), long.as_str()),
        ("!touch made", "Message: !touch made"),
        ("/exit", "Message: /exit"),
        ("look in C:\\", "look in C:\\"),
        ("read @READ", "read @READ"),
    ];
    for (turn, (text, arrives)) in texts.into_iter().enumerate() {
        lead.wait_for("a free input box", |screen| screen.safe_to_type);
        lead.type_text(text).unwrap();
        wait_until("the turn ends", || sandbox.hooks("Stop").len() > turn);
        let prompts = sandbox.hooks("UserPromptSubmit");
        assert_eq!(
            prompts[turn]["prompt"].as_str().unwrap().trim_end(),
            arrives
        );
    }
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn nothing_is_typed_over_a_person_a_dialog_or_a_shell() {
    let sandbox = Sandbox::with_claude();
    let write = json!({"file_path": sandbox.project.join("new"), "content": "x"});
    sandbox.api.script([Reply::tool("Write", write)]);
    let claude = sandbox.open_claude("work");
    let lead = Lead::of(&claude);

    sandbox.tmux(&["copy-mode", "-t", claude.target()]);
    assert_unsafe(lead.type_text("go"), "copy mode");
    claude.press(&["-X", "cancel"]);

    let stranger = Lead {
        process: process::current().unwrap(),
        ..Lead::of(&claude)
    };
    assert_unsafe(stranger.type_text("go"), "not in this pane");

    claude.type_text("half a thou");
    claude.wait_for("half a thou");
    assert_unsafe(lead.type_text("go"), "draft");

    claude.press(&["Enter"]);
    lead.wait_for("a dialog", |screen| screen.status == Status::NeedsHuman);
    assert_unsafe(lead.type_text("1"), "dialog");
    assert_unsafe(lead.interrupt(), "no running turn");
    assert_unsafe(lead.close_limit_menu(), "not open");

    kill(claude.pid);
    lead.wait_for("the shell", |screen| screen.status == Status::Exited);
    assert_unsafe(lead.type_text("touch new"), "ended");
    assert_eq!(
        sandbox.hooks("UserPromptSubmit")[0]["prompt"],
        "half a thou"
    );
    assert!(!sandbox.project.join("new").exists());
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn esc_ends_a_hung_turn_and_closes_the_limit_menu() {
    let mut sandbox = Sandbox::with_claude();
    sandbox.use_subscription();
    sandbox.claude_settings(json!({"editorMode": "vim"}));
    sandbox
        .api
        .script([Reply::hang(), Reply::usage_limit(3 * 86_400)]);
    let claude = sandbox.open_claude("work");
    let lead = Lead::of(&claude);
    claude.say("work");
    sandbox.api.wait_for_call(0);
    lead.wait_for("a running turn", |screen| {
        screen.status == Status::InProgress && screen.vim_insert
    });
    assert_unsafe(lead.type_text("go"), "turn");

    lead.interrupt().unwrap();
    let rest = lead.wait_for("rest", |screen| screen.status == Status::WaitingForInput);
    if rest.draft.is_some() {
        claude.press(&["Enter"]);
    } else {
        lead.type_text("go on").unwrap();
    }
    let menu = lead.wait_for("the limit menu", |screen| screen.limit_menu);
    assert!(menu.resume_at.is_some());
    assert_unsafe(lead.type_text("go"), "dialog");
    lead.close_limit_menu().unwrap();
    lead.wait_for("a free input box", |screen| {
        screen.safe_to_type && screen.status == Status::RateLimited
    });
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn no_menu_or_view_reads_as_safe() {
    let sandbox = Sandbox::with_claude();
    let claude = sandbox.open_claude("work");
    let lead = Lead::of(&claude);
    claude.say("hello");
    wait_until("the turn ends", || !sandbox.hooks("Stop").is_empty());
    for opener in ["/model", "/permissions", "/rewind", "C-o", "C-r", "Left"] {
        lead.wait_for("a free input box", |screen| screen.safe_to_type);
        if opener.starts_with('/') {
            claude.say(opener);
        } else {
            claude.press(&[opener]);
        }
        lead.wait_for(opener, |screen| {
            matches!(screen.status, Status::NeedsHuman | Status::Unknown) && !screen.safe_to_type
        });
        claude.press(&["Escape"]);
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_window_opens_in_the_leads_own_session_with_its_arguments_untouched() {
    let sandbox = Sandbox::new();
    let tmux = sandbox.program("tmux");
    let text = |text: &std::ffi::OsStr| text.to_str().unwrap().to_owned();
    let env: Env = tmux
        .get_envs()
        .map(|(k, v)| (text(k), text(v.unwrap())))
        .collect();
    let output = sandbox.write("odd #{pid};/arguments", "");
    let script = r#"printf '%s|' "$@" >>arguments; exec sleep 600"#;
    let argv = [
        "sh",
        "-c",
        script,
        "sh",
        "a;",
        ";",
        "b\\;",
        "$(c) #{pid}",
        "",
    ]
    .map(String::from);
    let folder = output.parent().unwrap();
    let launch = NewWindow {
        name: "my.shop",
        argv: &argv,
        folder,
        env: &env,
    };

    let first = block_on(tmux::open_session(&launch)).unwrap();
    sandbox.tmux(&["new-window", "-d", "-t", "my_shop:", "sleep 600"]);
    wait_until("the arguments arrive", || {
        sandbox.read(&output) == "a;|;|b\\;|$(c) #{pid}||"
    });
    block_on(tmux::open_session(&launch)).unwrap();
    kill(first.pid);
    wait_until("the pane is gone", || {
        block_on(first.pane.read(&WORDINGS)).is_err()
    });

    let second = block_on(first.pane.open_beside(&launch)).unwrap();
    let panes = sandbox.tmux(&["list-panes", "-a", "-F", "#{session_name} #{pane_pid}"]);
    assert!(
        panes.contains(&format!("my_shop {}", second.pid)),
        "{panes}"
    );
    assert!(panes.contains("my_shop-2 "), "{panes}");

    let server = sandbox.tmux(&["display-message", "-p", "#{pid}"]);
    let server = process::identify(server.trim().parse().unwrap()).unwrap();
    sandbox.tmux(&["kill-server"]);
    wait_until("the server ends", || !process::is_alive(server));
    sandbox.open_shell("another");
    let reading = block_on(first.pane.read(&WORDINGS));
    assert!(matches!(reading, Err(TmuxError::ServerGone)), "{reading:?}");
}
