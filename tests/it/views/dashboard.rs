//! The dashboard: its keys, its sizes, and a session with it in tmux.

use chrono::Utc;
use claude_watchdog::journal;
use claude_watchdog::model::{Choice, Command};
use claude_watchdog::platform::Home;
use claude_watchdog::views::{Dashboard, Intent, Overview, logs};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::KeyCode;
use serde_json::json;

use super::{five_projects, hostile_project};
use crate::support::{Reply, Sandbox, wait_until};

fn open(sandbox: &Sandbox) -> (Dashboard, Overview) {
    let home = Home::at(&sandbox.watchdog_home);
    let world = journal::read_world(&home).unwrap();
    let states: Vec<_> = world.projects.values().map(AsRef::as_ref).collect();
    let mut dashboard = Dashboard::new(logs::histories(&home, &states, u64::MAX).unwrap());
    let overview = Overview::of(&world, Some(1), Utc::now());
    dashboard.show(overview.clone());
    (dashboard, overview)
}

fn screen(dashboard: &mut Dashboard, width: u16, height: u16) -> String {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal
        .draw(|frame| dashboard.draw(frame, Utc::now()))
        .unwrap();
    terminal.backend().to_string()
}

#[test]
fn an_approval_names_the_question_that_was_read_not_a_later_one() {
    let (mut dashboard, mut overview) = open(&five_projects());
    assert_eq!(dashboard.press(KeyCode::Char('a').into()), None);
    let hold = overview.projects[0].hold.as_mut().unwrap();
    let question = Some(hold.id);
    hold.id += 1;
    hold.detail = "something else".into();
    dashboard.show(overview);
    assert!(screen(&mut dashboard, 80, 24).contains("DROP TABLE"));
    let answer = Command::Answer {
        choice: Choice::Approve,
        question,
    };
    let intent = Intent::Command("billing".into(), answer.into());
    assert_eq!(dashboard.press(KeyCode::Enter.into()), Some(intent));
}

#[test]
fn approve_and_deny_are_listed_only_where_there_is_a_question() {
    let (mut dashboard, _) = open(&five_projects());
    for has_question in [true, false] {
        let screen = screen(&mut dashboard, 80, 24);
        let keys = screen.lines().last().unwrap();
        let listed = ["approve", "deny", "send"].map(|verb| keys.contains(verb));
        assert_eq!(listed, [has_question, has_question, true], "{screen}");
        dashboard.press(KeyCode::End.into());
    }
}

#[test]
fn the_selection_follows_its_project_and_a_paste_presses_no_key() {
    let (mut dashboard, mut overview) = open(&five_projects());
    dashboard.press(KeyCode::Down.into());
    overview.projects.reverse();
    dashboard.show(overview);
    dashboard.paste("a\n");
    assert_eq!(dashboard.press(KeyCode::Enter.into()), None);
    let pause = Intent::Command("docs-site".into(), Command::Pause.into());
    assert_eq!(dashboard.press(KeyCode::Char('p').into()), Some(pause));
}

#[test]
fn every_page_draws_at_every_size() {
    for sandbox in [Sandbox::new(), five_projects(), hostile_project()] {
        let (mut dashboard, _) = open(&sandbox);
        for key in [
            KeyCode::Home,
            KeyCode::Char('d'),
            KeyCode::Char('é'),
            KeyCode::Esc,
            KeyCode::End,
        ] {
            dashboard.press(key.into());
            for (width, height) in [
                (1, 0),
                (1, 1),
                (3, 30),
                (200, 2),
                (20, 6),
                (130, 8),
                (80, 24),
            ] {
                let screen = screen(&mut dashboard, width, height);
                assert!(!screen.contains('\x1b'));
                assert!(width < 80 || screen.contains("claude-watchdog"));
            }
        }
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_person_answers_and_pauses_from_the_dashboard() {
    let mut sandbox = Sandbox::new();
    sandbox.script_agent(json!([{"ask": "rm -r one"}, {"ask": "rm -r two"}, {"reply": "BLOCKED: which port?"}, {"await": "never"}]));
    let pane = sandbox.open_shell("work");
    pane.say("claude-watchdog status --watch");
    pane.wait_for("No projects yet");
    sandbox
        .run(&["run", "Tidy up", "--name", "shop", "--headless"])
        .exits(3);

    pane.wait_for("rm -r one");
    pane.press(&["a", "Enter"]);
    pane.wait_for("rm -r two");
    pane.press(&["d"]);
    pane.say("keep it");
    pane.wait_for("which port?");
    pane.press(&["s"]);
    pane.say("Use 8080");
    wait_until("the agent hears all three answers", || {
        let heard = sandbox.agent_heard().join("\n");
        ["allowed", "keep it", "Use 8080"]
            .iter()
            .all(|words| heard.contains(words))
    });

    pane.press(&["p"]);
    sandbox.wait_for_status("shop", "Paused");
    pane.press(&["r"]);
    sandbox.wait_for_status("shop", "Active");
    pane.press(&["q"]);
    pane.wait_for("shell>");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn attach_hands_the_terminal_to_the_session_and_takes_it_back() {
    let sandbox = Sandbox::with_claude();
    sandbox.api.script([Reply::text("BLOCKED: which port?")]);
    sandbox
        .run(&["run", "Serve it", "--name", "shop", "--headless"])
        .exits(3);
    let pane = sandbox.open_shell("work");
    pane.say("claude-watchdog status --watch");
    pane.wait_for("which port?");
    pane.press(&["t"]);
    pane.wait_for("❯\u{a0}");
    pane.say("/exit");
    pane.wait_for("Back from shop");
}
