//! The dashboard's frame and its list of projects.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{HighlightSpacing, Paragraph, Row, Table};
use unicode_width::UnicodeWidthStr;

use super::diff::DiffPage;
use super::paint::{self, toned};
use super::{Dashboard, detail};
use crate::model::text::{clip, dollars};
use crate::model::{Lifecycle, Time};
use crate::views::layout::wrap;
use crate::views::status::FIRST_STEP;
use crate::views::{ProjectView, TaskState, TaskView, Tone};

/// From this width on, each row has a timeline and the details have two panels.
pub(super) const WIDE: u16 = 130;
const MESSAGE_LINES: usize = 4;

/// The list's column widths.
struct Widths {
    name: usize,
    phase: usize,
    bar: usize,
    strip: usize,
    latest: usize,
}

impl Widths {
    const STATE: usize = 10;
    const FRACTION: usize = 6;
    const COST: usize = 8;

    fn of(projects: &[ProjectView], area: Rect) -> Self {
        let room = usize::from(area.width);
        let names = projects.iter().map(|project| project.name.width());
        let phases = projects
            .iter()
            .filter_map(|project| Some(project.phase.as_ref()?.width()));
        let name = names.fold("PROJECT".len(), usize::max).min(room / 4);
        let phase = phases.fold("PHASE".len(), usize::max).min(room / 8);
        let (bar, strip) = if area.width < WIDE {
            (5, 0)
        } else {
            (12, room / 4)
        };
        let frame_and_gaps = 14;
        let taken = name + Self::STATE + phase + bar + Self::FRACTION + Self::COST + strip;
        Self {
            name,
            phase,
            bar,
            strip,
            latest: room.saturating_sub(taken + frame_and_gaps),
        }
    }

    fn constraints(&self) -> [Constraint; 7] {
        let todos = self.bar + Self::FRACTION;
        let widths = [
            self.name + 1,
            Self::STATE,
            self.phase + 1,
            todos,
            Self::COST,
            self.latest,
            self.strip,
        ];
        widths.map(|width| Constraint::Length(width as u16))
    }
}

impl Dashboard {
    pub fn draw(&mut self, frame: &mut Frame, now: Time) {
        let footer = self.footer(frame.area().width.into(), now);
        let heights = [
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(footer.len() as u16),
        ];
        let [top, body, bottom] = Layout::vertical(heights).areas(frame.area());
        frame.render_widget(self.headline(), top);
        frame.render_widget(self.health().right_aligned(), top);
        frame.render_widget(Paragraph::new(footer), bottom);
        if let Some(page) = &mut self.diff {
            return page.draw(frame, body);
        }
        match &mut self.dialog {
            Some(dialog) => dialog.draw(frame, body),
            None if self.overview.projects.is_empty() => welcome(frame, body),
            None => self.draw_projects(frame, body, now),
        }
    }

    fn headline(&self) -> Line<'static> {
        let kinds = [
            (Lifecycle::PausedForHuman, "waiting for you", Tone::Urgent),
            (Lifecycle::Active, "active", Tone::Plain),
            (Lifecycle::Paused, "paused", Tone::Quiet),
            (Lifecycle::Complete, "done", Tone::Good),
        ];
        let tally = |(standing, label, tone)| {
            let projects = self.overview.projects.iter();
            let begun = projects.filter(|project| {
                let is_only_registered =
                    project.state == Lifecycle::Active && project.session.is_none();
                project.task != Some(TaskState::Waiting) && !is_only_registered
            });
            let count = begun.filter(|project| project.state == standing).count();
            (count > 0).then(|| toned(format!("  {count} {label}"), tone))
        };
        let tallies = kinds.into_iter().filter_map(tally);
        [" claude-watchdog".bold()]
            .into_iter()
            .chain(tallies)
            .collect()
    }

    fn health(&self) -> Line<'static> {
        let projects = self.overview.projects.iter();
        let cost = projects.map(|project| project.cost.total()).sum();
        Line::from(match self.overview.supervisor.running {
            true if self.overview.supervisor.trouble.is_some() => {
                toned(" all work waits; see `status` ", Tone::Urgent)
            }
            true => toned(format!(" {} ", dollars(cost)), Tone::Quiet),
            false => toned(" supervisor down ", Tone::Urgent),
        })
    }

    fn footer(&self, width: usize, now: Time) -> Vec<Line<'static>> {
        let queue = &self.overview.queue;
        let queue = (!queue.tasks.is_empty()).then(|| {
            let headline = clip(&queue.headline(now), width.saturating_sub(2));
            Line::from(format!(" {headline}"))
        });
        let message = self.message.iter().flat_map(|(text, tone)| {
            let lines = wrap(text, width.saturating_sub(2))
                .into_iter()
                .take(MESSAGE_LINES);
            lines.map(|line| Line::from(toned(format!(" {line}"), *tone)))
        });
        let keys = match &self.dialog {
            _ if self.diff.is_some() => vec![paint::keys(&DiffPage::KEYS)],
            Some(dialog) => vec![paint::keys(&dialog.keys())],
            None => match self.selected() {
                Some(project) => self.keys_for(project),
                None => vec![paint::keys(&[("q", "quit")])],
            },
        };
        queue.into_iter().chain(message).chain(keys).collect()
    }

    /// The keys that would do something. Those for a task get a line of their own.
    fn keys_for(&self, project: &ProjectView) -> Vec<Line<'static>> {
        let line = |keys: &[(&'static str, &'static str, bool)]| {
            let fitting = keys.iter().filter(|(.., fits)| *fits);
            paint::keys(&Vec::from_iter(fitting.map(|&(key, verb, _)| (key, verb))))
        };
        let of_task = self.selected_task().map(|task| {
            let is_unfinished = project.state != Lifecycle::Complete;
            let any_awaits_merge = self.overview.queue.tasks.iter().any(TaskView::awaits_merge);
            line(&[
                ("v", "diff", true),
                ("x", "drop", is_unfinished || task.awaits_merge()),
                ("n", "retry", true),
                ("m", "merge", task.awaits_merge()),
                ("M", "merge all", any_awaits_merge),
            ])
        });
        let of_project = line(&[
            ("↑↓", "select", true),
            ("a", "approve", project.is_answerable()),
            ("d", "deny", project.is_answerable()),
            ("s", "send", true),
            ("p", "pause", true),
            ("r", "resume", true),
            ("t", "attach", true),
            ("q", "quit", true),
        ]);
        of_task.into_iter().chain([of_project]).collect()
    }

    fn draw_projects(&mut self, frame: &mut Frame, area: Rect, now: Time) {
        let projects = &self.overview.projects;
        let frame_and_heading = 3;
        let height = (projects.len() + frame_and_heading).min(usize::from(area.height) / 2);
        let heights = [Constraint::Length(height as u16), Constraint::Fill(1)];
        let [list, below] = Layout::vertical(heights).areas(area);
        let widths = Widths::of(projects, list);
        let rows: Vec<_> = projects
            .iter()
            .map(|project| self.row(project, &widths, now))
            .collect();
        let headings = [
            "PROJECT", "STATE", "PHASE", "TODOS", "   COST", "NOW", "TIMELINE",
        ];
        let mut block = paint::panel("Projects", Tone::Plain);
        if projects.len() + frame_and_heading > height
            && let Some(index) = self.list.selected()
        {
            let place = format!(" {} of {} ", index + 1, projects.len());
            block = block.title_bottom(Line::from(place).right_aligned());
        }
        let table = Table::new(rows, widths.constraints())
            .header(Row::new(headings).dim())
            .block(block)
            .highlight_symbol("▸ ".cyan())
            .highlight_spacing(HighlightSpacing::Always)
            .row_highlight_style(ratatui::style::Style::new().bold());
        frame.render_stateful_widget(table, list, &mut self.list);
        if let Some(project) = self.selected() {
            let history = self.histories.get(&project.name);
            detail::draw(frame, below, project, history, now);
        }
    }

    fn row(&self, project: &ProjectView, widths: &Widths, now: Time) -> Row<'static> {
        let (label, tone) = project.label();
        let history = self.histories.get(&project.name);
        Row::new([
            Line::from(clip(&project.name, widths.name)),
            toned(label, tone).into(),
            clip(project.phase.as_deref().unwrap_or_default(), widths.phase).into(),
            paint::progress(project.todos, widths.bar),
            format!("{:>7}", dollars(project.cost.total())).into(),
            project.latest(widths.latest, now).into(),
            history
                .map(|history| paint::strip(&history.timeline, widths.strip, now))
                .unwrap_or_default(),
        ])
    }
}

fn welcome(frame: &mut Frame, area: Rect) {
    let block = paint::panel("Projects", Tone::Plain);
    let middle = block.inner(area).centered_vertically(Constraint::Length(3));
    let lines = vec![
        "No projects yet. In a repository, run:".into(),
        Line::default(),
        FIRST_STEP.cyan().into(),
    ];
    frame.render_widget(block, area);
    frame.render_widget(Paragraph::new(lines).centered(), middle);
}
