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

use self::dialog::{AnswerDialog, DialogKind};
use super::{Histories, Overview, ProjectView, Tone};
use crate::model::Command;

const PAGE: isize = 10;

/// The state of `status --watch`. It does no I/O: a key yields an [`Intent`] for the caller.
#[derive(Default)]
pub struct Dashboard {
    overview: Overview,
    pub histories: Histories,
    list: TableState,
    dialog: Option<AnswerDialog>,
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
        let mut projects = overview.projects.iter();
        let moved = projects.position(|project| Some(&project.name) == name);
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
        let intent = dialog.press(key.code).break_value()?;
        self.dialog = None;
        intent
    }

    fn browse(&mut self, key: KeyCode) -> Option<Intent> {
        let name = self.selected().map(|project| project.name.clone());
        match key {
            KeyCode::Char('q') => return Some(Intent::Quit),
            KeyCode::Char('p') => return Some(Intent::Command(name?, Command::Pause.into())),
            KeyCode::Char('r') => return Some(Intent::Command(name?, Command::Resume.into())),
            KeyCode::Char('t') => return Some(Intent::Attach(name?)),
            KeyCode::Char('a') => self.open(DialogKind::Approve),
            KeyCode::Char('d') => self.open(DialogKind::Deny),
            KeyCode::Char('s') => self.open(DialogKind::Send),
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

    fn selected(&self) -> Option<&ProjectView> {
        self.overview.projects.get(self.list.selected()?)
    }

    fn step(&mut self, by: isize) {
        let last = self.overview.projects.len().saturating_sub(1);
        let moved = |index: usize| index.saturating_add_signed(by).min(last);
        self.list.select(self.list.selected().map(moved));
    }

    fn open(&mut self, purpose: DialogKind) {
        let Some(project) = self.selected() else {
            return;
        };
        if purpose == DialogKind::Send || project.hold.as_ref().is_some_and(|hold| hold.answerable)
        {
            self.dialog = Some(AnswerDialog::new(purpose, project.clone()));
        } else {
            let message = format!("{} has no question to answer here", project.name);
            self.message = Some((message, Tone::Warning));
        }
    }
}
