//! The page on which a task's diff is read.

use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::{PAGE, paint};
use crate::model::text::inert;
use crate::views::Tone;

/// A diff, and how far it is scrolled.
pub(super) struct DiffPage {
    name: String,
    lines: Vec<String>,
    scroll: usize,
}

impl DiffPage {
    pub const KEYS: [(&str, &str); 3] = [("↑↓", "scroll"), ("space", "page"), ("esc", "close")];

    pub fn new(name: String, diff: &str) -> Self {
        let text = inert(&diff.replace('\t', "    "));
        Self {
            name,
            lines: text.lines().map(String::from).collect(),
            scroll: 0,
        }
    }

    /// `None` if that key closes it.
    pub fn pressed(mut self, key: KeyCode) -> Option<Self> {
        let by = match key {
            KeyCode::Esc | KeyCode::Char('q') => return None,
            KeyCode::Up | KeyCode::Char('k') => -1,
            KeyCode::Down | KeyCode::Char('j') => 1,
            KeyCode::PageUp => -PAGE,
            KeyCode::PageDown | KeyCode::Char(' ') => PAGE,
            KeyCode::Home => isize::MIN,
            KeyCode::End => isize::MAX,
            _ => 0,
        };
        self.scroll = self.scroll.saturating_add_signed(by);
        Some(self)
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect) {
        let block = paint::panel(&self.name, Tone::Plain);
        let height = usize::from(block.inner(area).height);
        self.scroll = self.scroll.min(self.lines.len().saturating_sub(height));
        let shown = self.lines.iter().skip(self.scroll).take(height);
        let toned =
            |line: &String| Line::from(paint::toned(line.clone(), Tone::of_diff_line(line)));
        frame.render_widget(
            Paragraph::new(Vec::from_iter(shown.map(toned))).block(block),
            area,
        );
    }
}
