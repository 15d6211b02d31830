//! The page on which a request is read in full and answered, or a command is confirmed.

use std::ops::ControlFlow;
use std::path::PathBuf;

use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;
use unicode_width::UnicodeWidthStr;

use super::{Intent, paint};
use crate::model::text::{count, inert, one_line};
use crate::model::{Choice, Command, Hold};
use crate::views::layout::wrap;
use crate::views::{ProjectView, Tone};

/// What a dialog does when it is confirmed.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum DialogKind {
    Approve,
    Deny,
    Send,
    /// With the task's repository.
    Task(TaskVerb, PathBuf),
}

/// What can be done with a task of the queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TaskVerb {
    Drop,
    Retry,
    Merge,
    MergeAll,
}

impl TaskVerb {
    fn word(self) -> &'static str {
        match self {
            Self::Drop => "drop",
            Self::Retry => "retry",
            Self::Merge | Self::MergeAll => "merge",
        }
    }

    fn question(self, name: &str) -> String {
        match self {
            Self::Drop => format!("Take {name} off its landing branch, or out of the queue?"),
            Self::Retry => format!("Drop what {name} has done, and start it anew?"),
            Self::Merge => format!("Merge {name}, and what it comes after, if the checks pass?"),
            Self::MergeAll => {
                "Merge all that has landed in its repository, if the checks pass?".into()
            }
        }
    }
}

/// A project's request in full, with a line to type an answer in.
pub(super) struct AnswerDialog {
    purpose: DialogKind,
    /// As it stood when the dialog opened.
    project: ProjectView,
    typed: String,
    scroll: usize,
}

impl AnswerDialog {
    pub fn new(purpose: DialogKind, project: ProjectView) -> Self {
        Self {
            purpose,
            project,
            typed: String::new(),
            scroll: 0,
        }
    }

    pub fn type_text(&mut self, text: &str) {
        self.typed += &inert(text).replace('\n', " ");
    }

    /// Breaks when the dialog is to close, with what it asks for, if anything.
    pub fn press(&mut self, key: KeyCode) -> ControlFlow<Option<Intent>> {
        match key {
            KeyCode::Esc => return ControlFlow::Break(None),
            KeyCode::Enter => return ControlFlow::Break(self.intent()),
            KeyCode::Char(letter) => self.typed.push(letter),
            KeyCode::Backspace => drop(self.typed.pop()),
            KeyCode::Up => self.scroll = self.scroll.saturating_sub(1),
            KeyCode::Down => self.scroll += 1,
            KeyCode::PageUp => self.scroll = self.scroll.saturating_sub(10),
            KeyCode::PageDown => self.scroll += 10,
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn intent(&self) -> Option<Intent> {
        let words = Some(self.typed.trim().to_owned()).filter(|words| !words.is_empty());
        let question = self.project.hold.as_ref().map(|hold| hold.id);
        let command = match &self.purpose {
            DialogKind::Task(verb, repository) => {
                let name = (*verb != TaskVerb::MergeAll).then(|| self.project.name.clone());
                // The space keeps words that begin with a dash from being taken for a flag.
                let text = words
                    .filter(|_| *verb == TaskVerb::Retry)
                    .map(|text| format!(" {text}"));
                let words = [Some(verb.word().into()), name, text].into_iter().flatten();
                return Some(Intent::Queue(words.collect(), repository.clone()));
            }
            DialogKind::Approve => Command::Answer {
                choice: Choice::Approve,
                question,
            },
            DialogKind::Deny => Command::Answer {
                choice: Choice::Deny(words),
                question,
            },
            DialogKind::Send => Command::Send {
                text: words?,
                take_over: false,
                // Words typed with no question on show must not answer one that has opened since.
                question: Some(question.unwrap_or(Hold::NO_QUESTION)),
            },
        };
        Some(Intent::Command(self.project.name.clone(), command.into()))
    }

    pub fn keys(&self) -> [(&'static str, &'static str); 3] {
        let verb = match self.purpose {
            DialogKind::Approve => "approve",
            DialogKind::Deny => "deny",
            DialogKind::Send => "send",
            DialogKind::Task(verb, _) => verb.word(),
        };
        [("enter", verb), ("↑↓", "scroll"), ("esc", "cancel")]
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect) {
        let prompt = match self.purpose {
            DialogKind::Task(TaskVerb::Retry, _) => Some("Words to add to its task (optional)"),
            DialogKind::Approve | DialogKind::Task(..) => None,
            DialogKind::Deny => Some("Why not? (optional)"),
            DialogKind::Send => Some("Your words"),
        };
        let line_height = Constraint::Length(if prompt.is_some() { 3 } else { 0 });
        let [request, line] = Layout::vertical([Constraint::Fill(1), line_height]).areas(area);
        self.draw_request(frame, request);
        if let Some(prompt) = prompt {
            let block = paint::panel(prompt, Tone::Plain);
            let inner = block.inner(line);
            let typed = u16::try_from(self.typed.width()).unwrap_or(u16::MAX);
            let hidden = typed.saturating_sub(inner.width.saturating_sub(1));
            let words = Paragraph::new(self.typed.as_str()).scroll((0, hidden));
            frame.render_widget(words.block(block), line);
            frame.set_cursor_position((inner.x + (typed - hidden), inner.y));
        }
    }

    fn draw_request(&mut self, frame: &mut Frame, area: Rect) {
        let mut block = paint::panel(&self.project.name, self.project.label().1);
        let inner = block.inner(area);
        let width = usize::from(inner.width);
        let height = usize::from(inner.height);
        let title = match self.purpose {
            DialogKind::Task(verb, _) => verb.question(&self.project.name),
            _ => self.project.reason.clone(),
        };
        let title = wrap(&one_line(&title), width).into_iter();
        let hold = self.project.hold.iter();
        let detail = hold.flat_map(|hold| wrap(&hold.detail, width));
        let lines: Vec<_> = title
            .map(|line| Line::from(line).bold())
            .chain(detail.map(Line::from))
            .collect();
        self.scroll = self.scroll.min(lines.len().saturating_sub(height));
        let below = lines.len().saturating_sub(self.scroll + height);
        if below > 0 {
            let more = paint::toned(format!(" ↓ {} ", count(below, "more line")), Tone::Warning);
            block = block.title_bottom(Line::from(more).right_aligned());
        }
        let shown: Vec<_> = lines.into_iter().skip(self.scroll).take(height).collect();
        frame.render_widget(Paragraph::new(shown).block(block), area);
    }
}
