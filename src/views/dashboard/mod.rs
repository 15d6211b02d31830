//! The live dashboard: what it shows, and what each key asks for.
//!
//! Invariant: an answer names the question that was on the screen when it was confirmed, so one
//! that arrives meanwhile is never approved unseen.

mod detail;
mod dialog;
mod paint;
mod screen;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;

use self::dialog::{Dialog, Outcome, Purpose};
use super::{Histories, Overview, Project, Tone};
use crate::model::Command;

const PAGE: isize = 10;

#[derive(Default)]
pub struct Dashboard {
    overview: Overview,
    pub histories: Histories,
    list: TableState,
    dialog: Option<Dialog>,
    /// What came of the last key.
    message: Option<(String, Tone)>,
}

/// What a key asks for.
#[derive(Debug, PartialEq)]
pub enum Intent {
    Quit,
    Attach(String),
    Command(String, Box<Command>),
}

impl Dashboard {
    pub fn new(histories: Histories) -> Self {
        Self {
            histories,
            ..Self::default()
        }
    }

    /// The selection stays with its project, wherever that moves.
    pub fn show(&mut self, overview: Overview) {
        let name = self.selected().map(|project| &project.name);
        let moved = overview
            .projects
            .iter()
            .position(|it| Some(&it.name) == name);
        self.list
            .select(moved.or((!overview.projects.is_empty()).then_some(0)));
        self.overview = overview;
    }

    pub fn tell(&mut self, outcome: Result<String, String>) {
        self.message = Some(match outcome {
            Ok(done) => (done, Tone::Good),
            Err(failure) => (failure, Tone::Warning),
        });
    }

    /// Pasted text only ever goes into a dialog's line. It is never taken for keys.
    pub fn paste(&mut self, text: &str) {
        if let Some(dialog) = &mut self.dialog {
            dialog.type_text(text);
        }
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Intent> {
        self.message = None;
        if key.modifiers == KeyModifiers::CONTROL {
            return (key.code == KeyCode::Char('c')).then_some(Intent::Quit);
        }
        let Some(dialog) = &mut self.dialog else {
            return self.browse(key.code);
        };
        match dialog.press(key.code) {
            Outcome::Open => None,
            Outcome::Closed(intent) => {
                self.dialog = None;
                intent
            }
        }
    }

    fn browse(&mut self, key: KeyCode) -> Option<Intent> {
        let name = self.selected().map(|project| project.name.clone());
        match key {
            KeyCode::Char('q') => return Some(Intent::Quit),
            KeyCode::Char('p') => return Some(Intent::Command(name?, Command::Pause.into())),
            KeyCode::Char('r') => return Some(Intent::Command(name?, Command::Resume.into())),
            KeyCode::Char('t') => return Some(Intent::Attach(name?)),
            KeyCode::Char('a') => self.open(Purpose::Approve),
            KeyCode::Char('d') => self.open(Purpose::Deny),
            KeyCode::Char('s') => self.open(Purpose::Send),
            KeyCode::Up | KeyCode::Char('k') => self.step(-1),
            KeyCode::Down | KeyCode::Char('j') => self.step(1),
            KeyCode::PageUp => self.step(-PAGE),
            KeyCode::PageDown => self.step(PAGE),
            KeyCode::Home => self.step(isize::MIN),
            KeyCode::End => self.step(isize::MAX),
            _ => {}
        }
        None
    }

    fn selected(&self) -> Option<&Project> {
        self.overview.projects.get(self.list.selected()?)
    }

    fn step(&mut self, by: isize) {
        let last = self.overview.projects.len().saturating_sub(1);
        let moved = |index: usize| index.saturating_add_signed(by).min(last);
        self.list.select(self.list.selected().map(moved));
    }

    fn open(&mut self, purpose: Purpose) {
        let Some(project) = self.selected() else {
            return;
        };
        if purpose == Purpose::Send || project.hold.as_ref().is_some_and(|it| it.answerable) {
            self.dialog = Some(Dialog::new(purpose, project.clone()));
        } else {
            self.tell(Err(format!(
                "{} has no question to answer here",
                project.name
            )));
        }
    }
}
