//! The live dashboard: what it shows, and what each key asks for.
//!
//! Invariant: an answer names the question that was on the screen when it was confirmed, so one
//! that arrives meanwhile is never approved unseen.

mod detail;
mod dialog;
mod diff;
mod paint;
mod screen;

use std::path::PathBuf;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;

use self::dialog::{AnswerDialog, DialogKind, TaskVerb};
use self::diff::DiffPage;
use super::{Histories, Overview, ProjectView, TaskView, Tone};
use crate::model::Command;

const PAGE: isize = 10;

/// The state of `status --watch`. It does no I/O: a key yields an [`Intent`] for the caller.
#[derive(Default)]
pub struct Dashboard {
    overview: Overview,
    pub histories: Histories,
    list: TableState,
    dialog: Option<AnswerDialog>,
    diff: Option<DiffPage>,
    /// What came of the last key.
    message: Option<(String, Tone)>,
}

/// What a key asks for.
#[derive(Debug, PartialEq)]
pub enum Intent {
    Quit,
    Attach(String),
    Command(String, Box<Command>),
    Diff(String),
    /// The words of a `queue` command, and the checkout to give it in.
    Queue(Vec<String>, PathBuf),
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

    pub fn show_diff(&mut self, name: String, diff: &str) {
        if diff.is_empty() {
            return self.tell(Ok(format!("{name} has changed nothing.")));
        }
        self.diff = Some(DiffPage::new(name, diff));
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
        if let Some(page) = self.diff.take() {
            self.diff = page.pressed(key.code);
            return None;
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
            KeyCode::Char('v') => return Some(Intent::Diff(name?)),
            KeyCode::Char('x') => self.open_for_task(TaskVerb::Drop),
            KeyCode::Char('n') => self.open_for_task(TaskVerb::Retry),
            KeyCode::Char('m') => self.open_for_task(TaskVerb::Merge),
            KeyCode::Char('M') => self.open_for_task(TaskVerb::MergeAll),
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

    fn selected_task(&self) -> Option<&TaskView> {
        let name = &self.selected()?.name;
        let mut tasks = self.overview.queue.tasks.iter();
        tasks.find(|task| task.name == name.as_str())
    }

    fn open_for_task(&mut self, verb: TaskVerb) {
        match self.selected().zip(self.selected_task()) {
            Some((project, task)) => {
                let purpose = DialogKind::Task(verb, task.repository.clone());
                self.dialog = Some(AnswerDialog::new(purpose, project.clone()));
            }
            None => self.tell(Err("that key is for a task of this night's queue".into())),
        }
    }

    fn open(&mut self, purpose: DialogKind) {
        let Some(project) = self.selected() else {
            return;
        };
        if purpose == DialogKind::Send || project.is_answerable() {
            self.dialog = Some(AnswerDialog::new(purpose, project.clone()));
        } else {
            let message = format!("{} has no question to answer here", project.name);
            self.message = Some((message, Tone::Warning));
        }
    }
}
